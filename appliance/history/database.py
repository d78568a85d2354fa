"""The history's file."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from appliance.errors import UserError

NAME = "history.sqlite"
VERSION = 1
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_SCHEMA = f"""
BEGIN;
CREATE TABLE calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    line TEXT NOT NULL,
    call TEXT,                           -- the events' id for it; NULL for what was heard outside any call
    began REAL NOT NULL,
    time_uncertain INTEGER NOT NULL,
    aged_from REAL NOT NULL,
    duration REAL,
    open_sides INTEGER NOT NULL DEFAULT 0,
    caller TEXT,
    caller_name TEXT,
    alerts INTEGER NOT NULL DEFAULT 0,   -- those that are not marked wrong
    searched TEXT NOT NULL DEFAULT ''    -- its caller and its words, folded, one a line
);
CREATE INDEX calls_by_call ON calls (line, call);
CREATE INDEX calls_with_alerts ON calls (id) WHERE alerts > 0;
CREATE TABLE moments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE,
    event TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL,
    time REAL NOT NULL,
    fields TEXT NOT NULL,                -- JSON
    phrase TEXT,
    percent INTEGER,                     -- a hit's confidence, rounded down
    wrong INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX moments_by_call ON moments (call);
CREATE INDEX hits ON moments (phrase, wrong, percent) WHERE phrase IS NOT NULL;
CREATE INDEX marks ON moments (type, phrase) WHERE wrong;
CREATE TABLE progress (seq INTEGER NOT NULL, event TEXT NOT NULL);
INSERT INTO progress VALUES (0, '');
PRAGMA user_version = {VERSION};
COMMIT;
"""


class HistoryFile:
    """For any thread. It is opened at its first use. A damaged one is set aside, and a new one begun."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / NAME
        self.set_aside = state_dir / f"damaged-{NAME}"
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Raises UserError."""
        with self._lock:
            try:
                self._connection = self._connection or self._open()
                with self._connection:
                    yield self._connection
            except (sqlite3.Error, OSError) as error:
                self._drop()
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
                    with suppress(OSError):
                        self.path.replace(self.set_aside)
                raise UserError(f"cannot use {self.path}: {getattr(error, 'strerror', error)}") from error

    def flush(self) -> None:
        """Puts all on the disk, and empties the log, which may still hold what has been erased."""
        with self.transaction() as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._drop()

    def _drop(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _open(self) -> sqlite3.Connection:
        os.close(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600))
        self._connection = database = sqlite3.connect(self.path, check_same_thread=False)
        database.row_factory = sqlite3.Row
        if (version := database.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise sqlite3.DatabaseError(f"it has version {version}, which needs a newer tipring")
        # A commit need not reach the disk: what a power cut takes is read from the outbox again.
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            "PRAGMA foreign_keys = ON; PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY;"
        )
        if not version:
            database.executescript(_SCHEMA)
        return database
