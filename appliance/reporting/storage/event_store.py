"""The outbox's SQLite file. It has a row for each number after the counter `forgotten`, through `last`."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from appliance.reporting.events import Event
from appliance.reporting.storage import records
from appliance.reporting.storage.records import NO_EVENT, DamageError, Row
from appliance.reporting.storage.salvage import PAGE_BYTES

FORMAT_VERSION = 2
TABLES = [
    """CREATE TABLE events (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL, type TEXT NOT NULL, line TEXT NOT NULL, fields TEXT NOT NULL,
    time REAL NOT NULL, time_uncertain INTEGER NOT NULL, uptime REAL, boot TEXT, checksum INTEGER NOT NULL
)""",
    "CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID",
]
INSERT = "INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
# SQLite's name, the size of a page, two bytes that say whether there is a log, and four that never vary.
HEADERS = {b"SQLite format 3\0%b%c%c\0\x40\x20\x20" % (PAGE_BYTES.to_bytes(2), log, log) for log in (1, 2)}
HEADER_BYTES = 24
MOST_PAGES_TO_REWRITE = 256


class EventStore:
    """Not thread-safe. Every method may raise sqlite3.Error."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.version = _version(connection)

    @classmethod
    def open(cls, path: Path) -> EventStore:
        """A file of version 1 is only to be read."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # events hold phrases, keys and numbers
        with path.open("rb") as file:
            if (header := file.read(HEADER_BYTES)) and header not in HEADERS:
                raise DamageError("its header is spoiled")
        with _connect(path, "mode=rw") as connection:
            # The write-ahead log costs one flush a commit, where a rollback journal costs three.
            connection.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = WAL")
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
            connection.execute("PRAGMA cache_size = 64")  # pages; only the newest are read again
            if not _tables(connection):
                connection.executescript(f"BEGIN; {';'.join(TABLES)}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT")
            _check_structure(connection)
            return cls(connection)

    @classmethod
    def open_for_reading(cls, path: Path) -> EventStore | None:
        # On a read-only disk, the first works where a log was left behind, and the second where none was.
        for options in ("mode=ro", "immutable=1&mode=ro"):
            with suppress(sqlite3.Error), _connect(path, options) as connection:
                connection.execute("SELECT 1 FROM events, counters LIMIT 1")
                return cls(connection)
        return None

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._connection.close()

    def counters(self) -> dict[str, int]:
        return records.counters_of(self._connection.execute("SELECT name, value FROM counters"), self.version)

    def read(self, after: int, limit: int, last: int) -> list[Event]:
        """The next events, up to the number `last`."""
        events: list[Event] = []
        for row in self._connection.execute("SELECT * FROM events WHERE seq > ? AND seq <= ?", (after, last)):
            if row[0] != (after := after + 1):
                raise DamageError("an event is missing")
            if (event := records.event_of(row)).type != NO_EVENT:
                events.append(event)
            if len(events) >= limit:
                return events
        if after < last:
            raise DamageError("an event is missing")
        return events

    def rows(self) -> Iterator[Row]:
        return self._connection.execute("SELECT * FROM events")

    def first_between(self, earliest: float, latest: float) -> int | None:
        """The first event of these times."""
        query = "SELECT seq FROM events WHERE time BETWEEN ? AND ? ORDER BY seq LIMIT 1"
        row = self._connection.execute(query, (earliest, latest)).fetchone()
        return int(row[0]) if row else None

    def commit(self, rows: list[Row], counters: Mapping[str, int]) -> None:
        # Counters alone are not worth a flush of the card: losing them only repeats a delivery.
        self._connection.execute(f"PRAGMA synchronous = {'FULL' if rows else 'NORMAL'}")
        with self._connection as connection:
            connection.executemany(INSERT, rows)
            connection.execute("DELETE FROM events WHERE seq <= ?", (counters["forgotten"],))
            connection.execute("DELETE FROM counters")
            connection.executemany("INSERT INTO counters VALUES (?, ?)", records.sealed_counters(counters).items())

    def take_in(self, rows: Iterable[Row]) -> set[int]:
        """Returns the numbers of all that it now has."""
        with self._connection as connection:
            connection.executemany(INSERT, rows)
        return {seq for (seq,) in self._connection.execute("SELECT seq FROM events")}

    def erase_deleted(self) -> None:
        """Deleting zeroes a row, but not its copies in the log, nor those left behind when it moved between pages.

        The latter go when their page does, which a busy box soon reaches and a quiet one may never.
        """
        pages, free = (self._connection.execute(f"PRAGMA {n}_count").fetchone()[0] for n in ("page", "freelist"))
        if pages - free <= MOST_PAGES_TO_REWRITE:
            self._connection.execute("VACUUM")
        self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def correct_times(self, boot: str, boot_time: float, uncertain: bool, final: bool) -> None:
        def corrected(row: Row) -> Row:
            records.event_of(row)  # so that a spoiled one gets no new checksum
            return records.sealed((*row[:5], boot_time + row[7], uncertain, row[7], None if final else boot))

        with self._connection as connection:
            rows = connection.execute("SELECT * FROM events WHERE boot = ?", (boot,)).fetchall()
            connection.executemany(INSERT, map(corrected, rows))


@contextmanager
def _connect(path: Path, options: str) -> Iterator[sqlite3.Connection]:
    """The connection stays open unless the block fails."""
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?{options}", uri=True, timeout=1, check_same_thread=False)
    connection.text_factory = lambda data: data.decode(errors="replace")
    try:
        if _is_later(_version(connection)):
            raise sqlite3.NotSupportedError("it was written by a later release of tipring")
        yield connection
    except UnicodeDecodeError as error:  # SQLite's message quotes a spoiled schema
        connection.close()
        raise DamageError("its schema is spoiled") from error
    except sqlite3.Error:
        connection.close()
        raise


def _is_later(version: int) -> bool:
    """A far version that one flipped bit explains is taken for damage."""
    return version == FORMAT_VERSION + 1 or (version > FORMAT_VERSION and (version ^ FORMAT_VERSION).bit_count() > 1)


def _check_structure(connection: sqlite3.Connection) -> None:
    """Writing into a spoiled tree would spoil more."""
    tables = _tables(connection)
    known = _version(connection) == FORMAT_VERSION if tables == TABLES else _version(connection) == 1
    if not known or connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise DamageError("its structure is spoiled")


def _tables(connection: sqlite3.Connection) -> list[str]:
    return [text for (text,) in connection.execute("SELECT sql FROM sqlite_master")]


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
