"""How the box is doing."""

from __future__ import annotations

import time

from appliance.console.command import Data, Group, Steps
from appliance.console.commands.live import result_of
from appliance.control import health
from appliance.control.checkup.box import OUTPUT_ADVICE
from appliance.control.operation import Control
from appliance.control.probe import decibels
from appliance.control.typed_numbers import read_whole
from appliance.errors import UserError
from appliance.reporting.events import BOX
from appliance.reporting.output import OutputHealth

GROUP = Group("Health")


@GROUP.command("status", "show the lines, the outputs and what is wrong")
def status(control: Control) -> Steps:
    yield Data(box := health.status(control))
    yield f"{box.name}, {box.time.astimezone():%Y-%m-%d %H:%M:%S %Z}" + " (the clock is not set)" * box.time_uncertain
    rows: list[tuple[object, ...]] = [("line", "state", "level", "calls", "phrases", "frames", "late", "lost")]
    for line in box.lines:
        counts = (line.calls, box.phrases.get(line.name, 0), line.frames, line.late_frames, line.lost_frames)
        rows.append((line.name, line.state, decibels(line.level), *counts))
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    if box.mistake:
        yield f"The config is wrong: {box.mistake}"
        yield "Mend it with get, set, unset or line remove, then save."
    elif box.phrases:
        yield from ("  ".join(f"{cell!s:{n}}" for cell, n in zip(row, widths, strict=True)).rstrip() for row in rows)
    else:
        yield "No lines yet: type devices, then line add NAME SOURCE."
    for output in box.outputs:
        yield f"{output.target}: {output.state}, {output.waiting} events waiting"
    yield f"outbox: {box.last_seq} events so far, {box.dropped} dropped"
    yield from (f"fault: {_about(fault.line)}{fault.message}" for fault in box.faults)
    if box.unsaved:
        yield "There are unsaved changes: type save."


@GROUP.command("faults", "show the faults since the daemon started")
def faults(control: Control) -> Steps:
    yield Data(recent := health.recent_faults(control))
    for fault in recent.faults:
        lasted = "still there" if fault.lasted is None else f"over after {fault.lasted:.0f} s"
        yield f"{fault.began.astimezone():%Y-%m-%d %H:%M:%S}  {_about(fault.line)}{fault.message} ({lasted})"
    if not recent.faults:
        yield "No faults."


@GROUP.command("events [COUNT]", "show the latest events, even from before a restart", "events 50")
def events(control: Control, count: str = "20") -> Steps:
    yield Data(recent := health.recent_events(control, read_whole(count) or 0))
    for event in recent.events:
        yield f"{time.strftime('%Y-%m-%d', time.localtime(event.time))} {event.describe()}"
    if not recent.events:
        yield "No events yet."


@GROUP.command("test [LINE]", "send a marked test alert through every output")
def send_test(control: Control, name: str | None = None) -> Steps:
    """It is the phrase "tipring test" and an alert, both with "test": true, on the line that you name or the first."""
    delivery = yield from result_of(health.send_test(control, name))
    yield Data(delivery)
    yield from (f"{output.target}: {_outcome(output)}" for output in delivery.outputs)
    if all(output.name in ("json", "text") for output in delivery.outputs):
        yield f"No output is set: {OUTPUT_ADVICE}."
    if not delivery.delivered:
        raise UserError("not every output has had the test; what was not refused waits in the outbox")


@GROUP.command("doctor", "check everything, and say how to fix what is wrong")
def doctor(control: Control) -> Steps:
    checkup = yield from result_of(health.examine(control))
    yield Data(checkup)
    yield from map(str, checkup.findings)
    if checkup.problems:
        raise UserError(f"problems found: {checkup.problems}")


def _outcome(output: OutputHealth) -> str:
    if not (output.waiting or output.problem):
        return "delivered" if output.acknowledged else "sent"
    return output.problem or ("it will be sent when you type exit" if output.held else "not sent yet")


def _about(line: str) -> str:
    return "" if line == BOX else f"{line}: "
