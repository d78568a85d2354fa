"""The calls in a capture file, heard through the tap's own code on the file's clock."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from firmware_iface.audio import RATE, Samples
from firmware_iface.capture.files import frames_in
from firmware_iface.capture.pairing import Pairing
from firmware_iface.errors import SourceError, cause_of
from firmware_iface.events import Audio, CallStart, Gap, Rewind, Stream
from firmware_iface.network.pacer import Pacer
from firmware_iface.network.rtp import REORDER_SECONDS, parse_packet
from firmware_iface.sip.notices import CannotHear, LegChanged, LegClosed, LegOpened, Notice, Parties, Tapped
from firmware_iface.sip.receiver import LegReceiver
from firmware_iface.sip.signalled_board import start_of

_BLOCK_SAMPLES = 10 * RATE
_SWEEP_SECONDS = 1.0
# Between two packets. Beyond them the clock has jumped, as between captures that were joined, or every call is over.
_MOST_BACK_SECONDS, _MOST_ON_SECONDS = 5.0, 700.0


@dataclass(slots=True)
class _Side:
    """Its audio is kept in stretches, so that silence takes no memory."""

    name: str
    pacer: Pacer
    receiver: LegReceiver
    length: int
    stretches: list[tuple[int, bytearray]] = field(default_factory=list)

    def catch_up(self, now: float) -> None:
        """Packets that waited for a missing one go on when they would have on a live line."""
        if self.receiver.is_waiting and now > (due := self.receiver.heard_at + REORDER_SECONDS):
            self.receiver.read(due, to_the_end=True)
            self.follow(due)

    def follow(self, now: float) -> None:
        for event in self.pacer.take(now, now):
            if type(event) is Audio:
                self._add(event.pcm)
            elif type(event) is Gap:
                self.length += event.samples
            elif type(event) is Rewind:
                self.length -= event.samples

    def _add(self, pcm: bytes) -> None:
        if pcm != bytes(len(pcm)):
            if not self.stretches or self.stretches[-1][0] + len(self.stretches[-1][1]) // 2 != self.length:
                self.stretches.append((self.length, bytearray()))
            self.stretches[-1][1].extend(pcm)
        self.length += len(pcm) // 2


@dataclass(slots=True)
class CapturedCall:
    start: CallStart
    unheard: str | None = None
    """Why none or only some of it can be heard."""
    _sides: list[_Side] = field(default_factory=list)
    _open: int = 0

    @property
    def sides(self) -> list[str]:
        return [side.name for side in self._sides]

    def blocks(self) -> Iterator[Samples]:
        """Of (samples, sides). It uses the audio up."""
        length = max((side.length for side in self._sides), default=0)
        for at in range(0, length, _BLOCK_SAMPLES):
            block = np.zeros((min(_BLOCK_SAMPLES, length - at), len(self._sides)), np.int16)
            for column, side in zip(block.T, self._sides, strict=True):
                spent = 0
                for begin, pcm in side.stretches:
                    if begin >= at + len(block):
                        break
                    part = np.frombuffer(pcm, np.int16)[max(at - begin, 0) : at + len(block) - begin]
                    column[max(begin - at, 0) :][: len(part)] = part
                    spent += begin + len(pcm) // 2 <= at + len(block)
                del side.stretches[:spent]
            yield block


class CaptureFile:
    def __init__(self, path: str) -> None:
        self.progress = 0.0
        self.has_calls = False
        self._path = path
        self._pairing = Pairing()
        self._calls: dict[Parties, CapturedCall] = {}
        self._legs: dict[int, tuple[Parties, _Side]] = {}

    def calls(self) -> Iterator[CapturedCall]:
        """Each when it ends. After the last, a SourceError tells of what could not be read."""
        try:
            with open(self._path, "rb") as file:
                size = os.fstat(file.fileno()).st_size
                for call in self._calls_in(file):
                    self.progress = file.tell() / size if size else 0.0
                    yield call
        except (OSError, SourceError) as error:
            how_much = "could read only part of" if self.has_calls else "cannot read"
            raise SourceError(f"{how_much} {self._path}: {cause_of(error)}") from error

    def _calls_in(self, file: BinaryIO) -> Iterator[CapturedCall]:
        pairing, now, shift, swept_at, damage = self._pairing, 0.0, 0.0, 0.0, None
        try:
            for time, link_type, frame in frames_in(file):
                if (step := time + shift - now) < -_MOST_BACK_SECONDS or step > _MOST_ON_SECONDS:
                    shift = now - time + (_MOST_ON_SECONDS if step > 0 else 0)
                if (now := max(now, time + shift)) - swept_at > _SWEEP_SECONDS:
                    swept_at = now
                    self._sweep(now)
                pairing.feed(link_type, frame, now)
                for notice in pairing.take():
                    if call := self._take(notice, now):
                        yield call
        except SourceError as error:
            damage = error
        pairing.finish()
        yield from filter(None, (self._take(notice, now) for notice in pairing.take()))
        if damage:
            raise damage
        if pairing.unwrapper.cut_short > 10 * self.has_calls:
            raise SourceError("its packets were cut short; capture them whole, as with tcpdump -s 0")
        if pairing.unwrapper.unknown_link is not None and not self.has_calls:
            raise SourceError(f"its link type is {pairing.unwrapper.unknown_link}; capture on Ethernet or `any`")

    def _sweep(self, now: float) -> None:
        self._pairing.sweep(now)
        for _, side in self._legs.values():
            side.catch_up(now)
            side.follow(now)

    def _take(self, notice: Notice, now: float) -> CapturedCall | None:
        """Gives the call that this ends."""
        match notice:
            case Tapped(packets):
                for leg, data in packets:
                    if packet := parse_packet(data):
                        side = self._legs[leg][1]
                        side.catch_up(now)
                        side.receiver.add(packet, now)
                        side.receiver.read(now)
                        side.follow(now)
            case LegOpened(leg, parties, name, media):
                call, pacer = self._calls.setdefault(parties, self._new_call(parties)), Pacer(Stream(""), now)
                side = _Side(name or "", pacer, LegReceiver(pacer, media.names), round(notice.seconds_ago * RATE))
                call._sides.append(side)
                call._open += 1
                self._legs[leg] = parties, side
            case LegChanged(leg, media):
                self._legs[leg][1].receiver.rename(media.names, now)
            case LegClosed(leg, _, inferred):
                return self._close(*self._legs.pop(leg), now, inferred)
            case CannotHear(parties, cause):
                return self._new_call(parties, cause)
        return None

    def _new_call(self, parties: Parties, unheard: str | None = None) -> CapturedCall:
        self.has_calls = True
        return CapturedCall(start_of(parties, "capture"), unheard)

    def _close(self, parties: Parties, side: _Side, now: float, inferred: bool) -> CapturedCall | None:
        side.catch_up(now)
        side.receiver.read(now, to_the_end=True)
        side.pacer.finish(now, ends_now=not inferred)
        side.follow(now)
        call = self._calls[parties]
        call.unheard, call._open = call.unheard or side.receiver.obstacle, call._open - 1
        return None if call._open else self._calls.pop(parties)
