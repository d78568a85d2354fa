"""Shows how a list's phrases will be said, and finds what would keep it from working."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from appliance.lists.phrase_list import Entry, PhraseList
from appliance.lists.plurals import stem
from appliance.lists.rules import ReadList, read_list
from appliance.lists.scale import Said, Scale
from appliance.lists.weighing import total
from appliance.speech.model import Model
from appliance.speech.patterns import Pattern
from appliance.speech.phrase_review import Review, review
from appliance.speech.spotting import DEFAULT_THRESHOLD, Hit

_MOST_TRIED = 200  # phrases, to see whether the alert can be reached


class ListReview(NamedTuple):
    name: str
    summary: str
    phrases: list[Review]
    exceptions: list[Review]
    warnings: list[str]

    def lines(self) -> Iterator[str]:
        yield f"List {self.name}: {self.summary}"
        yield from (line for each in self.phrases for line in each.lines())
        yield from (line for each in self.exceptions for line in each._replace(phrase=f"except {each.phrase}").lines())
        yield from (f"! {warning}" for warning in self.warnings)


def summary(written: PhraseList) -> str:
    parts = [f"{len(written.entries)} phrase{'s' * (len(written.entries) != 1)}"]
    parts += [f"{len(written.exceptions)} exception{'s' * (len(written.exceptions) != 1)}"] * bool(written.exceptions)
    if written.alert:
        parts.append(f"alert at {written.alert:g}" + (f" within {written.within:g} s" if written.within else ""))
    if written.expect_within:
        parts.append(f"alert if none is heard in {written.expect_within:g} s")
    return ", ".join(parts + [f"{written.side} only"] * bool(written.side))


def review_list(model: Model, written: PhraseList) -> ListReview:
    read = read_list(model, written, DEFAULT_THRESHOLD)
    phrases, exceptions = list(review(read.phrases)), list(review(read.exceptions))
    words = {word for pattern in read.phrases for word in _words(pattern)}
    for pattern, each in zip(read.exceptions, exceptions, strict=True):
        if words.isdisjoint(_words(pattern)):
            each.warnings.append("it shares no word with a phrase of the list, so it overlaps and cancels none")
    return ListReview(written.name, summary(written), phrases, exceptions, list(_warnings(read)))


def _warnings(read: ReadList) -> Iterator[str]:
    written = read.rule.list
    if written.alert is None and written.expect_within is None:
        yield "it has no alert level, so it raises no alert"
    elif written.alert and len(written.entries) <= _MOST_TRIED and (most := _most(read.rule.entries)) < written.alert:
        yield f"it can never alert: with plurals and signs allowed for, its phrases come to {most:g} at most"


def _most(entries: Mapping[str, Entry]) -> float:
    scale = Scale()
    for second, (phrase, entry) in enumerate(entries.items()):
        if entry.weight > 0:
            scale.add(Said(Hit(phrase, second, second + 0.5, second + 0.5, 1, heard=phrase), None), entry, 1, None)
    return total(scale.counted())


def _words(pattern: Pattern) -> set[str]:
    return {stem(word.text) for step in pattern.steps for item in step.words.items for word in item[0]}
