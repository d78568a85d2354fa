"""Keeps the history up with the outbox, on a thread of its own, so that no event waits for it."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from pathlib import Path

from appliance.errors import UserError
from appliance.history.database import HistoryFile
from appliance.history.filing import belongs, erase_old, file_event
from appliance.reporting.events import BOX, Event
from appliance.reporting.reporter import Reporter
from appliance.reporting.settings import ReportingSettings

BATCH = 500
FIRST_SECONDS = 3  # the lines start first
GATHER_SECONDS = 0.2  # events that come within this time share a commit
CHORE_SECONDS = 600
FAULT = "history"


class History:
    """The file records how far it has got, so a crash or a full disk loses nothing that the outbox still has."""

    def __init__(self, reporter: Reporter, state_dir: Path, settings: ReportingSettings) -> None:
        self.file = HistoryFile(state_dir)
        self._reporter = reporter
        self._settings = settings
        self._lock = threading.Lock()
        self._after: int | None = None
        self._started_after = self._corrected_through = reporter.health().last_seq
        self._erased_at = float("-inf")
        self._news, self._closing = threading.Event(), threading.Event()
        self._unsubscribe = reporter.subscribe(self._notice)
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)
        self._thread.start()

    def configure(self, settings: ReportingSettings) -> None:
        before, self._settings = self._settings, settings
        if (before.outbox, before.provisional) != (settings.outbox, settings.provisional):
            self._erased_at = float("-inf")
            self._news.set()

    def catch_up(self) -> None:
        """Files what is new, and erases what is old. A failure is a fault."""
        faults = self._reporter.faults
        with self._lock:
            try:
                self._file_news()
                self._erase_if_due()
            except UserError as error:
                self._after = None
                if not any(fault.kind == "disk" for fault in faults.active(BOX)):  # that says it already
                    faults.begin(BOX, FAULT, f"calls are not being added to the history: {error}")
            else:
                faults.end(BOX, FAULT)

    def close(self) -> None:
        self._unsubscribe()
        self._closing.set()
        self._news.set()
        self._thread.join()
        self.file.close()

    def _notice(self, event: Event) -> None:
        if belongs(event) or event.type == "clock":
            self._news.set()

    def _run(self) -> None:
        self._news.wait(FIRST_SECONDS)
        while not self._closing.wait(GATHER_SECONDS):
            self._news.clear()
            self.catch_up()
            if not self._closing.is_set():
                self._news.wait(CHORE_SECONDS)

    def _file_news(self) -> None:
        self._after = self._where_it_stopped() if self._after is None else self._after
        while not self._closing.is_set() and (events := self._reporter.events_after(self._after, BATCH)):
            if filed := list(filter(belongs, events)):
                with self.file.transaction() as database:
                    for event in filed:
                        file_event(database, event)
                    database.execute("UPDATE progress SET seq = ?, event = ?", (filed[-1].seq, filed[-1].id))
            self._after = events[-1].seq or self._after + 1
            if any(event.type == "clock" and (event.seq or 0) > self._corrected_through for event in events):
                # The outbox has put the earlier times right, so those events are read once more.
                self._corrected_through, self._after = self._after, self._started_after

    def _where_it_stopped(self) -> int:
        """From the start, if the outbox is another one by now."""
        if not self.file.path.exists():
            return 0
        with self.file.transaction() as database:
            seq, event_id = database.execute("SELECT seq, event FROM progress").fetchone()
        same = seq and [event.id for event in self._reporter.events_after(seq - 1, 1)] == [event_id]
        return seq if same else 0

    def _erase_if_due(self) -> None:
        if self._settings.provisional or time.monotonic() - self._erased_at < CHORE_SECONDS:
            return
        keep_days, erased = self._settings.outbox.keep_days, int(self.file.path.exists())
        while erased and not self._closing.is_set():
            with self.file.transaction() as database:
                erased = erase_old(database, time.time(), keep_days)
            self.file.flush()
        with suppress(OSError):
            if self.file.set_aside.stat().st_mtime < time.time() - keep_days * 86_400:
                self.file.set_aside.unlink()
        self._erased_at = time.monotonic()
