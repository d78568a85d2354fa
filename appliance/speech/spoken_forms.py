"""How people say what they type: numbers, amounts, times, symbols and abbreviations as English words."""

from __future__ import annotations

import re
import unicodedata
from itertools import product

from appliance.speech.lexicon import look_up

Readings = list[str]  # the ways to say one written item, likeliest first; words apart by spaces, a letter as "a."

_ABBREVIATION_TABLE = """
    mr mister, mrs missus, dr doctor|drive, st street|saint, jr junior, sr senior, prof professor|prof, ave avenue,
    rd road, blvd boulevard, hwy highway, apt apt|apartment, mt mount, dept department, acct account, ext extension,
    appt appointment, tel telephone, inc inc|incorporated, ltd limited, vs versus, etc et cetera, oz ounce|ounces|oz,
    lb pound|pounds, lbs pounds, kg kilograms|kilogram|kilos, km kilometers|kilometer, mg milligrams|milligram,
    ml milliliters, ft feet|foot|fort, hr h. r.|hour, hrs hours, min minutes|minute|min, mins minutes,
    mph miles per hour, & and, % percent, + plus, @ at, = equals, * star, ° degrees, # number|pound|hash
"""
_ABBREVIATIONS = dict(entry.strip().split(maxsplit=1) for entry in _ABBREVIATION_TABLE.split(","))
_CURRENCIES = {"$": ("dollar", "cent"), "£": ("pound", "pence"), "€": ("euro", "cent")}
_PLAIN_LETTERS = str.maketrans(
    dict.fromkeys("‘’ʼ`´", "'") | {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"}
)
_NUMBER = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)"
_SCALES = {"k": "thousand", "m": "million", "bn": "billion"}
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = f"(?:{'|'.join(f'{month[:3]}(?:{month[3:]})?' for month in _MONTHS)}|sept)"
_DAY = "(?:[12][0-9]|3[01]|0?[1-9])"
_ROMAN = re.compile("(?=.)(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})")
_ROMAN_DIGITS = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}
_COUNTED = """war part chapter phase stage type class level act volume vol section title article schedule tier grade
    division mark bowl book series"""  # after these, even "I" and "XL" are numerals
_CROWNED = "henry george edward charles elizabeth james william richard louis mary john paul pius leo napoleon"
_ITEM = re.compile(
    rf"""(?P<currency>[$£€])\ ?(?P<amount>{_NUMBER})(?:\.(?P<cents>[0-9]{{2}})(?![0-9]))?
         (?:\ ?(?P<scale>thousand|[mb]illion|(?<=[0-9])(?:k|m|bn))\b)?
       | (?<![0-9][-/.])(?P<date>{_DAY}(?P<mark>[-/.]){_DAY}(?P=mark)(?:19|20)[0-9]{{2}} | {_DAY}/{_DAY}/[0-9]{{2}}
         | (?:19|20)[0-9]{{2}}[-/]{_DAY}[-/]{_DAY} | (?![1-9]/[2-4](?![0-9]))(?:1[0-2]|0?[1-9])/{_DAY})(?![-/.]?[0-9])
       | \b(?P<month>{_MONTH})\.?\ (?P<day>{_DAY})(?:st|nd|rd|th)?\b(?![-/.:,]?[0-9])
       | (?P<day_first>{_DAY})(?:st|nd|rd|th)?\ (?P<month_after>{_MONTH})\b
       | (?P<number_sign>\bno\.(?=\ ?[0-9]))
       | (?<![0-9][-–])(?P<least>[1-9][0-9]?)[-–](?P<most>[1-9][0-9]?)(?![-–.:,]?[0-9]|st|nd|rd|th)
       | (?P<hour>[0-9]{{1,2}}):(?P<minute>[0-9]{{2}})(?![0-9])
       | (?P<ordinal>{_NUMBER})(?:st|nd|rd|th)\b
       | (?P<decade>(?:[0-9]{{2}})?[1-9]0)'?s\b
       | (?P<above>[1-9])[/⁄](?P<below>[2-4])(?![0-9/])
       | (?P<whole>{_NUMBER})(?:\.(?P<fraction>[0-9]+))?
       | (?P<initials>(?:[a-z]\.){{2,}}|[a-z](?:\.[a-z])+\b|(?:(?<=[0-9])|(?<=[0-9]\ ))[ap]m\b)
       | (?P<word>[^\W0-9_]+(?:'[^\W0-9_]+)*)
       | (?P<dot>(?<=\w)\.(?=[a-z]))
       | (?P<other>\S)""",
    re.VERBOSE | re.IGNORECASE,
)


def spoken_forms(text: str) -> list[Readings]:
    """The readings of each item of `text`. Punctuation is dropped; any other unknown sign is kept as a word."""
    decomposed = unicodedata.normalize("NFKD", text.translate(_PLAIN_LETTERS))
    plain = "".join(sign for sign in decomposed if unicodedata.category(sign) not in ("Mn", "Cf"))
    forms: list[Readings] = []
    for item in _ITEM.finditer(plain):
        before = forms[-1][0] if forms else ""
        read = _date(item["date"]) if item["date"] else [_numeral(item[0].lower(), before) or _read(item)]
        forms += (list(dict.fromkeys(readings)) for readings in read if readings)
    return forms


def _read(item: re.Match[str]) -> Readings:
    if item["month"] or item["month_after"]:
        return _named_date(item["month"] or item["month_after"], item["day"] or item["day_first"], bool(item["month"]))
    if item["number_sign"]:
        return ["number"]
    if item["least"]:
        least, most = _in_words(item["least"]), _in_words(item["most"])
        return _joined(least, most) + _joined(least, ["to"], most)
    if item["currency"]:
        return _money(item["currency"], item["amount"], item["cents"], item["scale"])
    if item["hour"]:
        return _clock_time(item["hour"], item["minute"])
    if item["ordinal"]:
        return _in_words(item["ordinal"], "ordinal")
    if item["decade"]:
        return [re.sub("y$", "ie", reading) + "s" for reading in _whole_number(item["decade"]) if reading[-1] in "yn"]
    if item["above"]:
        return _simple_fraction(item["above"], item["below"])
    if item["fraction"]:
        return _joined(_in_words(item["whole"]), ["point"], _digit_by_digit(item["fraction"]))
    if item["whole"]:
        return _whole_number(item["whole"])
    if item["initials"]:
        return [_spelled(item["initials"].replace(".", ""))]
    if item["dot"]:
        return ["dot"]
    if item[0].lower() in _ABBREVIATIONS:
        return _ABBREVIATIONS[item[0].lower()].split("|")
    if item["word"]:
        return _word(item["word"])
    return [] if unicodedata.category(item[0]).startswith("P") else [item[0]]


def _word(written: str) -> Readings:
    word = written.lower()
    if not (word.isascii() and word.isalpha()) or look_up(word):
        return [word]
    if not re.search("[aeiouy]", word):
        return [_spelled(word)]
    # Capitals must not change the result, so any short unknown word may be an initialism.
    return [word, _spelled(word)] if len(word) <= 4 else [word]


def _numeral(word: str, before: str) -> Readings:
    """None for what is no Roman numeral, or is one only after another word."""
    if not _ROMAN.fullmatch(word):
        return []
    counted, crowned = before in _COUNTED.split(), before in _CROWNED.split()
    if not (counted or crowned or (len(word) > 1 and set(word) <= set("ivx"))):
        return []
    digits = [_ROMAN_DIGITS[letter] for letter in word]
    value = str(sum(-digit if digit < after else digit for digit, after in zip(digits, [*digits[1:], 0], strict=True)))
    cardinal, ordinal = _in_words(value)[:1], _joined(["the"], _in_words(value, "ordinal"))
    plain = [word] if word in ("i", "vi", "xi") else [_spelled(word)]
    if word == "i":  # "the part I need", "tell John I called"
        return cardinal + plain if before == "war" else plain + (cardinal if counted else ordinal)
    return cardinal + plain if counted else ordinal + cardinal + plain if crowned else cardinal + ordinal + plain


def _date(written: str) -> list[Readings]:
    """Its day and month, in either order where both make a date, and then its year."""
    parts = re.split("[-/.]", written)
    year, (first, second) = (parts[:1], parts[1:]) if len(parts[0]) == 4 else (parts[2:], parts[:2])
    orders = [(first, second)] if len(parts[0]) == 4 else [(first, second), (second, first)]
    named = [reading for month, day in orders if int(month) <= 12 for reading in _day_of(_MONTHS[int(month) - 1], day)]
    figures = _joined(*(_whole_number(part.lstrip("0")) + _pair(part) * (part[0] == "0") for part in (first, second)))
    if not year:
        return [figures + named]
    return [named + figures, _pair(year[0]) if len(year[0]) == 2 else _year(year[0])]


def _year(digits: str) -> Readings:
    in_pairs, whole = _joined(_in_words(digits[:2]), _pair(digits[2:])), _in_words(digits)[:2]
    return in_pairs if digits < "2000" else whole if digits == "2000" else in_pairs + whole


def _day_of(month: str, day: str) -> Readings:
    nth = _in_words(day, "ordinal")[0]
    return [f"{month} {nth}", f"{month} the {nth}", f"the {nth} of {month}", f"{nth} of {month}"]


def _named_date(written: str, day: str, month_first: bool) -> Readings:
    month = next(month for month in _MONTHS if month.startswith(written.lower()))
    readings, cardinal, nth = _day_of(month, day), _in_words(day)[0], _in_words(day, "ordinal")[0]
    if month_first:
        return [*readings, f"{month} {cardinal}"]
    return [f"{nth} {month}", *readings[::-1], f"{cardinal} {month}"]


def _spelled(letters: str) -> str:
    return " ".join(f"{letter}." for letter in letters.lower())


def _joined(*parts: Readings) -> Readings:
    return [" ".join(choice) for choice in product(*parts)]


def _in_words(digits: str, form: str = "cardinal") -> Readings:
    from num2words import num2words  # slow to import, and most phrases have no digits

    digits = digits.replace(",", "")
    if len(digits) > 15:
        return _digit_by_digit(digits)
    british = re.sub(r"[-, ]+", " ", num2words(int(digits), to=form))
    readings = [british.replace(" and ", " "), british]
    return readings + [f"a{reading[3:]}" for reading in readings if reading.startswith("one ")]


def _digit_by_digit(digits: str) -> Readings:
    reading = " ".join(_in_words(digit)[0] for digit in digits)
    return [reading, reading.replace("zero", "oh")]


def _pair(digits: str) -> Readings:
    """The last two digits of a year, a room or a time."""
    return ["hundred"] if digits == "00" else _digit_by_digit(digits)[1:] if digits[0] == "0" else _in_words(digits)


def _whole_number(digits: str) -> Readings:
    if "," in digits:
        return _in_words(digits) + (_whole_number(digits.replace(",", "")) if len(digits) == 5 else [])
    if digits.startswith("0") or len(digits) > 7:
        return _digit_by_digit(digits)
    if len(digits) <= 2:
        return _in_words(digits)
    in_pairs = _joined(_in_words(digits[:-2]), _pair(digits[-2:])) if len(digits) <= 4 and digits[-3:] != "000" else []
    return _in_words(digits) + in_pairs + _digit_by_digit(digits)


def _simple_fraction(above: str, below: str) -> Readings:
    one, several = {"2": ("half", "halves"), "3": ("third", "thirds"), "4": ("quarter", "quarters")}[below]
    parts = [f"one {one}", f"a {one}", one] if above == "1" else _joined(_in_words(above), [several])
    return parts + _joined(_in_words(above), _in_words(below))


def _clock_time(hour: str, minute: str) -> Readings:
    hours = _in_words(hour)
    return _joined(hours, ["o'clock"]) + hours if minute == "00" else _joined(hours, _pair(minute))


def _money(sign: str, amount: str, cents: str | None, scale: str | None) -> Readings:
    unit, small_unit = _CURRENCIES[sign]
    number = _joined(_in_words(amount), [_SCALES.get(scale.lower(), scale.lower())]) if scale else _in_words(amount)
    whole = _joined(number, [unit] if amount == "1" and not scale else [f"{unit}s", unit])
    if cents in (None, "00"):
        return whole
    assert cents
    small = _joined(_in_words(cents), ["cents" if small_unit == "cent" and cents != "01" else small_unit])
    return _joined(whole, ["and"], small) + _joined(whole, small) + _joined(number, _pair(cents))
