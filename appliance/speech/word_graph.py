"""What may be said, as a graph of words. Phrase lists and grammars build one; a model turns it into states."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from appliance.speech.phones import Pronunciation

NO_LABEL = -1


class Word(NamedTuple):
    text: str
    pronunciations: tuple[Pronunciation, ...]


GARBAGE = Word("<garbage>", ())  # any speech, or none: a copy of the mumble model


class WordArc(NamedTuple):
    source: int
    target: int
    word: Word | None  # None takes no time
    weight: float = 0.0  # in nats; at most 0
    label: int = NO_LABEL  # given at the arc's end; in spotting, NO_LABEL - n on a word adds n to the path's way


@dataclass
class WordGraph:
    """Paths start at node 0. Between two words there may be a pause."""

    arcs: list[WordArc] = field(default_factory=list)
    node_count: int = 1

    def add_node(self) -> int:
        self.node_count += 1
        return self.node_count - 1
