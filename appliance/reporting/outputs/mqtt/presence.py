"""Keeps the box's availability true, by listening to its own topic. No I/O."""

from __future__ import annotations

from appliance.reporting.outputs.mqtt.topics import ONLINE


class Presence:
    """One connection's. The broker sends back each `online` of this box, so any more come from a namesake."""

    def __init__(self) -> None:
        self.has_namesake = False
        self.must_say_online = True
        self._echoes_due = 0

    def said_online(self, *, accepted: bool) -> None:
        self.must_say_online = False
        self._echoes_due += accepted

    def hear(self, payload: str) -> None:
        """Takes what is published from now on, not what the broker had retained."""
        if payload != ONLINE:  # the late will of this box's last life, or a namesake that leaves
            self.must_say_online, self.has_namesake = True, False
        elif self._echoes_due:
            self._echoes_due -= 1
        elif not self.has_namesake:
            self.must_say_online = self.has_namesake = True  # so that the other learns of it too
