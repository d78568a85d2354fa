"""Keeps the audio of hits as WAV files, within a limit on their age and size."""

from __future__ import annotations

import os
import time
import uuid
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from appliance.reporting.clock import EARLIEST_BELIEVABLE, uptime
from appliance.reporting.events import BOX
from appliance.reporting.faults import Faults
from appliance.service.config import ClipSettings
from appliance.writing import write_clip
from firmware_iface.audio import RATE

_SUFFIX = ".clip.wav"
_STEP_SECONDS = 60  # a clock that is moved by less is not worth following


class _Clip(NamedTuple):
    is_own: bool  # made by this run, and so newer than the rest, whatever the clock has said
    written: float
    size: int
    path: Path


class Clips:
    """The disk is used on a thread of its own, so a clip may appear a moment after the event that names it."""

    def __init__(self, folder: Path, settings: ClipSettings, faults: Faults) -> None:
        self.settings = settings
        self._folder = folder
        self._faults = faults
        self._disk = ThreadPoolExecutor(1, "clips")
        self._kept: deque[_Clip] = deque()
        self._bytes = 0
        self._made: dict[Path, float] = {}  # the uptime of each of its own
        self._boot_time = time.time() - uptime()

    def store(self, pcm: bytes) -> Path:
        path = self._folder / f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{uuid.uuid4().hex[:8]}{_SUFFIX}"
        self._disk.submit(self._update, path, pcm)
        return path

    def expire(self) -> None:
        """Old clips go even where no new ones are being made."""
        self._disk.submit(self._update, None, b"")

    def close(self) -> None:
        if self._clock_has_moved():
            self.expire()
        self._disk.shutdown()

    def _clock_has_moved(self) -> bool:
        return bool(self._made) and abs(time.time() - uptime() - self._boot_time) > _STEP_SECONDS

    def _update(self, path: Path | None, pcm: bytes) -> None:
        try:
            if path is None or self._clock_has_moved():
                self._survey()
            if path:
                self._write(path, pcm)
                self._faults.end(BOX, "clips")
            self._remove_excess()
        except OSError as error:
            self._faults.begin(BOX, "clips", f"cannot keep clips in {self._folder}: {error.strerror}")

    def _survey(self) -> None:
        self._boot_time = time.time() - uptime()
        oldest, self._kept, self._bytes = time.time() - self.settings.keep_days * 86400, deque(), 0
        for clip in sorted(map(self._dated, self._folder.glob(f"*{_SUFFIX}"))):
            if clip.written < oldest:
                self._delete(clip.path)
            else:
                self._kept.append(clip)
                self._bytes += clip.size

    def _dated(self, path: Path) -> _Clip:
        """A box may run for a while before it learns the time. The clips that it made until then are dated anew."""
        status, now = path.stat(), time.time()
        if path in self._made:
            written = self._boot_time + self._made[path]
        else:
            written = now if status.st_mtime < EARLIEST_BELIEVABLE < now else status.st_mtime
        if written > status.st_mtime + _STEP_SECONDS:
            os.utime(path, (written, written))
        return _Clip(path in self._made, written, status.st_size, path)

    def _write(self, path: Path, pcm: bytes) -> None:
        self._folder.mkdir(0o700, exist_ok=True)
        write_clip(path, pcm, RATE)
        self._made[path] = uptime()
        self._kept.append(_Clip(True, time.time(), path.stat().st_size, path))
        self._bytes += self._kept[-1].size

    def _remove_excess(self) -> None:
        while self._kept and self._bytes > self.settings.max_megabytes * 1e6:
            clip = self._kept.popleft()
            self._bytes -= clip.size
            self._delete(clip.path)

    def _delete(self, path: Path) -> None:
        self._made.pop(path, None)
        path.unlink(missing_ok=True)
