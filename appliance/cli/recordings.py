"""Walks a command through its recordings, with a progress bar, and past any that cannot be read."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from threading import Lock
from types import MappingProxyType
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from appliance.cli.main import complain
from appliance.errors import UserError
from appliance.reporting.events import printable
from firmware_iface.capture.files import is_capture
from firmware_iface.errors import SourceError
from firmware_iface.recording import PartlyRead, Recording, recordings_under
from firmware_iface.recording.formats import SUFFIXES

if TYPE_CHECKING:
    from rich.progress import Progress

    from firmware_iface.capture.recorded import CapturedCall

_PATIENCE_SECONDS = 1.0  # the bar's library is slow to load, so a short job goes without

T = TypeVar("T")
Blocks = Iterator[NDArray[np.int16]]


class Whereabouts(NamedTuple):
    """Where a result was heard: in one of the recording's channels, or in all of them."""

    path: str
    channels: int
    channel: int | None
    call: Mapping[str, str] = MappingProxyType({})
    """In a capture: the fields that tell its calls and their sides apart."""

    def as_json(self, **fields: object) -> str:
        return json.dumps(self.around(**fields))

    def around(self, **fields: object) -> dict[str, object]:
        return (
            {"file": self.path, **fields} | ({"channel": self.channel} if self._shows_channel else {}) | dict(self.call)
        )

    def for_people(self, result: str) -> str:
        if self.call:
            return printable(
                f"{self.path} ({', '.join(filter(None, [_in_words(self.call), self.call.get('side')]))})  {result}"
            )
        return printable(f"{self.path}{f' (channel {self.channel})' if self._shows_channel else ''}  {result}")

    @property
    def _shows_channel(self) -> bool:
        return self.channel is not None and self.channels > 1


class UnheardCall(SourceError):
    def __init__(self, path: str, call: Mapping[str, str], cause: str) -> None:
        super().__init__(f"{path}: {_in_words(call)} is unheard: {cause}")
        self.call = call


def facts_of(call: CapturedCall) -> dict[str, str]:
    """Under the names that events give them."""
    start = call.start
    facts = {
        "call": start.call,
        "caller": start.caller and (start.caller.number or start.caller.name),
        "called": start.called,
    }
    return {name: value for name, value in facts.items() if value}


def _in_words(call: Mapping[str, str]) -> str:
    parties = [f"{word} {call[name]}" for word, name in (("from", "caller"), ("to", "called")) if name in call]
    return " ".join(["call", call["call"][:12], *parties])


def recordings_named(names: Sequence[str], suffixes: frozenset[str] = SUFFIXES) -> list[str]:
    """With each folder replaced by the recordings under it."""
    paths = []
    for name in names:
        if name == "-" or not os.path.isdir(name):
            paths.append(name)
        elif found := recordings_under(Path(name), suffixes):
            paths += map(str, found)
        else:
            raise UserError(f"{printable(name)}: holds no recordings")
    return paths


def for_each_recording(paths: Sequence[str], handle: Callable[[str, int, Blocks], None]) -> int:
    """Call handle(path, channels, blocks) for each. Returns the exit status."""

    def listen(path: str, channels: int, blocks: Blocks) -> tuple[()]:
        handle(path, channels, blocks)
        return ()

    walk = RecordingsWalk[None](listen)
    for _, results in walk.through(paths):
        list(results)
    return walk.status


class RecordingsWalk(Generic[T]):
    """Gives what listen(path, channels, blocks) does, and then why a file was not read whole, which it also prints.

    With `listen_to_call`, it takes packet captures too.
    """

    def __init__(
        self,
        listen: Callable[[str, int, Blocks], Iterable[T]],
        listen_to_call: Callable[[str, CapturedCall], Iterable[T]] | None = None,
    ) -> None:
        self.status = 0
        """For the command's exit: 1 once anything could not be heard."""
        self._listen, self._listen_to_call = listen, listen_to_call

    def through(self, paths: Sequence[str], threads: int = 1) -> Iterator[tuple[str, Iterable[T | SourceError]]]:
        """In the order of the paths. Threads can fill every core, as the decoder and the codecs need no lock."""
        with closing(_Bar(len(paths))) as bar:
            if min(threads, len(paths)) == 1 or "-" in paths:  # a live stream's results must not wait for its end
                yield from ((path, self._complaining(self._results(path, bar))) for path in paths)
                return
            from concurrent.futures import ThreadPoolExecutor

            pool = ThreadPoolExecutor(threads)
            try:
                results = pool.map(lambda path: list(self._results(path, bar)), paths)
                yield from zip(paths, map(self._complaining, results), strict=True)
            finally:
                pool.shutdown(wait=False, cancel_futures=True)

    def _complaining(self, results: Iterable[T | SourceError]) -> Iterator[T | SourceError]:
        for result in results:
            if isinstance(result, SourceError):
                complain(result)
                self.status = 1
            yield result

    def _results(self, path: str, bar: _Bar) -> Iterator[T | SourceError]:
        failures: list[SourceError] = []
        try:
            if self._listen_to_call and path != "-" and is_capture(path):
                yield from _results_of_capture(path, self._listen_to_call, bar)
            else:
                with Recording(path) as recording:
                    blocks = bar.follow(recording.blocks(), lambda: recording.progress)
                    yield from self._listen(path, recording.channels, _up_to_failure(blocks, failures))
        except SourceError as error:
            failures.append(error)
        yield from failures


def _results_of_capture(
    path: str, listen: Callable[[str, CapturedCall], Iterable[T]], bar: _Bar
) -> Iterator[T | SourceError]:
    from firmware_iface.capture.recorded import CaptureFile

    capture = CaptureFile(path)
    for call in bar.follow(capture.calls(), lambda: capture.progress):
        if call.sides:
            yield from listen(path, call)
        if call.unheard:
            yield UnheardCall(path, facts_of(call), call.unheard)
    if not capture.has_calls:
        complain(SourceError(f"{path}: holds no call that was answered"))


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

    def follow(self, pieces: Iterable[T], share_read: Callable[[], float | None]) -> Iterator[T]:
        counted = 0.0
        for piece in pieces:
            yield piece
            with self._lock:
                if self._closed:
                    return
                self._done += (progress := share_read() or 0.0) - counted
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
