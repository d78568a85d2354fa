"""Polls a board as a line worker does, and keeps what it reports."""

import socket
import time
from dataclasses import dataclass

import numpy as np

from firmware_iface.events import Audio, Opened, PresentFaults, Rewind
from firmware_iface.settings import LineSettings, parse_source
from firmware_iface.sources import open_board
from tests.rig.speech import PROMPTS, prompt

SOUNDS = PROMPTS
PATIENCE_SECONDS = 60


def speech(name="vm-intro"):
    return prompt(name)


def unused_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Fault:
    """A change in a line's faults, which a bench notes in place of the board's whole set."""

    kind: str
    message: str
    cleared: bool = False


class Bench:
    """With `step`, the board's clock is simulated and moves that many seconds at each poll."""

    def __init__(self, source, *lines, step=None, **options):
        self.board = open_board(parse_source(source, **options))
        for line in lines or [LineSettings("line")]:
            self.board.set_line(line)
        self.reports = []
        self.faults = {}
        self.step = step
        self.now = 1000.0
        self.offset = 0.0
        self.poll()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._keep(self.board.close())

    def poll(self):
        self.now = self.now + self.step if self.step else time.monotonic() + self.offset
        self._keep(self.board.poll(self.now))

    def _keep(self, reports):
        for stream, event in reports:
            if not isinstance(event, PresentFaults):
                self.reports.append((stream, event))
                continue
            old, new = self.faults.get(stream.line, {}), event.present
            self.reports += [(stream, Fault(kind, old[kind], cleared=True)) for kind in old if kind not in new]
            self.reports += [(stream, Fault(kind, new[kind])) for kind in new if kind not in old]
            self.faults[stream.line] = new

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            assert time.monotonic() < deadline, f"gave up waiting; got {self.signals()}"
            time.sleep(0.0005 if self.step else 0.01)
            self.poll()
        return result

    def wait(self, kind, count=1, of=None):
        """The `count`th event of a kind, once it has come."""
        self.until(lambda: len(self.events(kind, of)) >= count)
        return self.events(kind, of)[count - 1]

    def run(self, seconds):
        end = self.now + seconds
        self.until(lambda: self.now >= end)

    def events(self, kind=object, of=None):
        """`of` is a stream or a line's name."""
        return [e for stream, e in self.reports if isinstance(e, kind) and of in (None, stream, stream.line)]

    def signals(self, of=None):
        return [event for event in self.events(of=of) if not isinstance(event, Audio)]

    def streams(self):
        return [stream for stream, event in self.reports if isinstance(event, Opened)]

    def audio(self, of=None):
        return audio_of(self.events(of=of))


def audio_of(events):
    """Without the silence that was taken back."""
    pcm = bytearray()
    for event in events:
        if isinstance(event, Audio):
            pcm += event.pcm
        elif isinstance(event, Rewind):
            del pcm[-2 * event.samples :]
    return np.frombuffer(bytes(pcm), np.int16)


def likeness(heard, said):
    """The best correlation of `said` with any stretch of `heard`: 1 for a scaled copy."""
    heard, said = np.asarray(heard, float), np.asarray(said, float)
    heard = np.pad(heard, (0, 1))
    size = 1 << (len(heard) + len(said)).bit_length()
    products = np.fft.irfft(np.fft.rfft(heard, size) * np.fft.rfft(said, size).conj(), size)[: len(heard)]
    at = products.argmax()
    return products[at] / (np.linalg.norm(said) * np.linalg.norm(heard[at : at + len(said)]) + 1e-9)
