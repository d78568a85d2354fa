"""Devices, lines and their levels."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator
from contextlib import ExitStack, closing
from typing import NamedTuple

from appliance.control.operation import Control, lasting, operation
from appliance.control.probe import SILENT_BELOW, Probe, verdict
from appliance.errors import UserError
from firmware_iface.behaviour import Address
from firmware_iface.discovery import find_modems, find_sound_cards, same_device
from firmware_iface.settings import parse_source

RISE_DECIBELS = 15  # over a device's own quietest, which tells a lifted phone from hum
PEAK_STEPS = 30


class NumberedDevice(NamedTuple):
    number: int
    source: str
    description: str
    lines: list[str]  # that use it


class Devices(NamedTuple):
    devices: list[NumberedDevice]


class AddedLine(NamedTuple):
    line: str
    source: str

    @property
    def can_register(self) -> bool:
        return "registrar" in parse_source(self.source).behaviour.keys


class LineNames(NamedTuple):
    lines: list[str]


class LineLevel(NamedTuple):
    line: str
    level: float | None
    peak: float | None  # of the last few seconds
    verdict: str


class LineLevels(NamedTuple):
    levels: list[LineLevel]


class CardLevel(NamedTuple):
    label: str  # its number among the devices, or the source that was asked for
    source: str
    line: str | None
    level: float | None
    hears: bool  # it has heard the phone
    fault: str | None


class CardLevels(NamedTuple):
    cards: list[CardLevel]


@operation
def list_devices(control: Control) -> Devices:
    found = enumerate([*find_sound_cards(), *find_modems()], 1)
    return Devices(
        [NumberedDevice(n, each.source, each.description, _users(control, each.source)) for n, each in found]
    )


@operation
def list_lines(control: Control) -> LineNames:
    return LineNames(control.running.written.names("line"))


@operation
def add_line(control: Control, name: str, source: str) -> AddedLine:
    """`source` may be a device's number."""
    if source.isdecimal():
        numbered = {str(device.number): device.source for device in list_devices(control).devices}
        if source not in numbered:
            raise UserError(f"there is no device {source}; type devices")
        source = numbered[source]
    with control.editing() as document:
        document.add_item("line", {"name": name, "source": source})
    return AddedLine(name, source)


@operation
def remove_line(control: Control, line: str) -> LineNames:
    written = control.running.written
    names = written.line_names(line)
    with control.editing() as document:
        for name in reversed(names):
            document.remove_item("line", written.index("line", name))
    return LineNames(names)


@lasting
def watch_levels(control: Control, line: str = "*") -> Generator[LineLevels, None, None]:
    recent = {name: deque[float](maxlen=PEAK_STEPS) for name in control.running.written.line_names(line)}
    while True:
        levels = []
        for status in control.lines():
            if status.name in recent:
                recent[status.name].extend([] if status.level is None else [status.level])
                peak = max(recent[status.name], default=None)
                levels.append(LineLevel(status.name, status.level, peak, verdict(peak)))
        yield LineLevels(levels)


@lasting
def find_phone(control: Control, source: str | None = None) -> Generator[CardLevels, None, None]:
    """Listens to the first channel of every sound card, or of one source, for a phone that is lifted meanwhile."""
    cards = {str(number): card.source for number, card in enumerate(find_sound_cards(), 1)}
    sources = {label: parse_source(text) for label, text in ({source: source} if source else cards).items()}
    if not sources or any(settings.behaviour.address is not Address.SOUND_CARD for settings in sources.values()):
        raise UserError("find listens to alsa: sources" if sources else "no sound card is plugged in")
    users = {label: next(iter(_users(control, str(settings))), None) for label, settings in sources.items()}
    quietest: dict[str, float] = {}
    hearing: set[str] = set()
    with ExitStack() as stack:
        probes = {label: stack.enter_context(closing(Probe(sources[label]))) for label in sources if not users[label]}
        while True:
            line_levels = {line.name: line.level for line in control.lines()}
            found = []
            for label, settings in sources.items():
                level, fault = line_levels.get(users[label] or ""), None
                if probe := probes.get(label):
                    probe.poll()
                    level, fault = probe.levels.get(0), probe.faults.get(0)
                if level is not None:
                    quietest[label] = min(level, quietest.get(label, level))
                    if level > max(SILENT_BELOW, quietest[label] + RISE_DECIBELS):
                        hearing.add(label)
                found.append(CardLevel(label, str(settings), users[label], level, label in hearing, fault))
            yield CardLevels(found)


def _users(control: Control, source: str) -> list[str]:
    return [line.name for line in control.config.lines if same_device(str(line.source), source)]
