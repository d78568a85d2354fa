"""Compiles a list of phrases into a plan for the C spotter, and reads its hits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.speech.c_objects import Pointer, owned, pointer
from appliance.speech.collector import collector_paused
from appliance.speech.decoys import decoys
from appliance.speech.model import RATE, Doubt, Model, SpottingSettings
from appliance.speech.network import Network, NetworkBuilder
from appliance.speech.patterns import Pattern, distinct, pronounce_patterns
from appliance.speech.phrase_graph import Wordings, phrase_graph
from appliance.speech.verifier import Verifier
from native._decoder import ffi, lib

DEFAULT_THRESHOLD = 0.5
LONGEST_PAUSE_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 2.5  # for a longer phrase that is still being said
_WEAKEST_LOGIT = -12.0
_CLEAR_SHARE = 0.6  # of the perfect score
_MOST_ACTIVE = 3000


@dataclass(frozen=True, slots=True)
class Hit:
    phrase: str
    start: float  # in seconds of the stream, like the next two
    end: float
    reported: float
    confidence: float
    score: float = 0.0  # in nats against the mumble model, before calibration
    heard: str = ""  # which of the phrase's wordings it was
    list_name: str | None = None  # of the list whose own search found it
    is_exception: bool = False

    @property
    def logit(self) -> float:
        return math.log(self.confidence / (1 - self.confidence)) if self.confidence < 1 else math.inf

    @property
    def wording(self) -> str | None:
        """What was heard, where the phrase is a pattern."""
        return self.heard if "(" in self.phrase and self.heard != self.phrase else None


@dataclass(frozen=True, eq=False)
class PhrasePlan:
    """Can be pickled, and shared by any number of streams of the model that it was compiled for."""

    phrases: tuple[str, ...]
    network: Network
    first: int  # where a stream starts besides the mumble model, or -1
    wordings: Wordings
    calibrations: NDArray[np.float32]  # by the number of phones
    owners: NDArray[np.int32]
    settings: SpottingSettings
    verifier: Verifier | None
    doubt: Doubt
    threshold: float
    depth: float = math.inf  # native/include/spotter.h explains it

    def start(self) -> PhraseSearch:
        return PhraseSearch(self)


class PhraseSearch:
    def __init__(self, plan: PhrasePlan, exceptions: PhraseSearch | None = None) -> None:
        self._plan, settings = plan, plan.settings
        odds = plan.threshold / (1 - plan.threshold) if plan.threshold < 1 else math.inf
        fields = {
            "network": plan.network.c_fields(len(plan.wordings.places), plan.first, settings.beam, _MOST_ACTIVE),
            "places": pointer(plan.wordings.places, "tr_place"),
            "first_decoy": len(plan.phrases),
            "steps": pointer(plan.wordings.steps, "tr_step"),
            "clear_share": _CLEAR_SHARE,
            "calibrations": pointer(plan.calibrations, "tr_calibration"),
            "verifier": plan.verifier.c_fields() if plan.verifier else {},
            "doubt": plan.doubt,
            "owners": pointer(plan.owners),
            "depth": plan.depth,
            "weakest": _WEAKEST_LOGIT,
            "threshold": math.log(odds) if odds else -math.inf,
            "rival_slack": settings.rival_slack,
            "onward_slack": settings.onward_slack,
            "hold": round(settings.hold_seconds * RATE),
            "own_wait": round(settings.own_wait_seconds * RATE),
            "border": round(settings.border_seconds * RATE),
            "longest_wait": round(_LONGEST_WAIT_SECONDS * RATE),
        }
        spec = ffi.new("tr_spotter_spec *", fields)
        made = lib.tr_spotter_new(spec, exceptions.pointer if exceptions else ffi.NULL)
        self.pointer: Pointer = owned(made, lib.tr_search_free, spec, plan, exceptions)

    def read(self, result: Pointer) -> Hit:
        settings, reported = self._plan.settings, result.reported / RATE
        end = min(result.end / RATE + settings.end_shift_seconds, reported)
        start = min(max(result.start / RATE + settings.start_shift_seconds, 0), end)
        confidence = 1 / (1 + math.exp(-result.logit))
        times = round(start, 2), round(end, 2), round(reported, 2)
        wordings = self._plan.wordings
        phrase, heard = self._plan.phrases[wordings.phrase(result.label)], wordings.heard(result.label, result.way)
        return Hit(phrase, *times, confidence, result.score, heard)


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise UserError(f"the threshold is {threshold}, but must be from 0 to 1")


@collector_paused()
def compile_phrases(model: Model, texts: Sequence[str], threshold: float = DEFAULT_THRESHOLD) -> PhrasePlan:
    """With no texts, the plan is for the model's own words, if it has any. UserError names a phrase that is wrong."""
    check_threshold(threshold)
    return compile_patterns(model, pronounce_patterns(model, texts or model.own_phrases), threshold)


@collector_paused()
def compile_patterns(model: Model, patterns: Sequence[Pattern], threshold: float) -> PhrasePlan:
    patterns = distinct(patterns)
    searched = distinct([*patterns, *decoys(model, patterns)])
    builder, (graph, wordings) = NetworkBuilder(model.mumble), phrase_graph(model, searched)
    junctions = model.expand(
        graph, builder, phone_bonus=model.spotting.phone_bonus, longest_pause=LONGEST_PAUSE_SECONDS
    )
    first = model.lead_in(builder, int(junctions[0]))
    network = builder.build()
    calibrations = np.array([model.calibration(phones or 1) for phones in range(wordings.most_phones + 1)], np.float32)
    names, owners = tuple(pattern.text for pattern in patterns), _owners(network, len(wordings.places))
    return PhrasePlan(
        names, network, first, wordings, calibrations, owners, model.spotting, model.verifier, model.doubt, threshold
    )


def _owners(network: Network, label_count: int) -> NDArray[np.int32]:
    """For each state, the only label that it leads to, or -1: the least and greatest labels spread backwards."""
    sources, targets, labels = network.arc_sources(), network.arcs["target"], network.arcs["label"]
    ending = labels >= 0
    onward = ~ending & (sources != targets)
    before, after = sources[onward], targets[onward].astype(np.intp)
    bounds = []
    for sign in (1, -1):
        least = np.full(len(network.states) - 1, label_count, np.int32)
        np.minimum.at(least, sources[ending], sign * labels[ending])
        while (improving := np.flatnonzero(least.take(after) < least.take(before))).size:
            np.minimum.at(least, before[improving], least[after[improving]])
        bounds.append(sign * least)
    return np.where(bounds[0] == bounds[1], bounds[0], -1).astype(np.int32)
