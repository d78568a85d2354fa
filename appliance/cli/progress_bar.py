"""Shows on a terminal how much of a command's recordings has been heard."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 1.0  # the bar's library is slow to load, so a short job goes without

T = TypeVar("T")


class ProgressBar:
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
