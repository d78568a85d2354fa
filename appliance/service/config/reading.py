"""Reads the whole config file, and checks what concerns more than one of its tables."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from appliance.errors import UserError
from appliance.lists.phrase_list import PhraseList
from appliance.password import check_password
from appliance.reporting.outputs import OUTPUTS
from appliance.reporting.serial_link import same_port
from appliance.reporting.settings import OutboxSettings, OutputSettings, ReportingSettings
from appliance.service.config import lines as line_tables
from appliance.service.config.actions import ActionSettings, read_actions
from appliance.service.config.callers import Callers, CallerTable, read_callers
from appliance.service.config.lines import LineConfig, read_lines
from appliance.service.config.lists import LIST_KEYS, read_lists
from appliance.service.config.sections import VERSION, BoxSettings, ClipSettings, ConsoleSettings
from appliance.service.config.tables import (
    about,
    parse_toml,
    read_table,
    refuse_later_version,
    repeated_tables,
    resolve_model,
    resolve_path,
)
from appliance.service.config.thresholds import read_thresholds
from appliance.service.config.web import WebSettings
from appliance.text_files import read_text
from firmware_iface.behaviour import Address
from firmware_iface.setting import Setting, settings_of
from firmware_iface.settings import LineSettings

MAX_OF_ONE_OUTPUT = 50
# The tables that are read straight into their settings.
SECTIONS: dict[str, type] = {
    **OUTPUTS,
    "outbox": OutboxSettings,
    "console": ConsoleSettings,
    "clips": ClipSettings,
    "web": WebSettings,
}
# The tables that are written [[NAME]], as often as needed.
REPEATED = {"line", "action", *(name for name, output in OUTPUTS.items() if output.many)}
# Every key, by its table; "" is the top of the file.
KEYS: dict[str, Mapping[str, Setting]] = {
    "": settings_of(BoxSettings),
    "line": line_tables.KEYS,
    "list": LIST_KEYS,
    "action": settings_of(ActionSettings),
    "callers": settings_of(CallerTable),
    **{name: settings_of(table) for name, table in SECTIONS.items()},
}


@dataclass(frozen=True)
class Config:
    path: Path
    text: str = field(repr=False)
    box: BoxSettings
    lines: tuple[LineConfig, ...]
    lists: Mapping[str, PhraseList]
    reporting: ReportingSettings
    console: ConsoleSettings
    clips: ClipSettings
    thresholds: Mapping[str, float]
    web: WebSettings | None
    callers: Callers
    actions: tuple[ActionSettings, ...]

    @property
    def country(self) -> str:
        return _first_country(self.lines)

    @property
    def has_secret(self) -> bool:
        tables = (self.console, self.web, *self.reporting.outputs, *(line.source for line in self.lines))
        return any(_has_secret(table) for table in tables if table)


def _has_secret(table: object) -> bool:
    declared: type = type(table)
    return any(key.secret and getattr(table, name) for name, key in settings_of(declared).items())


def load_config(path: Path) -> Config:
    """Checks all but the model and the pronunciations, which `listening.compile_config` checks. Raises UserError."""
    text = read_text(path)
    with about(str(path)):
        return parse_config(text, path)


def parse_config(text: str, path: Path) -> Config:
    """The config that this text would be, if it were the file at `path`."""
    return read_config(parse_toml(text), text, Path(os.path.abspath(path)))


def read_config(top: dict[str, Any], text: str, path: Path) -> Config:
    folder = path.parent
    box = _read_box(top, folder)
    tables: dict[str, Any] = {
        name: read_table(table, top[name], folder, f"{name}.")
        for name, table in SECTIONS.items()
        if name in top and name not in REPEATED
    }
    lists = read_lists(top.get("list", {}), folder)
    lines = read_lines(top.get("line", []), lists, folder, box)
    for name in ("serial", "console"):
        if name in tables and tables[name].port:
            tables[name] = replace(tables[name], port=str(resolve_path(tables[name].port.strip(), folder)))
            _refuse_modem_port(name, tables[name].port, lines)
    console, clips = tables.get("console", ConsoleSettings()), tables.get("clips", ClipSettings())
    reporting = ReportingSettings(
        box.name,
        tuple(line.name for line in lines),
        tuple(_read_outputs(top, tables, folder)),
        tables.get("outbox", OutboxSettings()),
        console.port,
        partial(check_password, console.password_hash) if console.password_hash else None,
    )
    thresholds = read_thresholds(top.get("thresholds", {}))
    callers = read_callers(top.get("callers", {}), folder, _first_country(lines))
    actions = read_actions(top.get("action", []), lines, folder)
    return Config(
        path, text, box, lines, lists, reporting, console, clips, thresholds, tables.get("web"), callers, actions
    )


def _first_country(lines: tuple[LineConfig, ...]) -> str:
    """For a number that is no one line's."""
    return (lines[0].settings if lines else LineSettings("")).country


def _read_outputs(top: dict[str, Any], single: dict[str, Any], folder: Path) -> Iterator[OutputSettings]:
    for name, output in OUTPUTS.items():
        if name in single:
            yield single[name]
        elif name in top:
            for number, table in enumerate(repeated_tables(top[name], name, MAX_OF_ONE_OUTPUT), 1):
                with about(f"[[{name}]] number {number}"):
                    yield read_table(output, table, folder, f"{name}.")


def _read_box(top: dict[str, Any], folder: Path) -> BoxSettings:
    refuse_later_version(top, VERSION)
    box = read_table(BoxSettings, top, folder, others=["line", "list", "thresholds", "action", "callers", *SECTIONS])
    return replace(
        box, name=box.name.strip(), language=box.language.strip().lower(), model=resolve_model(box.model, folder)
    )


def _refuse_modem_port(table: str, port: str, lines: tuple[LineConfig, ...]) -> None:
    for line in lines:
        is_serial = line.source.behaviour.address is Address.SERIAL_PORT
        if is_serial and line.source.path and same_port(line.source.path, port):
            raise UserError(f"{table}.port is the port of the modem on line {line.name!r}")
