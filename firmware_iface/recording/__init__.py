"""Streams a recording in any common format as 8 kHz samples."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from firmware_iface.audio import RATE, Samples, to_samples
from firmware_iface.errors import SourceError, cause_of
from firmware_iface.recording.conversion import Converter
from firmware_iface.recording.formats import BARE_FORMATS, SUFFIXES, Bare, Block
from firmware_iface.recording.parts import Part, Wav, parts_of
from firmware_iface.recording.plain import PlainDecoding, is_plain

if TYPE_CHECKING:
    from firmware_iface.recording.decoding import LibraryDecoding


class PartlyRead(SourceError):
    """Comes after all of the audio that could be read."""


class Recording:
    """An open local file; "-" is standard input. Every failure is a SourceError that names it."""

    def __init__(self, path: str | Path) -> None:
        self.name = "standard input" if path == "-" else str(path)
        with self._naming_errors(), ExitStack() as opened:
            raw: Any = io.FileIO(0, closefd=False) if path == "-" else io.FileIO(path)
            stream = opened.enter_context(io.BufferedReader(raw))
            bare = BARE_FORMATS.get(Path(path).suffix.lower())
            self._size = os.fstat(raw.fileno()).st_size if stream.seekable() else 0
            self._decodings = (_decoding_of(part, bare) for part in parts_of(stream))
            self._decoding = next(self._decodings)
            self.rate, self.channels = self._decoding.rate, self._decoding.channels
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._decoding.close()
        self._opened.close()

    @property
    def progress(self) -> float | None:
        """From 0 to 1; None for a pipe."""
        return min(self._decoding.part.position / self._size, 1) if self._size else None

    def blocks(self, seconds: float = 10.0, new_rate: int = RATE) -> Iterator[Samples]:
        """Yields arrays of (samples, channels), up to about `seconds` long; from a live pipe, as much as has come."""
        losses: list[str] = []
        with self._naming_errors():
            for rate, run in groupby(self._decoded(seconds, losses), lambda block: block.rate):
                converter = Converter(rate, self.channels, new_rate)
                yield from filter(len, (converter.convert(block.samples) for block in run))
                yield from filter(len, [converter.finish()])
        if losses:
            raise PartlyRead(f"could read only part of {self.name}: {losses[0]}")

    def _decoded(self, seconds: float, losses: list[str]) -> Iterator[Block]:
        before = 0.0
        try:
            while True:
                yield from self._decoding.blocks(seconds)
                if loss := self._decoding.loss or self._decoding.part.loss:
                    losses.append(f"in the part that begins at {before:.1f} s, {loss}" if before else loss)
                before += self._decoding.seconds
                self._decoding.close()
                if not (following := next(self._decodings, None)):
                    return
                self._decoding = following
        except SourceError as error:
            losses.append(f"after {before:.1f} s, {error}")

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, SourceError) as error:
            raise SourceError(f"cannot read {self.name}: {cause_of(error)}") from error


def read_mono(path: str | Path, enough_seconds: float = float("inf"), rate: int = RATE) -> Samples:
    """A short recording, with its channels averaged. Reading stops soon after `enough_seconds`."""
    with Recording(path) as recording:
        blocks, samples = [np.zeros((0, recording.channels), np.int16)], 0
        for block in recording.blocks(new_rate=rate):
            blocks.append(block)
            if (samples := samples + len(block)) >= enough_seconds * rate:
                break
    whole = np.concatenate(blocks)
    return whole[:, 0] if whole.shape[1] == 1 else to_samples(whole.mean(axis=1, dtype=np.float32))


def recordings_under(folder: Path, suffixes: frozenset[str] = SUFFIXES) -> list[Path]:
    """In the order of their names, without hidden ones, such as the "._" twins that a Mac leaves."""

    def refuse(error: OSError) -> None:
        raise SourceError(f"cannot read {error.filename}: {error.strerror}")

    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def _decoding_of(part: Part, bare: Bare | None) -> LibraryDecoding | PlainDecoding:
    if isinstance(part, Wav) and is_plain(part):
        return PlainDecoding(part)
    from firmware_iface.recording.decoding import LibraryDecoding

    return LibraryDecoding(part, bare)
