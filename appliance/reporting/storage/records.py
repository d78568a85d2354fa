"""Events and counters as they are stored. SQLite has no checksums, and a worn card spoils bits, so each has one."""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from appliance.reporting.events import Event

CURSOR = "cursor:"  # before an output's name, in a counter's
ANY_CURSOR = f"{CURSOR}*"  # stands for those that were lost
TOTALS = {"last", "forgotten", "dropped"}
VERSION_1_CURSORS = {f"{CURSOR}{name}" for name in ("json", "text", "mqtt", "serial")}
VERSION_1_COLUMNS = 9  # it had no checksum
LATEST_TIME = 2**35  # about the year 3000
NO_EVENT = ""  # the type of a row that only holds the place of a lost event, so that a missing row is always damage

Row = Sequence[Any]  # seq, id, type, line, fields, time, time_uncertain, uptime, boot, checksum


class DamageError(sqlite3.DatabaseError):
    """Damage that SQLite does not notice."""


def is_damage(error: Exception) -> bool:
    """Whether the file's content is at fault, and not the disk."""
    codes = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_ERROR)
    return isinstance(error, DamageError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in codes


def row_of(event: Event, boot: str) -> Row:
    content = (event.seq, event.id, event.type, event.line, json.dumps(event.fields))
    return sealed((*content, event.time, event.time_uncertain, event.uptime, None if event.uptime is None else boot))


def placeholder(seq: int) -> Row:
    return sealed((seq, "", NO_EVENT, "", "{}", 0, 0, None, None))


def sealed(row: Row) -> Row:
    return (*row[:VERSION_1_COLUMNS], _checksum(row))


def event_of(row: Row) -> Event:
    """Raises DamageError. A row of version 1 can only be checked for sense."""
    try:
        seq, id_, type_, line, fields, time, uncertain, _, _, *checksum = row
        if checksum in ([], [_checksum(row)]) and abs(time) < LATEST_TIME and (id_ + type_).isascii():
            return Event(id_, type_, line, {**json.loads(fields)}, time, bool(uncertain), seq=seq)
    except (ValueError, TypeError):
        pass
    raise DamageError("an event is spoiled")


def is_sound(row: Row) -> bool:
    try:
        event_of(row)
    except DamageError:
        return False
    return True


def sealed_counters(counters: Mapping[str, int]) -> dict[str, int]:
    return {**counters, "checksum": zlib.crc32(json.dumps(counters, sort_keys=True).encode())}


def counters_of(stored: Iterable[tuple[str, int]], version: int) -> dict[str, int]:
    """Empty for a new file. Raises DamageError."""
    found = dict(stored)
    counters = {name: value for name, value in found.items() if name != "checksum"}
    if not all(type(name) is str and type(value) is int for name, value in found.items()):
        sound = False
    elif version == 1:
        sound = found.keys() - VERSION_1_CURSORS == TOTALS and all(0 <= n <= found["last"] for n in found.values())
    else:
        sound = found == sealed_counters(counters)
    if found and not sound:
        raise DamageError("its counters are spoiled")
    return counters


def _checksum(row: Row) -> int:
    seq, id_, type_, line, fields, time, uncertain, uptime, boot = row[:VERSION_1_COLUMNS]
    # SQLite stores a whole float as an integer.
    text = f"{seq}|{id_}|{type_}|{line}|{fields}|{float(time)}|{uncertain:d}|{float(uptime or 0)}|{boot}"
    return zlib.crc32(text.encode())
