import datetime
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from appliance.errors import UserError
from appliance.speech.grammars.built_in import saying, values
from appliance.speech.grammars.grammar import read_grammar
from tests.rig.grammars import typed

SPOKEN = {
    "digits": {"oh seven": "07", "double two forty seven": "2247", "triple oh twenty oh one": "0002001"},
    "digits?length=3": {"forty seven": "407", "forty seven one": "471", "one two": None, "double two ten": None},
    "number": {
        "minus two thousand and forty one point five": "-2041.5",
        "twenty five hundred": "2500",
        "negative point oh five": "-0.05",
        "one twenty five": "125",
        "two and a half": "2.5",
        "one point five million": "1500000",
        "ten point five oh": "10.50",
    },
    "date?order=dmy": {
        "three four": "????0403",
        "twenty one oh three nineteen ninety": "19900321",
        "three fourteen": None,
    },
    "date": {
        "monday the fourth of january twenty twenty seven": "20270104",
        "tuesday the fourth of january twenty twenty seven": None,
        "on friday march twenty first": "????0321",
        "june nineteen oh five": "190506??",
        "february twenty nine two thousand and four": "20040229",
        "may ninth sixty two": "??620509",
        "may nineteen sixty two": "196205??",
        "february thirtieth": None,
        "three fourteen": "????0314",
        "oh three slash twenty eight slash sixty one": "??610328",
        "seven fifteen nineteen seventy": "19700715",
        "march seven sixty seven": "??670307",
        "two thirty": None,
        "friday the fifth": "??????05",
    },
    "time": {
        "half past six": "0630?",
        "at a quarter to one in the afternoon": "1245p",
        "ten to midnight": "1150p",
        "ten to twelve in the morning": "1150a",
        "quarter to twelve this evening": "1145p",
        "ten to twelve at night": "1150p",
        "ten past twelve in the morning": "1210a",
        "twelve noon": "1200p",
        "seven oh five a.m.": "0705a",
        "eleven o'clock at night": "1100p",
        "eighteen thirty": "1830h",
        "at about half six this evening": "0630p",
        "oh nine hundred hours": "0900h",
    },
    "currency": {
        "forty two dollars and fifty cents": "USD42.50",
        "forty two fifty": "42.50",
        "forty two": "42.00",
        "a hundred and five pounds": "GBP105.00",
        "a dollar five": "USD1.05",
        "ninety nine pence": "GBP0.99",
        "three point five euros": "EUR3.50",
        "two dollars ten pence": None,
        "one twenty five dollars even": "USD125.00",
        "one twenty five fifty": "125.50",
        "two and a half thousand euros": "EUR2500.00",
        "a buck fifty": "USD1.50",
        "ten quid": "GBP10.00",
        "fifty p": "GBP0.50",
    },
    "phone": {
        "one eight hundred five five five twelve twelve": "18005551212",
        "five five five one thousand extension twenty one": "5551000x21",
        "five five five": None,
    },
}
KEYED = {
    "boolean": {"1": "yes", "2": "no", "3": None},
    "number": {"12*5": "12.5"},
    "date": {"20270104": "20270104", "20270230": None, "01042027": None},
    "time": {"1830": "1830h", "630": "0630?", "2460": None},
    "currency": {"42*5": "42.50", "*99": "0.99"},
    "phone": {"5551212*21": "5551212x21"},
}


@pytest.fixture(scope="module")
def built_in(en):
    return cache(lambda name: read_grammar(en, [f"builtin:{name}"]))


@pytest.mark.parametrize(("name", "keyed"), [*((name, False) for name in SPOKEN), *((name, True) for name in KEYED)])
def test_the_values_are_those_of_voicexml(built_in, name, keyed):
    expected = (KEYED if keyed else SPOKEN)[name]
    assert {said: typed(built_in(name), said, keyed) for said in expected} == expected


def test_days_are_counted_from_today(built_in, monkeypatch):
    monkeypatch.setattr(values, "local_date", lambda: datetime.date(2026, 12, 30))  # a Wednesday
    expected = {
        "today": "20261230",
        "the day after tomorrow": "20270101",
        "yesterday": "20261229",
        "on friday": "20270101",
        "wednesday": "20270106",
        "next friday": "20270108",
        "next tuesday": "20270105",
        "last wednesday": "20261223",
        "last friday": "20261225",
        "in three days": "20270102",
        "a week from today": "20270106",
        "two weeks ago": "20261216",
    }
    assert {said: typed(built_in("date"), said) for said in expected} == expected


VALUES = st.one_of(
    st.tuples(st.just("date"), st.integers(1, 31).map("??????{:02}".format)),
    st.tuples(st.just("number"), st.integers(-999_999_999, 999_999_999).map(str)),
    st.tuples(st.just("currency"), st.integers(0, 10**8).map(lambda cents: f"USD{cents // 100}.{cents % 100:02}")),
    st.tuples(st.just("date"), st.dates(datetime.date(1900, 1, 1), datetime.date(2099, 1, 1)).map("{:%Y%m%d}".format)),
    st.tuples(st.just("date"), st.integers(1, 99).map("??{:02}0509".format)),
    st.tuples(st.just("time"), st.times().map(lambda time: f"{time:%I%M}{'ap'[time.hour // 12]}")),
    st.tuples(st.just("phone"), st.from_regex(r"[0-9]{7,12}(x[0-9]{2})?", fullmatch=True)),
)


@settings(max_examples=100)
@given(VALUES)
def test_what_is_said_back_has_the_same_value(built_in, kind_and_value):
    kind, value = kind_and_value
    pieces = saying.said(kind, value)
    assert set(pieces) <= {*saying.PIECES[kind], saying.PAUSE}
    assert typed(built_in(kind), " ".join(pieces).replace("A M", "a.m.").replace("P M", "p.m.")) == value


def test_two_built_in_values_are_both_kept(en, tmp_path):
    (tmp_path / "g").write_text("#ABNF 1.0; $r = $<builtin:number> dollars [and $<builtin:number> cents];")
    grammar = read_grammar(en, ["g"], tmp_path)
    assert typed(grammar, "forty two dollars and fifty cents") == "42 dollars and 50 cents"
    assert typed(grammar, "forty two dollars") == "42"


def test_lengths_that_contradict_each_other(built_in):
    with pytest.raises(UserError, match="contradict"):
        built_in("grammar/digits?minlength=3;maxlength=2")
