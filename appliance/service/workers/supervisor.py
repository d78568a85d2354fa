"""Spreads the lines over worker processes, and restarts a worker that has crashed or hangs."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from time import monotonic

from appliance.service.listening import Compiled
from appliance.service.workers.launcher import Launcher
from appliance.service.workers.line import Line, LineContext
from appliance.service.workers.messages import LineOrder, News, Pulse, Retired, Serve
from appliance.service.workers.process import WorkerProcess
from appliance.speech.model_copy import LoadedModel

LINES_BEFORE_SPREADING = 4  # any core can hold so many, and each worker costs 20 MB
MOST_WORKERS = 16  # unless there are more cores
HUNG_SECONDS = 5
START_SECONDS = 60
FIRST_DELAY_SECONDS = 0.1
LONGEST_DELAY_SECONDS = 30
STEADY_SECONDS = 30

log = logging.getLogger(__name__)


@contextmanager
def _costing_only_itself() -> Iterator[None]:
    """A mistake in handling one call's news must not lose the news of others."""
    try:
        yield
    except Exception:
        log.exception("one piece of a worker's news was lost")


class Worker:
    """A group of lines with one model, and the process that serves them for now."""

    def __init__(self, compiled: Compiled, model: LoadedModel, launcher: Launcher, refusals: set[str]) -> None:
        self.model = model
        self.lines: dict[int, Line] = {}  # with those that are removed, until they have told all
        self.running = False
        self.heard_at = monotonic()
        self._compiled = compiled
        self._launcher = launcher
        self._refusals = refusals
        self._process: WorkerProcess | None = None
        self._restart: asyncio.TimerHandle | None = None
        self._silent_seconds = 0.0
        self._started_at = 0.0
        self._delay = FIRST_DELAY_SECONDS

    @property
    def served(self) -> list[Line]:
        return [line for line in self.lines.values() if not line.removed]

    @property
    def is_over(self) -> bool:
        return not self.lines and self._process is None

    def serve(self, compiled: Compiled) -> None:
        self._compiled = compiled
        self._retire_removed()
        if self._process:
            self._send_order(self._process)
        elif self._restart is None:
            self._start()

    def watch(self, seconds: float) -> None:
        """Counts only time in which this process was awake to hear the worker."""
        self._silent_seconds += seconds
        if self._process and self._silent_seconds > (HUNG_SECONDS if self.running else START_SECONDS):
            self._process.kill("hung")

    def kill(self) -> None:
        if self._process:
            self._process.kill("did not stop in time")

    def _start(self) -> None:
        self._restart, self._silent_seconds, self._started_at = None, 0.0, monotonic()
        if not self.served:
            return
        try:
            self._process = WorkerProcess(self._launcher.launch(), self.receive, self._gone)
        except OSError as error:
            self._gone(f"could not be started ({error.strerror})")
        else:
            self._send_order(self._process)

    def _send_order(self, process: WorkerProcess) -> None:
        orders = {}
        for line in self.served:
            if line.process is process or not line.ended:  # a recording that has been played is not played again
                line.process = process
                plans = (process.number_of(line.listening.phrases), process.number_of(line.listening.grammar))
                orders[line.number] = LineOrder(line.config.source, line.board_settings, plans)
        config = self._compiled.config
        new_model = process.give_model(self.model.copy)
        process.send(Serve(orders, new_model, config.box.realtime, config.clips.enabled))

    def receive(self, message: list[News] | Pulse) -> None:
        self._silent_seconds, self.heard_at = 0.0, monotonic()
        if not isinstance(message, Pulse):
            for news in message:
                with _costing_only_itself():
                    self._take(news)
            return
        self.running = True
        for number, counts in message.lines.items():
            with _costing_only_itself():
                self.lines[number].take_counts(counts, message.stream_seconds.get(number, {}))
        if refused := [name for name in message.refused if name not in self._refusals]:
            self._refusals.update(refused)
            log.warning("going on without %s, which the system refused", " and ".join(refused))

    def _take(self, news: News) -> None:
        if not isinstance(news.event, Retired):
            self.lines[news.line].take(news)
        elif self.lines[news.line].removed:  # otherwise someone has told the worker itself to stop
            self.lines.pop(news.line).report_status()

    def _gone(self, cause: str) -> None:
        self._process, self.running = None, False
        for line in self.lines.values():
            with _costing_only_itself():
                line.lose_worker(cause)
        self._retire_removed()
        if monotonic() - self._started_at > STEADY_SECONDS:
            self._delay = FIRST_DELAY_SECONDS
        if any(not line.ended for line in self.served):
            self._restart = asyncio.get_running_loop().call_later(self._delay, self._start)
            self._delay = min(2 * self._delay, LONGEST_DELAY_SECONDS)

    def _retire_removed(self) -> None:
        """Those that no process has; a process says itself when it is done with a line."""
        for number in [number for number, line in self.lines.items() if line.removed and not line.process]:
            self.lines.pop(number).report_status()


def _take_up_model(worker: Worker, models: dict[str, LoadedModel]) -> list[str]:
    """Gives the worker the model that its lines now have, by their names. Returns those that must start afresh."""
    staying = {line.config.name: line for line in worker.served if line.config.name in models}
    wanted = [models[name] for name in staying]
    changes = bool(wanted) and worker.model not in wanted
    if changes:
        worker.model = wanted[0]
    # A dialog that is under way holds plans for the old model.
    return [
        name
        for name, line in staying.items()
        if models[name] is not worker.model or (changes and line.listening.dialogs)
    ]


class Workers:
    def __init__(self, context: LineContext, launcher: Launcher) -> None:
        self.lines: dict[str, Line] = {}  # replaced, never changed, so that other threads can read it
        self.all: list[Worker] = []
        self._context = context
        self._launcher = launcher
        self._numbers = count()
        self._refusals: set[str] = set()

    def serve(self, compiled: Compiled) -> None:
        """A line whose source stays keeps its worker and its streams."""
        config = compiled.config
        wanted = {line.name: line for line in config.lines}
        kept = {name: line for name, line in self.lines.items() if name in wanted and line.can_become(wanted[name])}
        active = [worker for worker in self.all if worker.served]
        homes = {line.device: worker for worker in active for line in worker.served}
        for worker in active:
            for name in _take_up_model(worker, {name: compiled.model_of(wanted[name]) for name in kept}):
                del kept[name]
        for name in self.lines.keys() - kept.keys():
            self.lines[name].remove("line removed")
        lines = {}
        for name, line_config in wanted.items():
            listening = compiled.lines[name]
            line = lines[name] = kept.get(name) or Line(next(self._numbers), line_config, listening, self._context)
            line.become(line_config, listening)
            if name not in kept:
                model, home = compiled.model_of(line_config), homes.get(line.device)
                if not home or (home.model is not model and home.served):
                    home = homes[line.device] = self._least_loaded(active, model, compiled)
                home.model, home.lines[line.number] = model, line
        self.lines = lines
        for worker in active:
            worker.serve(compiled)
        self._launcher.drop_unused()

    def stop(self, compiled: Compiled) -> None:
        for line in self.lines.values():
            line.remove("stopped")
        for worker in self.all:
            worker.serve(compiled)

    def watch(self, seconds: float) -> None:
        self.all = [worker for worker in self.all if not worker.is_over]
        for worker in self.all:
            worker.watch(seconds)

    def _least_loaded(self, active: list[Worker], model: LoadedModel, compiled: Compiled) -> Worker:
        def load(worker: Worker) -> int:
            return sum(line.load for line in worker.served)

        least = min((worker for worker in active if worker.model is model or not worker.served), key=load, default=None)
        asked = compiled.config.box.workers
        cores = len(os.sched_getaffinity(0))
        most, full = (min(asked, max(cores, MOST_WORKERS)), 1) if asked else (cores, LINES_BEFORE_SPREADING)
        if least is None or (load(least) >= full and len(active) < most):
            least = Worker(compiled, model, self._launcher, self._refusals)
            active.append(least)
            self.all.append(least)
        return least
