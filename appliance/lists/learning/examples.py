"""The calls to learn from."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

from appliance.lists.phrase_list import PhraseList
from appliance.lists.transcripts import SpokenTurn, Turn, speak
from appliance.speech.collector import collector_paused
from appliance.speech.model import Model

FOLDS = 4
_MOST_OF_A_GROUP = 3  # however many calls it has, a group weighs no more than this many


class CallKind(IntEnum):
    WANTED = 0
    UNWANTED = 1  # but easy to take for wanted
    ORDINARY = 2


class Transcript(Protocol):
    @property
    def turns(self) -> Sequence[Turn]: ...
    @property
    def group(self) -> str: ...
    @property
    def asks(self) -> int | None: ...


@dataclass(frozen=True, slots=True)
class Example:
    kind: CallKind
    turns: Sequence[SpokenTurn]
    group: int
    fold: int
    weight: float
    due: float | None  # the second before which an alert is in good time


@collector_paused()
def examples_of(model: Model, calls: Sequence[tuple[CallKind, Transcript]], start: PhraseList) -> list[Example]:
    """Groups are dealt out to the folds, so that each fold has its share of each kind."""
    sizes = Counter((kind, call.group) for kind, call in calls)
    in_order = sorted(sizes, key=lambda key: (key[0], zlib.crc32(key[1].encode(errors="replace"))))
    numbers = {key: number for number, key in enumerate(in_order)}
    examples = []
    for kind, call in calls:
        turns, number = speak(model, call.turns), numbers[kind, call.group]
        due = turns[call.asks].start if call.asks and call.asks < len(turns) and kind is CallKind.WANTED else None
        weight = min(_MOST_OF_A_GROUP / sizes[kind, call.group], 1)
        turns = [turn for turn in turns if start.is_for(turn.side)]
        examples.append(Example(kind, turns, number, number % FOLDS, weight, due))
    return examples
