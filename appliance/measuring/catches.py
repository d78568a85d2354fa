"""How a list does on labelled calls: how many wanted ones it catches, and how many others it alerts on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from appliance.lists.phrase_list import PhraseList
from appliance.lists.recorded_call import Heard, RecordedCall, sides_of
from appliance.lists.rules import ListCompiler, read_list
from appliance.lists.thresholds import Thresholds
from appliance.lists.transcripts import TranscriptListener, speak
from appliance.lists.weighing import Alert, total
from appliance.measuring.labelled_calls import LabelledCall
from appliance.speech.decoder import Decoder
from appliance.speech.model import Model

_MOST_NAMED = 6


class Outcome(NamedTuple):
    name: str
    wanted: bool
    alert: Alert | None
    weight: float  # the most that was on the scale
    heard: Sequence[str]  # what made that up
    due: float | None


class TranscriptJudge:
    """Applies one list to transcripts."""

    def __init__(self, model: Model, written: PhraseList, thresholds: Thresholds) -> None:
        read = read_list(model, written, thresholds.usual)
        self._model, self._rules, self._listener = model, {written.name: read.rule}, TranscriptListener(model, [read])

    def outcome(self, call: LabelledCall) -> Outcome:
        turns, recorded = speak(self._model, call.turns), RecordedCall(self._rules)
        recorded.seconds = turns[-1].end if turns else 0
        due = turns[call.asks].start if call.asks is not None and call.asks < len(turns) else None
        return _outcome(call, due, recorded, recorded.hear(self._listener.hear(turns)))


class RecordingJudge:
    """Applies one list to recordings, which threads may hear at once. `sides` names their channels."""

    def __init__(self, model: Model, written: PhraseList, thresholds: Thresholds, sides: Sequence[str] = ()) -> None:
        self._model, self._thresholds, self._sides = model, thresholds, sides
        self._plan, self._rules = ListCompiler(model).compile([], [written], thresholds.usual)

    def outcome(self, call: LabelledCall, channels: int, blocks: Iterable[NDArray[np.int16]]) -> Outcome:
        assert self._plan
        recorded, sides = RecordedCall(self._rules, self._thresholds), sides_of(channels, self._sides, self._rules)
        return _outcome(call, call.due, recorded, recorded.listen(Decoder(self._model), self._plan, blocks, sides))


def _outcome(call: LabelledCall, due: float | None, recorded: RecordedCall, told: Iterable[Heard | Alert]) -> Outcome:
    alerts = [each for each in told if isinstance(each, Alert)]
    peak = next(iter(recorded.weighing.peaks.values()), [])
    heard = [each.hit.heard for each in peak[:_MOST_NAMED]]
    return Outcome(call.name, call.wanted, alerts[0] if alerts else None, round(total(peak), 2), heard, due)


def report(list_name: str, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    wanted, others = ([each for each in outcomes if each.wanted == truth] for truth in (True, False))
    caught, false_alerts = (sum(each.alert is not None for each in calls) for calls in (wanted, others))
    timed = [each.alert.end <= each.due for each in wanted if each.alert and each.due is not None]
    return {
        "list": list_name,
        "wanted": len(wanted),
        "caught": caught,
        "caught_percent": _percent(caught, len(wanted)),
        "in_time_percent": _percent(sum(timed), len(timed)),
        "unwanted": len(others),
        "false_alerts": false_alerts,
        "false_alerts_percent": _percent(false_alerts, len(others)),
        "wrong": [
            {"call": each.name, "wanted": each.wanted, "weight": each.weight, "heard": list(each.heard)}
            for each in outcomes
            if each.wanted != (each.alert is not None)
        ],
    }


def report_lines(figures: dict[str, Any]) -> list[str]:
    lines = []
    for each in sorted(figures["wrong"], key=lambda each: not each["wanted"]):
        heard = f"  (weight {each['weight']:g}: {', '.join(each['heard'])})" if each["heard"] else ""
        lines.append(f"{'missed' if each['wanted'] else 'false alert':<12} {each['call']}{heard}")
    lines += [""] * bool(lines) + [f"List {figures['list']}:"]
    if figures["wanted"]:
        lines.append("  caught {caught} of {wanted} wanted calls ({caught_percent}%)".format_map(figures))
    if figures["in_time_percent"] is not None:
        lines.append(f"  {figures['in_time_percent']}% of those alerts came in good time")
    if figures["unwanted"]:
        lines.append(
            "  alerted on {false_alerts} of {unwanted} other calls ({false_alerts_percent}%)".format_map(figures)
        )
    return lines


def _percent(part: int, whole: int) -> float | None:
    return round(100 * part / whole, 1) if whole else None
