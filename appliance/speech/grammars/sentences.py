"""What a grammar can say, for the checks that are made before anybody speaks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice, product
from typing import NamedTuple

from appliance.errors import UserError
from appliance.speech.collector import collector_paused
from appliance.speech.grammars.automaton import FINAL, START, Edge, ways_on
from appliance.speech.grammars.grammar import Grammar
from appliance.speech.grammars.marks import Kind
from appliance.speech.grammars.meaning import Meaning, as_text, has_scripts, keyed_meaning, meaning_of

_MOST_STEPS = 200_000
_LONGEST_PATH = 200
_MOST_SCRIPTED = 300
_MOST_PRONUNCIATIONS = 16  # of a sentence, that are compared


class Listed(NamedTuple):
    meanings: list[tuple[Meaning, Sequence[Edge]]]  # each with its path
    failure: str  # of a script, which ends the list early


def sentences(edges: Iterable[Edge]) -> list[tuple[Edge, ...]] | None:
    """Every path with a word on it, less its weights, or None where they are endless or too many."""
    ways, found, steps = ways_on(edges), [], 0
    waiting: list[tuple[int, tuple[Edge, ...], set[int]]] = [(START, (), set())]
    while waiting:
        node, path, reached = waiting.pop()  # the last are the nodes that this very path has come to
        if (steps := steps + 1) > _MOST_STEPS or len(path) > _LONGEST_PATH:
            return None
        if node == FINAL and any(edge.kind is Kind.WORD for edge in path):
            found.append(path)
        for edge in reversed(ways[node]):
            if edge.kind is not Kind.WEIGHT:
                waiting.append((edge.target, (*path, edge), set()))
            elif edge.target not in reached:
                reached.add(edge.target)
                waiting.append((edge.target, path, reached))
    return found


@collector_paused()
def all_meanings(grammar: Grammar, *, keyed: bool = False) -> Listed | None:
    """None where they are too many."""
    paths = sentences((grammar.keyed.edges if grammar.keyed else ()) if keyed else grammar.edges)
    if paths is None:
        return None
    marked = [[edge.mark for edge in path] for path in paths]
    if grammar.scripts and sum(map(has_scripts, marked)) > _MOST_SCRIPTED:
        return None
    meanings: list[tuple[Meaning, Sequence[Edge]]] = []
    for marks, path in zip(marked, paths, strict=True):
        try:
            if meaning := (keyed_meaning if keyed else meaning_of)(marks, grammar.scripts):
                meanings.append((meaning, path))
        except UserError as error:
            return Listed(meanings, str(error))
    return Listed(meanings, "")


@collector_paused()
def sound_alikes(grammar: Grammar, listed: Listed) -> list[list[Meaning]]:
    """Groups of sentences that may be said in the same way, but have different values."""
    ways = {
        text: [
            "".join(f"{phone} " for word in words for phone in word)
            for readings in islice(product(*phrase.items), _MOST_PRONUNCIATIONS)
            for words in islice(product(*(word.pronunciations for word in chain(*readings))), _MOST_PRONUNCIATIONS)
        ]
        for text, phrase in grammar.said.items()
    }
    by_sound: dict[str, dict[str, Meaning]] = defaultdict(dict)
    for meaning, path in listed.meanings:
        tokens = (ways[edge.text] for edge in path if edge.kind is Kind.WORD)
        for sound in islice(product(*tokens), _MOST_PRONUNCIATIONS):
            by_sound["".join(sound)].setdefault(as_text(meaning.value), meaning)
    return list({frozenset(group): list(group.values()) for group in by_sound.values() if len(group) > 1}.values())


def can_end_untagged(grammar: Grammar) -> bool:
    """Whether some sentence has its own text for its value."""
    ways, reached, waiting = ways_on(grammar.edges), {START}, [START]
    while waiting:
        for edge in ways[waiting.pop()]:
            if edge.target not in reached and edge.kind not in (Kind.TAG, Kind.BUILT_IN_END):
                reached.add(edge.target)
                waiting.append(edge.target)
    return FINAL in reached
