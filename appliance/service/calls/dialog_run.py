"""A dialog in one call, and what its last step asks for: to remember the caller, take a message, or transfer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from appliance.reporting.event_types import DialogEvent, EventBody
from appliance.service.calls.outputs import (
    GRACE_SECONDS,
    HangUp,
    Listen,
    Output,
    Play,
    Record,
    Recorded,
    SetTimer,
    StopPlaying,
    TimeIsUp,
)
from appliance.service.dialogs.dialog import Dialog
from appliance.service.dialogs.manager import Manager
from appliance.speech.decoder import Plan
from firmware_iface.audio import RATE, Samples

BEEP = (6000 * np.sin(2 * np.pi * 1000 / RATE * np.arange(RATE // 4))).astype(np.int16)


class DialogRun:
    """The manager's Telephone. Unless it `hangs_up`, only a transfer takes the call away."""

    def __init__(
        self,
        dialog: Dialog,
        give: Callable[[Output], None],
        report: Callable[[EventBody], None],
        remember: Callable[[], None],
        *,
        hangs_up: bool,
    ) -> None:
        self._give, self._report, self._remember, self._hangs_up = give, report, remember, hangs_up
        self._result: dict[str, str] = {}
        self._recording = False
        self._manager = Manager(dialog, self, lambda seconds: give(SetTimer(seconds)))

    def start(self) -> None:
        self._manager.start()

    def take(self, event: object) -> None:
        if self._recording and isinstance(event, Recorded | TimeIsUp):
            self._recording = False
            self._leave()
        elif isinstance(event, TimeIsUp):
            self._manager.time_is_up()
        else:
            self._manager.take(event)

    def listen(self, plan: Plan | None) -> None:
        self._give(Listen(plan))

    def play(self, prompt: Samples) -> None:
        self._give(Play(prompt))

    def stop_playing(self) -> None:
        self._give(StopPlaying())

    def report(self, event: EventBody) -> None:
        if isinstance(event, DialogEvent):
            self._result = {"OUTCOME": event.outcome, "TRANSFER": event.transfer or ""}
            self._result |= dict(_flattened("ANSWER", event.answers))
            if self._manager.ending.remember:
                self._remember()
        self._report(event)

    def hang_up(self) -> None:
        if seconds := self._manager.ending.message:
            self._recording = True
            for output in (Play(BEEP), Record(seconds), SetTimer(seconds + GRACE_SECONDS)):
                self._give(output)
        else:
            self._leave()

    def _leave(self) -> None:
        if self._hangs_up or self._result["TRANSFER"]:
            self._give(HangUp(self._result))


def _flattened(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            yield from _flattened(f"{name}_{key}", item)
    else:
        yield name, "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
