"""Figures as English words: numbers, fractions, dates, times and amounts, in each way that people say them."""

from __future__ import annotations

import re
from itertools import product

from appliance.speech.grammars.built_in.vocabulary import CURRENCIES, MONTHS

Readings = list[str]  # the ways to say one written item, likeliest first; words apart by spaces, a letter as "a."

_CURRENCY_CODES = {"$": "USD", "£": "GBP", "€": "EUR"}
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_PARTS = {"2": ("half", "halves"), "3": ("third", "thirds"), "4": ("quarter", "quarters")}
_MOST_DIGITS = 15  # of a number that is read as a whole
_MOST_PLAIN_DIGITS = 7  # likewise, without commas: a longer one is some code, unless it is round


def joined(*parts: Readings) -> Readings:
    return [" ".join(choice) for choice in product(*parts)]


def in_words(digits: str, form: str = "cardinal") -> Readings:
    from num2words import num2words  # slow to import, and most phrases have no digits

    digits = digits.replace(",", "")
    if len(digits) > _MOST_DIGITS:
        return _digit_by_digit(digits)
    british = re.sub(r"[-, ]+", " ", num2words(int(digits), to=form))
    readings = [british.replace(" and ", " "), british]
    return readings + [f"a{reading[3:]}" for reading in readings if reading.startswith("one ")]


def whole_number(digits: str) -> Readings:
    """Which may also be a year, a room or a code."""
    if "," in digits:
        return in_words(digits) + (whole_number(digits.replace(",", "")) if len(digits) == len("1,000") else [])
    is_round = digits.endswith("000")
    if digits.startswith("0") or (len(digits) > _MOST_PLAIN_DIGITS and not is_round):
        return _digit_by_digit(digits)
    if len(digits) <= 2:
        return in_words(digits)
    in_pairs = joined(in_words(digits[:-2]), _pair(digits[-2:])) if len(digits) <= 4 and not is_round else []
    return in_words(digits) + in_pairs + _digit_by_digit(digits)


def decimal(written: str) -> Readings:
    """With or without a point."""
    whole, point, fraction = written.partition(".")
    if not point:
        return in_words(whole) + _in_hundreds(whole.replace(",", ""))
    after = joined(["point"], _digit_by_digit(fraction))
    if whole in ("", "0"):
        return [*joined(["zero"], after), *after, *joined(["oh"], after)]
    halves = joined(in_words(whole), ["and a half"]) if fraction == "5" else []
    return joined(in_words(whole), after) + halves


def simple_fraction(whole: str | None, above: str, below: str) -> Readings:
    one, several = _PARTS[below]
    parts = [f"one {one}", f"a {one}", one] if above == "1" else joined(in_words(above), [several])
    readings = parts + joined(in_words(above), in_words(below))
    return joined(in_words(whole), ["and"], parts[1::-1]) + joined(in_words(whole), readings) if whole else readings


def decade(digits: str) -> Readings:
    """Or century, as in "the 1900s"."""
    return [re.sub("y$", "ie", reading) + "s" for reading in (_year(digits) if len(digits) == 4 else in_words(digits))]


def date_in_figures(written: str) -> list[Readings]:
    """Its day and month, in either order where both make a date, and then its year."""
    parts = re.split("[-/.]", written)
    year_first = len(parts[0]) == 4
    year, (first, second) = (parts[:1], parts[1:]) if year_first else (parts[2:], parts[:2])
    orders = [(first, second)] if year_first else [(first, second), (second, first)]
    named = [reading for month, day in orders if int(month) <= 12 for reading in _day_of(MONTHS[int(month) - 1], day)]
    figures = joined(*(whole_number(part.lstrip("0")) + _pair(part) * (part[0] == "0") for part in (first, second)))
    if not year:
        return [figures + named]
    return [named + figures, _pair(year[0]) if len(year[0]) == 2 else _year(year[0])]


def named_date(written: str, day: str, *, month_first: bool) -> Readings:
    month = next(month for month in MONTHS if month.startswith(written))
    readings, cardinal, nth = _day_of(month, day), in_words(day)[0], in_words(day, "ordinal")[0]
    if month_first:
        return [*readings, f"{month} {cardinal}"]
    return [f"{nth} {month}", *readings[::-1], f"{cardinal} {month}"]


def clock_time(hour: str, minute: str) -> Readings:
    hours = in_words(hour)
    readings = joined(hours, ["o'clock"]) + hours if minute == "00" else joined(hours, _pair(minute))
    on_a_24_hour_clock = hour.startswith("0") or int(hour) > 12
    return readings + (joined(_pair(hour), _pair(minute)) if on_a_24_hour_clock and hour != "00" else [])


def money(sign: str, amount: str, scale: str | None) -> Readings:
    """The plain unit is for "a five dollar bill"."""
    unit, units, hundredth, hundredths = CURRENCIES[_CURRENCY_CODES[sign]]
    whole, _, cents = amount.partition(".")
    if scale:
        return joined(decimal(amount), [_SCALES.get(scale, scale)], [units, unit])
    if len(cents) not in (0, 2):
        in_cents = money(sign, f"{amount}0", None) if len(cents) == 1 else []
        return in_cents + joined(decimal(amount), [units, unit])
    large = joined(decimal(whole or "0"), [unit] if whole == "1" else [units, unit])
    if cents in ("", "00"):
        return large
    small = joined(in_words(cents), [hundredth] if cents == "01" else [hundredths, hundredth])
    if whole in ("", "0"):
        return small
    return joined(large, ["and"], small[:1]) + joined(large, small[:1]) + joined(in_words(whole), _pair(cents))


def _digit_by_digit(digits: str) -> Readings:
    reading = " ".join(in_words(digit)[0] for digit in digits)
    return [reading, reading.replace("zero", "oh")]


def _pair(digits: str) -> Readings:
    """Two digits of a year, a room or a time."""
    return ["hundred"] if digits == "00" else _digit_by_digit(digits)[1:] if digits[0] == "0" else in_words(digits)


def _in_hundreds(digits: str) -> Readings:
    """As in "fifteen hundred and fifty"."""
    if len(digits) != 4 or "0" in digits[:2]:
        return []
    hundreds, rest = joined(in_words(digits[:2]), ["hundred"]), in_words(digits[2:])
    return hundreds if digits.endswith("00") else joined(hundreds, rest) + joined(hundreds, ["and"], rest)


def _year(digits: str) -> Readings:
    in_pairs, whole = joined(in_words(digits[:2]), _pair(digits[2:])), in_words(digits)[:2]
    return whole if digits.endswith("000") else in_pairs if digits < "2000" else in_pairs + whole


def _day_of(month: str, day: str) -> Readings:
    nth = in_words(day, "ordinal")[0]
    return [f"{month} {nth}", f"{month} the {nth}", f"the {nth} of {month}", f"{nth} of {month}"]
