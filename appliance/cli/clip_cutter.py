"""Cuts a clip of each hit from a recording as it streams past."""

from __future__ import annotations

import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from os import fsencode
from os.path import abspath
from pathlib import Path
from typing import NamedTuple

import numpy as np

from appliance.lists.recorded_call import Heard
from appliance.writing import write_clip
from firmware_iface.audio import RATE, Samples

MARGIN_SECONDS = 2
_KEPT_SECONDS = 60  # before the newest block: longer than any phrase, with its wait for a rival


class _PendingClip(NamedTuple):
    path: Path
    channel: int
    start: int
    end: int


class ClipCutter:
    def __init__(self, folder: Path, recording: str, call: str = "") -> None:
        # The checksum keeps apart recordings of one name in different folders, and the calls of a capture.
        self._name = f"{Path(recording).stem[:50].lstrip('-')}-{zlib.crc32(fsencode(abspath(recording) + call)):08x}"
        self._folder = folder
        self._blocks: deque[Samples] = deque()
        self._start = self._end = 0  # of the blocks, in samples of the recording
        self._ended = False
        self._wanted: list[_PendingClip] = []

    def follow(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        for block in blocks:
            while self._blocks and self._end - self._start - len(self._blocks[0]) > _KEPT_SECONDS * RATE:
                self._start += len(self._blocks.popleft())
            self._blocks.append(block)
            self._end += len(block)
            self._write_those_due()
            yield block
        self._ended = True
        self._write_those_due()

    def cut(self, heard: Heard) -> Path:
        """The file is written once the audio after the hit has come."""
        hit = heard.hit
        path = self._folder / f"{self._name}-{heard.channel}-{hit.start:.2f}-{hit.end:.2f}.wav"
        start, end = (round(seconds * RATE) for seconds in (hit.start - MARGIN_SECONDS, hit.end + MARGIN_SECONDS))
        self._wanted.append(_PendingClip(path, heard.channel, start, end))
        self._write_those_due()
        return path

    def _write_those_due(self) -> None:
        for clip in [each for each in self._wanted if self._ended or each.end <= self._end]:
            audio = np.concatenate([block[:, clip.channel] for block in self._blocks])
            write_clip(clip.path, audio[max(clip.start - self._start, 0) : clip.end - self._start].tobytes(), RATE)
            self._wanted.remove(clip)
