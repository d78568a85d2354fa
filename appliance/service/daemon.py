"""The control process: one event loop that supervises the workers, and reports what they hear."""

from __future__ import annotations

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Literal

from appliance.callers.remembered import Remembered
from appliance.history.keeper import History
from appliance.reporting.events import BOX, printable
from appliance.reporting.output import BATCH
from appliance.reporting.reporter import Reporter
from appliance.reporting.zones import use_zone
from appliance.service import heap, journal
from appliance.service.calls.unended import OpenCalls
from appliance.service.clips import Clips
from appliance.service.config.running import RunningConfig
from appliance.service.listening import Compiled
from appliance.service.room import Room
from appliance.service.workers.launcher import Launcher
from appliance.service.workers.line import LineContext, LineStatus
from appliance.service.workers.supervisor import START_SECONDS, Workers

TICK_SECONDS = 0.25
FIRST_STATUS_SECONDS = 5
STOP_SECONDS = 10
EXPIRY_SECONDS = 600
HANDED_OVER_SECONDS = 5  # after a change, by when the workers have their plans
DEAF_SECONDS = START_SECONDS + 30  # with no worker heard for so long, the daemon leaves it to systemd to start afresh

log = logging.getLogger(__name__)


def _end_calls_of_last_run(reporter: Reporter) -> None:
    calls, last = OpenCalls(reporter.notes), reporter.health().last_seq
    after = calls.look_after(last)
    while after < last and (events := reporter.events_after(after, BATCH)):
        for event in events:
            calls.take(event)
        after = events[-1].seq or last
    ends = calls.missing_ends()
    reporter.subscribe(calls.take)
    for line, end, facts in ends:
        reporter.emit(line, end, facts)


class Daemon:
    """It follows `running`. Other threads may use `reporter`, `history`, `remembered`, `state_dir` and `lines()`."""

    def __init__(self, running: RunningConfig, stdout: Literal["json", "text"], launcher: Launcher) -> None:
        config = running.config
        use_zone(config.box.timezone)
        self.running = running
        self.state_dir = config.box.state_dir
        with suppress(OSError):  # the outbox reports a folder that cannot be used
            self.state_dir.mkdir(0o700, parents=True)
        self.reporter = Reporter(config.reporting, self.state_dir, stdout)
        _end_calls_of_last_run(self.reporter)
        self.history = History(self.reporter, self.state_dir, config.reporting)
        self._clips = Clips(self.state_dir / "clips", config.clips, self.reporter.faults)
        self._room, self.remembered = Room(self.reporter.faults), Remembered(self.state_dir)
        self._workers = Workers(LineContext(self.reporter, self._clips, self._room, self.remembered), launcher)
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._ready = False
        self._status_line = ""
        self._status_at = self._expired_at = float("-inf")
        self._reloads: set[asyncio.Task[None]] = set()
        self._applied = running.compiled
        running.listeners.append(self._apply_from_thread)

    def lines(self) -> list[LineStatus]:
        return [line.status() for line in self._workers.lines.values()]

    def run(self, reload: Callable[[], None], *, stay: bool) -> bool:
        """Until SIGTERM, or until all its lines are recordings that have ended. False if none could be read.

        SIGHUP calls `reload`, on another thread.
        """
        self._loop.add_signal_handler(signal.SIGHUP, self._start_reload, reload)
        try:
            return self._loop.run_until_complete(self._serve(stay))
        finally:
            self._room.close()
            self._clips.close()
            self.history.close()
            self.reporter.close()
            self._loop.close()

    async def _serve(self, stay: bool) -> bool:
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            self._loop.add_signal_handler(stop_signal, self._stopping.set)
        self._serve_config()
        tick_seconds = min(TICK_SECONDS, (journal.watchdog_seconds() or 1) / 3)
        started = monotonic()
        while not self._stopping.is_set() and (stay or not self._is_done()):
            seconds = tick_seconds if self._ready else tick_seconds / 10
            self._tick(seconds, started)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), seconds)
        failed = not self._stopping.is_set() and self._all_unreadable()
        await self._stop()
        return not failed

    def _serve_config(self) -> None:
        self._room.keep_pins({action.gpio for action in self._applied.config.actions if action.gpio})
        self._workers.serve(self._applied)

    def _is_done(self) -> bool:
        """A console is not lost to a recording that was named there, nor to one that is named wrongly."""
        lines = self._workers.lines.values()
        if not lines or self.running.sources_edited or not all(line.ended for line in lines):
            return False
        return not (self._applied.config.console.port and self._all_unreadable())

    def _all_started(self) -> bool:
        return all(line.state != "starting" for line in self.lines())

    def _all_unreadable(self) -> bool:
        return all(line.faults and not line.frames for line in self.lines())

    def _tick(self, seconds: float, started: float) -> None:
        now, workers = monotonic(), self._workers
        workers.watch(seconds)
        if not self._ready and (self._all_started() or now - started > START_SECONDS):
            self._become_ready(now)
        if self._ready and now - self._status_at >= self._applied.config.box.status_seconds:
            self._status_at = now
            for line in workers.lines.values():
                line.report_status()
        if now - self._expired_at > EXPIRY_SECONDS and not self.running.mistake:  # keep_days may be the mistake
            self._expired_at = now
            self._clips.expire()
        self._tell_systemd(now)

    def _become_ready(self, now: float) -> None:
        self._ready = True
        interval = self._applied.config.box.status_seconds
        self._status_at = now - max(interval - FIRST_STATUS_SECONDS, 0)  # so that the first comes early
        lines = len(self._workers.lines)
        if lines:
            log.info("listening on %d line%s", lines, "s" * (lines > 1))
        elif not self.running.mistake:
            log.info("no lines yet; add one with `tipring console`")
        journal.notify("READY=1")
        heap.give_back_unused()

    def _tell_systemd(self, now: float) -> None:
        if not journal.under_systemd():
            return
        health, workers = self.reporter.health(), self._workers.all
        if health.working and (not workers or any(now - worker.heard_at < DEAF_SECONDS for worker in workers)):
            journal.notify("WATCHDOG=1")
        faults = [
            fault.message if fault.line == BOX else f"{fault.line}: {fault.message}"
            for fault in self.reporter.faults.active()
        ]
        waiting = max((output.waiting for output in health.outputs), default=0)
        if (status_line := journal.status_line(self.lines(), faults, waiting)) != self._status_line:
            self._status_line = status_line
            journal.notify(f"STATUS={printable(status_line)}")

    def _start_reload(self, reload: Callable[[], None]) -> None:
        task = self._loop.create_task(asyncio.to_thread(reload))
        self._reloads.add(task)
        task.add_done_callback(self._reloads.discard)

    def _apply_from_thread(self, compiled: Compiled) -> None:
        if not self._stopping.is_set():
            with suppress(TimeoutError):  # the daemon has stopped meanwhile
                asyncio.run_coroutine_threadsafe(self._apply(compiled), self._loop).result(STOP_SECONDS)

    async def _apply(self, compiled: Compiled) -> None:
        if self._stopping.is_set():
            return
        config, old, self._applied = compiled.config, self._applied.config, compiled
        self.reporter.configure(config.reporting)
        self.history.configure(config.reporting)
        use_zone(config.box.timezone)
        self._clips.settings = config.clips
        self._serve_config()
        self._loop.call_later(HANDED_OVER_SECONDS, heap.give_back_unused)
        if (config.box.state_dir, config.box.realtime) != (old.box.state_dir, old.box.realtime):
            log.warning("a change of state_dir or realtime takes effect at the next start")

    async def _stop(self) -> None:
        self._stopping.set()
        journal.notify("STOPPING=1")
        self._workers.stop(self._applied)
        deadline = monotonic() + STOP_SECONDS
        while not all(worker.is_over for worker in self._workers.all) and monotonic() < deadline:
            await asyncio.sleep(0.02)
        for worker in self._workers.all:
            worker.kill()
        await asyncio.gather(*self._reloads)
