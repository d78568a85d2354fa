"""RTP packets, written from the standard and sharing no code with the reader."""

import struct

from firmware_iface.codings import CODINGS

LINEAR, KEYS, MARKER = 97, 101, 128


def packet(sequence, timestamp, payload, kind=LINEAR, source=1):
    return struct.pack("!BBHII", 0x80, kind, sequence % 2**16, timestamp % 2**32, source) + payload


def packets(samples, source=1, sequence=-20, timestamp=-4800, kind=LINEAR, size=160):
    """By default both counters wrap in the course of them. Only the first gets a marker."""
    coding = CODINGS["S16_BE" if kind else "MU_LAW"]
    return [
        packet(sequence + n, timestamp + at, coding.encode(samples[at : at + size]), kind % 128 if n else kind, source)
        for n, at in enumerate(range(0, len(samples) - size + 1, size))
    ]


def key_packet(sequence, code, timestamp, duration, is_end, marker, source=1):
    return packet(
        sequence, timestamp, struct.pack("!BBH", code, 128 * is_end, duration), KEYS | MARKER * marker, source
    )
