"""Weighs the hits of one conversation against its line's lists."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from appliance.service.listening import Alert
from appliance.speech.spotting import Hit


class Raised(NamedTuple):
    list: str
    phrases: Sequence[str]
    start: float  # in seconds of the stream, as in hits
    end: float


class Weighing:
    """The lists are given each time, as the config may change during a call."""

    def __init__(self) -> None:
        self._stretches: dict[str, dict[str, int]] = {}  # for each list, the stretch in which each phrase was last said
        self._alerted: set[str] = set()
        self._stretch = 0

    def hear(self, hit: Hit, alerts: Sequence[Alert]) -> list[Raised]:
        raised = []
        for alert in alerts:
            if hit.phrase in alert.phrases and alert.list not in self._alerted:
                heard = self._stretches.setdefault(alert.list, {})
                heard[hit.phrase] = self._stretch
                if len(heard) >= alert.needed:
                    self._alerted.add(alert.list)
                    raised.append(Raised(alert.list, list(self._stretches.pop(alert.list)), hit.start, hit.end))
        return raised

    def pass_time(self, seconds: float, alerts: Sequence[Alert]) -> list[Raised]:
        """The call has reached this second of its stream. None of these lists alerts on time alone."""
        return []

    def resume(self) -> None:
        """After a pause that may have been the end of a call.

        A list that has alerted starts afresh, as this may be a second scam. Another keeps what it heard in its last
        stretch of talk but no earlier one, so that a row of innocent calls does not add up.
        """
        self._alerted.clear()
        self._stretch += 1
        for name, heard in self._stretches.items():
            last = max(heard.values())
            self._stretches[name] = {phrase: stretch for phrase, stretch in heard.items() if stretch == last}
