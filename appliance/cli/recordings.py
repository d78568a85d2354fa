"""Walks a command through its recordings, with a progress bar, and past any that cannot be read."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from appliance.cli.progress_bar import ProgressBar
from appliance.cli.terminal import complain
from appliance.cli.whereabouts import Whereabouts
from appliance.errors import UserError
from appliance.reporting.events import printable
from firmware_iface.capture.files import is_capture
from firmware_iface.errors import SourceError
from firmware_iface.recording import PartlyRead, Recording, recordings_under
from firmware_iface.recording.formats import SUFFIXES

if TYPE_CHECKING:
    from firmware_iface.capture.recorded import CapturedCall

T = TypeVar("T")
Blocks = Iterator[NDArray[np.int16]]


class UnheardCall(SourceError):
    def __init__(self, where: Whereabouts, cause: str) -> None:
        super().__init__(f"{where.path}: {where.call_in_words()} is unheard: {cause}")
        self.where = where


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


class RecordingsWalk(Generic[T]):
    """Gives what listen(path, channels, blocks) does, and then why a file was not read whole, which it also prints.

    `listen` runs on a thread for each core, as the decoder and the codecs need no lock. With `listen_to_call`, it takes
    packet captures too.
    """

    def __init__(
        self,
        listen: Callable[[str, int, Blocks], Iterable[T]],
        listen_to_call: Callable[[str, CapturedCall], Iterable[T]] | None = None,
    ) -> None:
        self.status = 0
        """For the command's exit: 1 once anything could not be heard."""
        self._listen, self._listen_to_call = listen, listen_to_call

    def results(self, paths: Sequence[str]) -> Iterator[T]:
        """Of them all, in the order of the paths."""
        return (each for _, results in self.through(paths) for each in results if not isinstance(each, SourceError))

    def through(self, paths: Sequence[str]) -> Iterator[tuple[str, Iterable[T | SourceError]]]:
        threads = min(len(os.sched_getaffinity(0)), len(paths))
        with closing(ProgressBar(len(paths))) as bar:
            if threads <= 1 or "-" in paths:  # a live stream's results must not wait for its end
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

    def _results(self, path: str, bar: ProgressBar) -> Iterator[T | SourceError]:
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
    path: str, listen: Callable[[str, CapturedCall], Iterable[T]], bar: ProgressBar
) -> Iterator[T | SourceError]:
    from firmware_iface.capture.recorded import CaptureFile

    capture = CaptureFile(path)
    for call in bar.follow(capture.calls(), lambda: capture.progress):
        if call.sides:
            yield from listen(path, call)
        if call.unheard:
            yield UnheardCall(Whereabouts.of_call(path, call), call.unheard)
    if not capture.has_calls:
        complain(SourceError(f"{path}: holds no call that was answered"))


def _up_to_failure(blocks: Blocks, failures: list[SourceError]) -> Blocks:
    """Ends as a whole recording does, so that the last phrase before the damage is still found."""
    try:
        yield from blocks
    except PartlyRead as error:
        failures.append(error)
