"""What the labels on a grammar's arcs stand for, and the text and value of a path through them."""

from __future__ import annotations

import marshal
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from appliance.speech.grammars.built_in.values import computed_value, kind_of

Scope = tuple[int, ...]  # a number for each use of a rule that is under way, the outermost first


class Kind(Enum):
    WORD = auto()
    GARBAGE = auto()
    TAG = auto()
    WEIGHT = auto()  # says nothing
    BUILT_IN_START = auto()
    BUILT_IN_END = auto()  # its text names the built-in grammar
    FILLER = auto()  # "um" or "please", which is in neither the text nor the value
    # The rest are only in grammars with scripts.
    SCRIPT = auto()
    RULE_START = auto()
    RULE_END = auto()
    # Right recursion is a loop, which cannot count how deep it is. So it has no marks after its last word:
    LAST_RULE_START = auto()  # this rule ends where the one around it does
    LAST_SCRIPT = auto()  # it runs as its rule ends


class Mark(NamedTuple):
    kind: Kind
    text: str = ""
    scope: Scope = ()
    weight: float = 0.0  # what the arc adds to a path's score, whatever the audio: weights, and its phones' usual bonus
    phones: int = 0
    choice: float = 0.0  # the logarithm of how many ways there were to go on
    open_ended: bool = False  # whether more words may follow
    place: tuple[str, int] = ("", 0)  # of a script or a rule


class PackedMarks:
    """A worker takes this up in one piece. Tens of thousands of objects would make its frames late."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        packed = [marshal.dumps((mark.kind.value, *mark[1:])) for mark in marks]
        self._bytes, self._starts = b"".join(packed), np.cumsum([0, *map(len, packed)])

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, label: int) -> Mark:
        kind, *rest = marshal.loads(self._bytes[self._starts.item(label) : self._starts.item(label + 1)])
        return Mark(Kind(kind), *rest)

    def __iter__(self) -> Iterator[Mark]:
        return map(self.__getitem__, range(len(self)))


class Step(NamedTuple):
    """A mark on a path through some audio."""

    mark: Mark
    end: float  # in seconds
    score: float  # of the path so far, against the mumble model
    began: float = 0.0  # likewise, after the pause before a word


def text_of(marks: Sequence[Mark]) -> str:
    return " ".join(mark.text for mark in marks if mark.kind is Kind.WORD and mark.text)


def built_in_value(marks: Sequence[Mark]) -> str | None:
    """Of the marks from a BUILT_IN_START to its end."""
    fields: dict[str, list[str]] = {"": []}
    for mark in marks:
        if mark.kind is Kind.TAG:
            fields[mark.text], fields[""] = fields[""], []
        elif mark.kind is Kind.WORD and mark.text:
            fields[""].append(mark.text)
    return computed_value(marks[-1].text, fields)


def makes_sense(marks: Sequence[Mark]) -> bool:
    return all(value is not None for _, value in _with_built_ins_folded(marks))


def literal_value(marks: Sequence[Mark]) -> tuple[str, str]:
    """The value, and the built-in grammar that gave it, if one did.

    It is the last tag, where a rule's own tag outranks those of the rules that it refers to; without any, the text.
    """
    parts, last = list(_with_built_ins_folded(marks)), None
    for mark, value in parts:
        if mark.kind in (Kind.TAG, Kind.BUILT_IN_END) and not (last and outranks(last[0].scope, mark.scope)):
            last = mark, value or ""
    if not last:
        return text_of(marks), ""
    if last[0].kind is Kind.TAG:
        return last[1], ""
    if sum(mark.kind is Kind.BUILT_IN_END for mark, _ in parts) > 1:  # the last alone would pass for the whole
        return " ".join(value for mark, value in parts if value and mark.kind in (Kind.WORD, Kind.BUILT_IN_END)), ""
    return last[1], kind_of(last[0].text)


def outranks(outer: Scope, inner: Scope) -> bool:
    return len(outer) < len(inner) and inner[: len(outer)] == outer


def _with_built_ins_folded(marks: Sequence[Mark]) -> Iterator[tuple[Mark, str | None]]:
    """Each mark outside the built-in grammars with its text, and the end of each of those with its value."""
    start = None
    for index, mark in enumerate(marks):
        if mark.kind is Kind.BUILT_IN_START:
            start = index
        elif mark.kind is Kind.BUILT_IN_END:
            yield mark, built_in_value(marks[start : index + 1])
            start = None
        elif start is None:
            yield mark, mark.text
