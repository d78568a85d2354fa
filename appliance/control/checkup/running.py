"""Checks a box from inside its daemon, which has the devices open and knows how they are."""

from __future__ import annotations

import os
from collections.abc import Iterator

from appliance.control.checkup.box import check_box, check_config, level_finding, registered
from appliance.control.checkup.finding import Finding
from appliance.control.operation import Control
from appliance.reporting.events import BOX
from appliance.service.workers.line import LineStatus

LATE_SHARE = 0.01


def examine_running(control: Control, peaks: dict[str, float]) -> Iterator[Finding]:
    config, health = control.running.config, control.reporter.health()
    if not control.running.mistake:  # which is among the faults
        yield from check_config(control.running.compiled)
    if control.running.unsaved:
        yield Finding("note", "config", "there are unsaved changes; type save in the console")
    if not os.access(os.path.dirname(os.path.realpath(config.path)), os.W_OK):
        yield Finding("note", "permissions", f"save will fail; let the daemon's user write {config.path.parent}")
    more = {line.name: registered(line, "registered") for line in config.lines}
    for line in control.lines():
        yield from _check_line(line, peaks.get(line.name), more.get(line.name, "") * (line.state != "starting"))
    for output in health.outputs:
        if not output.problem:
            yield Finding("ok" if output.connected else "note", output.target, output.state)
    yield from (Finding("PROBLEM", fault.kind, fault.message) for fault in control.reporter.faults.active(BOX))
    if health.dropped:
        yield Finding(
            "note", "outbox", f"{health.dropped} events were lost to damage, or to a full outbox (outbox.max_events)"
        )
    yield from check_box(config, control.state_dir)


def _check_line(line: LineStatus, peak: float | None, more: str) -> Iterator[Finding]:
    subject = f"line {line.name}"
    yield from (Finding("PROBLEM", subject, message) for message in line.faults)
    if not line.faults:
        yield Finding("ok", subject, line.state + more) if peak is None else level_finding(subject, peak)
    if line.late_frames > LATE_SHARE * line.frames:
        counts = f"{line.late_frames} of {line.frames} frames were late"
        yield Finding("note", subject, f"{counts}; `tipring bench` says how many lines this box can hold")
