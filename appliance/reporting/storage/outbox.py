"""Numbers events, keeps them until every output has had them, and carries on in memory when the disk fails."""

from __future__ import annotations

import math
import sqlite3
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from appliance.reporting.clock import Clock, boot_id
from appliance.reporting.events import BOX, Event
from appliance.reporting.faults import Faults
from appliance.reporting.settings import OutboxSettings
from appliance.reporting.storage import rebuilding, records
from appliance.reporting.storage.event_store import FORMAT_VERSION, EventStore
from appliance.reporting.storage.records import ANY_CURSOR, CURSOR, DamageError, is_damage
from appliance.reporting.storage.spare_counters import SpareCounters

FILE_NAME = "outbox.sqlite"
SPARE_NAME = "outbox-counters.json"
MAX_IN_MEMORY = 20_000
RETRY_SECONDS = 5
EXPIRY_INTERVAL_SECONDS = 3600
SHORTEST_EXPIRY_INTERVAL_SECONDS = 2
DAY_SECONDS = 86400
NOTE = "note:"


class Outbox:
    """Each output has a cursor: the number of the last event that it has delivered.

    One thread calls add, save and correct_times. Any thread may read, and move a cursor. The disk lock guards the
    store and the unsaved events; the cursor lock is never held across I/O, so a slow card holds up no caller.
    """

    def __init__(self, state_dir: Path, settings: OutboxSettings, clock: Clock, faults: Faults) -> None:
        self.settings = settings
        self.last = 0  # the newest event that outputs may see
        self.dropped = 0  # events that were forgotten or spoiled before every output had them
        self.notes: dict[str, int] = {}  # what its readers want to know after a restart
        self._path = state_dir / FILE_NAME
        self._spare = SpareCounters(state_dir / SPARE_NAME)
        self._clock = clock
        self._faults = faults
        self._boot = boot_id()
        self._disk_lock = threading.Lock()
        self._cursor_lock = threading.Lock()
        self._store: EventStore | None = None
        self._unsaved: list[Event] = []
        self._cursors: dict[str, int] = {}
        self._forgotten = 0  # events up to this one are gone
        self._erased = 0  # and of those up to this one, no trace is left
        self._saved_counters: dict[str, int] = {}
        self._unread = True  # the file may hold events that outputs have passed without seeing
        self._damaged = False
        self._times_stale = True
        self._retry_at: float | None = 0.0  # None while the disk works
        self._expired_at = -math.inf
        self.save()

    def use_cursors(self, outputs: Collection[str], *, keep_others: bool = False) -> None:
        """A new output starts with the next event; one that is gone holds nothing back.

        Names are KIND or KIND/WHICH. A new output takes the place of one of its kind that has just gone, as that is
        how a corrected address looks.
        """
        with self._cursor_lock:
            old = self._cursors.copy()
            new = old.copy() if keep_others else {}
            gone = sorted(old.keys() - new.keys() - set(outputs), key=old.__getitem__)
            for name in outputs:
                forerunners = [other for other in gone if other.partition("/")[0] == name.partition("/")[0]]
                if name not in old and forerunners:
                    gone.remove(forerunners[0])
                    old[name] = old[forerunners[0]]
                new[name] = old.get(name, old.get(ANY_CURSOR.removeprefix(CURSOR), self.last))
            self._cursors = new

    def cursor(self, output: str) -> int:
        return self._cursors.get(output, self.last)

    def move_cursor(self, output: str, old: int, new: int) -> None:
        """Does nothing if the cursor is no longer at `old`."""
        with self._cursor_lock:
            if self._cursors.get(output) == old:
                self._cursors[output] = new

    def waiting(self, output: str) -> int:
        return max(0, self.last - max(self.cursor(output), self._forgotten))

    def add(self, events: list[Event]) -> list[Event]:
        """Numbers and commits them, with one flush of the disk."""
        with self._disk_lock:
            self._reopen_if_due()
            numbered = [replace(event, seq=seq) for seq, event in enumerate(events, self.last + 1)]
            self._unsaved += numbered
            self._commit(self.last + len(events))
            self.last += len(events)
        if not events:
            self._spare.flush()
        return numbered

    def save(self) -> None:
        """Writes down how far the outputs have come, if they have moved."""
        self.add([])

    def read(self, after: int, limit: int) -> list[Event]:
        """The next events that are still kept, in order."""
        if after >= self.last:
            return []
        with self._disk_lock:
            after = max(after, self._forgotten)
            first_unsaved = self.last - len(self._unsaved) + 1
            if after + 1 < first_unsaved and (stored := self._read_stored(after, limit)):
                return stored
            start = max(0, after + 1 - first_unsaved)
            return self._unsaved[start : start + limit]

    def correct_times(self) -> None:
        """Puts right the events of this boot that were stamped before the clock was known."""
        with self._disk_lock:
            self._unsaved = [self._corrected(event) for event in self._unsaved]
            self._times_stale = True
            self._commit(self.last)

    def close(self) -> None:
        if self._retry_at is not None:
            self._retry_at = 0.0
        self.save()
        with self._disk_lock:
            self._drop_store()

    def _corrected(self, event: Event) -> Event:
        if event.uptime is None:
            return event
        clock, uptime = self._clock, None if self._clock.trusted else event.uptime
        return replace(event, time=clock.boot_time + event.uptime, time_uncertain=clock.uncertain, uptime=uptime)

    def _read_stored(self, after: int, limit: int) -> list[Event]:
        for _ in ("as it is", "once it is repaired"):
            if self._damaged:
                self._reopen_if_due()
            try:
                if self._store:
                    return self._store.read(after, limit, self._saved_counters.get("last", 0))
            except sqlite3.Error as error:
                self._fail(error)
        self._unread = True
        return []

    def _reopen_if_due(self) -> None:
        if self._retry_at is None or time.monotonic() < self._retry_at:
            return
        log, spare = rebuilding.read_log(self._path), self._spare.read()
        self._drop_store()
        try:
            if self._damaged or not self._open_if_sound(spare):
                self._repair(log, spare)
            self._retry_at = None
        except (sqlite3.Error, OSError) as error:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._tell_failure(error)
            self._store = self._store or EventStore.open_for_reading(self._path)
            with suppress(sqlite3.Error):
                self._take_up(self._store.counters() if self._store else {})
            if not self.last:  # what cannot be read still has its numbers
                self.last = self._forgotten = spare.get("last", 0)

    def _open_if_sound(self, spare: dict[str, int]) -> bool:
        try:
            self._store = EventStore.open(self._path)
            if self._store.version < FORMAT_VERSION:
                old, self._store = self._store, None
                rebuilding.migrate(self._path, old)
                self._store = EventStore.open(self._path)
            counters = self._store.counters()
            if counters.get("last", 0) < spare.get("last", 0):
                raise DamageError("its newest events are gone")
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self._drop_store()
            return False
        self._take_up(counters)
        return True

    def _repair(self, log: bytes, spare: dict[str, int]) -> None:
        loss, kept = rebuilding.repair(self._path, log, self._saved_counters, spare)
        self._store, self._damaged = EventStore.open(self._path), False
        self._take_up(self._store.counters())
        self._spare.write(self._saved_counters, renumbered=True)
        self._faults.end(BOX, "disk")
        self._faults.begin(BOX, "disk", f"the outbox was damaged, and is repaired; {loss}; the old file is {kept}")

    def _take_up(self, counters: dict[str, int]) -> None:
        """Goes on from what the file holds; events that were numbered in ignorance of it move behind its own."""
        if not counters:
            return
        if not self._saved_counters:
            self._forgotten = self._erased = counters["forgotten"]
            self.notes = _named(counters, NOTE) | self.notes
        self.dropped += counters["dropped"] - self._saved_counters.get("dropped", 0)
        self._saved_counters = counters
        if counters["last"] > self.last - len(self._unsaved):
            self._unsaved = [replace(event, seq=seq) for seq, event in enumerate(self._unsaved, counters["last"] + 1)]
            self.last, self._unread = counters["last"] + len(self._unsaved), True
        if self._unread:
            stored = _named(counters, CURSOR)
            with self._cursor_lock:
                known = {name: stored.get(name, counters.get(ANY_CURSOR, seq)) for name, seq in self._cursors.items()}
                self._cursors = known or stored
        self._unread = False

    def _commit(self, last: int) -> None:
        self._forget(last - self.settings.max_events, last)
        if self._store and self._retry_at is None:
            try:
                self._write(self._store, last)
                self._faults.end(BOX, "disk")
            except sqlite3.Error as error:
                self._fail(error)
        if (excess := len(self._unsaved) - MAX_IN_MEMORY) > 0:
            first_unsaved = last - len(self._unsaved) + 1
            self._count_dropped(first_unsaved - 1, first_unsaved - 1 + excess, last)
            del self._unsaved[:excess]

    def _write(self, store: EventStore, last: int) -> None:
        if self._times_stale:
            store.correct_times(self._boot, self._clock.boot_time, self._clock.uncertain, self._clock.trusted)
            self._times_stale = False
        last_saved = last - len(self._unsaved)
        if expiring := self._expiry_is_due():
            self._expired_at = time.monotonic()
            self._forgotten = max(self._forgotten, min(self._last_expired(store, last_saved), self._slowest(last)))
        counters = {CURSOR + name: seq for name, seq in self._cursors.copy().items()}
        counters |= {NOTE + name: value for name, value in self.notes.copy().items()}
        counters |= {"last": last, "forgotten": self._forgotten, "dropped": self.dropped}
        if counters != self._saved_counters:
            never_saved = range(max(self._saved_counters.get("last", 0), self._forgotten) + 1, last_saved + 1)
            rows = [*map(records.placeholder, never_saved), *(records.row_of(e, self._boot) for e in self._unsaved)]
            store.commit(rows, counters)
            self._saved_counters, self._unsaved, self._unread = counters, [], False
            self._spare.write(counters, renumbered=bool(rows))
        if expiring:
            self._erase(store)

    def _expiry_is_due(self) -> bool:
        interval = max(SHORTEST_EXPIRY_INTERVAL_SECONDS, self.settings.keep_days * DAY_SECONDS / 24)
        return time.monotonic() - self._expired_at >= min(EXPIRY_INTERVAL_SECONDS, interval)

    def _erase(self, store: EventStore) -> None:
        """A damaged file holds copies of the events, so it goes with the first of them."""
        any_gone = self._erased < self._forgotten
        rebuilding.erase_damaged(self._path, math.inf if any_gone else self._oldest_kept())
        if any_gone:
            store.erase_deleted()
            self._erased = self._forgotten

    def _oldest_kept(self) -> float:
        return time.time() - self.settings.keep_days * DAY_SECONDS

    def _last_expired(self, store: EventStore, last_saved: int) -> int:
        """An event from a clock that ran far ahead must not keep those behind it for ever."""
        latest = time.time() + DAY_SECONDS if self._clock.trusted else math.inf
        first_young = store.first_between(self._oldest_kept(), latest)
        return last_saved if first_young is None else first_young - 1

    def _slowest(self, last: int) -> int:
        return min(self._cursors.copy().values(), default=last)

    def _forget(self, through: int, last: int) -> None:
        if through > self._forgotten:
            self._count_dropped(self._forgotten, through, last)
            self._forgotten = through
        if last - self._slowest(last) <= min(self.settings.max_events, MAX_IN_MEMORY) // 2:
            self._faults.end(BOX, "overflow")

    def _count_dropped(self, after: int, through: int, last: int) -> None:
        if (undelivered := through - max(after, self._forgotten, self._slowest(last))) > 0:
            self.dropped += undelivered
            self._faults.begin(BOX, "overflow", "the outbox is full; the oldest undelivered events are dropped")

    def _fail(self, error: sqlite3.Error) -> None:
        if is_damage(error) and not self._damaged:
            self._damaged, self._retry_at = True, 0.0
        else:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._tell_failure(error)

    def _tell_failure(self, error: Exception) -> None:
        cause = error.strerror if isinstance(error, OSError) else error
        message = f"cannot write {self._path}: {cause}; events are delivered, but kept only in memory"
        self._faults.begin(BOX, "disk", message)

    def _drop_store(self) -> None:
        if self._store:
            self._store.close()
        self._store = None


def _named(counters: dict[str, int], prefix: str) -> dict[str, int]:
    return {name.removeprefix(prefix): value for name, value in counters.items() if name.startswith(prefix)}
