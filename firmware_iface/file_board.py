"""`file:` sources: a recording played as one call, at the pace of a line."""

import os
import random
from collections.abc import Generator
from concurrent.futures import Future
from pathlib import Path

from firmware_iface.audio import FRAME_BYTES, FRAME_SECONDS
from firmware_iface.background import on_disk_thread
from firmware_iface.behaviour import Ability, Address, Behaviour, Calls
from firmware_iface.board import Board
from firmware_iface.errors import SourceError
from firmware_iface.events import BOX_HUNG_UP, Audio, CallEnd, CallStart, Closed, Ended, Opened, Stream
from firmware_iface.recording import Recording
from firmware_iface.recording.footprint import release_unused_code
from firmware_iface.settings import LineSettings, SourceSettings

_BLOCK_SECONDS = 2.0


class _Playback:
    """One line's place in the recording, with the next block read ahead."""

    def __init__(self, source: SourceSettings, line: LineSettings) -> None:
        self.stream = Stream(line.name, line.side)
        self.next_frame = 0
        """The tick of the monotonic clock at which the next frame is ready; 0 before the start."""
        self.pcm = b""
        self.offset = 0
        self.exhausted = False
        # Lines that start together must not all go to the disk in the same period.
        self.low_water = random.randrange(100, 300) * FRAME_BYTES
        self._blocks = _channel_blocks(source, line.channel)
        self._reading: Future[bytes] | None = None

    def top_up(self) -> None:
        if self._reading is None:
            self._reading = on_disk_thread(lambda: next(self._blocks, b""))
        elif self._reading.done():
            if self._reading.exception() and self.offset + FRAME_BYTES <= len(self.pcm):
                return  # The audio before the damage plays first.
            block, self._reading = self._reading.result(), None
            self.pcm, self.offset, self.exhausted = self.pcm[self.offset :] + block, 0, not block

    def close(self) -> None:
        on_disk_thread(self._blocks.close)


class FileBoard(Board):
    """Each line plays from the start. Frames become ready at the multiples of 10 ms of the monotonic clock."""

    BEHAVIOUR = Behaviour(
        "call.wav",
        Address.FILE,
        Calls.SIGNALLED,
        Ability.NOTHING,
        keys=("rate", "channels"),
        analogue=True,
        many_lines=True,
    )

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._playing: dict[str, _Playback] = {}

    def set_line(self, line: LineSettings) -> None:
        if line.name not in self.lines:
            self._playing[line.name] = _Playback(self.source, line)
        super().set_line(line)

    def remove_line(self, name: str) -> None:
        super().remove_line(name)
        if name in self._playing:
            self._finish(self._playing[name], "line removed")

    def hang_up(self, stream: Stream, end: CallEnd | None = None) -> None:
        if (playback := self._playing.get(stream.line)) and playback.stream is stream:
            self._finish(playback, end.cause if end else BOX_HUNG_UP)

    def _advance(self, now: float) -> None:
        tick = int(now / FRAME_SECONDS + 0.001)
        for playback in tuple(self._playing.values()):
            if len(playback.pcm) - playback.offset < playback.low_water and not self._prepare(playback, tick):
                continue
            start = playback.offset
            frames = min(tick + 1 - playback.next_frame, (len(playback.pcm) - start) // FRAME_BYTES)
            if frames > 0 or (playback.exhausted and tick >= playback.next_frame):
                playback.offset += (frames or 1) * FRAME_BYTES
                audio = Audio(playback.pcm[start : playback.offset], playback.next_frame * FRAME_SECONDS)
                self._reports.append((playback.stream, audio))
                playback.next_frame += frames

    def _prepare(self, playback: _Playback, tick: int) -> bool:
        """Reads ahead, starts the call or ends it; says whether there is audio to give."""
        try:
            if not playback.exhausted:
                playback.top_up()
        except SourceError as error:
            self._set_fault("device", str(error), playback.stream.line)
            self._finish(playback, "fault")
            return False
        if playback.offset >= len(playback.pcm):
            if playback.exhausted:
                self._finish(playback, "end of file")
            return False
        if not playback.next_frame:
            playback.next_frame = tick
            self._report(playback.stream, Opened(), CallStart("start of file"))
        return True

    def _finish(self, playback: _Playback, cause: str) -> None:
        self._playing.pop(playback.stream.line).close()
        if playback.next_frame:
            self._report(playback.stream, CallEnd(cause), Closed())
        self._report(playback.stream, Ended())


def _channel_blocks(source: SourceSettings, channel: int) -> Generator[bytes, None, None]:
    path = Path(source.address)
    if os.path.exists(path) and not os.path.isfile(path):
        raise SourceError(f"cannot read {path}: a file: source must be an ordinary file")
    with Recording(path) as recording:
        release_unused_code()
        if source.rate not in (None, recording.rate) or source.channels not in (None, recording.channels):
            raise SourceError(f"{path} has {recording.channels} channel(s) at {recording.rate} Hz, not what was stated")
        if channel >= recording.channels:
            raise SourceError(f"{path} has no channel {channel}: it has {recording.channels}, counted from 0")
        for block in recording.blocks(_BLOCK_SECONDS):
            yield block[:, channel].tobytes()
