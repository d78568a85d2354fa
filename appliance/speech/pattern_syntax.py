"""Reads the alternatives and optional words of a phrase, as in `(cancel|close) (my|the)? account`."""

from __future__ import annotations

import re
from typing import NamedTuple

from appliance.errors import UserError

EXAMPLE = "(cancel|close) (my|the)? account"
MAX_PATTERN_CHARACTERS = 1000
MAX_WORDINGS = 10**9  # the search numbers them in 32 bits
MAX_DEPTH = 10

_LETTER = r"[^\W\d_]"
_PHONES = re.compile(r"\[[^\[\]]*\]")
_OPERATOR = re.compile(r"\)\??|[(|]")
_NO_WORDS = re.compile(r"[\s,.;:!?'\"…-]*")
# Other syntaxes, which would be read aloud as words. Slashes that people do say are let through first.
_FOREIGN = re.compile(
    rf"""(?:\band/or\b | \b{_LETTER}/{_LETTER}\b | \w\.{_LETTER}+/\S*)
       | (?P<slash>(?:(?<={_LETTER})|(?<={_LETTER}\ ))[/\\](?=\ ?{_LETTER}))
       | (?P<brace>[{{}}])
       | (?P<repeat>(?<=[).])[*+] | (?<=\)\?)[*+?])
       | (?P<glued>(?<={_LETTER})\( | \)\??(?={_LETTER}))""",
    re.VERBOSE | re.IGNORECASE,
)
_OBJECTIONS = {
    "slash": "a slash does not offer a choice",
    "brace": "braces do not offer a choice",
    "repeat": "a pattern has no repeats or wildcards",
    "glued": "parentheses hold whole words, with a space on each side",
}
_STRAY_QUESTION_MARK = re.compile(r"(?<!\))\?(?!\W*$)")


class Run(NamedTuple):
    """Words with no choice among them, which lead on from a place."""

    source: int
    text: str


class Shape(NamedTuple):
    """A graph without loops. Paths start at place 0, and each place comes after those that lead to it."""

    places: tuple[tuple[Run, ...], ...]  # the runs that lead to each
    ends: tuple[int, ...]


def is_pattern(text: str) -> bool:
    return bool(("|" in text or ")?" in text) and re.search(r"\||\)\?", _without_phones(text)))


def read_shape(text: str) -> Shape:
    """UserError shows the place of a mistake. A phrase without choices is one run."""
    pattern = is_pattern(text)
    if pattern and len(text) > MAX_PATTERN_CHARACTERS:
        raise _mistake(text, MAX_PATTERN_CHARACTERS, f"it passes the limit of {MAX_PATTERN_CHARACTERS} characters")
    if re.search(r"[/\\{}*+()|]", text):
        for found in _FOREIGN.finditer(_without_phones(text)):
            if found.lastgroup:
                raise _mistake(text, found.start(), _OBJECTIONS[found.lastgroup])
    if not pattern:
        return Shape(((), (Run(0, text),)), (1,))
    if stray := _STRAY_QUESTION_MARK.search(_without_phones(text)):
        raise _mistake(text, stray.start(), "an optional word goes in parentheses")
    return _Reader(text).shape()


def _without_phones(text: str) -> str:
    return _PHONES.sub(lambda phones: " " * len(phones[0]), text)


def _mistake(text: str, position: int, objection: str) -> UserError:
    named = repr(text) if len(text) <= 100 else f"{text[:60]!r}..."
    place = f"{text[max(position - 15, 0) : position]}>>{text[position : position + 15]}"
    return UserError(f"phrase {named}: at character {position + 1}, {place!r}: {objection}; write as in {EXAMPLE}")


class _Frontier(NamedTuple):
    """How far paths have got. Runs that have no place yet will all lead to one."""

    places: list[int]
    runs: list[Run]


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0
        self._operators = _OPERATOR.finditer(_without_phones(text))
        self._places: list[tuple[Run, ...]] = [()]
        self._wordings = [1]  # that lead to each place

    def shape(self) -> Shape:
        frontier, operator = self._sequence([0], depth=0)
        if operator:
            objection = "alternatives go in parentheses" if operator[0] == "|" else "this was never opened"
            raise _mistake(self._text, operator.start(), objection)
        ends = self._settle(frontier)
        if 0 in ends:
            raise _mistake(self._text, 0, "all of it is optional")
        return Shape(tuple(self._places), tuple(ends))

    def _sequence(self, sources: list[int], depth: int) -> tuple[_Frontier, re.Match[str] | None]:
        """Up to the bar or closing parenthesis, which it also gives, or to the end of the text."""
        frontier = _Frontier(sources, [])
        while True:
            operator = next(self._operators, None)
            start, end = operator.span() if operator else (len(self._text),) * 2
            if not _NO_WORDS.fullmatch(words := self._text[self._position : start]):
                frontier = _Frontier([], [Run(source, " ".join(words.split())) for source in self._settle(frontier)])
            self._position = end
            if not operator or operator[0] != "(":
                return frontier, operator
            frontier = self._group(self._settle(frontier), start, depth + 1)

    def _group(self, sources: list[int], opened: int, depth: int) -> _Frontier:
        if depth > MAX_DEPTH:
            raise _mistake(self._text, opened, f"parentheses are nested past the limit of {MAX_DEPTH}")
        joined = _Frontier([], [])
        while True:
            frontier, operator = self._sequence(sources, depth)
            if not operator:
                raise _mistake(self._text, opened, "this is never closed")
            if frontier == (sources, []):
                raise _mistake(self._text, operator.start(), "an alternative is empty")
            joined = _Frontier(joined.places + frontier.places, joined.runs + frontier.runs)
            if operator[0] != "|":
                return _Frontier(joined.places + sources * (operator[0] == ")?"), joined.runs)

    def _settle(self, frontier: _Frontier) -> list[int]:
        places = list(dict.fromkeys(frontier.places))
        if runs := tuple(dict.fromkeys(frontier.runs)):
            places.append(len(self._places))
            self._places.append(runs)
            self._wordings.append(sum(self._wordings[run.source] for run in runs))
        if sum(self._wordings[place] for place in places) > MAX_WORDINGS:
            raise _mistake(self._text, self._position - 1, f"by here it passes the limit of {MAX_WORDINGS:,} wordings")
        return places
