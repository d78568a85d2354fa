import pytest

from appliance.errors import UserError
from appliance.speech.grammars.grammar import read_grammar
from tests.rig.grammars import values


@pytest.fixture
def read(en, tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "names.csv").write_bytes(text.encode(encoding))
        return values(read_grammar(en, ["names.csv"], tmp_path))

    return read


@pytest.mark.parametrize(
    "saved",
    [
        "José Smith,0201\nAnn O'Neil,202",
        "\ufeffName,Extension\r\nJosé  Smith ,0201\r\n,\r\nAnn O'Neil,202\r\n",
        "sep=;\nExt.;Last name;First name;E-mail\n0201;Smith;José;a\n202;O'Neil;Ann;b\n",
        '"Smith, José",0201\n"O\'Neil, Ann","202"\n',
        "Staff list\n\n,Name,,Phone\n,José Smith,,0201\n,Ann O'Neil,,202\n",
        "Prénom;Nom;Poste\nJosé;Smith;0201\nAnn;O'Neil;202\n",
        "Příjmení;Jméno;Linka\nSmith;José;0201\nO'Neil;Ann;202\n",
        "Name,Surname,Ext\nJosé,Smith,0201\nAnn O'Neil,O'Neil,202\n",
        'First name,Name,Ext\nJosé,"Smith, José",0201\nAnn,O\'Neil,202\n',
        "ID,Employee,Phone,Name,Extension\n7,yes,5550100,José Smith,0201\n8,no,5550101,Ann O'Neil,202\n",
        "name\tvalue\t\nJosé Smith\t0201\t\nAnn O'Neil\t202\t\n",
    ],
)
def test_a_directory_as_spreadsheets_save_it(read, saved):
    assert read(saved) == read(saved.lstrip("\ufeff"), "utf-16") == {"José Smith": "0201", "Ann O'Neil": "202"}


def test_names_alone_are_their_own_values_and_may_have_phones(read):
    assert read("Name\nAl Nguyen [W IH N]\n") == {"Al Nguyen": "Al Nguyen"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name,value\n"Ann,1\nBob,2\n', "line 2: a quote in this row is never closed"),
        ("Ann,1\nBob,\n", "line 2: this row has no value"),
        ("Ann,1\n,2\n", "line 2: this row has no name"),
        ("Ann,1\n東京,2\n", "line 2: .*cannot be pronounced"),
        ("Ann,4.47912E+11\n", "line 1: the spreadsheet has rounded"),
        ("Name;Ext\nAnn;2.010\n", "line 2: the spreadsheet has made 2.010 of this extension"),
        ("Name,Ext\nAnn,201.0\n", "line 2: the spreadsheet has made 201.0 of this extension"),
        ("name,desk,mobile\nAnn,1,2\n", "line 1: it is not clear which column"),
        ("name,value\n", "from 1 to"),
    ],
)
def test_a_mistake_names_its_row(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)
