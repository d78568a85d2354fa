"""What a worker keeps for each line, and for each stream of audio on it."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

from appliance.service.workers.backlog import BYTES_PER_SECOND, Backlog
from appliance.service.workers.message_recorder import MessageRecorder
from appliance.service.workers.messages import Counts, LineOrder
from appliance.speech.decoder import Decoding, Plan
from appliance.speech.spotting import Hit
from firmware_iface.audio import FRAME_BYTES, RATE
from firmware_iface.board import Board
from firmware_iface.events import CallEnd, Stream

CLIP_MARGIN_SECONDS = 0.5
_RECENT_BYTES = 12 * BYTES_PER_SECOND
_HITS_REMEMBERED = 32


@dataclass(slots=True, eq=False)
class ServedLine:
    number: int
    order: LineOrder
    board: Board
    tracks: list[Track] = field(default_factory=list)
    closed_bytes: int = 0  # the length of its streams that are over
    late_frames: int = 0  # but for those that its open streams' decoders count
    lost_bytes: int = 0
    most_bytes: int = 0  # so that its total does not fall when silence is taken back

    def counts(self) -> Counts:
        position, late, level = self.closed_bytes, self.late_frames, None
        for track in self.tracks:
            position += track.position
            late += track.decoding.late_frames
            if (heard := track.stream.level) is not None and (level is None or heard > level):
                level = heard
        self.most_bytes = max(self.most_bytes, position)
        frames, lost = -(-self.most_bytes // FRAME_BYTES), -(-self.lost_bytes // FRAME_BYTES)
        # A frame can be late both at the front end and at the scorer, and then be shed.
        return Counts(frames, min(late, frames - lost), lost, level, self.board.is_starting)


@dataclass(slots=True, eq=False)
class Track:
    number: int
    line: ServedLine
    stream: Stream
    decoding: Decoding
    backlog: Backlog | None  # where its source has bursts
    recent: RecentAudio | None = None
    plans: dict[int, Plan | None] = field(default_factory=dict)  # by slot
    position: int = 0  # in bytes, fed or lost
    call_end: CallEnd | None = None  # waits for the call's last hits
    finished: bool = False
    is_private: bool = False
    recorder: MessageRecorder | None = None
    grammar_from: int = 0  # the position before which its grammar must hear nothing again
    told_until: float | None = None  # after a rewind, hits that end before this second have all been told,
    told: deque[Hit] = field(default_factory=lambda: deque(maxlen=_HITS_REMEMBERED))  # and so have these

    def is_new(self, hit: Hit) -> bool:
        """Whether it is not one that is heard a second time. It is remembered."""
        until = self.told_until
        if until is not None and (hit.end < until or any(_is_same(hit, told) for told in self.told)):
            return False
        self.told.append(hit)
        return True

    @property
    def seconds(self) -> float:
        return self.position / BYTES_PER_SECOND


def _is_same(hit: Hit, other: Hit) -> bool:
    is_alike = (hit.phrase, hit.list_name, hit.is_exception) == (other.phrase, other.list_name, other.is_exception)
    return is_alike and hit.start < (other.start + other.end) / 2 < hit.end


class RecentAudio:
    """The last seconds of a stream, for clips and for a decoder that must hear them again."""

    def __init__(self) -> None:
        # One growing buffer would now and then be moved whole, in the same period for all calls that began together.
        self._pieces: deque[bytes] = deque()
        self._bytes = 0

    def add(self, pcm: bytes) -> None:
        self._pieces.append(pcm)
        self._bytes += len(pcm)
        while self._bytes - len(self._pieces[0]) >= _RECENT_BYTES:
            self._bytes -= len(self._pieces.popleft())

    def skip(self, samples: int) -> None:
        self.add(bytes(min(2 * samples, _RECENT_BYTES)))

    def take_back(self, samples: int) -> None:
        kept = b"".join(self._pieces)[: -2 * samples]
        self._pieces, self._bytes = deque([kept]), len(kept)

    def last(self, count: int) -> bytes:
        """So many bytes, with silence for those that are no longer known."""
        return b"".join(self._pieces)[max(self._bytes - count, 0) :].rjust(count, b"\0")

    def clip(self, start_ago: float, end_ago: float) -> bytes:
        """Between two moments, in seconds before the last sample, with a margin on each side."""
        start, end = (
            max(self._bytes - 2 * round(ago * RATE), 0)
            for ago in (start_ago + CLIP_MARGIN_SECONDS, end_ago - CLIP_MARGIN_SECONDS)
        )
        return b"".join(self._pieces)[start:end]
