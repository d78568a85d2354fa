"""From typed text to shared phones, with the real espeak-ng."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from appliance.errors import UserError
from appliance.speech.espeak import in_ipa
from appliance.speech.multilingual import catalogue
from appliance.speech.multilingual.catalogue import known_language
from appliance.speech.multilingual.folding import Folding
from appliance.speech.multilingual.spelling import Spelling

FOLDING = Folding.shared()


def spelling(tag):
    return Spelling(FOLDING, known_language(tag))


def sounds(tag, word):
    return ["".join(way) for way in spelling(tag).pronounce([word])[word]]


@pytest.mark.parametrize(
    ("tag", "text", "first", "also"),
    [
        ("cs", "21 Kč", "dvacet jedna korun", "dvacet jeden"),
        ("cs", "1\u00a0500", "tisíc pětset", "jedna pět nula nula"),
        ("cs", "603 123 456", None, "šestset tři sto dvacet tři čtyřista padesát šest"),
        ("cs", "„Dobrý DEN“, 007!", "dobrý den nula nula sedm", "d. e. n."),
        ("de", "€1.000", "eintausend €", "tausend"),
        ("de", "Die GRÖSSE, 3,5", "die grösse 3,5", None),
        ("es", "¿Cuánto? 31 %", "cuánto treinta y uno por ciento", "treinta y una"),
        ("fr", "L’après-midi du 1er, à 71", "l'après midi du 1er à soixante et onze", None),
        ("de", "1.500,50 € Marke™", "eintausendfünfhundert € fünfzig marke", "1500,50 €"),
        ("es", "€9,99", "nueve euros noventa y nueve", "nueve noventa y nueve euros"),
        ("fr", "5,00 €", "cinq €", None),
        ("de", "* oder #, *nicht* Nr #5", "stern oder raute nicht nummer fünf", None),
        ("fr", "1 500,5", "1500,5", None),
        ("de", "2.000.000.000", "zwei milliarden", None),
        ("fr-BE", "70 ou 92", "septante ou nonante deux", "soixante dix"),
        ("fr-CH", "80", "huitante", "quatre vingts"),
        ("pt-PT", "16", "dezasseis", None),
        ("tr", "IŞIK İzmir", "ışık izmir", None),
        ("fa", "۱۲", "دوازده", None),
        ("hr", "25 kuna", "25 kuna", None),
    ],
)
def test_numbers_signs_and_capitals_are_read_as_the_language_has_them(tag, text, first, also):
    items = spelling(tag).readings(text)
    assert first in (None, " ".join(item[0] for item in items))
    assert also is None or any(also in item for item in items)
    assert spelling(tag).readings(unicodedata.normalize("NFD", text)) == items
    assert all(spelling(tag).pronounce(" ".join(reading for item in items for reading in item).split()).values())


@pytest.mark.parametrize(
    ("tag", "word", "said"),
    [
        ("cs", "děkuji", ["dekuji"]),
        ("cs", "tři", ["trʃi"]),
        ("cs", "v", ["v", "ve"]),
        ("cs", "v.", ["ve"]),
        ("de", "durch", ["duax"]),
        ("es", "gracias", ["ɡrasjas"]),
        ("fr", "bonjour", ["boŋʒur"]),
        ("ru", "мы", ["mɨ"]),
        ("pt-BR", "noite", ["noitʃi"]),
        ("pt_PT", "noite", ["noitɨ"]),
        ("cs", "привет", []),
        ("cs", "😀", []),
        ("cs", "a" * 101, []),
    ],
)
def test_words(tag, word, said):
    assert sounds(tag, word) == said


def test_every_language_has_its_voices_and_reads_a_number_but_for_one():
    for code, entry in catalogue._tables()["languages"].items():
        for tag in (code, *(f"{code}-{region}" for region in entry.get("regions", ()))):
            words = spelling(tag).readings("42")[0][0].split()
            assert all(spelling(tag).pronounce(words).values()) == (code != "cv"), tag
            assert spelling(tag).readings("999.999.999.999")


@pytest.mark.parametrize(
    ("tag", "message"),
    [("ja", "Japanese .ja. is not served: .*kanji"), ("zh-TW", "Chinese"), ("cz", "Czech is cs"), ("German", "is de")],
)
def test_a_language_is_refused_by_name(tag, message):
    with pytest.raises(UserError, match=message):
        known_language(tag)


@given(st.text("".join(FOLDING.tables["letters"].values()) + "aeinjwtsdkː̃", max_size=12))
def test_folding_what_was_folded_changes_nothing(ipa):
    phones = FOLDING.folded(ipa)
    assert FOLDING.folded(" ".join(phones)) == phones


@settings(max_examples=25)
@given(st.text(max_size=30) | st.text("019 .,'€*aÁß-", max_size=30), st.sampled_from(["cs", "fr", "ar"]))
def test_any_text_gives_known_phones_or_none(text, tag):
    words = [word for item in spelling(tag).readings(text) for reading in item for word in reading.split()]
    said = {phone for ways in spelling(tag).pronounce(words).values() for way in ways for phone in way}
    assert said <= set(FOLDING.phone_set.phones)


def test_a_text_that_espeak_breaks_up_does_not_shift_the_others():
    assert in_ipa(["ano", "ne. Ne", "den"], "cs")[::2] == ["ano", "den"]
