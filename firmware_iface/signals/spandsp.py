"""spandsp's receivers, as objects that are fed samples and gather what they hear in a list."""

from collections.abc import Callable
from functools import cache
from typing import Any

from firmware_iface._spandsp import ffi, lib

Pattern = tuple[tuple[int, int, int, int], ...]
"""For each step of a cadence: two frequencies (0 for none), and its least and most milliseconds (0 for no limit)."""


class Receiver:
    def __init__(self, start: Callable[[Any], Any], feed: Any, free: Any) -> None:
        self.heard: list[tuple[int, int]] = []
        self._handle = ffi.new_handle(self.heard)
        self._state = ffi.gc(start(self._handle), free)
        self._feed = feed

    def feed(self, pcm: bytes) -> None:
        self._feed(self._state, ffi.from_buffer("int16_t[]", pcm), len(pcm) // 2)

    def take(self) -> list[tuple[int, int]]:
        taken = self.heard.copy()
        self.heard.clear()
        return taken


def key_receiver() -> Receiver:
    """Hears (the key's character code or 0 for none, the samples that the state before lasted)."""

    def start(handle: Any) -> Any:
        state = lib.dtmf_rx_init(ffi.NULL, ffi.NULL, ffi.NULL)
        lib.dtmf_rx_set_realtime_callback(state, lib.on_change, handle)
        lib.dtmf_rx_parms(state, 1, -1, -1, -99)  # The first key is dialled over dial tone; the rest is left alone.
        return state

    return Receiver(start, lib.dtmf_rx, lib.dtmf_rx_free)


def tone_receiver(patterns: tuple[Pattern, ...]) -> Receiver:
    """Hears (the pattern's index or -1 once it has ended, 0)."""
    return Receiver(
        lambda handle: lib.super_tone_rx_init(ffi.NULL, _descriptor(patterns), lib.on_change, handle),
        lib.super_tone_rx,
        lib.super_tone_rx_free,
    )


@cache
def _descriptor(patterns: tuple[Pattern, ...]) -> Any:
    descriptor = lib.super_tone_rx_make_descriptor(ffi.NULL)
    for pattern in patterns:
        index = lib.super_tone_rx_add_tone(descriptor)
        for element in pattern:
            lib.super_tone_rx_add_element(descriptor, index, *element)
    return descriptor


@ffi.def_extern()  # type: ignore[untyped-decorator]
def on_change(handle: Any, code: int, _level: int, samples: int) -> None:
    ffi.from_handle(handle).append((code, samples))
