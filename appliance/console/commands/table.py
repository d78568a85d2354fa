"""Every command, and what Tab offers for their parameters."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from appliance.console.command import Choices, CommandTable, quoted
from appliance.console.commands import (
    backups,
    box,
    callers,
    certificates,
    health,
    history,
    lines,
    lists,
    phrases,
    settings,
)
from appliance.control.certificates import KINDS
from appliance.control.lines import list_devices, list_lines
from appliance.control.lists import list_lists
from appliance.control.operation import Control
from appliance.control.phrases import list_phrases
from appliance.control.settings import get_settings
from appliance.errors import UserError

GROUPS = [
    health.GROUP,
    lines.GROUP,
    phrases.GROUP,
    lists.GROUP,
    callers.GROUP,
    history.GROUP,
    settings.GROUP,
    certificates.GROUP,
    backups.GROUP,
    box.GROUP,
]


def command_table(control: Control) -> CommandTable:
    choices: Choices = {
        "LINE": lambda control, *_: map(quoted, list_lines(control).lines),
        "KEY": lambda control, *_: (quoted(setting.key) for setting in get_settings(control).settings),
        "SOURCE": lambda control, *_: (device.source for device in list_devices(control).devices),
        "LIST": lambda control, *_: (quoted(each.name) for each in list_lists(control).lists),
        "TEXT": _phrases,
        "LINK": lambda _: ("wired", "wifi"),
        "KIND": lambda _: KINDS,
    }
    return CommandTable(control, GROUPS, choices)


def _phrases(control: Control, name: str = "*", *_: str) -> Iterator[str]:
    with suppress(UserError):
        yield from (phrase for line in list_phrases(control, name).lines for phrase in line.phrases)
