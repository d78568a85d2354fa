"""From a box with no lines to one that hears: devices, lines, levels and gain."""

from __future__ import annotations

from collections import deque
from contextlib import ExitStack, closing

from appliance.console.command import Group, Steps
from appliance.console.commands.live import for_a_while, line_and_seconds, parse_seconds
from appliance.console.commands.settings import set_value
from appliance.console.config_keys import named_lines
from appliance.console.levels import SILENT_BELOW, Probe, decibels, meter, verdict
from appliance.errors import UserError
from appliance.service.daemon import Daemon
from firmware_iface.behaviour import Address
from firmware_iface.discovery import Device, find_modems, find_sound_cards
from firmware_iface.settings import parse_source

GROUP = Group("Lines")
RISE_DECIBELS = 15  # over a device's own quietest, which tells a lifted phone from hum
PEAK_TICKS = 30


def find_devices() -> list[Device]:
    return [*find_sound_cards(), *find_modems()]


@GROUP.command("devices", "list the sound cards and modems")
def devices(daemon: Daemon) -> Steps:
    found = find_devices()
    for number, device in enumerate(found, 1):
        users = [line.name for line in daemon.running.config.lines if str(line.source) == device.source]
        yield f"{number}  {device.source}  {device.description}" + f"  (line {', '.join(users)})" * bool(users)
    if found:
        yield "Type find to see which card hears the phone, then line add NAME NUMBER."
    else:
        yield "No sound card or modem is plugged in. For a PBX, see help line add."


@GROUP.command("find [SECONDS] [SOURCE]", "show which sound card hears a lifted phone", "find", "find 20 alsa:hw:1")
def find(daemon: Daemon, seconds_text: str | None = None, source: str | None = None) -> Steps:
    """Listens to the first channel of every card, or of one source. Start it with the phone on the hook."""
    if source is None and seconds_text and ":" in seconds_text:
        seconds_text, source = None, seconds_text
    seconds = parse_seconds(seconds_text)
    cards = {str(number): card.source for number, card in enumerate(find_sound_cards(), 1)}
    sources = {label: parse_source(text) for label, text in ({source: source} if source else cards).items()}
    if not sources or any(settings.behaviour.address is not Address.SOUND_CARD for settings in sources.values()):
        raise UserError("find listens to alsa: sources" if sources else "no sound card is plugged in")
    taken = {str(line.source): line.name for line in reversed(daemon.running.config.lines)}
    quietest: dict[str, float] = {}
    told: set[str] = set()
    with ExitStack() as stack:
        free = {label: settings for label, settings in sources.items() if str(settings) not in taken}
        probes = {label: stack.enter_context(closing(Probe(settings))) for label, settings in free.items()}
        yield "Lift the phone, and speak or let it give a dial tone." + " Press any key to stop." * (seconds is None)
        for pause in for_a_while(seconds):
            line_levels = {line.name: line.level for line in daemon.lines()}
            levels = {label: line_levels.get(taken.get(str(settings), "")) for label, settings in sources.items()}
            for label, probe in probes.items():
                probe.poll()
                levels[label] = probe.levels.get(0)
                if (fault := probe.faults.get(0)) and fault not in told:
                    told.add(fault)
                    yield fault
            for label, level in levels.items():
                if level is not None and label not in told:
                    quietest[label] = min(level, quietest.get(label, level))
                    if level > max(SILENT_BELOW, quietest[label] + RISE_DECIBELS):
                        told.add(label)
                        line = taken.get(str(sources[label]))
                        advice = f"It is line {line}." if line else f"To use it: line add NAME {label}"
                        yield f"{sources[label]} hears the phone. {advice}"
            yield pause._replace(meter="  ".join(f"{label} {meter(level, 10)}" for label, level in levels.items()))


@GROUP.command(
    "line add NAME SOURCE",
    "add a line",
    "line add reception 1",
    "line add left alsa:hw:CARD=Device",
    "line add pbx audiosocket:127.0.0.1:9092",
)
def add(daemon: Daemon, name: str, source: str) -> Steps:
    """SOURCE is a number from devices, or a source as in the config. For another channel of a card, go on with
    set line.NAME.channel 1."""
    if source.isdecimal():
        numbered = {str(number): device.source for number, device in enumerate(find_devices(), 1)}
        if source not in numbered:
            raise UserError(f"there is no device {source}; type devices")
        source = numbered[source]
    with daemon.running.editing() as document:
        document.add_line({"name": name, "source": source})
    typed = f'"{name}"' if " " in name else name
    yield f"Added line {name} on {source}. Next: level {typed}, and phrase add {typed} TEXT"


@GROUP.command("line remove LINE", "remove a line", "line remove reception")
def remove(daemon: Daemon, name: str) -> Steps:
    """Its events that still wait in the outbox will be delivered."""
    with daemon.running.editing() as document:
        config = daemon.running.config
        names = [line.name for line in named_lines(config, name)]
        for index, line in reversed(list(enumerate(config.lines))):
            if line.name in names:
                document.remove_line(index)
    yield f"Removed {', '.join(names)}."


@GROUP.command("level [LINE] [SECONDS]", "show how loud a line is, live", "level reception")
def level(daemon: Daemon, *arguments: str) -> Steps:
    """Speak on the line, and change its gain until the meter says good."""
    name, seconds = line_and_seconds(daemon.running.config, *arguments)
    recent = {line.name: deque[float](maxlen=PEAK_TICKS) for line in named_lines(daemon.running.config, name)}
    if seconds is None:
        yield "Press any key to stop."
    for pause in for_a_while(seconds):
        parts = []
        for line in daemon.lines():
            if line.name in recent:
                recent[line.name].extend([] if line.level is None else [line.level])
                peak = max(recent[line.name], default=None)
                bar = f"{meter(line.level, 30)} " if len(recent) == 1 else ""
                words = f", peak {decibels(peak)}: {verdict(peak)}" if len(recent) == 1 and peak is not None else ""
                parts.append(f"{line.name} {bar}{decibels(line.level)}{words}")
        yield pause._replace(meter="  ".join(parts))


@GROUP.command("gain LINE PERCENT", "set a card's or modem's input volume", "gain reception 60")
def gain(daemon: Daemon, name: str, percent: str) -> Steps:
    yield from set_value(daemon, f"line.{name}.gain", percent.removesuffix("%"))
