"""Applies lists to a whole call, as the daemon would."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.lists.rules import Rules
from appliance.lists.thresholds import Thresholds
from appliance.lists.weighing import Alert, Weighing
from appliance.speech.decoder import Decoder, Plan
from appliance.speech.model import RATE
from appliance.speech.spotting import Hit


class Heard(NamedTuple):
    hit: Hit
    channel: int
    side: str | None


class RecordedCall:
    """Give it the call's hits, in order, and then its length."""

    def __init__(self, rules: Rules, thresholds: Thresholds | None = None, answered_at: float = 0.0) -> None:
        self.weighing, self._rules, self._thresholds = Weighing(), rules, thresholds or Thresholds()
        self.seconds, self._answered_at = 0.0, answered_at

    def hear(self, heard: Iterable[Heard]) -> Iterator[Heard | Alert]:
        """Gives the hits that are to be reported, and the alerts. `seconds` must be right once `heard` is spent."""
        for each in heard:
            if self._thresholds.is_too_weak(each.hit):
                continue
            yield from self.weighing.pass_time(self._answered_at, each.hit.reported, None, self._rules)
            verdict = self.weighing.hear(each.hit, each.side, self._rules)
            yield from [each] * verdict.report
            yield from verdict.alerts
        yield from self.weighing.pass_time(self._answered_at, self.seconds, None, self._rules, ended=True)

    def listen(
        self, decoder: Decoder, plan: Plan, blocks: Iterable[NDArray[np.int16]], sides: Sequence[str | None]
    ) -> Iterator[Heard | Alert]:
        """To blocks of (samples, channels), with the side of each channel."""

        def seconds_apart() -> Iterator[NDArray[np.int16]]:
            # The decoder gives a block's hits channel by channel, and they must be weighed in the order of time.
            for block in blocks:
                self.seconds += len(block) / RATE
                yield from np.split(block, range(RATE, len(block), RATE)) if len(sides) > 1 else [block]

        hits = decoder.decode(plan, seconds_apart())
        return self.hear(Heard(hit, channel, sides[channel]) for channel, hit in hits if isinstance(hit, Hit))


def sides_of(channels: int, named: Sequence[str], rules: Rules) -> list[str | None]:
    """Of a recording's channels, from the names that the user gave them."""
    for_a_side = [rule.list for rule in rules.values() if rule.list.side]
    for each in for_a_side:
        if channels > 1 and not any(map(each.is_for, named[:channels])):
            raise UserError(
                f"list {each.name!r} is for the side {each.side!r}; say whose each channel is, as in "
                f"--sides {each.side},other"
            )
    if channels == 1:
        return [named[0] if len(named) == 1 else None]
    return [named[channel] if channel < len(named) else f"channel {channel}" for channel in range(channels)]
