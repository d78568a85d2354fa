"""Checks a box whose daemon is not running, by opening what the daemon would."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing

from appliance.control.checkup.box import LISTEN_SECONDS, check_box, check_config, level_finding, registered
from appliance.control.checkup.finding import Finding
from appliance.control.checkup.service_user import check_service_user
from appliance.control.probe import Probe
from appliance.reporting.output import OutputError
from appliance.reporting.outputs.serial import SerialSettings
from appliance.service.config import Config, LineConfig
from appliance.service.listening import Compiled
from firmware_iface.behaviour import Address
from firmware_iface.settings import SourceSettings

PATIENCE_SECONDS = 10  # for a card to give audio, or a modem to fail
POLL_SECONDS = 0.02


def examine_stopped(compiled: Compiled) -> Iterator[Finding]:
    config = compiled.config
    yield from check_config(compiled)
    yield Finding("note", "daemon", "it is not running; start it with `systemctl start tipring` or `tipring run`")
    yield from check_service_user(config)
    yield from _check_lines(config.lines)
    yield from _check_outputs(config)
    yield from check_box(config, config.box.state_dir)


def _check_lines(lines: tuple[LineConfig, ...]) -> Iterator[Finding]:
    channels: dict[SourceSettings, set[int]] = defaultdict(set)
    for line in lines:
        channels[line.source].add(line.settings.channel)
    with ExitStack() as stack:
        probes = {source: stack.enter_context(closing(Probe(source, tuple(channels[source])))) for source in channels}
        began = time.monotonic()
        while probes and (seconds := time.monotonic() - began) < PATIENCE_SECONDS:
            for probe in probes.values():
                probe.poll()
            slow = (probe for source, probe in probes.items() if source.behaviour.is_hardware)
            is_known = all(probe.peaks or probe.faults for probe in slow)
            if seconds > LISTEN_SECONDS and is_known and not any(probe.is_starting for probe in probes.values()):
                break
            time.sleep(POLL_SECONDS)
    for line in lines:
        subject, probe, channel = f"line {line.name}", probes[line.source], line.settings.channel
        if channel in probe.faults:
            yield Finding("PROBLEM", subject, probe.faults[channel])
        elif line.source.behaviour.address is not Address.SOUND_CARD:
            yield Finding("ok", subject, f"{line.source} opens{registered(line, 'registers')}")
        elif channel in probe.peaks:
            yield level_finding(subject, probe.peaks[channel])
        else:
            yield Finding("PROBLEM", subject, f"{line.source} gives no audio; unplug it and plug it in again")


def _check_outputs(config: Config) -> Iterator[Finding]:
    """A port that only the console uses is tried as if it were an output's."""
    outputs, console = config.reporting.named_outputs(), config.console
    if console.port and not ((serial := config.reporting.output(SerialSettings)) and serial.port == console.port):
        outputs["console"] = SerialSettings(console.port, console.baud)
    for name, output in outputs.items():
        try:
            yield Finding("ok", output.target(name), output.probe())
        except OutputError as error:
            yield Finding("PROBLEM", output.target(name), str(error))
