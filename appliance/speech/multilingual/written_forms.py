"""How people say what they type in a language other than English: numbers, signs and initials as words."""

from __future__ import annotations

import re
import unicodedata

from appliance.speech.language import written_form
from appliance.speech.multilingual.catalogue import KnownLanguage
from appliance.speech.spoken_forms import TRADE_MARKS
from appliance.speech.spoken_numbers import Readings, joined
from appliance.speech.stock_phrases import languages_with_stock_phrases, stock_phrases

SIGNS = "%&+@=°€$£"
_MOST_DIGITS, _MOST_GROUPED_DIGITS = 9, 12  # in a number that is read as a whole
_MOST_INITIALS = 5
_PRICE = re.compile(r"([€$£]) ?(\d+(?:[ .,]\d+)*+)(?! ?[€$£])")
_MARKS = ".,'*#"  # punctuation that may mean something
_ITEM = re.compile(
    rf"""(?P<units>\d{{1,3}}(?:[ .,']\d{{3}}){{1,2}}|\d+)(?P<comma>[.,])(?P<cents>\d\d)\ ?(?P<currency>[€$£])
       | (?P<groups>[1-9]\d{{0,2}}(?P<mark>[ .,'])\d{{3}}(?:(?P=mark)\d{{3}}){{0,3}})
         (?P<fraction>(?!(?P=mark))[.,]\d+)?(?![.,]?\d)
       | (?P<uneven>\d+[.,]\d+(?![.,]?\d) | \d+(?:[ºª]|(?:er|re|e|ème)\b))
       | (?P<digits>\d+)
       | (?P<key>(?<!\S)[*#](?![\w*#]))
       | [{SIGNS}] | [^\s\d{SIGNS}{_MARKS}]+(?:'[^\s\d{SIGNS}{_MARKS}]+)*""",
    re.VERBOSE,
)


def written_forms(text: str, language: KnownLanguage) -> list[Readings]:
    """The readings of each item of `text`. Punctuation is dropped; any other unknown sign is kept as a word."""
    plain = "".join(map(_plain, unicodedata.normalize("NFC", text)))
    items = _ITEM.finditer(_PRICE.sub(r"\2 \1", plain))  # a currency is said last, wherever it is written
    return [list(dict.fromkeys(_read(item, language))) for item in items]


def _plain(sign: str) -> str:
    kind = unicodedata.category(sign)
    if sign in "‘’ʼ`´":
        return "'"
    if kind == "Cf":
        return ""
    parts_words = (kind[0] in "PCZ" and sign not in SIGNS + _MARKS) or sign in TRADE_MARKS
    return " " if parts_words else sign


def _read(item: re.Match[str], language: KnownLanguage) -> Readings:
    if item["currency"]:
        return _price(item, language)
    if item["key"]:
        has_names = language.code in languages_with_stock_phrases()
        return [written_form(stock_phrases(language.code).signs[item[0]]) if has_names else item[0]]
    if item["groups"]:
        groups = item["groups"].split(item["mark"])
        if item["fraction"]:
            return ["".join(groups) + item["fraction"]]
        readings = _number("".join(groups), language, _MOST_GROUPED_DIGITS)
        if item["mark"] == " ":  # as a telephone number is read
            readings.append(" ".join(_number(group, language)[0] for group in groups))
        may_be_a_fraction = item["mark"] == "," and len(groups) == 2
        return [*readings, item[0]] if may_be_a_fraction else readings
    if item["uneven"]:  # espeak-ng reads fractions and ordinals
        return [item[0]]
    if item["digits"]:
        return _number(item[0], language)
    word = written_form(item[0].translate({ord("I"): "ı", ord("İ"): "i"}) if language.dotless_i else item[0])
    readings = language.said.get(word, word).split("|")
    if item[0].isupper() and 1 < len(word) <= _MOST_INITIALS:
        readings.append(" ".join(f"{letter}." for letter in word))
    return readings


def _price(item: re.Match[str], language: KnownLanguage) -> Readings:
    """As in "neun Euro neunundneunzig"."""
    digits, currency = (
        re.sub(r"\D", "", item["units"]),
        language.said.get(item["currency"], item["currency"]).split("|"),
    )
    as_a_fraction = joined([digits + item["comma"] + item["cents"]], currency)
    if len(digits) > _MOST_DIGITS:
        return as_a_fraction
    units, cents = _in_words(int(digits), language), _in_words(int(item["cents"]), language)
    if not int(item["cents"]):
        return joined(units, currency)
    return joined(units, currency, cents) + joined(units, cents[:1], currency) + as_a_fraction


def _number(digits: str, language: KnownLanguage, most_digits: int = _MOST_DIGITS) -> Readings:
    whole = _in_words(int(digits), language) if len(digits) <= most_digits and int(digits[0]) else []
    if whole and len(digits) <= 2:
        return whole
    return [*whole, " ".join(_in_words(int(digit), language)[0] for digit in digits)]


def _in_words(number: int, language: KnownLanguage) -> Readings:
    if not language.numbers:
        return [str(number)]
    from num2words import num2words  # slow to import, and most phrases have no digits

    readings = []
    for usage in language.numbers.split("|"):
        *first, last = re.split(r"[-,\s]+", written_form(num2words(number, lang=usage)).strip())
        readings += [" ".join([*first, form]) for form in language.numerals.get(last, last).split("|")]
    return readings
