"""What `tipring spot` finds, as a row of JSON or of a table, and in words."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from appliance.cli.whereabouts import Whereabouts
from appliance.lists.weighing import Alert
from appliance.speech.spotting import Hit

COLUMNS = [
    *("file", "channel", "phrase", "start", "end", "confidence", "heard"),
    *("alert", "phrases", "reasons", "clip", "problem"),
    *("call", "caller", "called", "side"),
]


class SpottedHit(NamedTuple):
    where: Whereabouts
    hit: Hit
    clip: Path | None

    def row(self) -> dict[str, object]:
        fields = {name: getattr(self.hit, name) for name in ("phrase", "start", "end", "reported", "confidence")}
        return self.where.row(**fields, **_given(heard=self.hit.wording, clip=self.clip and str(self.clip)))

    def for_people(self) -> str:
        hit, clip = self.hit, f"  {self.clip}" if self.clip else ""
        phrase = f'{hit.phrase}: "{hit.wording}"' if hit.wording else hit.phrase
        return self.where.for_people(f"{hit.start:.2f}-{hit.end:.2f} s  {phrase}  ({hit.confidence:.2f}){clip}")


class SpottedAlert(NamedTuple):
    where: Whereabouts
    alert: Alert

    def row(self) -> dict[str, object]:
        alert = self.alert
        fields = {"alert": alert.list, "phrases": alert.phrases, "start": alert.start, "end": alert.end}
        return self.where.row(**fields, **_given(heard=alert.wordings, reasons=alert.reasons))

    def for_people(self) -> str:
        alert = self.alert
        heard = ", ".join(alert.heard) or "none of its phrases was heard in time"
        reasons = f" ({'; '.join(alert.reasons)})" if alert.reasons else ""
        return self.where.for_people(f"{alert.end:.2f} s  ALERT {alert.list}: {heard}{reasons}")


class CallWithNoHit(NamedTuple):
    """In a capture. Only a table has a row for it."""

    where: Whereabouts

    def row(self) -> dict[str, object]:
        return self.where.row()


Spotted = SpottedHit | SpottedAlert | CallWithNoHit


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}
