"""What an operation is. The console and SIGHUP only translate to these, and so should any other way in.

    @operation
    def add_line(control: Control, name: str, source: str) -> AddedLine: ...

An operation may be called from any thread but the event loop's. All run on one executor, so each sees and leaves a
whole state. It takes values, returns data that holds no secret, and raises UserError for a mistake. One that takes
time is a `lasting` generator, which does a little whenever its caller asks, and so keeps no other waiting.
"""

from __future__ import annotations

import dataclasses
import json
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar

from appliance.callers.remembered import Remembered
from appliance.control.cable import Cable, CableGuard, cable_of
from appliance.errors import UserError
from appliance.history.database import HistoryFile
from appliance.reporting.events import BOX, Event
from appliance.reporting.reporter import Reporter
from appliance.service import journal
from appliance.service.config import Config
from appliance.service.config.last_console import remember_console
from appliance.service.config.running import RunningConfig
from appliance.service.workers.line import LineStatus

if TYPE_CHECKING:
    from appliance.service.config.document import Document

P = ParamSpec("P")
R = TypeVar("R")
Y = TypeVar("Y")

THREAD_NAME = "operations"


@dataclasses.dataclass
class Control:
    """A handle on the running box. Adapters pass it to operations; only operations look inside."""

    running: RunningConfig
    reporter: Reporter
    state_dir: Path
    lines: Callable[[], list[LineStatus]]
    history: HistoryFile
    remembered: Remembered
    cable: Cable | None = None  # how its holder reaches the box, where that is the console's serial port
    _guard: CableGuard = dataclasses.field(default_factory=CableGuard)
    _executor: ThreadPoolExecutor = dataclasses.field(default_factory=partial(ThreadPoolExecutor, 1, THREAD_NAME))

    @property
    def config(self) -> Config:
        return self.running.config

    def run(self, job: Callable[[], R]) -> R:
        def guarded() -> R:
            self._guard.note_use(self.cable, self.config)
            return job()

        if threading.current_thread().name.startswith(THREAD_NAME):
            return job()
        try:
            future = self._executor.submit(guarded)
        except RuntimeError:
            raise UserError("the daemon is stopping") from None
        return future.result()

    @contextmanager
    def editing(self) -> Iterator[Document]:
        """At the end of the block the document is checked, and then takes effect."""
        self.check_cable()
        before, was_wrong = self.config, self.running.mistake
        try:
            with self.running.editing(self.check_change) as document:
                yield document
        finally:
            if was_wrong:
                self.tell_mistake()
        self._guard.watch(self.cable, before, self.running, self.run)

    def note_file(self) -> None:
        """For when the config's file has just been read or written."""
        self.tell_mistake()
        if self.running.mistake:
            return
        cable, password = cable_of(self.config), self.config.console.password_hash
        values = {"port": cable.port, "baud": cable.baud} if cable else {}
        remember_console(self.state_dir, self.config.path, values | ({"password_hash": password} if password else {}))

    def check_change(self, config: Config) -> None:
        self._guard.check_change(self.cable, config)

    def check_cable(self) -> None:
        self._guard.check_current(self.cable, self.config)

    def tell_mistake(self) -> None:
        """Keeps the `config` fault up to date for a daemon that started with a wrong config."""
        if mistake := self.running.mistake:
            self.reporter.faults.begin(BOX, "config", f"{journal.loggable(mistake)}; no line runs until it is mended")
        else:
            self.reporter.faults.end(BOX, "config")


def operation(function: Callable[Concatenate[Control, P], R]) -> Callable[Concatenate[Control, P], R]:
    @wraps(function)
    def call(control: Control, /, *arguments: P.args, **options: P.kwargs) -> R:
        return control.run(partial(function, control, *arguments, **options))

    return call


def lasting(
    function: Callable[Concatenate[Control, P], Generator[Y, None, R]],
) -> Callable[Concatenate[Control, P], Generator[Y, None, R]]:
    """Ask for its next step about ten times a second, until it returns its result or you close it."""

    @wraps(function)
    def call(control: Control, /, *arguments: P.args, **options: P.kwargs) -> Generator[Y, None, R]:
        steps = function(control, *arguments, **options)
        try:
            while True:
                yield control.run(steps.__next__)
        except StopIteration as end:
            result: R = end.value
            return result
        finally:
            control.run(steps.close)

    return call


class Waiting(Generic[R]):
    """Takes a lasting operation's steps in a `for` loop, and then has its `result`."""

    result: R

    def __init__(self, steps: Generator[None, None, R]) -> None:
        self._steps = steps

    def __iter__(self) -> Generator[None, None, None]:
        self.result = yield from self._steps


def as_data(value: Any) -> Any:
    """A result, in JSON's types."""
    if isinstance(value, Event):
        return json.loads(value.to_json())
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds").replace("+00:00", "Z")
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_data, value))
    return value if value is None or isinstance(value, str | int | float) else str(value)
