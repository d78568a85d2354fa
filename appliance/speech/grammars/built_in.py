"""The built-in grammars, named as in VoiceXML, and the values of their sentences."""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import parse_qsl

from appliance.speech.grammars.rules import Choice, Computed, Expansion, Origin, Repeat, Rule, Series, Tag, Token

PREFIX = "builtin:"
_MOST_DIGITS = 64
_YES = "yes|yeah|yep|yes please|yes it is|yes i do|yes i will|correct|that's correct|right|that's right|sure|okay"
_NO = "no|nope|no thanks|no thank you|no it isn't|no it's not|no i don't|wrong|that's wrong|incorrect"
_ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = ("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = {"million": 10**6, "thousand": 1000}
_VALUES = {word: value for value, word in enumerate(("zero", *_ONES, *_TEENS))} | {"oh": 0, "a": 1}
_VALUES |= {word: 10 * value for value, word in enumerate(_TENS, 2)}


def built_in_rule(uri: str, place: Origin) -> Rule:
    name, _, query = uri.removeprefix(PREFIX).removeprefix("grammar/").partition("?")
    options = dict(parse_qsl(query.replace(";", "&"), keep_blank_values=True))
    words = _Words(place)
    if name not in ("boolean", "yesno", "digits", "number"):
        raise place.error(f"{uri} is not supported; there are builtin:boolean, builtin:digits and builtin:number")
    if unknown := sorted(options.keys() - ({"length", "minlength", "maxlength"} if name == "digits" else set())):
        raise place.error(f"builtin:{name} has no option {unknown[0]!r}")
    if name == "digits":
        body: Expansion = Computed(Repeat(words.digit(), *_lengths(options, place)), name)
    elif name == "number":
        body = Computed(words.number(), name)
    else:
        body = _either(
            _then(words.any_of(*_YES.split("|")), Tag("yes")), _then(words.any_of(*_NO.split("|")), Tag("no"))
        )
    return Rule(uri, body, True, place)


def computed_value(built_in: str, words: Sequence[str]) -> str:
    if built_in == "digits":
        return "".join(str(_VALUES[word]) for word in words)
    total = group = 0
    sign = "-" if words[0] == "minus" else ""
    for index, word in enumerate(words):
        if word == "point":
            return f"{sign}{total + group}.{computed_value('digits', words[index + 1 :])}"
        if word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        else:
            group = group * 100 if word == "hundred" else group + _VALUES.get(word, 0)
    return f"{sign}{total + group}"


def _lengths(options: dict[str, str], place: Origin) -> tuple[int, int | None]:
    for name, value in options.items():
        if value not in map(str, range(1, _MOST_DIGITS + 1)):
            raise place.error(f"the {name} of builtin:digits must be from 1 to {_MOST_DIGITS}")
    least, most = (
        options.get("length") or options.get("minlength", "1"),
        options.get("length") or options.get("maxlength"),
    )
    if ("length" in options and len(options) > 1) or (most and int(most) < int(least)):
        raise place.error("the lengths of builtin:digits contradict each other")
    return int(least), int(most) if most else None


def _either(*alternatives: Expansion) -> Choice:
    return Choice(tuple((alternative, 1.0) for alternative in alternatives))


def _then(*items: Expansion) -> Series:
    return Series(items)


def _maybe(*items: Expansion) -> Repeat:
    return Repeat(Series(items), 0, 1)


class _Words:
    def __init__(self, place: Origin) -> None:
        self._place = place

    def any_of(self, *phrases: str) -> Choice:
        return _either(*(_then(*(Token(word, self._place) for word in phrase.split())) for phrase in phrases))

    def digit(self) -> Choice:
        return self.any_of("zero", "oh", *_ONES)

    def number(self) -> Expansion:
        """Up to 999,999,999, with a sign and a fraction."""
        say = self.any_of
        below_100 = _either(say(*_ONES, *_TEENS), _then(say(*_TENS), _maybe(say(*_ONES))))
        after_hundred = _maybe(_maybe(say("and")), below_100)
        group = _either(below_100, _then(say("a", *_ONES), say("hundred"), after_hundred))
        below_scale: Expansion = group
        for scale in reversed(_SCALES):
            scaled = _then(_either(group, say("a")), say(scale), _maybe(_maybe(say("and")), below_scale))
            below_scale = _either(below_scale, scaled)
        in_hundreds = _then(say(*_TEENS[1:]), say("hundred"), after_hundred)
        fraction = _maybe(say("point"), Repeat(self.digit(), 1, None))
        return _then(_maybe(say("minus")), _either(say("zero"), below_scale, in_hundreds), fraction)
