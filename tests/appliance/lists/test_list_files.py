import pytest

from appliance.errors import UserError
from appliance.lists.list_file import list_text
from appliance.lists.phrase_list import Entry, PhraseList
from appliance.service.config import parse_config
from appliance.service.config.lists import named_lists

# As the first version of the format was written. It must always open.
VERSION_1 = """# Made from 20 calls.
version = 1
alert = 4.5          # a comment
within = 120
side = "caller"
threshold = 0.6
sure = 0.99
report = false

except = ["(don't|do not) buy"]

[signs."asks for gift cards"]
"(buy|get) gift cards" = 4

[weights]
"press 1" = 1.5
"no \\"payment\\" is needed" = -2
"""
ENTRIES = {
    Entry("(buy|get) gift cards", 4, "asks for gift cards"),
    Entry("press 1", 1.5),
    Entry('no "payment" is needed', -2),
}


@pytest.mark.parametrize("name", ["mine.toml", "mine.txt"])
def test_a_list_file_is_read_and_written(tmp_path, name):
    (path := tmp_path / name).write_bytes(b"\xef\xbb\xbf" + VERSION_1.replace("\n", "\r\n").encode())
    [read] = named_lists(str(path)).lists
    assert set(read.entries) == ENTRIES
    assert read == PhraseList("mine", read.entries, ("(don't|do not) buy",), 4.5, 120, None, "caller", 0.6, 0.99, False)
    path.write_text(list_text(read, ["About it."]))
    assert named_lists(str(path)).lists == [read]


def test_a_config_overrides_its_file(tmp_path):
    (tmp_path / "mine.toml").write_text(VERSION_1)
    text = '[list.a]\nfile = "mine.toml"\nalert = 2\nweights = { "Press 1" = 0, "(buy|get) gift cards" = 6, new = 1 }'
    read = parse_config(text, tmp_path / "tipring.toml").lists["a"]
    assert (read.alert, read.within) == (2, 120)
    assert {entry[:2] for entry in read.entries} == {
        ("(buy|get) gift cards", 6),
        ('no "payment" is needed', -2),
        ("new", 1),
    }
    assert read.entries[0].sign == "asks for gift cards"


def test_a_phrase_file_and_a_config_can_be_named_too(tmp_path):
    (plain := tmp_path / "plain.txt").write_text("alert me # why\n911\n")
    assert named_lists(str(plain)).lists == [PhraseList("plain", (Entry("alert me"), Entry("911")))]
    (config := tmp_path / "box.toml").write_text(
        'name = "a"\n[list.one]\nfile = "plain.txt"\n[list.two]\nphrases = ["b"]'
    )
    assert [each.name for each in named_lists(str(config)).lists] == ["one", "two"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = 2", "needs a newer tipring"),
        ('[weights]\n"gift card" = "3"', "phrase number 1 must be like"),
        ('[weights]\n"gift card" = nan', "with a weight from"),
        ('[weights]\n"gift card" = 3\nalert = 2', "move it up"),
        ('[weights]\n"gift card" = 3\nexcept = ["a"]', "move it up"),
        ('alert = 4\n[weights]\n"gift card" = 3\n"hello" = -3', "weigh only 3"),
        ('phrases = ["a"]\nalert = 1\nexpect_within = 5', "use two lists"),
        ("expect_within = 5", "needs phrases"),
        ("except = 5", "except must be a list"),
        ("signs = 5", "signs must be tables"),
        ('file = "mine.toml"', "cannot name another"),
        ("excepts = []", "did you mean except"),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UserError, match=f"mine.toml: .*{cause}"):
        named_lists(str(path))
