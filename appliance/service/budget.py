"""Limits on what a dialog or a whole config holds in memory, which the limits on each part would not keep small."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from appliance.errors import UserError
from appliance.speech.decoder import Plan
from appliance.speech.joint_plan import JointPlan
from appliance.speech.network import Network
from firmware_iface.audio import RATE, Samples

MAX_STATES = 5_000_000
MAX_PROMPT_HOURS = 4


class Budget:
    """What is shared counts once. The caller must keep alive what it adds."""

    def __init__(self) -> None:
        self._counted: set[int] = set()
        self._states = self._samples = 0

    def add_plan(self, plan: Plan | None) -> None:
        self._states += sum(len(network.states) for network in _networks(plan) if self._is_new(network))
        if self._states > MAX_STATES:
            raise UserError(f"all that is listened for comes to more than the limit of {MAX_STATES} search states")

    def add_prompts(self, clips: Iterable[Samples]) -> None:
        self._samples += sum(len(clip) for clip in clips if self._is_new(clip))
        if self._samples > MAX_PROMPT_HOURS * 3600 * RATE:
            raise UserError(f"all prompts together are longer than the limit of {MAX_PROMPT_HOURS} hours")

    def _is_new(self, part: object) -> bool:
        is_new = id(part) not in self._counted
        self._counted.add(id(part))
        return is_new


def _networks(plan: Plan | None) -> Iterator[Network]:
    if isinstance(plan, JointPlan):
        yield from (each.network for part in plan.parts for each in (part.phrases, part.exceptions) if each)
    elif network := getattr(plan, "network", None):  # phrases or a grammar
        yield network
