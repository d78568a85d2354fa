"""Finds the presses in RFC 4733 packets, as real senders send them.

By the standard, all packets of a press have the timestamp of its start, the first has the marker, and the last is sent
three times. Senders also advance the timestamp with each packet or with each repeat of the end, keep one timestamp for
every press, leave out the marker or the end, and send nothing but the end.
"""

from typing import NamedTuple

from firmware_iface.events import KEYS, Key
from firmware_iface.network.rtp import Packet, signed

_NEXT_PACKET_SECONDS = 0.15  # the packets of one press are at most 50 ms apart
_LONGEST_DURATION = 0xFFFF  # a longer press goes on under a timestamp that is so much later
_END_REPEATS = 3


class _KeyReport(NamedTuple):
    code: int
    is_end: bool
    duration: int
    timestamp: int
    marker: bool
    arrival: float


class KeyReader:
    def __init__(self) -> None:
        self._first: _KeyReport | None = None
        self._last: _KeyReport | None = None
        self._ends = 0

    def read(self, packet: Packet, now: float) -> Key | None:
        if len(payload := packet.payload) < 4:
            return None
        duration = int.from_bytes(payload[2:4], "big")
        report = _KeyReport(payload[0], payload[1] > 127, duration, packet.timestamp, packet.marker, now)
        is_new = not (self._first and self._last and self._continues(self._first, self._last, report))
        if is_new:
            self._first, self._ends = report, 0
        self._last, self._ends = report, self._ends + report.is_end
        return Key(KEYS[report.code]) if is_new and report.code < len(KEYS) else None

    def _continues(self, first: _KeyReport, last: _KeyReport, report: _KeyReport) -> bool:
        if report.code != last.code:
            return False
        since = signed(report.timestamp - last.timestamp, 32)
        is_prompt = report.arrival - last.arrival < _NEXT_PACKET_SECONDS
        if self._ends and report.is_end:
            is_repeat = not report.marker and (not first.is_end or self._ends < _END_REPEATS)
            return not since or (is_prompt and is_repeat)
        if self._ends:  # An update may have been put after the end.
            return not since and not report.marker and report.duration > first.duration
        if not since:
            return not report.marker or report.duration >= last.duration
        if report.duration > last.duration:
            return is_prompt
        follows_on = is_prompt and (report.is_end or 0 < since <= last.duration)
        return not report.marker and (follows_on or since == _LONGEST_DURATION)
