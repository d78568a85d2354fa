"""The checks that are the same whether or not the daemon runs."""

from __future__ import annotations

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from appliance.control.checkup.finding import Finding
from appliance.control.checkup.room import check_room
from appliance.control.probe import decibels, verdict
from appliance.reporting.clock import EARLIEST_BELIEVABLE, time_source
from appliance.reporting.outputs.serial import SerialSettings
from appliance.service.config import Config, LineConfig
from appliance.service.listening import Compiled

OUTPUT_ADVICE = "set notify.url, webhook.url, mqtt.url or serial.port"
LISTEN_SECONDS = 1.5
LEAST_FREE_MEGABYTES = 50
KERNEL_CONSOLES = Path("/sys/class/tty/console/active")
LEVEL_ADVICE = {
    "silent": "as an idle line is; to test it, run this again while someone speaks",
    "too quiet": "which is quiet if that was speech; if so, raise the line's gain",
    "too loud": "which is loud if that was speech; if so, lower the line's gain",
}


def check_config(compiled: Compiled) -> Iterator[Finding]:
    config = compiled.config
    yield Finding("ok", "config", f"{config.path} is valid")
    if not config.lines:
        yield Finding("PROBLEM", "config", "it has no lines; add one in the console with: line add NAME SOURCE")
    for name, listening in compiled.lines.items():
        if listening.phrases is None and listening.grammar is None and listening.dialog is None:
            yield Finding("note", f"line {name}", f"it has no phrases; in the console: phrase add {name} TEXT")
    used = {each.name for line in config.lines for each in line.lists}
    for name in (name for name, each in config.lists.items() if each.name not in used):
        yield Finding("PROBLEM", f"list {name}", f"no line uses it; in the console: list use LINE {name}")
    for line in config.lines:
        for each in (each for each in line.lists if not each.is_for(line.settings.side)):
            yield Finding("note", f"line {line.name}", f"its list {each.name} is for the side {each.side}, and so idle")
    yield from check_room(config)
    yield from _check_outputs(config)


def _check_outputs(config: Config) -> Iterator[Finding]:
    outputs = config.reporting.named_outputs()
    if not outputs:
        yield Finding("note", "outputs", f"events go to standard output only; {OUTPUT_ADVICE}")
    for name, output in outputs.items():
        yield from (Finding("note", output.target(name), caution) for caution in output.cautions())
    secret_files = [config.path] * config.has_secret
    secret_files += [line.source.key_file for line in config.lines if line.source.key_file]
    for path in secret_files + [path for output in outputs.values() for path in output.secret_files()]:
        with suppress(OSError):
            if path.stat().st_mode & stat.S_IROTH:
                yield Finding("note", "permissions", f"every user can read the secret in {path}; chmod o-r it")


def check_box(config: Config, state_dir: Path) -> Iterator[Finding]:
    yield _check_disk(state_dir)
    yield from _check_kernel_console(config)
    yield _check_clock()


def registered(line: LineConfig, verb: str) -> str:
    """For the end of a finding about a line that has started without a fault."""
    return f", and {verb} with {line.source.registrar}" if line.source.registrar else ""


def level_finding(subject: str, peak: float | None) -> Finding:
    judged = verdict(peak)
    text = f"it gives audio, at up to {decibels(peak)}, {LEVEL_ADVICE.get(judged, 'a good level')}"
    return Finding("ok" if judged in ("good", "silent") else "note", subject, text)


def _check_disk(state_dir: Path) -> Finding:
    folder = next(folder for folder in (state_dir, *state_dir.parents) if os.path.exists(folder))
    free = shutil.disk_usage(folder).free >> 20
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        advice = "check that it is a folder of the daemon's user, on a disk that is not read-only"
        return Finding("PROBLEM", "disk", f"{folder} cannot be written; {advice}")
    if free < LEAST_FREE_MEGABYTES:
        return Finding("PROBLEM", "disk", f"only {free} MB are free in {folder}; make room for the outbox")
    return Finding("ok", "disk", f"{free} MB free in {folder}")


def _check_kernel_console(config: Config) -> Iterator[Finding]:
    ports = {config.console.port, (serial := config.reporting.output(SerialSettings)) and serial.port}
    with suppress(OSError):
        for name in KERNEL_CONSOLES.read_text().split():
            if any(port and os.path.realpath(port) == f"/dev/{name}" for port in ports):
                advice = f"take it off the kernel's command line, and run: systemctl mask serial-getty@{name}"
                yield Finding("note", f"port /dev/{name}", f"the kernel, and maybe a login, use it too; {advice}")


def _check_clock() -> Finding:
    now = time.strftime("%Y-%m-%d %H:%M %Z")
    if source := time_source():
        return Finding("ok", "clock", f"{now}, from {source}")
    text = f"it says {now}, and neither NTP nor a hardware clock vouches for that; connect the network or set it"
    return Finding("PROBLEM" if time.time() < EARLIEST_BELIEVABLE else "note", "clock", text)
