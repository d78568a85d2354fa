import tracemalloc
import weakref

import phonenumbers
import pytest
import tomlkit

from appliance.callers.address_books import numbers_in
from appliance.callers.numbers import NumberSet, number_set, read_number
from appliance.callers.remembered import Remembered
from appliance.errors import UserError
from appliance.service.config import parse_config

VCARD = """BEGIN:VCARD
VERSION:3.0
FN:Zoë 5550000
item1.TEL;type=CELL;type=pref:\u202a+1 (202) 555\u20110123\u202c
NOTE:long
 TEL:999
TEL;VALUE=uri;TYPE="voice,home":tel:+44-20-7946
 -0000
END:VCARD
BEGIN:VCARD
VERSION:2.1
TEL;HOME;ENCODING=QUOTED-PRINTABLE:=32=30=32 555 0124,,55
END:VCARD
"""
GOOGLE = """First Name,Phonetic First Name,Birthday,Phone 1 - Label,Phone 1 - Value,Address 1 - Postal Code
"Doe, Jane",,1950-01-02,Mobile,+1 202-555-0123 ::: (202) 555-0124,20500
Al,,,Home,+44 20 7946 0000,
"""
OUTLOOK = "Vorname;Telefon (privat);Mobiltelefon\nA;202 555 0123;\nB;202.555.0124;011 44 20 7946 0000\n"
PLAIN = "# phone numbers\n202 555 0123  # Jane's phone\n\n1-202-555-0124\n+44 (0)20 7946 0000"


def standing(tmp_path, number, country="us", **callers):
    line = {"name": "a", "source": "rtp:4000", "country": country}
    config = parse_config(tomlkit.dumps({"callers": callers, "line": [line]}), tmp_path / "t.toml")
    return config.callers.book(config.country).standing(number)


@pytest.mark.parametrize(
    ("country", "written", "calling", "same"),
    [
        ("us", "555-0123", "5550123", True),
        ("us", "555-0123", "+12025550123", True),
        ("us", "+1 555 0199", "5550199", True),
        ("us", "+1 555 0199", "15550199", True),
        ("us", "(202) 555-0123", "12025550123", True),
        ("us", "(202) 555-0123", "3035550123", False),
        ("us", "555-0123", "+44 20 7555 0123", False),
        ("us", "0123", "2025550123", False),
        ("us", "201", "201", True),
        ("gb", "020 7946 0000", "+442079460000", True),
        ("gb", "+44 20 7946 0000", "02079460000", True),
        ("de", "030/123456-7", "0049301234567", True),
        ("it", "+39 02 1234 5678", "0212345678", True),
        ("ke", "0712 345678", "+254712345678", True),
        ("fr", "020 7946 0000", "+442079460000", False),
    ],
)
def test_numbers_are_compared_by_the_country(tmp_path, country, written, calling, same):
    assert standing(tmp_path, calling, country, known=[written]) == ("known" if same else None)


def test_the_closer_entry_wins_and_blocking_wins_a_tie(tmp_path):
    assert standing(tmp_path, "2025550123", known="202 555 0123", blocked="555 0123") == "known"
    assert standing(tmp_path, "2025550123", known="202 555 0123", blocked="+1 202 555 0123") == "blocked"


@pytest.mark.parametrize("text", [VCARD, GOOGLE, OUTLOOK, PLAIN, f"Phone list\n\n{GOOGLE}"])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_exports(tmp_path, text, encoding, newline):
    (tmp_path / "book").write_text(text, encoding, newline=newline)
    assert len(numbers_in(tmp_path / "book")) == 3
    for number in ("2025550123", "2025550124", "+442079460000"):
        assert standing(tmp_path, number, known_files="book") == "known"


@pytest.mark.parametrize(
    ("callers", "text", "message"),
    [
        ({"known": ["Jane"]}, "", "entry 1 is not one telephone number"),
        ({"known": ["555-0123, 555-0124"]}, "", "entry 1 is not one"),
        ({"blocked_files": "book"}, "Name,Phone\nJane,1.20256E+10", "rounded"),
        ({"blocked_files": "book"}, "Dear Jane", "holds no numbers"),
        ({"blocked_files": "none"}, "", "No such file"),
        ({"country": "xx"}, "", "country must be"),
    ],
)
def test_mistakes_are_named(tmp_path, callers, text, message):
    (tmp_path / "book").write_text(text)
    with pytest.raises(UserError, match=message):
        standing(tmp_path, "1", **callers)


def test_remembered_callers_outlast_the_daemon(tmp_path):
    first = Remembered(tmp_path)
    first.add("2025550123", "us")
    first.save()
    assert [Remembered(tmp_path).has(number, "uk") for number in ("+12025550123", "2025550123")] == [True, False]


def test_remembered_callers_that_could_not_be_read_are_not_written_over(tmp_path):
    remembered = Remembered(tmp_path)
    remembered.path.write_text(later := "# tipring's remembered callers, version 2\n+1 2025550123 Ann\n")
    remembered.add("2025550124", "us")
    with pytest.raises(OSError, match="newer tipring"):
        remembered.save()
    assert remembered.path.read_text() == later
    remembered.path.write_text("# tipring's remembered callers, version 1\n+1 2025550123\n")
    remembered.save()
    assert Remembered(tmp_path).numbers() == ["+1 2025550123", "+1 2025550124"]


def test_an_address_book_is_shared_while_in_use_and_not_kept_after():
    numbers = number_set(("2025550123",), "us")
    assert number_set(("2025550123",), "us") is numbers
    numbers = weakref.ref(numbers)
    assert numbers() is None


def test_any_countrys_number_is_found_however_it_is_written():
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        for kind in (phonenumbers.PhoneNumberType.FIXED_LINE, phonenumbers.PhoneNumberType.MOBILE):
            if example := phonenumbers.example_number_for_type(region, kind):
                forms = [phonenumbers.format_number(example, form) for form in range(3)]
                forms.append(phonenumbers.format_out_of_country_calling_number(example, "NU"))
                for written, country in zip(forms, [region.lower()] * 3 + ["nu"], strict=True):
                    assert NumberSet([written], country).closeness(read_number(forms[0], country)) == 2, written


@pytest.mark.parametrize(
    ("head", "entry"),
    [
        ("", "BEGIN:VCARD\nFN:Mum \U0001f600\nTEL:202555{:04}\nPHOTO:" + f" {'A' * 74}\n" * 200 + "END:VCARD\n"),
        ("Name,Phone,Notes\n", "Mum \U0001f600,202555{:04}," + "A" * 15_000 + "\n"),
    ],
    ids=["vcard", "csv"],
)
def test_an_export_is_never_held_whole(tmp_path, head, entry):
    (path := tmp_path / "export").write_text(head + "".join(map(entry.format, range(300))))
    tracemalloc.start()
    try:
        assert len(numbers_in(path)) == 300
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size
    finally:
        tracemalloc.stop()
