"""Compiles a line's phrases and lists: a plan for the decoder, and a rule for each list that decides."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from appliance.errors import UserError
from appliance.lists.phrase_list import Entry, PhraseList
from appliance.speech.collector import collector_paused
from appliance.speech.decoder import Plan
from appliance.speech.joint_plan import JointPlan, Part
from appliance.speech.model import Model
from appliance.speech.patterns import Pattern, pronounce_patterns
from appliance.speech.spotting import PhrasePlan, check_threshold, compile_patterns, compile_phrases

# Most paths of a large list start badly, and end as unsure hits at best. Where those bring little, a path may fall only
# this share of the beam behind the mumble model, which loses little weight and is several times as fast.
_SHALLOW = 0.23
_EXCEPTIONS_DEPTH = 0.6  # a missed exception is a false alert
_EXCEPTIONS_THRESHOLD = 0.2  # likewise


@dataclass(frozen=True, eq=False)
class ListRule:
    """A list as a model reads it."""

    list: PhraseList
    entries: Mapping[str, Entry]  # by the spelling of their hits
    threshold: float
    reports_hits: bool

    def share(self, confidence: float) -> float:
        """How much of its weight a hit brings: from nothing at the threshold to all at `sure`, evenly in log odds."""
        if self.list.sure is None or confidence >= self.list.sure:
            return 1.0
        least = _logit(self.threshold)
        return max(_logit(confidence) - least, 0) / (_logit(self.list.sure) - least or 1)


Rules = Mapping[str, ListRule]  # by the list's name


class ReadList(NamedTuple):
    rule: ListRule
    phrases: list[Pattern]
    exceptions: list[Pattern]


def read_list(model: Model, written: PhraseList, threshold: float) -> ReadList:
    """`threshold` is for a list that sets none. Raises UserError."""
    patterns = pronounce_patterns(model, [*written.phrases, *written.exceptions])
    phrases, exceptions = patterns[: len(written.entries)], patterns[len(written.entries) :]
    first: dict[object, tuple[str, Entry]] = {}  # as the spotter keeps, of those that differ only in spelling
    for pattern, entry in zip(phrases, written.entries, strict=True):
        first.setdefault(pattern.sound, (pattern.text, entry))
    return ReadList(_rule(written, dict(first.values()), threshold), phrases, exceptions)


def _rule(written: PhraseList, entries: Mapping[str, Entry], threshold: float) -> ListRule:
    if written.alert and not written.is_weighted and written.alert > len(entries):
        raise UserError(f"alert is {written.alert:g}, but only {len(entries)} of its phrases differ")
    return ListRule(written, entries, _threshold(written, threshold), written.reports_hits)


class ListCompiler:
    """Compiles each list once, however many lines use it, and not at all if an earlier compiler has."""

    def __init__(self, model: Model, earlier: ListCompiler | None = None) -> None:
        self._model = model
        self._compiled: dict[object, tuple[ListRule, Part]] = dict(earlier._compiled if earlier else {})

    def keep_only(self, used: Iterable[tuple[PhraseList, float]]) -> None:
        """Each list is given with the threshold of its line."""
        keys = {_key(*each) for each in used}
        self._compiled = {key: compiled for key, compiled in self._compiled.items() if key in keys}

    def compile(
        self, phrases: Sequence[str], lists: Sequence[PhraseList], threshold: float, lowest: float = 1
    ) -> tuple[Plan | None, Rules]:
        """`lowest` lets weaker hits of the shared phrases through, for a caller who sorts them out."""
        check_threshold(threshold)
        shared = [*phrases, *(phrase for each in lists if each.only_shares_phrases for phrase in each.phrases)]
        deciding = [self._list(each, threshold) for each in lists if not each.only_shares_phrases]
        parts, rules = [part for _, part in deciding if part.phrases.phrases], {r.list.name: r for r, _ in deciding}
        if not (shared or (self._model.own_phrases and not deciding)):
            return JointPlan(tuple(parts)) if parts else None, rules
        own = compile_phrases(self._model, shared, min(threshold, lowest))
        return JointPlan((Part(own), *parts)) if parts else own, rules

    def _list(self, written: PhraseList, threshold: float) -> tuple[ListRule, Part]:
        try:
            if (key := _key(written, threshold)) not in self._compiled:
                self._compiled[key] = self._compile_list(written, threshold)
            rule, part = self._compiled[key]
            by_text = {entry.text: entry for entry in reversed(written.entries)}  # the first, with its present weight
            entries = {spelling: by_text[entry.text] for spelling, entry in rule.entries.items()}
            return _rule(written, entries, threshold), part
        except UserError as error:
            raise UserError(f"list {written.name!r}: {error}") from error

    @collector_paused()
    def _compile_list(self, written: PhraseList, threshold: float) -> tuple[ListRule, Part]:
        rule, phrases, exceptions = read_list(self._model, written, threshold)
        lenient = replace(rule, threshold=min(rule.threshold, _EXCEPTIONS_THRESHOLD))
        exceptions_plan = compile_list(self._model, exceptions, lenient, _EXCEPTIONS_DEPTH) if exceptions else None
        return rule, Part(compile_list(self._model, phrases, rule), written.name, exceptions_plan)


def compile_list(model: Model, phrases: Sequence[Pattern], rule: ListRule, depth: float = _SHALLOW) -> PhrasePlan:
    plan = compile_patterns(model, phrases, rule.threshold)
    return plan if rule.list.sure is None else replace(plan, depth=plan.settings.beam * depth)


def _key(written: PhraseList, threshold: float) -> object:
    """All that a list's search depends on. Its weights and levels are not, so a change to them compiles nothing."""
    return written.name, written.phrases, written.exceptions, _threshold(written, threshold), written.sure is None


def _threshold(written: PhraseList, usual: float) -> float:
    return usual if written.threshold is None else written.threshold


def _logit(probability: float) -> float:
    probability = min(max(probability, 1e-6), 1 - 1e-6)
    return math.log(probability / (1 - probability))
