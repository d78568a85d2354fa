"""The decoder's Python face: streams of 8 kHz, 16-bit samples in, results out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from appliance.speech.c_objects import Pointer, owned, pointer
from appliance.speech.model import RATE
from native._decoder import ffi, lib

PHRASES, GRAMMAR = range(lib.TR_SLOTS)  # a stream has a slot for a search of each


class Scoring(Protocol):
    """A model, or a front end whose outputs are its features."""

    scorer: Pointer


class Search(Protocol):
    pointer: Pointer

    def read(self, result: Pointer) -> object | None:
        """Turn a tr_result into a result for the caller, or None where it is only a part of one."""


class Plan(Protocol):
    """What to listen for, compiled: it can be pickled and shared, and starts a Search for each stream."""

    def start(self) -> Search: ...


@dataclass(frozen=True, slots=True)
class Shed:
    """Audio, in seconds of the stream, that was dropped unscored as the decoder had fallen two seconds behind."""

    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Finished:
    """The last result of a finished stream, which is then closed."""


class Decoding:
    """One line or call. Its time starts at 0 and counts the samples that were fed or skipped."""

    __slots__ = ("_decoder", "_id", "_late_frames", "_pointer", "_searches")

    def __init__(self, decoder: Decoder, stream_id: int) -> None:
        self._decoder, self._id, self._late_frames = decoder, stream_id, 0
        self._pointer = owned(lib.tr_stream_new(decoder._pointer, stream_id), lib.tr_stream_free, decoder._pointer)
        self._searches: list[Search | None] = [None] * lib.TR_SLOTS

    def listen(self, slot: int, plan: Plan | None, *, fresh: bool = False) -> None:
        """Swap a slot's plan between frames. A fresh search does not hear audio that was fed before this call."""
        search = plan.start() if plan else None
        if not lib.tr_stream_listen(self._open_pointer(), slot, search.pointer if search else ffi.NULL, fresh):
            raise ValueError("the plan was compiled for another model")
        self._decoder._collect()
        self._searches[slot] = search

    def skip(self, samples: int) -> None:
        """Count audio that was lost before the decoder, so that later times stay right."""
        lib.tr_stream_skip(self._open_pointer(), samples)

    def finish(self) -> None:
        """No more audio will come. The next steps give the stream's last results, then Finished."""
        lib.tr_stream_finish(self._open_pointer())

    def close(self) -> None:
        """Drop the stream at once, with whatever it has not yet reported."""
        if self._pointer is not None:
            self._late_frames = self.late_frames
            ffi.release(self._pointer)
            self._pointer = None
            del self._decoder._streams[self._id]

    @property
    def late_frames(self) -> int:
        """10 ms frames whose chunk was still unscored when the next one filled."""
        return self._late_frames if self._pointer is None else int(lib.tr_stream_late_frames(self._pointer))

    def _open_pointer(self) -> Pointer:
        if self._pointer is None:
            raise ValueError("the stream is closed")
        return self._pointer


class Decoder:
    """Serves any number of streams from one thread. Results never depend on how the audio is cut or scheduled."""

    def __init__(self, model: Scoring) -> None:
        self._pointer = owned(lib.tr_decoder_new(model.scorer), lib.tr_decoder_free, model.scorer)
        self._streams: dict[int, Decoding] = {}
        self._ids = count()
        self._results: list[tuple[Decoding, object]] = []
        self._c_results = ffi.new("const tr_result **")
        self.busy = False  # whether the last step left work undone

    def open(self, plan: Plan | None = None, slot: int = PHRASES) -> Decoding:
        stream = Decoding(self, next(self._ids) % 2**31)
        self._streams[stream._id] = stream
        stream.listen(slot, plan)
        return stream

    def step(
        self, feeds: Sequence[tuple[Decoding, bytes]], budget: float | None = None
    ) -> list[tuple[Decoding, object]]:
        """One call into C: the front end takes all the audio, then chunks are scored for about `budget` seconds.

        Gives the searches' results, Shed and Finished. What is not scored in time waits for the next step.
        """
        self.busy = lib.tr_decoder_step(
            self._pointer,
            [stream._pointer for stream, _ in feeds],
            [len(audio) for _, audio in feeds],
            len(feeds),
            b"".join([audio for _, audio in feeds]),
            -1 if budget is None else max(int(budget * 1e9), 0),
        )
        self._collect()
        results, self._results = self._results, []
        return results

    def decode(self, plan: Plan, blocks: Iterable[NDArray[np.int16]]) -> Iterator[tuple[int, object]]:
        """A whole recording, in blocks of (samples, channels), from a fresh state: each result with its channel."""
        channels = None
        try:
            for block in blocks:
                channels = channels or Channels(self, plan, block.shape[1])
                yield from channels.feed(block)
            yield from channels.finish() if channels else ()
        finally:
            for stream in channels.streams if channels else ():
                stream.close()

    def search_table(self, plan: Plan, table: NDArray[np.float32]) -> list[object]:
        """The plan's results on given scores, a row a frame, in place of audio."""
        search = plan.start()
        if not lib.tr_decoder_search_table(self._pointer, search.pointer, pointer(table), *table.shape):
            raise ValueError("the plan reads more scores than the table has")
        return [read for result in self._take_results() if (read := search.read(result)) is not None]

    def _take_results(self) -> Iterator[Pointer]:
        total = lib.tr_decoder_results(self._pointer, self._c_results)
        return (self._c_results[0][index] for index in range(total))

    def _collect(self) -> None:
        for result in self._take_results():
            stream = self._streams[result.stream]
            if result.kind == lib.TR_ENDED:
                self._results.append((stream, Finished()))
                stream.close()
            elif result.kind == lib.TR_SHED:
                self._results.append((stream, Shed(result.start / RATE, result.end / RATE)))
            elif (search := stream._searches[result.slot]) and (read := search.read(result)) is not None:
                self._results.append((stream, read))


class Channels:
    """The channels of one recording, on a decoder that serves nothing else. Each result comes with its channel."""

    def __init__(self, decoder: Decoder, plan: Plan, channel_count: int) -> None:
        self._decoder, self.streams = decoder, [decoder.open(plan) for _ in range(channel_count)]

    def feed(self, block: NDArray[np.int16]) -> list[tuple[int, object]]:
        """A block is (samples, channels)."""
        return self._step([(stream, channel.tobytes()) for stream, channel in zip(self.streams, block.T, strict=True)])

    def finish(self) -> list[tuple[int, object]]:
        for stream in self.streams:
            stream.finish()
        return self._step([])

    def _step(self, feeds: list[tuple[Decoding, bytes]]) -> list[tuple[int, object]]:
        results = self._decoder.step(feeds)
        return [(self.streams.index(stream), result) for stream, result in results if not isinstance(result, Finished)]
