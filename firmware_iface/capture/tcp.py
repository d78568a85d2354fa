"""Finds SIP messages in TCP segments, which may be repeated, out of order or missing, without I/O."""

from __future__ import annotations

from firmware_iface.capture.layers import Datagram, Endpoint
from firmware_iface.forgetting import trim
from firmware_iface.sip.message import (
    BLANK_LINE,
    MAX_MESSAGE_BYTES,
    START_LINE,
    SipMessage,
    content_length,
    read_message,
)

_MOST_RUNS, _MOST_STRAYS = 1024, 128
_LONGEST_START = 32  # of a first line, before it must look like SIP

_Place = tuple[Endpoint, Endpoint, int]


class TcpMessages:
    """A run of segments begins with any that begins a message, so a hole costs only the message that it is in."""

    def __init__(self) -> None:
        self._runs: dict[_Place, bytes] = {}
        """What is not yet a whole message, by the place of the segment that must follow."""
        self._strays: dict[_Place, bytes] = {}

    def feed(self, segment: Datagram) -> list[SipMessage]:
        """A message whose segments are repeated comes again, as it may by UDP."""
        sender, receiver, data, sequence = segment
        place = sender, receiver, sequence or 0
        if place not in self._runs and not START_LINE.match(data):
            self._strays[place] = data[:MAX_MESSAGE_BYTES]
            trim(self._strays, _MOST_STRAYS)
            if not _may_be_sip(data):
                return []
        unread = self._runs.pop(place, b"")
        while data:
            unread += data
            place = sender, receiver, (place[2] + len(data)) & 0xFFFFFFFF
            data = self._strays.pop(place, b"")
        messages, unread = _whole_messages(unread)
        if messages or (unread and _may_be_sip(unread)):
            self._runs[place] = unread[:MAX_MESSAGE_BYTES]
            trim(self._runs, _MOST_RUNS)
        return messages


def _may_be_sip(data: bytes) -> bool:
    return len(data) < _LONGEST_START or (len(data) <= MAX_MESSAGE_BYTES and bool(START_LINE.match(data)))


def _whole_messages(data: bytes) -> tuple[list[SipMessage], bytes]:
    messages: list[SipMessage] = []
    while (blank := BLANK_LINE.search(data := data.lstrip(b"\r\n"))) and (head := read_message(data[: blank.end()])):
        if (end := blank.end() + content_length(head.headers, 0)) > len(data):
            break
        messages += filter(None, [read_message(data[:end])])
        data = data[end:]
    return messages, data
