"""A built-in grammar's value as a person would say it, in pieces that can all be spoken ahead of time."""

from __future__ import annotations

from appliance.speech.grammars.built_in.vocabulary import BELOW_100, CURRENCIES, DAYS, MONTHS, SCALES

_NUMBERS = (*BELOW_100, *SCALES, "hundred", "oh", "point", "minus")
_HALVES = {"a": "A M", "p": "P M"}
PIECES = {
    "number": _NUMBERS,
    "currency": (*_NUMBERS, "and", *(word for names in CURRENCIES.values() for word in names)),
    "date": (*_NUMBERS, *MONTHS, *DAYS, "the"),
    "time": (*BELOW_100[:60], *_HALVES.values(), "oh", "o'clock", "hundred", "noon", "midnight"),
    "phone": (*BELOW_100[:10], "extension"),
}
PAUSE = ""


def said(kind: str, value: str) -> list[str]:
    """For the kinds in PIECES."""
    return {"number": _number, "currency": _currency, "date": _date, "time": _time, "phone": _phone}[kind](value)


def _digits(digits: str) -> list[str]:
    return [BELOW_100[int(digit)] for digit in digits]


def _whole(number: int) -> list[str]:
    for name, size in (*SCALES.items(), ("hundred", 100)):
        if number >= size:
            return [*_whole(number // size), name, *(_whole(number % size) if number % size else ())]
    return [BELOW_100[number]]


def _pair(number: int) -> list[str]:
    return ["oh"] * (number < 10) + [BELOW_100[number]] if number else ["hundred"]


def _number(value: str) -> list[str]:
    whole, point, fraction = value.partition(".")
    return ["minus"] * whole.startswith("-") + _whole(abs(int(whole))) + ["point"] * len(point) + _digits(fraction)


def _currency(value: str) -> list[str]:
    names = CURRENCIES.get(value[:3])
    whole, cents = map(int, value[3 if names else 0 :].split("."))
    if not names:
        return _number(value if cents else str(whole))
    units, hundredths = [*_whole(whole), names[whole != 1]], [*_whole(cents), names[2 + (cents != 1)]]
    return [*units, "and", *hundredths] if whole and cents else hundredths if cents else units


def _date(value: str) -> list[str]:
    if "?" in value[4:6]:
        return ["the", DAYS[int(value[6:]) - 1]]
    pieces = [MONTHS[int(value[4:6]) - 1], *([] if "?" in value[6:] else [DAYS[int(value[6:]) - 1]])]
    if "?" in value[:4]:
        return pieces if "?" in value[2:4] else [*pieces, PAUSE, *_pair(int(value[2:4]))]
    year = int(value[:4])
    return [*pieces, PAUSE, *(_whole(year) if 2000 <= year < 2010 else [BELOW_100[year // 100], *_pair(year % 100)])]


def _time(value: str) -> list[str]:
    hour, minute, half = int(value[:2]), int(value[2:4]), value[4]
    if value in ("1200a", "1200p"):
        return ["midnight" if half == "a" else "noon"]
    minutes = _pair(minute) if minute or half == "h" else ["o'clock"] * (half == "?")
    return [BELOW_100[hour], *minutes, *([_HALVES[half]] if half in _HALVES else [])]


def _phone(value: str) -> list[str]:
    number, _, extension = value.partition("x")
    groups = (number[:-10], number[-10:-7], number[-7:-4], number[-4:])
    pieces = [piece for group in groups if group for piece in (*_digits(group), PAUSE)]
    return [*pieces, "extension", *_digits(extension)] if extension else pieces[:-1]
