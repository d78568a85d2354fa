"""The values of the built-in grammars, as VoiceXML 2.0 defines them. None is for words that make no sense together."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import pairwise

from appliance.speech.grammars.built_in import vocabulary
from appliance.speech.grammars.built_in.vocabulary import ONES, REPEATS, SCALES, TEENS, TENS, WORTH

Fields = Mapping[str, Sequence[str]]  # the words before each tag; under "", those after the last
_LEAP_YEAR = 2000


def kind_of(built_in: str) -> str:
    return built_in.split()[-2]


def computed_value(built_in: str, fields: Fields) -> str | None:
    """`built_in` is "[keyed] NAME LEAST_LENGTH"."""
    *keyed, name, least = built_in.split()
    if keyed:
        return _keyed(name, "".join(fields[""]))
    if name == "digits":
        return _digits(fields[""], int(least))
    return {"number": _number, "phone": _phone, "date": _date, "time": _time, "currency": _currency}[name](fields)


def _keyed(name: str, keys: str) -> str | None:
    whole, star, fraction = keys.partition("*")
    match name:
        case "number":
            return f"{int(whole or 0)}{'.' * len(star)}{fraction}"
        case "currency":
            return f"{int(whole or 0)}.{fraction:0<2}"
        case "date":
            return keys if keys[:2] in ("19", "20") and _day(int(keys[:4]), int(keys[4:6]), int(keys[6:])) else None
        case "time":
            hour, minute = divmod(int(keys), 100)
            half = "h" if keys[0] == "0" or hour > 12 else "?"
            return f"{keys:0>4}{half}" if hour < 24 and minute < 60 else None
    return keys.replace("*", "x")


def _whole(words: Sequence[str]) -> int:
    total = group = 0
    for word in words:
        if word in SCALES:
            total, group = total + group * SCALES[word], 0
        else:
            group = group * 100 if word == "hundred" else group + WORTH.get(word, 0)
    return total + group


def _digits(words: Sequence[str], least: int = 0) -> str | None:
    """ "Forty seven" is 47, and 407 only where the length leaves no other way."""
    for joining in (True, False):
        digits = ""
        for before, word in pairwise(["", *words]):
            if word in WORTH:
                joined = joining and before in TENS and word in ONES
                digits = (digits[:-1] if joined else digits) + str(WORTH[word]) * REPEATS.get(before, 1)
            else:
                digits += {"hundred": "00", "thousand": "000", "extension": "x"}.get(word, "")
        if len(digits) == least or (joining and len(digits) > least):
            return digits
    return None


def _amount(fields: Fields) -> Decimal:
    """Its fraction has as many digits as were said."""
    whole = 100 * _whole(fields.get("hundreds", ())) + _whole(fields.get("whole", ()))
    fraction = "5" if "half" in fields else _digits(fields.get("fraction", ()))
    amount = Decimal(f"{whole}.{fraction}")
    return Decimal(int(amount * SCALES[fields["scale"][-1]])) if "scale" in fields else amount


def _number(fields: Fields) -> str:
    return f"{'-' * ('minus' in fields)}{_amount(fields):f}"


def _phone(fields: Fields) -> str | None:
    """ "Two hundred twelve" may be 212 or 20012."""
    unclear = any(before == "hundred" and word in TENS + TEENS for before, word in pairwise(fields[""]))
    return None if unclear else _digits(fields[""], 7)


def _day(year: int, month: int, day: int) -> datetime.date | None:
    try:
        return datetime.date(year, month, day)
    except ValueError:
        return None


def _date(fields: Fields) -> str | None:
    if "month" not in fields:
        return f"??????{_whole(fields['day']):02}" if "day" in fields else f"{_from_today(fields):%Y%m%d}"
    named = fields["month"][-1]
    month = vocabulary.MONTHS.index(named) + 1 if named in vocabulary.MONTHS else WORTH[named]
    day, year = _whole(fields.get("day", ())), 100 * _whole(fields.get("century", ())) + _whole(fields.get("year", ()))
    if not (date := _day(year or _LEAP_YEAR, month, day or 1)):
        return None
    if year and "weekday" in fields and fields["weekday"][-1] != vocabulary.WEEKDAYS[date.weekday()]:
        return None
    written = year or (f"??{_whole(fields['short year']):02}" if "short year" in fields else "????")
    return f"{written}{month:02}{f'{day:02}' if day else '??'}"


def _from_today(fields: Fields) -> datetime.date:
    today = local_date()
    if "near day" in fields:
        days = vocabulary.NEAR_DAYS[" ".join(fields["near day"]).removeprefix("on ")]
    elif "span" in fields:
        days = _whole(fields["count"]) * (7 if "week" in fields["span"][-1] else 1) * (-1 if "ago" in fields else 1)
    else:
        ahead = vocabulary.WEEKDAYS.index(fields["weekday"][-1]) - today.weekday()
        days = ahead + 7 if "next week" in fields else ahead % 7 - 7 if "last" in fields else ahead % 7 or 7
    return today + datetime.timedelta(days)


def local_date() -> datetime.date:
    return datetime.datetime.now().astimezone().date()


def _time(fields: Fields) -> str:
    hour, named = _whole(fields["hour"]), fields["hour"][-1]
    past, to = (_whole([word for word in fields.get(name, ()) if word != "a"]) for name in ("past", "to"))
    minute = _whole(fields.get("minute", ())) + past - to
    if "h" in fields:
        return f"{hour:02}{minute:02}h"
    said = {word for half in ("a", "p", "night") for word in fields.get(half, ())}
    in_the_dark = "night" in fields or (hour == 12 and "evening" in said)
    towards_noon = hour == 12 and to > 0 and "morning" in said
    morning = named == "midnight" or (in_the_dark and hour % 12 < 5) or ("a" in fields and not towards_noon)
    later = not morning and (bool(said) or named in ("noon", "midday"))
    hour, minute = divmod((60 * (hour % 12 + 12 * later) + minute) % (24 * 60), 60)
    return f"{hour % 12 or 12:02}{minute:02}{'ap'[hour // 12] if morning or later else '?'}"


def _currency(fields: Fields) -> str | None:
    said = [vocabulary.SLANG.get(word, word) for name in ("unit", "hundredth") for word in fields.get(name, ())[-1:]]
    codes = [code for code, names in vocabulary.CURRENCIES.items() if all(word in names for word in said)]
    amount = _amount(fields) + Decimal(_whole(fields.get("cents", ()))) / 100
    return f"{codes[0] if len(codes) == 1 else ''}{amount:.2f}" if codes else None
