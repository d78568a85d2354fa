"""How people say what they type: numbers, amounts, times, symbols and abbreviations as English words."""

from __future__ import annotations

import re
import unicodedata

from appliance.speech import spoken_numbers as numbers
from appliance.speech.grammars.built_in.vocabulary import MONTHS
from appliance.speech.lexicon import look_up
from appliance.speech.spoken_numbers import Readings, in_words, joined

TRADE_MARKS = "™®©℠"  # which nobody says

_ABBREVIATION_TABLE = """
    mr mister, mrs missus, dr doctor|drive, st street|saint, jr junior, sr senior, prof professor|prof, ave avenue,
    rd road, blvd boulevard, hwy highway, apt apt|apartment, mt mount, dept department, acct account, ext extension,
    appt appointment, tel telephone, inc inc|incorporated, ltd limited, vs versus, etc et cetera, oz ounce|ounces|oz,
    lb pound|pounds, lbs pounds, kg kilograms|kilogram|kilos, km kilometers|kilometer, mg milligrams|milligram,
    ml milliliters, ft feet|foot|fort, hr h. r.|hour, hrs hours, min minutes|minute|min, mins minutes,
    mph miles per hour, & and, % percent, + plus, @ at, = equals, * star, ° degrees, # number|pound|hash,
    ¢ cents|cent
"""
_ABBREVIATIONS = dict(entry.strip().split(maxsplit=1) for entry in _ABBREVIATION_TABLE.split(","))
_VOWELS = frozenset("aeiouy")
_LONGEST_INITIALISM = 4
_PLAIN_SIGNS = str.maketrans(
    dict.fromkeys("‘’ʼ`´", "'")
    | dict.fromkeys(TRADE_MARKS, " ")
    | {fraction: f" {fraction}" for fraction in "¼½¾⅓⅔"}  # or "1½" would become "11/2"
    | {"−": "-", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "th", "þ": "th", "ı": "i"}
)
_NUMBER = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)"
_AMOUNT = rf"(?:{_NUMBER}(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+)"
_SCALE = r"(?:thousand|(?:m|b|tr)illion|(?<=[0-9])(?:k|m|bn?))\b"
_MONTH = f"(?:{'|'.join(f'{month[:3]}(?:{month[3:]})?' for month in MONTHS)}|sept)"
_DAY = "(?:[12][0-9]|3[01]|0?[1-9])"
_ROMAN = re.compile("(?=.)(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})")
_ROMAN_DIGITS = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}
_COUNTED = frozenset(  # after these, even "I" and "XL" are numerals
    """war part chapter phase stage type class level act volume vol section title article schedule tier grade
    division mark bowl book series""".split()  # noqa: SIM905
)
_CROWNED = frozenset(
    "henry george edward charles elizabeth james william richard louis mary john paul pius leo napoleon".split()  # noqa: SIM905
)
_CURRENCY_LAST = re.compile(rf"(?<![0-9$£€.,])({_AMOUNT}(?:\ ?{_SCALE})?)\ ?([$£€])(?!\ ?\.?[0-9])")
# Each alternative is one named group, which tells what kind of item it is.
_ITEM = re.compile(
    rf"""(?=\S)(?:
         (?P<money>(?P<currency>[$£€])\ ?(?:(?P<lowest>{_AMOUNT})[-–](?P=currency)?)?(?P<amount>{_AMOUNT})
           (?:\ ?(?P<scale>{_SCALE}))?(?:\ (?:dollar|pound|euro)s\b)?)
       | (?<![0-9][-/.])(?P<date>{_DAY}(?P<mark>[-/.]){_DAY}(?P=mark)(?:19|20)[0-9]{{2}} | {_DAY}/{_DAY}/[0-9]{{2}}
           | (?:19|20)[0-9]{{2}}[-/]{_DAY}[-/]{_DAY} | (?![1-9]/[2-4](?![0-9]))(?:1[0-2]|0?[1-9])/{_DAY})(?![-/.]?[0-9])
       | \b(?P<month_first>(?P<month>{_MONTH})\.?\ (?P<day>{_DAY})(?:st|nd|rd|th)?\b)(?![-/.:,]?[0-9])
       | (?P<day_first>(?P<day_before>{_DAY})(?:st|nd|rd|th)?\ (?P<month_after>{_MONTH})\b)
       | (?P<number_sign>\bno\.(?=\ ?[0-9]))
       | (?<![0-9][-–])(?P<range>(?P<least>[1-9][0-9]?)[-–](?P<most>[1-9][0-9]?))(?![-–.:,]?[0-9]|st|nd|rd|th)
       | (?P<time>(?P<hour>[0-9]{{1,2}})(?::|\.(?=[0-9]{{2}}\ ?[ap]\.?m\b))(?P<minute>[0-9]{{2}}))(?![0-9])
       | (?P<ordinal>(?P<rank>{_NUMBER})(?:st|nd|rd|th)\b)
       | (?P<decade>(?P<year>(?:[0-9]{{2}})?[1-9]0 | [12][0-9]00)'?s\b)
       | (?P<fraction>(?:(?P<units>[1-9][0-9]?)\ +)?(?P<above>[1-9])[/⁄](?P<below>[2-4]))(?![0-9/])
       | (?P<dotted>[0-9]+(?:\.[0-9]+){{2,}})
       | (?P<number>(?P<minus>(?<!\S)-)?(?P<size>{_AMOUNT}))
       | (?P<initials>(?:[a-z]\.){{2,}} | [a-z](?:\.[a-z])+\b | (?:(?<=[0-9])|(?<=[0-9]\ ))[ap]m\b
           | \b[a-z]{{2}}(?=&[a-z]\b))
       | (?P<word>[^\W0-9_]+(?:'[^\W0-9_]+)*)
       | (?P<dot>(?<=\w)\.(?=[a-z]))
       | (?P<sign>\S))""",
    re.VERBOSE,
)


def spoken_forms(text: str) -> list[Readings]:
    """The readings of each item of `text`. Punctuation is dropped; any other unknown sign is kept as a word."""
    forms: list[Readings] = []
    for item in _ITEM.finditer(_plain(text)):
        if item.lastgroup == "word":
            forms.append(_numeral(item[0], before=forms[-1][0] if forms else "") or _word(item[0]))
        else:
            forms += (list(dict.fromkeys(readings)) for readings in _read_in_parts(item) if readings)
    return forms


def _plain(text: str) -> str:
    """In lower case, without accents, and with a currency before its amount."""
    text = text.casefold().translate(_PLAIN_SIGNS)
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text).lower()
        text = "".join(sign for sign in decomposed if unicodedata.category(sign) not in ("Mn", "Cf"))
    return _CURRENCY_LAST.sub(r"\2\1", text) if re.search("[$£€]", text) else text


def _read_in_parts(item: re.Match[str]) -> list[Readings]:
    if item.lastgroup == "date":
        return numbers.date_in_figures(item[0])
    if item.lastgroup == "dotted":  # a telephone number, an address or a version
        first, *others = map(numbers.whole_number, item[0].split("."))
        return [first, *(group + joined(["dot", "point"], group) for group in others)]
    return [_read(item)]


def _read(item: re.Match[str]) -> Readings:
    match item.lastgroup:
        case "money":
            amount = numbers.money(item["currency"], item["amount"], item["scale"])
            if not (lowest := item["lowest"]):
                return amount
            return joined(numbers.decimal(lowest) + numbers.money(item["currency"], lowest, None)[:1], ["to"], amount)
        case "month_first":
            return numbers.named_date(item["month"], item["day"], month_first=True)
        case "day_first":
            return numbers.named_date(item["month_after"], item["day_before"], month_first=False)
        case "number_sign":
            return ["number"]
        case "range":
            least, most = in_words(item["least"]), in_words(item["most"])
            return joined(least, most) + joined(least, ["to"], most)
        case "time":
            return numbers.clock_time(item["hour"], item["minute"])
        case "ordinal":
            return in_words(item["rank"], "ordinal")
        case "decade":
            return numbers.decade(item["year"])
        case "fraction":
            return numbers.simple_fraction(item["units"], item["above"], item["below"])
        case "number":
            size = (numbers.decimal if "." in item["size"] else numbers.whole_number)(item["size"])
            return joined(["minus", "negative"], size) + size if item["minus"] else size  # it may be a mere dash
        case "initials":
            return [_spelled(item[0].replace(".", ""))]
        case "dot":
            return ["dot"]
    is_silent = item[0] not in _ABBREVIATIONS and unicodedata.category(item[0]).startswith("P")
    return [] if is_silent else _word(item[0])


def _word(word: str) -> Readings:
    if word in _ABBREVIATIONS:
        return _ABBREVIATIONS[word].split("|")
    # Capitals must not change the result, so any short unknown word may be an initialism.
    has_a_vowel = not _VOWELS.isdisjoint(word)
    if (has_a_vowel and len(word) > _LONGEST_INITIALISM) or not (word.isascii() and word.isalpha()) or look_up(word):
        return [word]
    return [word, _spelled(word)] if has_a_vowel else [_spelled(word)]


def _numeral(word: str, before: str) -> Readings:
    """None for what is no Roman numeral, or is one only after another word."""
    if not _ROMAN.fullmatch(word):
        return []
    counted, crowned, is_small = before in _COUNTED, before in _CROWNED, set(word) <= set("ivx")
    if not (counted or (is_small and (crowned or len(word) > 1))):  # John Li is no pope
        return []
    digits = [_ROMAN_DIGITS[letter] for letter in word]
    value = str(sum(-digit if digit < after else digit for digit, after in zip(digits, [*digits[1:], 0], strict=True)))
    cardinal, ordinal = in_words(value)[:1], joined(["the"], in_words(value, "ordinal")[:1])
    plain = [word] if word in ("i", "vi", "xi", "li", "liv") else [_spelled(word)]
    if word == "i":  # "the part I need", "tell John I called"
        return cardinal + plain if before == "war" else plain + (cardinal if counted else ordinal)
    if counted:
        return cardinal + plain
    return ordinal + cardinal + plain if crowned else cardinal + ordinal + plain


def _spelled(letters: str) -> str:
    return " ".join(f"{letter}." for letter in letters)
