"""Where a result was heard: in which recording, which call of a capture, and which channel."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from appliance.reporting.events import printable

if TYPE_CHECKING:
    from firmware_iface.capture.recorded import CapturedCall


class Whereabouts(NamedTuple):
    path: str
    channel: int | None = None  # None where there is only one, or where all are meant
    call: Mapping[str, str] = MappingProxyType({})  # in a capture: what tells its calls apart, named as in events

    @classmethod
    def of_call(cls, path: str, call: CapturedCall) -> Whereabouts:
        start = call.start
        caller = start.caller and (start.caller.number or start.caller.name)
        facts = {"call": start.call, "caller": caller, "called": start.called}
        return cls(path, None, {name: value for name, value in facts.items() if value})

    def in_channel(self, channel: int, channels: int, side: str | None = None) -> Whereabouts:
        call = {**self.call, "side": side} if self.call and side else self.call
        return Whereabouts(self.path, channel if channels > 1 else None, call)

    def row(self, **fields: object) -> dict[str, object]:
        channel = {} if self.channel is None else {"channel": self.channel}
        return {"file": self.path, **fields, **channel, **self.call}

    def for_people(self, result: str) -> str:
        within = self.call_in_words() if self.call else None if self.channel is None else f"channel {self.channel}"
        return printable(f"{self.path} ({within})  {result}" if within else f"{self.path}  {result}")

    def call_in_words(self) -> str:
        call = self.call
        parties = [f"{word} {call[name]}" for word, name in (("from", "caller"), ("to", "called")) if name in call]
        return " ".join(["call", call["call"][:12], *parties]) + (f", {call['side']}" if "side" in call else "")
