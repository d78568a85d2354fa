"""Walks a command through its recordings, with a progress bar, and past any that cannot be read."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from appliance.cli.main import complain
from appliance.errors import UserError
from appliance.reporting.events import printable
from firmware_iface.errors import SourceError
from firmware_iface.recording import PartlyRead, Recording, recordings_under

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 1.0  # the bar's library is slow to load, so a short job goes without

T = TypeVar("T")
Blocks = Iterator[NDArray[np.int16]]


class Whereabouts(NamedTuple):
    """Where a result was heard: in one of the recording's channels, or in all of them."""

    path: str
    channels: int
    channel: int | None

    def as_json(self, **fields: object) -> str:
        return json.dumps(self.around(**fields))

    def around(self, **fields: object) -> dict[str, object]:
        return {"file": self.path, **fields} | ({"channel": self.channel} if self._shows_channel else {})

    def for_people(self, result: str) -> str:
        return printable(f"{self.path}{f' (channel {self.channel})' if self._shows_channel else ''}  {result}")

    @property
    def _shows_channel(self) -> bool:
        return self.channel is not None and self.channels > 1


def recordings_named(names: Sequence[str]) -> list[str]:
    """With each folder replaced by the recordings under it."""
    paths = []
    for name in names:
        if name == "-" or not os.path.isdir(name):
            paths.append(name)
        elif found := recordings_under(Path(name)):
            paths += map(str, found)
        else:
            raise UserError(f"{printable(name)}: holds no recordings")
    return paths


def for_each_recording(paths: Sequence[str], handle: Callable[[str, int, Blocks], None]) -> int:
    """Call handle(path, channels, blocks) for each. Returns the exit status: 1 if any could not be read whole."""

    def listen(path: str, channels: int, blocks: Blocks) -> tuple[()]:
        handle(path, channels, blocks)
        return ()

    status = 0
    for _, failures in results_by_recording(paths, listen):
        for failure in failures:
            complain(failure)
            status = 1
    return status


def results_by_recording(
    paths: Sequence[str], listen: Callable[[str, int, Blocks], Iterable[T]], threads: int = 1
) -> Iterator[tuple[str, Iterable[T | SourceError]]]:
    """In the order of the paths: what listen(path, channels, blocks) gives, and then why a file was not read whole.

    Threads can fill every core, as the decoder and the codecs run without the interpreter's lock.
    """

    def results(path: str) -> Iterator[T | SourceError]:
        failures: list[SourceError] = []
        try:
            with Recording(path) as recording:
                yield from listen(path, recording.channels, _up_to_failure(bar.follow(recording), failures))
        except SourceError as error:
            failures.append(error)
        yield from failures

    with closing(_Bar(len(paths))) as bar:
        if min(threads, len(paths)) == 1 or "-" in paths:  # a live stream's results must not wait for its end
            yield from ((path, results(path)) for path in paths)
            return
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(threads)
        try:
            yield from zip(paths, pool.map(lambda path: list(results(path)), paths), strict=True)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _up_to_failure(blocks: Blocks, failures: list[SourceError]) -> Blocks:
    """Ends as a whole recording does, so that the last phrase before the damage is still found."""
    try:
        yield from blocks
    except PartlyRead as error:
        failures.append(error)


class _Bar:
    """Any thread may follow a recording; each stops at its next block once the bar is closed."""

    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0.0
        self._due = time.monotonic() + _PATIENCE_SECONDS if sys.stderr.isatty() else float("inf")
        self._progress: Progress | None = None
        self._lock, self._closed = Lock(), False

    def follow(self, recording: Recording) -> Blocks:
        counted = 0.0
        for block in recording.blocks():
            yield block
            with self._lock:
                if self._closed:
                    return
                self._done += (progress := recording.progress or 0.0) - counted
                counted = progress
                if progress and time.monotonic() > self._due:
                    self._show()

    def _show(self) -> None:
        if not self._progress:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(file=sys.__stderr__, soft_wrap=True)
            self._progress = Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty())
            self._progress.add_task("Listening", total=self._total)
            self._progress.start()
        self._progress.update(self._progress.task_ids[0], completed=self._done)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._progress:
                self._progress.stop()
