"""Works out which events Home Assistant may have missed. No I/O.

The broker takes an event whether or not Home Assistant is there to get it. That only says when it comes and goes, so a
box that has just connected cannot know. In doubt an event is sent again, and the entities drop what they have had.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import MutableMapping

# For how long after its publication an event is sent again to a Home Assistant that arrives, by what was last known.
PRESENT_SECONDS = 120  # a broker takes 90 s to notice that it has died
UNKNOWN_SECONDS = 86400
ABSENT_SECONDS = math.inf
SUBSCRIBING_SECONDS = 2  # which it needs after the announcements
CHECKPOINT_SECONDS = 10
HAD_THROUGH, ABSENT = "home assistant had", "home assistant absent"


class CatchUp:
    """`notes` outlast a restart. Times are seconds on any steady clock."""

    def __init__(self, notes: MutableMapping[str, int], published: int, now: float) -> None:
        self._notes = notes
        notes[HAD_THROUGH] = min(notes.get(HAD_THROUGH, published), published)
        self._doubt_seconds: float = UNKNOWN_SECONDS
        self._checkpoints = deque([(now, published)])  # a time, and what had been published soon after it
        self.due_at: float | None = None

    def connected(self, now: float) -> None:
        """It may have come back while the box was away."""
        self._doubt_seconds = UNKNOWN_SECONDS
        if self._notes.get(ABSENT) or self.due_at is not None:
            self.due_at = now + SUBSCRIBING_SECONDS

    def published(self, seq: int, now: float) -> None:
        self._settle(now)
        if self._checkpoints and now - self._checkpoints[-1][0] < CHECKPOINT_SECONDS:
            now = self._checkpoints.pop()[0]
        self._checkpoints.append((now, seq))

    def arrived(self, now: float) -> None:
        self._settle(now)
        self._doubt_seconds, self.due_at = PRESENT_SECONDS, now + SUBSCRIBING_SECONDS

    def left(self, now: float, *, just_now: bool = True) -> None:
        if just_now and self._doubt_seconds != ABSENT_SECONDS:
            self._doubt_seconds = PRESENT_SECONDS
        self.disconnected(now)
        self._doubt_seconds, self.due_at, self._notes[ABSENT] = ABSENT_SECONDS, None, 1

    def disconnected(self, now: float) -> None:
        self._settle(now)

    @property
    def had_through(self) -> int:
        return self._notes[HAD_THROUGH]

    def caught_up(self, seq: int, now: float) -> None:
        """They stay in doubt for as long as any other event that is published now."""
        self._checkpoints = deque([(now, seq)])
        self.due_at, self._notes[ABSENT] = None, 0

    def _settle(self, now: float) -> None:
        while self.due_at is None and self._checkpoints and now - self._checkpoints[0][0] > self._doubt_seconds:
            self._notes[HAD_THROUGH] = self._checkpoints.popleft()[1]
