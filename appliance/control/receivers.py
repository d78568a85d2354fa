"""Notifications and webhooks, each by a handle that stays its own when another is removed."""

from __future__ import annotations

from typing import NamedTuple

from appliance.control.operation import Control, operation
from appliance.control.settings import Changed, set_setting, unset_setting
from appliance.errors import UserError
from appliance.reporting.output import OutputHealth
from appliance.reporting.outputs import OUTPUTS
from appliance.reporting.request_output import RequestSettings


class ListedReceiver(NamedTuple):
    handle: str
    name: str  # the start of its keys
    target: str
    events: tuple[str, ...]
    health: OutputHealth | None


class Receivers(NamedTuple):
    receivers: list[ListedReceiver]


@operation
def list_receivers(control: Control) -> Receivers:
    health = {output.name: output for output in control.reporter.health().outputs}
    return Receivers(
        [
            ListedReceiver(f"{name}/{output.receiver()}", name, output.target(name), output.events, health.get(name))
            for name, output in control.config.reporting.named_outputs().items()
            if isinstance(output, RequestSettings)
        ]
    )


@operation
def add_receiver(control: Control, table: str, url: str) -> Changed:
    if not (table in OUTPUTS and issubclass(OUTPUTS[table], RequestSettings)):
        raise UserError("a receiver is a notify or a webhook")
    return set_setting(control, f"{table}.{len(control.running.written.names(table)) + 1}.url", url)


@operation
def choose_events(control: Control, handle: str, events: list[str]) -> Changed:
    if not events:
        raise UserError("choose at least one kind of event, or remove it")
    return set_setting(control, f"{_name(control, handle)}.events", events)


@operation
def remove_receiver(control: Control, handle: str) -> Changed:
    return unset_setting(control, _name(control, handle))


def _name(control: Control, handle: str) -> str:
    for receiver in list_receivers(control).receivers:
        if receiver.handle == handle:
            return receiver.name
    raise UserError("that notification has been changed or removed meanwhile")
