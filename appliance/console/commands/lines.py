"""From a box with no lines to one that hears: devices, lines, levels and gain."""

from __future__ import annotations

from contextlib import closing
from itertools import chain

from appliance.console.command import Data, Group, Steps, quoted
from appliance.console.commands.live import for_a_while, line_and_seconds, parse_seconds
from appliance.console.commands.settings import show_change
from appliance.console.typed_values import parse_value
from appliance.control import lines, settings
from appliance.control.operation import Control
from appliance.control.probe import decibels

GROUP = Group("Lines")
METER_FLOOR = -70  # dB of full scale


@GROUP.command("devices", "list the sound cards and modems")
def devices(control: Control) -> Steps:
    yield Data(found := lines.list_devices(control))
    for number, source, description, users in found.devices:
        yield f"{number}  {source}  {description}" + f"  (line {', '.join(users)})" * bool(users)
    if found.devices:
        yield "Type find to see which card hears the phone, then line add NAME NUMBER."
    else:
        yield "No sound card or modem is plugged in. For SIP or a PBX, see help line add."


@GROUP.command("find [SECONDS] [SOURCE]", "show which sound card hears a lifted phone", "find", "find 20 alsa:hw:1")
def find(control: Control, seconds_text: str | None = None, source: str | None = None) -> Steps:
    """Listens to the first channel of every card, or of one source. Start it with the phone on the hook."""
    if source is None and seconds_text and ":" in seconds_text:
        seconds_text, source = None, seconds_text
    seconds = parse_seconds(seconds_text)
    told: set[str] = set()
    with closing(lines.find_phone(control, source)) as steps:
        first = next(steps)
        yield "Lift the phone, and speak or let it give a dial tone." + " Press any key to stop." * (seconds is None)
        for pause, found in zip(for_a_while(seconds), chain([first], steps), strict=False):
            yield Data(found)
            for card in found.cards:
                advice = f"It is line {card.line}." if card.line else f"To use it: line add NAME {card.label}"
                for news in (card.fault, f"{card.source} hears the phone. {advice}" * card.hears):
                    if news and news not in told:
                        told.add(news)
                        yield news
            yield pause._replace(meter="  ".join(f"{card.label} {_meter(card.level, 10)}" for card in found.cards))


@GROUP.command(
    "line add NAME SOURCE",
    "add a line",
    "line add reception 1",
    "line add left alsa:hw:CARD=Device",
    "line add home sip:0.0.0.0:5060",
    "line add pbx audiosocket:127.0.0.1:9092",
)
def add(control: Control, name: str, source: str) -> Steps:
    """SOURCE is a number from devices, or a source as in the config. For another channel of a card, go on with
    set line.NAME.channel 1."""
    yield Data(added := lines.add_line(control, name, source))
    typed = quoted(name)
    if not added.can_register:
        yield f"Added line {name} on {added.source}. Next: level {typed}, and phrase add {typed} TEXT"
        return
    yield f"Added line {name} on {added.source}. Next, in this order:"
    steps = {"username": "NAME", "password": "PASSWORD", "registrar": "HOST", "answer": "1   (if it is to pick up)"}
    yield from (f"  set {quoted(f'line.{name}.{each}')} {value}" for each, value in steps.items())
    peers = quoted(f"line.{name}.peers")
    yield f"Then doctor says whether it registers. For a gateway that calls it: set {peers} ADDRESS"


@GROUP.command("line remove LINE", "remove a line", "line remove reception")
def remove(control: Control, name: str) -> Steps:
    """Its events that still wait in the outbox will be delivered."""
    yield Data(removed := lines.remove_line(control, name))
    yield f"Removed {', '.join(removed.lines)}."


@GROUP.command("level [LINE] [SECONDS]", "show how loud a line is, live", "level reception")
def level(control: Control, *arguments: str) -> Steps:
    """Speak on the line, and change its gain until the meter says good."""
    name, seconds = line_and_seconds(control, *arguments)
    with closing(lines.watch_levels(control, name)) as steps:
        first = next(steps)
        if seconds is None:
            yield "Press any key to stop."
        for pause, now in zip(for_a_while(seconds), chain([first], steps), strict=False):
            yield Data(now)
            yield pause._replace(meter="  ".join(_level(line, alone=len(now.levels) == 1) for line in now.levels))


@GROUP.command("gain LINE PERCENT", "set a card's or modem's input volume", "gain reception 60")
def gain(control: Control, name: str, percent: str) -> Steps:
    key = f"line.{name}.gain"
    value = parse_value(settings.find_keys(control, key)[0], percent.removesuffix("%"))
    yield from show_change(settings.set_setting(control, key, value))


def _level(line: lines.LineLevel, *, alone: bool) -> str:
    bar = f"{_meter(line.level, 30)} " if alone else ""
    words = f", peak {decibels(line.peak)}: {line.verdict}" if alone and line.peak is not None else ""
    return f"{line.line} {bar}{decibels(line.level)}{words}"


def _meter(level: float | None, width: int) -> str:
    share = 0 if level is None else min(1, max(0, 1 - level / METER_FLOOR))
    return f"[{'#' * round(share * width):{width}}]"
