"""The history of calls, and its marks."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from appliance.control.operation import Control, operation
from appliance.errors import UserError
from appliance.history import calls, marks
from appliance.history.calls import CallFilter, Moment, PastCall
from appliance.history.marks import AlertLabel, WrongAlerts, WrongPhrase
from appliance.lists.thresholds import phrase_key

MAX_CALLS = 1000
MAX_LABELS = 1000
RECENT_MOMENTS = 2000  # among which the latest hits are looked for


class PastCalls(NamedTuple):
    calls: list[PastCall]
    more: bool


class CallDetails(NamedTuple):
    call: PastCall
    moments: list[Moment]
    playable: list[int]  # the moments whose audio is still kept


class LatestHits(NamedTuple):
    hits: list[Moment]
    lines: dict[int, str]  # by call


class MarkedWrong(NamedTuple):
    phrases: list[WrongPhrase]
    alerts: list[WrongAlerts]
    thresholds: dict[str, float | None]  # those phrases' own


class ClipLabel(NamedTuple):
    """A row for `tipring evaluate`."""

    file: str
    phrases: list[str]
    unsure: list[str]  # a mark says nothing of the other phrases


class ClipLabels(NamedTuple):
    labels: list[ClipLabel]
    phrases: list[str]


class AlertLabels(NamedTuple):
    labels: list[AlertLabel]


@operation
def list_calls(control: Control, wanted: CallFilter, count: int) -> PastCalls:
    if not 0 < count <= MAX_CALLS:
        raise UserError(f"the count must be a number from 1 to {MAX_CALLS}")
    with control.history.transaction() as database:
        found = calls.find_calls(database, wanted, count + 1)
    return PastCalls(found[:count], len(found) > count)


@operation
def show_call(control: Control, number: int) -> CallDetails:
    with control.history.transaction() as database:
        call, moments = calls.find_call(database, number), calls.timeline(database, number)
    return CallDetails(call, moments, [each.number for each in moments if _is_kept(each)])


@operation
def latest_hits(control: Control, count: int) -> LatestHits:
    """With alerts, the newest first."""
    where = "moments.id > (SELECT max(id) FROM moments) - ? AND type IN ('phrase', 'alert') ORDER BY 1 DESC LIMIT ?"
    with control.history.transaction() as database:
        hits = calls.select_moments(database, where, RECENT_MOMENTS, count)
        return LatestHits(hits, {call: calls.find_call(database, call).line for call in {hit.call for hit in hits}})


@operation
def audio_of(control: Control, number: int) -> Path:
    with control.history.transaction() as database:
        moment = calls.find_moment(database, number)
    if not _is_kept(moment):
        raise UserError("its audio is not kept")
    return Path(str(moment.audio))


@operation
def mark(control: Control, number: int, wrong: bool) -> Moment:
    with control.history.transaction() as database:
        moment = marks.set_mark(database, number, wrong)
    control.history.flush()  # the outbox could not give it back
    return moment


@operation
def mistakes(control: Control) -> MarkedWrong:
    with control.history.transaction() as database:
        phrases, alerts = marks.wrong_phrases(database), marks.wrong_alerts(database)
    own = {phrase_key(text): threshold for text, threshold in control.config.thresholds.items()}
    return MarkedWrong(phrases, alerts, {each.phrase: own.get(phrase_key(each.phrase)) for each in phrases})


@operation
def export_labels(control: Control) -> ClipLabels:
    with control.history.transaction() as database:
        hits = list(filter(_is_kept, marks.hits_to_label(database, MAX_LABELS)))
    if not hits:
        raise UserError("no hit has a clip to label; clips are kept once clips.enabled is true")
    phrases = sorted({hit.fields["phrase"] for hit in hits})
    labels = [
        ClipLabel(str(hit.audio), [] if hit.wrong else hit.heard, [p for p in phrases if p != hit.fields["phrase"]])
        for hit in hits
    ]
    return ClipLabels(labels, phrases)


@operation
def export_alerts(control: Control, list_name: str) -> AlertLabels:
    with control.history.transaction() as database:
        labels = marks.alerts_to_label(database, list_name, MAX_LABELS)
    if not labels:
        raise UserError("the history has no alert of that list with words to label")
    return AlertLabels(labels)


def _is_kept(moment: Moment) -> bool:
    return os.path.isfile(moment.audio or "")
