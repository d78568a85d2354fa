"""Walks a command through its recordings, with a progress bar, and past any that cannot be read."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from appliance.cli.main import complain
from appliance.reporting.events import printable
from firmware_iface.errors import SourceError
from firmware_iface.recording import PartlyRead, Recording

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 1.0  # the bar's library is slow to load, so a short job goes without

Blocks = Iterator[NDArray[np.int16]]


class Whereabouts(NamedTuple):
    """Where a result was heard: in one of the recording's channels, or in all of them."""

    path: str
    channels: int
    channel: int | None

    def as_json(self, **fields: object) -> str:
        return json.dumps({"file": self.path, **fields} | ({"channel": self.channel} if self._shows_channel else {}))

    def for_people(self, result: str) -> str:
        return printable(f"{self.path}{f' (channel {self.channel})' if self._shows_channel else ''}  {result}")

    @property
    def _shows_channel(self) -> bool:
        return self.channel is not None and self.channels > 1


def for_each_recording(paths: Sequence[str], handle: Callable[[str, int, Blocks], None]) -> int:
    """Call handle(path, channels, blocks) for each. Returns the exit status: 1 if any could not be read whole."""
    bar, status = _Bar(len(paths)), 0
    try:
        for index, path in enumerate(paths):
            failures: list[SourceError] = []
            try:
                with Recording(path) as recording:
                    handle(path, recording.channels, _up_to_failure(bar.follow(recording, index), failures))
            except SourceError as error:
                failures.append(error)
            for failure in failures:
                complain(failure)
                status = 1
    finally:
        bar.close()
    return status


def _up_to_failure(blocks: Blocks, failures: list[SourceError]) -> Blocks:
    """Ends as a whole recording does, so that the last phrase before the damage is still found."""
    try:
        yield from blocks
    except PartlyRead as error:
        failures.append(error)


class _Bar:
    def __init__(self, total: int) -> None:
        self._total = total
        self._due = time.monotonic() + _PATIENCE_SECONDS if sys.stderr.isatty() else float("inf")
        self._progress: Progress | None = None

    def follow(self, recording: Recording, index: int) -> Blocks:
        for block in recording.blocks():
            yield block
            if time.monotonic() > self._due and (progress := recording.progress) is not None:
                self._show(index + progress)

    def _show(self, done: float) -> None:
        if not self._progress:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(file=sys.__stderr__, soft_wrap=True)
            self._progress = Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty())
            self._progress.add_task("Listening", total=self._total)
            self._progress.start()
        self._progress.update(self._progress.task_ids[0], completed=done)

    def close(self) -> None:
        if self._progress:
            self._progress.stop()
