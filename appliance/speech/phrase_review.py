"""Shows how phrases will be said, and finds those that will be hard to spot: too short, or too like another."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from appliance.speech.pattern_syntax import EXAMPLE
from appliance.speech.patterns import Pattern
from appliance.speech.phones import Pronunciation
from appliance.speech.phrases import Reading

SHORTEST_SAFE = 5  # phones
_MOST_NAMED = 3
_SEVERAL = re.compile(r"[^\W\d] ?[,;] ?[^\W\d]")
_MEANT_OPTIONAL = re.compile(r"\w\? \w")


class Review(NamedTuple):
    phrase: str
    said: list[list[str]]  # the readings of each written word
    warnings: list[str]

    def lines(self) -> list[str]:
        readings = [f"  {'or ' if index else ''}{reading}" for item in self.said for index, reading in enumerate(item)]
        return [self.phrase, *readings, *(f"  ! {warning}" for warning in self.warnings)]


def review(patterns: Sequence[Pattern]) -> Iterator[Review]:
    """Of phrases that compete. A pattern is judged by its shortest wording."""
    shortest = [pattern.shortest for pattern in patterns]
    sounds = [wording.likeliest_phones for wording in shortest]
    sharing: dict[int, list[int]] = {}
    for index, phones in enumerate(sounds):
        for shortened in _less_one_phone(phones):
            sharing.setdefault(shortened, []).append(index)
    longer = {hash(phones[:size]): index for index, phones in enumerate(sounds) for size in range(1, len(phones))}

    def warnings(index: int, phones: Pronunciation) -> Iterator[str]:
        text, wording = patterns[index].text, shortest[index].text
        if len(phones) < SHORTEST_SAFE:
            said = "" if wording == text else f' as "{wording}"'
            yield f"too short{said}: with {len(phones)} sounds, other speech will set it off; add a word if you can"
        if _SEVERAL.search(text):
            yield f"this is one phrase, heard only if all of it is said; add each by itself, or write as in {EXAMPLE}"
        if _MEANT_OPTIONAL.search(text):
            yield f"a question mark makes a word optional only after parentheses, as in {EXAMPLE}"
        near = {other for key in _less_one_phone(phones) for other in sharing[key][: _MOST_NAMED + 1]} - {index}
        for other in sorted(near)[:_MOST_NAMED]:
            if sounds[other] == phones:
                yield f'too alike: it sounds the same as "{patterns[other].text}", and only one of them is reported'
            else:
                yield f'too alike: it is easily taken for "{patterns[other].text}"'
        if hash(phones) in longer:
            yield f'begins "{patterns[longer[hash(phones)]].text}", so its event may come about a second later'

    for index, pattern in enumerate(patterns):
        runs = {step.words.text: step.words for step in pattern.steps}.values()
        said = [[_spelled_out(reading) for reading in item] for run in runs for item in run.items]
        yield Review(pattern.text, said, list(warnings(index, sounds[index])))


def _less_one_phone(phones: Pronunciation) -> set[int]:
    """Two phrases that are one change apart have one of these in common. Hashes, as the tuples would fill memory."""
    return {hash(rest) for index in range(len(phones) + 1) if (rest := phones[:index] + phones[index + 1 :])}


def _spelled_out(reading: Reading) -> str:
    """In the form in which a pronunciation is written by hand."""
    return " ".join(f"{word.text} [{' | '.join(map(' '.join, word.pronunciations))}]" for word in reading)
