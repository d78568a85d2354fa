"""Dotted keys such as `line.reception.threshold`: what they name, and how their values are typed and shown."""

from __future__ import annotations

import json
import math
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NamedTuple

from appliance.errors import UserError
from appliance.service.config import KEYS, Config, LineConfig

if TYPE_CHECKING:
    from appliance.service.config.document import Document

NAMED_TABLES = ("line", "list")
TRUTHS = dict.fromkeys(["true", "yes", "on"], True) | dict.fromkeys(["false", "no", "off"], False)


class Place(NamedTuple):
    table: str  # "" is the top of the file
    name: str | None  # of the line or list
    key: str

    def __str__(self) -> str:
        return ".".join(filter(None, self))

    @property
    def is_secret(self) -> bool:
        return KEYS[self.table][self.key].secret


def named_lines(config: Config, name: str) -> list[LineConfig]:
    """`*` is every line. Capitals matter only where two names differ in nothing else."""
    if not config.lines:
        raise UserError("there are no lines yet; type devices, then line add NAME SOURCE")
    lines = [line for line in config.lines if name in ("*", line.name)]
    lines = lines or [line for line in config.lines if line.name.casefold() == name.casefold()]
    if not lines or (len(lines) > 1 and name != "*"):
        names = [line.name for line in config.lines]
        known = ", ".join(get_close_matches(name, names, 5, 0))
        raise UserError(f"there is no line {name!r}; try {known}" + ' (in "quotes" if it has spaces)' * (" " in known))
    return lines


def all_places(config: Config) -> Iterator[Place]:
    names: dict[str, list[Any]] = {"line": [line.name for line in config.lines], "list": list(config.lists)}
    for table, keys in KEYS.items():
        yield from (Place(table, name, key) for name in names.get(table, [None]) for key in keys)


def all_keys(config: Config) -> Iterator[str]:
    return (str(place).removesuffix("_hash") for place in all_places(config))


def places(config: Config, dotted: str) -> list[Place]:
    """Where one key is; several places only for `line.*.KEY`."""
    head, _, key = dotted.rpartition(".")
    table, _, name = head.partition(".")
    table, key = table.lower(), key.lower()
    if (table, key) == ("console", "password"):
        key = "password_hash"
    if key not in KEYS.get(table, ()) or bool(name) != (table in NAMED_TABLES):
        close = get_close_matches(dotted[:100], set(all_keys(config)), 1)
        raise UserError(f"there is no such key; {f'did you mean {close[0]}?' if close else 'type get to see them all'}")
    if table == "line":
        return [Place(table, line.name, key) for line in named_lines(config, name)]
    return [Place(table, name or None, key)]


def tables_to_edit(document: Document, config: Config, wanted: list[Place]) -> Iterator[Any]:
    """The table that holds each key, made if it is missing."""
    numbers = {line.name: number for number, line in enumerate(config.lines)}
    for table, name, _ in wanted:
        yield document.line(numbers[name]) if name and table == "line" else document.table(*filter(None, (table, name)))


def written_values(config: Config, wanted: list[Place]) -> list[object]:
    """None for each key that the file leaves out."""
    top = tomllib.loads(config.text)
    top["line"] = {line.name: table for line, table in zip(config.lines, top.get("line", []), strict=True)}
    tables = (top.get(place.table, {}) if place.table else top for place in wanted)
    return [
        (table.get(name, {}) if name else table).get(key) for table, (_, name, key) in zip(tables, wanted, strict=True)
    ]


def parse_value(place: Place, text: str) -> object:
    """No quotes are needed, as the key says what kind of value it takes. The config's own checks follow."""
    kind = KEYS[place.table][place.key].kind
    if kind is tuple:
        if not text.startswith(("[", '"')):
            return [item.strip() for item in text.split(",") if item.strip()]
        with suppress(ValueError, RecursionError):
            return tomllib.loads(f"value = {text if text.startswith('[') else f'[{text}]'}")["value"]
        raise UserError(f'{place} takes a list, as in: one, two or ["one", "two"]')
    if kind in (bool, int) and text.lower() in TRUTHS:
        return TRUTHS[text.lower()]
    if kind is bool:
        raise UserError(f"{place} takes true or false")
    if kind in (int, float):
        with suppress(ValueError):
            if math.isfinite(number := float(text if kind is int else text.replace(",", "."))):
                return int(number) if number.is_integer() else number
        raise UserError(f"{place} takes a number")
    return text


def show(config: Config, wanted: list[Place]) -> Iterator[str]:
    for place, value in zip(wanted, written_values(config, wanted), strict=True):
        label = str(place).removesuffix("_hash")
        if value is not None:
            yield f"{label} = {'(hidden)' if place.is_secret else _written(value)}"
        elif (default := _default(config, place)) is not None:
            yield f"{label} = {_written(default)}  # default"
        else:
            yield f"{label} is not set"


def _default(config: Config, place: Place) -> object:
    if place.table == "line":
        line = named_lines(config, place.name or "")[0]
        holders: list[object] = [line.settings, line.source, line]
    else:
        holders = [getattr(owner, place.table or "box", None) for owner in (config, config.reporting)]
    value = next((getattr(holder, place.key) for holder in holders if hasattr(holder, place.key)), None)
    return [] if KEYS[place.table][place.key].kind is tuple else value


def _written(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
