"""What an RTP payload type stands for."""

from typing import NamedTuple

from firmware_iface.codings import Coding


class Format(NamedTuple):
    payload_type: int
    coding: Coding
    rate: int
    ticks: int = 1
    """Of its timestamps, for each sample."""
