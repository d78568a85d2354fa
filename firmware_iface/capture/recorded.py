"""The calls in a capture file, heard through the tap's own code on the file's clock."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import BinaryIO

import numpy as np

from firmware_iface.audio import RATE, Samples
from firmware_iface.capture.files import frames_in
from firmware_iface.capture.pairing import Pairing
from firmware_iface.capture.shelf import BLOCK_SAMPLES, Shelf, ShelvedAudio
from firmware_iface.errors import SourceError, cause_of
from firmware_iface.events import Audio, CallStart, Gap, Rewind, Stream
from firmware_iface.network.pacer import Pacer
from firmware_iface.network.rtp import REORDER_SECONDS, Packet, parse_packet
from firmware_iface.sip.notices import (
    CannotHear,
    LegAnswered,
    LegChanged,
    LegClosed,
    LegOpened,
    Notice,
    Parties,
    Tapped,
)
from firmware_iface.sip.receiver import LegReceiver
from firmware_iface.sip.signalled_board import start_of

_STRAY_CUT_PACKETS = 10  # beside calls that are whole, so many say nothing about how it was captured
_SWEEP_SECONDS = 1.0
# Between two packets. Beyond them the clock has jumped, as between captures that were joined, or every call is over.
_MOST_BACK_SECONDS, _MOST_ON_SECONDS = 5.0, 700.0


@dataclass(slots=True)
class _Side:
    pacer: Pacer
    receiver: LegReceiver
    audio: ShelvedAudio

    def hear(self, packet: Packet, now: float) -> None:
        self.catch_up(now)
        self.receiver.add(packet, now)
        self.receiver.read(now)

    def catch_up(self, now: float) -> None:
        """Packets that waited for a missing one go on when they would have on a live line."""
        if self.receiver.is_waiting and now > (due := self.receiver.heard_at + REORDER_SECONDS):
            self.receiver.read(due, to_the_end=True)
            self.follow(due)

    def follow(self, now: float) -> None:
        """Once a sweep is enough, as nobody waits for the audio."""
        for event in self.pacer.take(now, now):
            if type(event) is Audio:
                self.audio.add(event.pcm)
            elif type(event) is Gap:
                self.audio.length += event.samples
            elif type(event) is Rewind:
                self.audio.length -= event.samples

    def finish(self, now: float, *, ends_now: bool) -> None:
        self.catch_up(now)
        self.receiver.read(now, to_the_end=True)
        self.pacer.finish(now, ends_now=ends_now)
        self.follow(now)


@dataclass(slots=True)
class CapturedCall:
    start: CallStart
    unheard: str | None = None
    """Why none or only some of it can be heard."""
    answered_at: float = 0.0
    """In seconds of its audio, which begins with any early media; infinite if nobody answered."""
    sides: list[str] = field(default_factory=list)
    audio: list[ShelvedAudio] = field(default_factory=list)
    """Of each side."""

    def blocks(self) -> Iterator[Samples]:
        """Of (samples, sides). It uses the audio up."""
        length = max((side.length for side in self.audio), default=0)
        for number, at in enumerate(range(0, length, BLOCK_SAMPLES)):
            yield np.column_stack([np.frombuffer(side.take(number), np.int16) for side in self.audio])[: length - at]


@dataclass(slots=True)
class _UnderWay:
    call: CapturedCall
    began: float
    open_legs: int = 0


class CaptureFile:
    def __init__(self, path: str) -> None:
        self.progress = 0.0
        self.has_calls = False
        self._path = path
        self._pairing = Pairing()
        self._shelf = Shelf()
        self._calls: dict[Parties, _UnderWay] = {}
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
        if pairing.unwrapper.cut_short > (_STRAY_CUT_PACKETS if self.has_calls else 0):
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
                        self._legs[leg][1].hear(packet, now)
            case LegOpened():
                self._open(notice, now)
            case LegAnswered(leg):
                under_way = self._calls[self._legs[leg][0]]
                under_way.call.answered_at = now - under_way.began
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

    def _open(self, opened: LegOpened, now: float) -> None:
        if not (under_way := self._calls.get(opened.parties)):
            under_way = self._calls[opened.parties] = _UnderWay(self._new_call(opened.parties), now)
            under_way.call.answered_at = inf if opened.early else 0.0
        pacer, audio = Pacer(Stream(""), now), ShelvedAudio(self._shelf, round(opened.seconds_ago * RATE))
        under_way.call.sides.append(opened.side or "")
        under_way.call.audio.append(audio)
        under_way.open_legs += 1
        self._legs[opened.leg] = opened.parties, _Side(pacer, LegReceiver(pacer, opened.media.names), audio)

    def _close(self, parties: Parties, side: _Side, now: float, inferred: bool) -> CapturedCall | None:
        side.finish(now, ends_now=not inferred)
        under_way = self._calls[parties]
        under_way.call.unheard = under_way.call.unheard or side.receiver.obstacle
        under_way.open_legs -= 1
        return None if under_way.open_legs else self._calls.pop(parties).call
