"""What may be said or keyed for each built-in grammar. A tag names the field that the words before it fill."""

from __future__ import annotations

from urllib.parse import parse_qsl

from appliance.speech.grammars.built_in import vocabulary
from appliance.speech.grammars.built_in.vocabulary import BELOW_100, ONES, TEENS, TENS
from appliance.speech.grammars.rules import (
    Choice,
    Computed,
    CountedRun,
    Expansion,
    Origin,
    Repeat,
    Rule,
    Series,
    Tag,
    Token,
)
from appliance.speech.multilingual.catalogue import name_of
from appliance.speech.stock_phrases import languages_with_stock_phrases, stock_phrases

PREFIX = "builtin:"
NAMES = ("boolean", "digits", "number", "date", "time", "currency", "phone")
_OPTIONS = {"digits": {"length", "minlength", "maxlength"}, "date": {"order"}}
_MOST_DIGITS = 64
_PHONE_DIGITS = 7, 15
_RARE = 0.05  # the weight of "double two" or "forty" beside a plain digit, so that "eight two" is not heard as "eighty"


def built_in_rules(uri: str, place: Origin, language: str) -> list[Rule]:
    """The spoken one and the keyed one, or only that which the name asks for."""
    path, _, query = uri.removeprefix(PREFIX).partition("?")
    mode, _, name = path.rpartition("/")
    name = "boolean" if name == "yesno" else name
    options = dict(parse_qsl(query.replace(";", "&"), keep_blank_values=True))
    if name not in NAMES or mode not in ("", "grammar", "dtmf"):
        raise place.error(f"{uri} is not supported; the built-in grammars are {', '.join(NAMES)}")
    if unknown := sorted(options.keys() - _OPTIONS.get(name, set())):
        raise place.error(f"builtin:{name} has no option {unknown[0]!r}")
    if (order := options.pop("order", "mdy")) not in ("mdy", "dmy"):
        raise place.error("the order of builtin:date is mdy or dmy")
    least, most = _lengths(options, place)
    rules = []
    for keyed in {"": (False, True), "grammar": (False,), "dtmf": (True,)}[mode]:
        tokens = _Keys if keyed else _Words if language in ("", "en") else _Figures
        lacks_yes_and_no = name == "boolean" and not keyed and not stock_phrases(language).yes
        if lacks_yes_and_no or not hasattr(tokens, name):
            spoken = ", ".join(languages_with_stock_phrases()) if name == "boolean" else "English"
            subject = "it" if place.file == uri else f"builtin:{name}"
            raise place.error(
                f"{subject} cannot be spoken in {name_of(language)}, only in {spoken}; write a grammar, "
                f"or take keys with builtin:dtmf/{name}"
            )
        body = getattr(tokens(place, least, most, language, order == "dmy"), name)()
        computed = body if name == "boolean" else Computed(body, f"{'keyed ' * (tokens is not _Words)}{name} {least}")
        rules.append(Rule(name, computed, True, place, keyed))
    return rules


def _lengths(options: dict[str, str], place: Origin) -> tuple[int, int | None]:
    for name, value in options.items():
        if value not in map(str, range(1, _MOST_DIGITS + 1)):
            raise place.error(f"the {name} of builtin:digits must be from 1 to {_MOST_DIGITS}")
    least = options.get("length") or options.get("minlength", "1")
    most = options.get("length") or options.get("maxlength")
    if ("length" in options and len(options) > 1) or (most and int(most) < int(least)):
        raise place.error("the lengths of builtin:digits contradict each other")
    return int(least), int(most) if most else None


def _either(*alternatives: Expansion) -> Choice:
    return Choice(tuple((alternative, 1.0) for alternative in alternatives))


def _then(*items: Expansion) -> Series:
    return Series(items)


def _maybe(*items: Expansion) -> Repeat:
    return Repeat(Series(items), 0, 1)


class _Tokens:
    def __init__(self, place: Origin, least: int, most: int | None, language: str, day_first: bool) -> None:
        self._place, self._least, self._most, self._language = place, least, most, language
        self._day_first = day_first

    def any_of(self, *phrases: str) -> Choice:
        return _either(*(_then(*(Token(word, self._place) for word in phrase.split())) for phrase in phrases))


class _Keys(_Tokens):
    def _run(self, least: int, most: int | None) -> Repeat:
        return Repeat(self.any_of(*"0123456789"), least, most)

    def boolean(self) -> Expansion:
        return _either(_then(self.any_of("1"), Tag("yes")), _then(self.any_of("2"), Tag("no")))

    def digits(self) -> Expansion:
        return self._run(self._least, self._most or _MOST_DIGITS)

    def number(self, places: int = 9) -> Expansion:
        fraction = _then(self.any_of("*"), self._run(1, places))
        return _either(_then(self._run(1, 9), _maybe(fraction)), fraction)

    def currency(self) -> Expansion:
        return self.number(2)

    def date(self) -> Expansion:
        return self._run(8, 8)

    def time(self) -> Expansion:
        return self._run(3, 4)

    def phone(self) -> Expansion:
        return _then(self._run(*_PHONE_DIGITS), _maybe(self.any_of("*"), self._run(1, 6)))


class _Figures(_Tokens):
    """For any language: the model reads the figures aloud, and their value is worked out as that of keys is."""

    def boolean(self) -> Expansion:
        stock = stock_phrases(self._language)
        return _either(_then(self.any_of(*stock.yes), Tag("yes")), _then(self.any_of(*stock.no), Tag("no")))

    def digits(self) -> Expansion:
        return CountedRun(self._pieces(), self._least, self._most)

    def phone(self) -> Expansion:
        return CountedRun(self._pieces(), *_PHONE_DIGITS)

    def _pieces(self) -> tuple[tuple[Expansion, int, float], ...]:
        return (self.any_of(*"0123456789"), 1, 1.0), (self.any_of(*map(str, range(10, 100))), 2, _RARE)


class _Words(_Figures):
    """English."""

    def phone(self) -> Expansion:
        say = self.any_of
        round_numbers = (
            (_then(say(*ONES), say("hundred")), 3, _RARE),
            (_then(say(*ONES), say("thousand")), 4, _RARE),
        )
        extension = _maybe(say("extension"), CountedRun(self._pieces(), 1, 6))
        return _then(_maybe(say("area code")), CountedRun(self._pieces() + round_numbers, *_PHONE_DIGITS), extension)

    def number(self) -> Expansion:
        """Up to 999,999,999, with a sign and a fraction."""
        say = self.any_of
        fraction = _then(say("point"), Repeat(self._digit(), 1, None), Tag("fraction"))
        whole = _then(_either(self._whole(), self._hundreds_unsaid()), Tag("whole"))
        numbers = _either(_then(whole, _maybe(_either(fraction, self._and_a_half()))), fraction, self._scaled())
        return _then(_maybe(say("minus", "negative"), Tag("minus")), numbers)

    def currency(self) -> Expansion:
        say, names = self.any_of, vocabulary.CURRENCIES.values()
        unit = _then(say(*(word for each in names for word in each[:2]), "buck", "bucks", "quid"), Tag("unit"))
        hundredth = _then(say(*dict.fromkeys(word for each in names for word in each[2:]), "p"), Tag("hundredth"))
        cents = _then(_either(self._below_100(), say("zero", "no"), _then(say("oh"), say(*ONES))), Tag("cents"))
        after_unit = _maybe(_either(_then(_maybe(say("and")), cents, _maybe(hundredth)), say("even", "exactly")))
        point = _then(say("point"), Repeat(self._digit(), 1, 2), Tag("fraction"), _maybe(unit))
        after_whole = _either(_then(unit, after_unit), point, _then(self._and_a_half(), unit))
        return _either(
            _then(self._whole(), Tag("whole"), _maybe(after_whole)),
            _then(_either(say("a"), self._hundreds_unsaid()), Tag("whole"), unit, after_unit),
            _then(_either(self._below_100(), self._hundreds_unsaid()), Tag("whole"), self._pair(99), Tag("cents")),
            _then(self._scaled(), _maybe(unit)),
            _then(cents, hundredth),
        )

    def date(self) -> Expansion:
        say = self.any_of
        month, the = _then(say(*vocabulary.MONTHS), Tag("month")), _maybe(say("the"))
        nth, of = _then(say(*vocabulary.DAYS), Tag("day")), _maybe(say("of"))
        day = _either(nth, _then(say(*BELOW_100[1:32]), Tag("day")))
        year = _either(
            _then(say("nineteen", "twenty"), Tag("century"), self._pair(99), Tag("year")),
            _then(say("two thousand", "nineteen hundred"), _maybe(_maybe(say("and")), self._below_100()), Tag("year")),
        )
        short_year = _then(self._pair(99), Tag("short year"))
        any_year, weekday = _maybe(of, _either(year, short_year)), _then(say(*vocabulary.WEEKDAYS), Tag("weekday"))
        # "May nineteen" and "May twenty" begin a whole year.
        sure_day = _either(nth, _then(say(*BELOW_100[1:19], *BELOW_100[21:32]), Tag("day")))
        first, second = (("month", 12), ("day", 31))[:: -1 if self._day_first else 1]
        in_figures = _then(self._figure(*first), _maybe(say("slash")), self._figure(*second), _maybe(say("slash")))
        days = _either(
            _then(month, the, sure_day, any_year),
            _then(month, the, say("nineteen", "twenty"), Tag("day"), _maybe(year)),
            _then(the, day, of, month, any_year),
            _then(in_figures, any_year),
            _then(say("the"), nth),
        )
        dates = _either(_then(_maybe(weekday), days), _then(month, of, year), self._from_today(weekday))
        return _then(_maybe(say("on")), dates)

    def _figure(self, field: str, most: int) -> Expansion:
        say = self.any_of
        return _then(_either(say(*BELOW_100[1 : most + 1]), _then(say("oh", "zero"), say(*ONES))), Tag(field))

    def _from_today(self, weekday: Expansion) -> Expansion:
        say = self.any_of
        # People differ over "next Tuesday". Where that matters, the two days share the confidence, 3 to 1.
        next_one = Choice(((Tag("next week"), 9.0), (Tag("coming"), 1.0)))
        span = _then(say("a", *BELOW_100[1:31]), Tag("count"), say("day", "days", "week", "weeks"), Tag("span"))
        return _either(
            _then(say(*vocabulary.NEAR_DAYS), Tag("near day")),
            _then(_maybe(say("this", "this coming")), weekday, Tag("coming")),
            _then(say("next"), weekday, next_one),
            _then(weekday, say("next week", "of next week"), Tag("next week")),
            _then(say("last"), weekday, Tag("last")),
            _then(say("in"), span),
            _then(span, _either(say("from today", "from now"), _then(say("ago"), Tag("ago")))),
        )

    def time(self) -> Expansion:
        say = self.any_of
        hour, named = _then(say(*BELOW_100[1:13]), Tag("hour")), _then(say("noon", "midday", "midnight"), Tag("hour"))
        halves = {
            "a": ("a.m.", "in the morning", "this morning"),
            "p": ("p.m.", "in the afternoon", "in the evening", "this afternoon", "this evening"),
            "night": ("at night", "tonight"),
        }
        half = _maybe(_either(*(_then(say(*words), Tag(name)) for name, words in halves.items())))
        minute = _then(self._pair(59), Tag("minute"))
        # Without "minutes", only those that people say so: "two to three" would be heard in "two twenty three".
        some = _either(
            say("five", "ten", "twenty", "twenty five", "quarter"), _then(say(*BELOW_100[1:30]), say("minutes"))
        )
        offset = _either(
            _then(_either(some, say("a quarter", "half")), say("past", "after"), Tag("past")),
            _then(say("half"), Tag("past")),
            _then(_either(some, say("a quarter")), say("to", "till", "before", "of"), Tag("to")),
        )
        late = _either(say(*BELOW_100[13:24], "zero"), _then(say("oh", "zero"), say(*ONES)))
        hundred = _then(say("hundred"), _maybe(say("hours")), Tag("h"))
        times = _either(
            _then(hour, _maybe(_either(say("o'clock"), minute)), half),
            _then(_maybe(offset), _either(named, _then(say("twelve"), Tag("twelve"), named))),
            _then(offset, hour, half),
            _then(late, Tag("hour"), _either(hundred, _then(minute, _maybe(say("hours")), Tag("h")))),
            _then(hour, hundred),
        )
        return _then(_maybe(say("at")), _maybe(say("about", "around")), times)

    def _digit(self) -> Choice:
        return self.any_of("zero", "oh", *ONES)

    def _pieces(self) -> tuple[tuple[Expansion, int, float], ...]:
        repeats = (
            (_then(self.any_of(word), self._digit()), times, _RARE) for word, times in vocabulary.REPEATS.items()
        )
        return (self._digit(), 1, 1.0), (self._from_ten(), 2, _RARE), *repeats

    def _from_ten(self, most: int = 99) -> Expansion:
        say = self.any_of
        return _either(say(*TEENS), _then(say(*TENS[: most // 10 - 1]), _maybe(say(*ONES))))

    def _pair(self, most: int) -> Expansion:
        """Two digits, from "oh one" on."""
        return _either(_then(self.any_of("oh", "zero"), self.any_of(*ONES)), self._from_ten(most))

    def _below_100(self) -> Expansion:
        return _either(self.any_of(*ONES), self._from_ten())

    def _hundreds_unsaid(self) -> Expansion:
        """As in "one twenty five"."""
        return _then(self.any_of(*ONES), Tag("hundreds"), self._pair(99))

    def _and_a_half(self) -> Expansion:
        return _then(self.any_of("and a half"), Tag("half"))

    def _scaled(self) -> Expansion:
        """As in "two and a half thousand" and "one point five million"."""
        say = self.any_of
        part = _either(self._and_a_half(), _then(say("point"), Repeat(self._digit(), 1, 2), Tag("fraction")))
        return _then(self._below_100(), Tag("whole"), part, say(*vocabulary.SCALES), Tag("scale"))

    def _whole(self) -> Expansion:
        say, below_100 = self.any_of, self._below_100()
        after_hundred = _maybe(_maybe(say("and")), below_100)
        group = _either(below_100, _then(say("a", *ONES), say("hundred"), after_hundred))
        below_scale: Expansion = group
        for scale in reversed(vocabulary.SCALES):
            scaled = _then(_either(group, say("a")), say(scale), _maybe(_maybe(say("and")), below_scale))
            below_scale = _either(below_scale, scaled)
        in_hundreds = _then(_either(say(*TEENS[1:]), _then(say(*TENS), say(*ONES))), say("hundred"), after_hundred)
        return _either(say("zero"), below_scale, in_hundreds)
