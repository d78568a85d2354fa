"""What a worker keeps for each line, and for each stream of audio on it."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

from appliance.service.workers.messages import Counts, LineOrder
from appliance.speech.decoder import Decoding
from firmware_iface.audio import FRAME_BYTES, RATE
from firmware_iface.board import Board
from firmware_iface.events import CallEnd, Event, Stream

BYTES_PER_SECOND = 2 * RATE
CLIP_MARGIN_SECONDS = 0.5
_RECENT_BYTES = 12 * BYTES_PER_SECOND


@dataclass(slots=True, eq=False)
class ServedLine:
    number: int
    order: LineOrder
    board: Board
    tracks: list[Track] = field(default_factory=list)
    closed_bytes: int = 0  # the length of its streams that are over
    late_frames: int = 0  # but for those that its open streams' decoders count
    lost_bytes: int = 0

    def counts(self) -> Counts:
        position, late, level = self.closed_bytes, self.late_frames, None
        for track in self.tracks:
            position += track.position
            late += track.decoding.late_frames
            if (heard := track.stream.level) is not None and (level is None or heard > level):
                level = heard
        frames, lost = -(-position // FRAME_BYTES), -(-self.lost_bytes // FRAME_BYTES)
        # A frame can be late both at the front end and at the scorer, and then be shed.
        return Counts(frames, min(late, frames - lost), lost, level)


@dataclass(slots=True, eq=False)
class Track:
    number: int
    line: ServedLine
    stream: Stream
    decoding: Decoding
    recent: RecentAudio | None
    position: int = 0  # in bytes, fed or lost
    call_end: CallEnd | None = None  # waits for the call's last hits
    finished: bool = False
    held: deque[Event] = field(default_factory=deque)  # from a peer that is ahead of real time
    fed_until: float = 0.0  # when the decoder would have had its audio from a peer that is not

    @property
    def seconds(self) -> float:
        return self.position / BYTES_PER_SECOND


class RecentAudio:
    """The last seconds of a stream, from which clips are cut."""

    def __init__(self) -> None:
        self._pcm = bytearray()

    def add(self, pcm: bytes) -> None:
        self._pcm += pcm
        del self._pcm[:-_RECENT_BYTES]

    def skip(self, samples: int) -> None:
        self.add(bytes(min(2 * samples, _RECENT_BYTES)))

    def clip(self, start_ago: float, end_ago: float) -> bytes:
        """Between two moments, in seconds before the last sample, with a margin on each side."""
        start, end = (
            max(len(self._pcm) - 2 * round(ago * RATE), 0)
            for ago in (start_ago + CLIP_MARGIN_SECONDS, end_ago - CLIP_MARGIN_SECONDS)
        )
        return bytes(self._pcm[start:end])
