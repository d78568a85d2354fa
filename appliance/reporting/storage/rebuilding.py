"""Writes the outbox's file anew, from one of version 1 or from what is left of a damaged one."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from appliance.reporting.storage import records
from appliance.reporting.storage.event_store import EventStore
from appliance.reporting.storage.records import ANY_CURSOR, CURSOR, VERSION_1_COLUMNS, Row
from appliance.reporting.storage.salvage import salvage_rows
from appliance.writing import flush_folder

MOST_KEPT = 3  # damaged files


class Loss(NamedTuple):
    undelivered: int
    delivered: int  # they are only missing from the history
    exact: bool  # whether it is known which events there were

    def __str__(self) -> str:
        counts = f"{self.undelivered} waiting and {self.delivered} delivered events were lost"
        return counts if self.exact else f"at least {counts}"


def read_log(path: Path) -> bytes:
    """To be taken before SQLite opens the file, as it throws away all that follows a spoiled frame."""
    with suppress(OSError):
        return Path(f"{path}-wal").read_bytes()
    return b""


def migrate(path: Path, old: EventStore) -> None:
    """Closes `old`. Raises DamageError, and changes nothing, if one of its events is spoiled."""
    with closing(old):
        counters = old.counters()
        _write_anew(path, (row for row in old.rows() if records.event_of(row)), counters)
    _put_in_place(path)


def repair(path: Path, log: bytes, *copies: Mapping[str, int]) -> tuple[Loss, Path]:
    """`copies` are the counters, from wherever else they are known. Also returns where the damaged file is kept."""
    counters = max(*copies, _own_counters(path), key=lambda each: each.get("last", -1))
    loss = _write_anew(path, salvage_rows(path, log), counters)
    kept = _names_for_damaged(path)
    free = next((name for name in kept if not name.exists()), kept[-1])
    free.touch(mode=0o600)
    shutil.copyfile(path, free)
    _put_in_place(path)
    return loss, free


def erase_damaged(path: Path, before: float) -> None:
    """Removes the damaged files that were set aside before this time."""
    for kept in path.parent.glob(f"damaged-*-{path.name}*"):
        with suppress(OSError):
            if kept.stat().st_mtime < before:
                kept.unlink()


def _names_for_damaged(path: Path) -> list[Path]:
    return [path.with_name(f"damaged-{number}-{path.name}") for number in range(1, MOST_KEPT + 1)]


def _own_counters(path: Path) -> Mapping[str, int]:
    if store := EventStore.open_for_reading(path):
        with closing(store), suppress(sqlite3.Error):
            return store.counters()
    return {}


def _write_anew(path: Path, rows: Iterable[Row], known: Mapping[str, int]) -> Loss:
    def believable(row: Row) -> bool:
        return len(row) > VERSION_1_COLUMNS or not known or row[0] <= known["last"]  # no checksum covers its number

    _remove(_draft(path), "", "-wal", "-shm")
    with closing(EventStore.open(_draft(path))) as store:
        found = store.take_in(map(records.sealed, filter(believable, rows)))
        before_first = min(found, default=1) - 1
        counters = dict(known) or {"forgotten": before_first, "dropped": 0, "last": 0, ANY_CURSOR: before_first}
        last = counters["last"] = max(counters["last"], max(found, default=0))
        lost = [seq for seq in range(counters["forgotten"] + 1, last + 1) if seq not in found]
        slowest = min((seq for name, seq in counters.items() if name.startswith(CURSOR)), default=last)
        undelivered = sum(seq > slowest for seq in lost)
        counters["dropped"] += undelivered
        store.take_in(map(records.placeholder, lost))
        store.commit([], counters)
        store.erase_deleted()
    return Loss(undelivered, len(lost) - undelivered, bool(known))


def _put_in_place(path: Path) -> None:
    _remove(path, "-wal", "-shm")
    _draft(path).replace(path)
    flush_folder(path.parent)


def _draft(path: Path) -> Path:
    return path.with_name(f"new-{path.name}")


def _remove(path: Path, *suffixes: str) -> None:
    for suffix in suffixes:
        Path(f"{path}{suffix}").unlink(missing_ok=True)
