"""Compiles a grammar into a plan for the C recogniser, and reads its utterances."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.speech.c_objects import Pointer, owned, pointer
from appliance.speech.collector import collector_paused
from appliance.speech.grammars.automaton import FINAL, START
from appliance.speech.grammars.grammar import Grammar
from appliance.speech.grammars.marks import Kind, Mark, PackedMarks, Step, text_of
from appliance.speech.grammars.meaning import Meaning, as_text, is_for_control, meaning_of
from appliance.speech.grammars.rules import FileScripts
from appliance.speech.model import RATE, Model
from appliance.speech.network import Network, NetworkBuilder
from appliance.speech.recognition_settings import RecognitionSettings
from appliance.speech.rejection import (
    Rejection,
    confidence_terms,
    lag_confidence,
    shares,
    stray_sound,
    whole_utterance_confidence,
)
from appliance.speech.spotting import DEFAULT_THRESHOLD, check_threshold
from appliance.speech.utterance import Alternative, Paths, SpeechBegan, Utterance
from native._decoder import ffi, lib

CLOSED_WAIT_SECONDS = 0.6  # of silence, after a sentence that cannot go on
OPEN_WAIT_SECONDS = 1.2
LONGEST_UTTERANCE_SECONDS = 30.0
MOST_ALTERNATIVES = 8
_NUMBERS = ("digits", "phone", "number", "currency")  # one more short word would fit, and change the value
_LEAST_CONFIDENCE = 0.01  # of an alternative


def interpreted(heard: Utterance) -> Utterance:
    """With its value and its alternatives. Until then, an utterance with scripts or a date counts as rejected."""
    if not (paths := heard.unread):
        return heard
    heard = replace(heard, unread=None)
    meanings: dict[str, tuple[float, Meaning]] = {}
    for gap, marks in paths.found:
        try:
            meaning = meaning_of(marks, paths.scripts, heard.confidence)
        except UserError as error:
            if meanings:
                break  # the next may take as long to fail
            return replace(heard, confidence=0.0, fault=str(error))
        if meaning:
            meanings.setdefault(as_text(meaning.value), (gap, meaning))
        elif not meanings:  # "February thirtieth" must not pass for the thirteenth
            return replace(heard, confidence=0.0)
    gaps, (best, *others) = zip(*meanings.values(), strict=True)
    own, *theirs = (heard.confidence * share for share in shares(gaps, paths.stray if best.kind in _NUMBERS else 0.0))
    confidence = own if paths.shares_confidence else heard.confidence
    alternatives = [Alternative(each.text, each.value, part) for each, part in zip(others, theirs, strict=True)]
    return replace(
        heard,
        value=best.value,
        kind=best.kind,
        confidence=confidence,
        rejected=confidence < paths.threshold,
        alternatives=tuple(each for each in alternatives[:MOST_ALTERNATIVES] if each.confidence >= _LEAST_CONFIDENCE),
    )


@dataclass(frozen=True, eq=False)
class GrammarPlan:
    """Can be pickled, and shared by any number of streams of the model that it was compiled for."""

    network: Network
    first: int  # the junctions where sentences start and end
    final: int
    marks: PackedMarks
    scripts: Mapping[str, FileScripts]
    endings: NDArray[np.uint8]
    settings: RecognitionSettings
    frame_seconds: float
    posterior_scores: bool
    live: bool
    rejection: Rejection
    threshold: float
    name: str

    def start(self) -> GrammarSearch:
        return GrammarSearch(self)


class GrammarSearch:
    def __init__(self, plan: GrammarPlan, trace_frames: int = 0) -> None:
        self._plan, settings = plan, plan.settings
        self._words: list[tuple[int, int, float, float]] = []  # each one's label, end and scores, the last first
        self._rivals: list[tuple[float, list[int], int]] = []  # gap, labels, and how many of the best path's follow
        self._began = False
        # The evidence about the last utterance, which the settings are fitted on.
        self.trace = np.zeros(trace_frames, np.float32)
        self.path: list[Step] = []
        self.terms: tuple[float, ...] = ()
        silence = np.array(settings.silence, np.int32)
        fields = {
            "network": plan.network.c_fields(len(plan.marks), plan.first, settings.beam, settings.most_active),
            "final": plan.final,
            "endings": pointer(plan.endings),
            "lags": [lag_frames(seconds, plan.frame_seconds) for seconds in settings.lag_seconds],
            "thresholds": settings.lag_thresholds,
            "trace": pointer(self.trace),
            "trace_frames": trace_frames,
            "silence": pointer(silence),
            "silence_count": len(silence),
            "speech_margin": settings.speech_margin,
            "least_speech": round(settings.least_speech_seconds * RATE),
            "closed_wait": round(CLOSED_WAIT_SECONDS * RATE),
            "open_wait": round(OPEN_WAIT_SECONDS * RATE),
            "longest": round(LONGEST_UTTERANCE_SECONDS * RATE) if plan.live else 0,
        }
        spec = ffi.new("tr_recogniser_spec *", fields)
        self.pointer = owned(lib.tr_recogniser_new(spec), lib.tr_search_free, spec, plan, silence, self.trace)

    def start(self) -> GrammarSearch:
        """A search is its own plan for a caller who wants its evidence."""
        return self

    def read(self, result: Pointer) -> SpeechBegan | Utterance | None:
        if result.kind == lib.TR_WORD:
            self._words.append((result.label, result.end, result.score, result.logit))
            return None
        if result.kind == lib.TR_RIVAL:
            self._rivals.append((result.score, [word[0] for word in reversed(self._words)], result.label))
            self._words = []
            return None
        if result.kind == lib.TR_SPEECH:
            self._began = True
            return SpeechBegan(round(result.start / RATE, 2), self._plan.name) if self._plan.live else None
        mark, began = cache(self._plan.marks.__getitem__), self._began
        self.path = [Step(mark(label), end / RATE, *scores) for label, end, *scores in reversed(self._words)]
        best = [step.mark for step in self.path]
        rivals = [(gap, [*map(mark, own), *best[len(best) - rest :]]) for gap, own, rest in sorted(self._rivals)]
        self._words, self._rivals, self._began = [], [], False
        utterance = self._utterance(result, best, [each for each in rivals if text_of(each[1])])
        # A click that fits no sentence is not worth an event.
        doubted = utterance.confidence < self._plan.threshold or not utterance.text
        return None if self._plan.live and doubted and not began else utterance

    def _utterance(self, result: Pointer, marks: list[Mark], rivals: list[tuple[float, list[Mark]]]) -> Utterance:
        plan = self._plan
        text = text_of(marks)
        self.terms = confidence_terms(self.path, result.score) if text else ()
        if not text:
            confidence = 0.0
        elif plan.rejection is Rejection.LAGS:
            confidence = lag_confidence(plan.settings, result.label, plan.frame_seconds)
        else:
            confidence = whole_utterance_confidence(plan.settings, self.terms)
        start, end = (round(min(time, result.reported) / RATE, 2) for time in (result.start, result.end))
        shared = plan.rejection is Rejection.CONFIDENCE
        stray = stray_sound(self.path, result.score) if plan.posterior_scores else 0.0
        paths = Paths([(0.0, marks), *rivals], plan.scripts, plan.threshold, shared, stray)
        heard = Utterance(text, "", confidence, True, start, end, plan.name, unread=paths if text else None)
        return heard if any(is_for_control(path) for _, path in paths.found) else interpreted(heard)


def _ending(mark: Mark) -> int:
    if mark.kind not in (Kind.WORD, Kind.GARBAGE):
        return int(lib.TR_UNSPOKEN)
    return int(lib.TR_OPEN if mark.open_ended else lib.TR_CLOSED)


def lag_frames(seconds: float, frame_seconds: float) -> int:
    return min(max(math.floor(seconds / frame_seconds + 0.5), 1), int(lib.TR_LAG_HISTORY) - 1)


@collector_paused()
def compile_grammar(
    model: Model,
    grammar: Grammar,
    *,
    live: bool = False,
    rejection: Rejection = Rejection.CONFIDENCE,
    threshold: float = DEFAULT_THRESHOLD,
    name: str = "",
) -> GrammarPlan:
    """A live plan finds each utterance in the audio; any other takes its whole stream for one."""
    check_threshold(threshold)
    if not grammar.graph.arcs:
        raise UserError("the grammar takes only keys, which only a dialog can ask for")
    builder = NetworkBuilder(model.mumble)
    junctions = model.expand(grammar.graph, builder, phone_bonus=model.recognition.phone_bonus, longest_pause=None)
    return GrammarPlan(
        builder.build(),
        int(junctions[START]),
        int(junctions[FINAL]),
        PackedMarks(grammar.marks),
        grammar.scripts,
        np.array([_ending(mark) for mark in grammar.marks], np.uint8),
        model.recognition,
        lib.tr_scorer_frame_samples(model.scorer) / RATE,
        model.posterior_scores,
        live,
        rejection,
        threshold,
        name,
    )
