"""Picks phrases, weighs them on calls as a model would hear those, and sets the alert level on held-out ones."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NamedTuple

import numpy as np

from appliance.errors import UserError
from appliance.lists.learning.examples import FOLDS, CallKind, Example
from appliance.lists.learning.hearing import ANY_VOICE, CLEAR_VOICE, Ear, FalseHit, HearSpeech, false_hits
from appliance.lists.learning.mining import Runs
from appliance.lists.learning.regression import Sample, Weights, fit
from appliance.lists.phrase_list import Entry, PhraseList
from appliance.lists.recorded_call import Heard
from appliance.lists.rules import ListRule, compile_list, read_list
from appliance.lists.scale import Counted
from appliance.lists.transcripts import TranscriptListener
from appliance.lists.weighing import Weighing, total
from appliance.speech.collector import collector_paused
from appliance.speech.model import Model
from appliance.speech.patterns import pronounce_patterns

FEWEST_CALLS = 2 * FOLDS  # different ones, of each kind
DEFAULTS: dict[str, Any] = {"within": 120, "threshold": 0.6, "sure": 0.98, "report": False}
ORDINARY_ALERTS = 0.01  # the share of ordinary calls that may alert; the rest of a half hour may add half as many
_HEARINGS = 3  # of each call, where the calls are few
_MOST_HEARD_WORDS = 500_000  # of each kind in one fit, which bounds its time
_ENOUGH_HELD_OUT = 500  # calls of each kind
_HALF_HOUR, _HALF_HOURS = 1800, 400
_PULL_OF_SUGGESTED, _PULL_OF_FOUND = 1.0, 2.0  # towards its first weight, so that a rare phrase keeps some
_EARLY_IMPORTANCE = 0.5  # of a wanted call's part before an alert is due
_TALKS, _TALK_SECONDS, _TALK_IMPORTANCE = 1000, 120, 1.0  # the calls of false hits alone in each fit
_LATER_MARGIN = 1.25  # on the score of half an hour of false hits: real talk dwells on a subject
_LIGHTEST = 0.15


class Learned(NamedTuple):
    list: PhraseList
    held_out: Mapping[CallKind, tuple[int, float]]  # how many calls, and the share of them that alert


class _Hearing(NamedTuple):
    heard: Sequence[Heard]
    kind: CallKind
    importance: float


@dataclass(frozen=True)
class Wishes:
    start: PhraseList  # its phrases are suggestions, and its other keys are kept
    most_phrases: int  # to find besides those
    false_alerts: float  # the share of unwanted calls that may alert


@collector_paused()
def learn(model: Model, examples: Sequence[Example], wishes: Wishes, hear_speech: HearSpeech | None = None) -> Learned:
    groups = [len({each.group for each in examples if each.kind is kind}) for kind in CallKind]
    if min(groups[CallKind.WANTED], groups[CallKind.UNWANTED] + groups[CallKind.ORDINARY]) < FEWEST_CALLS:
        raise UserError(
            f"there are {groups[0]} different wanted calls and {sum(groups[1:])} others; give at least {FEWEST_CALLS} "
            "of each, and hundreds for a good list"
        )
    unset = {key: value for key, value in DEFAULTS.items() if getattr(wishes.start, key) is None}
    start = replace(wishes.start, **unset)
    suggested = read_list(model, replace(start, alert=None), 0)
    start = replace(
        start, entries=tuple(suggested.rule.entries.values()), alert=math.inf, alert_later=None, expect_within=None
    )
    runs = Runs(model, examples, wishes.most_phrases)

    folds = min(math.ceil(FOLDS * _ENOUGH_HELD_OUT / min(filter(None, groups))), FOLDS)
    # Each fold is left out in turn, and then None is.
    usable = {fold: np.array([each.fold != fold for each in examples]) for fold in (*range(folds), None)}
    found = {fold: runs.pick(calls) for fold, calls in usable.items()}
    texts = dict.fromkeys(entry.text for entries in found.values() for entry in entries)
    patterns = [*suggested.phrases, *pronounce_patterns(model, list(texts))]
    false = false_hits(patterns, hear_speech(compile_list(model, patterns, suggested.rule)) if hear_speech else None)

    held_out: dict[CallKind, list[tuple[float, float]]] = {kind: [] for kind in CallKind}
    for fold in range(folds):
        trial = _Trial(model, start, found[fold], false)
        trial.fit([each for each in examples if each.fold != fold])
        for heard, kind, importance in trial.hear([each for each in examples if each.fold == fold], judging=True):
            held_out[kind].append((total(trial.peak(heard)), importance))
    final = _Trial(model, start, found[None], false)
    final.fit(examples)
    over_talk = final.level_over_talk(start.within or _HALF_HOUR, 10 * _HALF_HOURS, ORDINARY_ALERTS)
    level = _level(held_out, over_talk, wishes.false_alerts)
    over_half_hours = final.level_over_talk(_HALF_HOUR, _HALF_HOURS, ORDINARY_ALERTS / 2)
    later = max(_just_above(_LATER_MARGIN * over_half_hours), level)
    kept = tuple(entry for entry in final.rule.entries.values() if abs(entry.weight) >= _LIGHTEST)
    if level > sum(entry.weight for entry in kept if entry.weight > 0):
        raise UserError("no phrases that the model can hear tell the wanted calls from the others; give more calls")
    counts = {kind: sum(each.kind is kind and each.fold < folds for each in examples) for kind in CallKind}
    figures = {kind: (counts[kind], _share_from(level, scores)) for kind, scores in held_out.items() if scores}
    return Learned(replace(start, entries=kept, alert=level, alert_later=later), figures)


class _Trial:
    """One choice of phrases."""

    def __init__(self, model: Model, start: PhraseList, found: list[Entry], false: Sequence[FalseHit]) -> None:
        read = read_list(model, replace(start, entries=(*start.entries, *found), alert=None), 0)
        self.rule = replace(read.rule, list=start)
        self._listener = TranscriptListener(model, [read])
        self._ear = Ear(self.rule, false)
        self._suggested = set(start.entries)

    def fit(self, examples: Sequence[Example]) -> None:
        entries = self.rule.entries
        numbers = {phrase: number for number, phrase in enumerate(entries)}
        weights = np.array([entry.weight for entry in entries.values()], float)
        pull = np.where([entry in self._suggested for entry in entries.values()], _PULL_OF_SUGGESTED, _PULL_OF_FOUND)
        hearings = [*self.hear(examples, judging=False), *self.any_talk(_TALK_SECONDS, _TALKS)]
        samples = [
            Sample([(numbers[each.hit.phrase], each.share) for each in self.peak(heard)], kind is CallKind.WANTED, part)
            for heard, kind, part in hearings
        ]
        self.rule = _with_weights(self.rule, fit(samples, weights, pull))

    def hear(self, examples: Sequence[Example], judging: bool) -> Iterator[_Hearing]:
        """False alerts are judged on clear voices, as they give the most."""
        for kind in CallKind:
            of_kind = [each for each in examples if each.kind is kind]
            words = sum(len(turn.words) for each in of_kind for turn in each.turns)
            times = _MOST_HEARD_WORDS / max(words, 1)
            sample = Random(0).sample(of_kind, math.ceil(len(of_kind) * min(times, 1)))
            times = min(max(int(times), 1), 1 if kind is CallKind.ORDINARY else _HEARINGS)
            voice = CLEAR_VOICE if judging and kind is not CallKind.WANTED else ANY_VOICE
            for example in sample:
                said, seconds = self._listener.hear(example.turns), example.turns[-1].end if example.turns else 0
                for _ in range(times):
                    heard, importance = self._ear.hear(said, seconds, voice), example.weight / times
                    yield _Hearing(heard, kind, importance)
                    if example.due and not judging:
                        early = [each for each in heard if each.hit.end <= example.due]
                        yield _Hearing(early, kind, importance * _EARLY_IMPORTANCE)

    def any_talk(self, seconds: float, calls: int) -> list[_Hearing]:
        """Calls of false hits alone."""
        return [
            _Hearing(self._ear.hear((), seconds, ANY_VOICE), CallKind.ORDINARY, _TALK_IMPORTANCE) for _ in range(calls)
        ]

    def level_over_talk(self, seconds: float, calls: int, share: float) -> float:
        return _passed_by(share, [(total(self.peak(heard)), 1) for heard, *_ in self.any_talk(seconds, calls)])

    def peak(self, heard: Sequence[Heard]) -> list[Counted]:
        weighing, rules = Weighing(), {self.rule.list.name: self.rule}
        for hit, _, side in heard:
            weighing.hear(hit, side, rules)
        return weighing.peaks.get(self.rule.list.name, [])


def _with_weights(rule: ListRule, weights: Weights) -> ListRule:
    weighted = zip(rule.entries.items(), weights.round(1).tolist(), strict=True)
    entries = {phrase: entry._replace(weight=weight) for (phrase, entry), weight in weighted}
    return replace(rule, entries=entries, reports_hits=False)


def _level(held_out: Mapping[CallKind, list[tuple[float, float]]], over_talk: float, false_alerts: float) -> float:
    allowed = (held_out[CallKind.UNWANTED], false_alerts), (held_out[CallKind.ORDINARY], ORDINARY_ALERTS)
    least = max(over_talk, *(_passed_by(share, scores) for scores, share in allowed if scores))
    room = max(_passed_by(0.95, held_out[CallKind.WANTED]) - least, 0)  # where the two kinds lie apart
    return _just_above(least + room / 3)


def _just_above(score: float) -> float:
    return math.floor(10 * score + 1.001) / 10


def _passed_by(share: float, scores: list[tuple[float, float]]) -> float:
    """The score that at most this share of the calls are above."""
    values, importances = np.array(scores).T
    return float(np.quantile(values, 1 - share, weights=importances, method="inverted_cdf"))


def _share_from(level: float, scores: list[tuple[float, float]]) -> float:
    values, importances = np.array(scores).T
    return float(np.average(values >= level, weights=importances))
