"""Decodes one part of a recording with FFmpeg's libraries, past any damage, and notes what was lost."""

import io
import re
from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from firmware_iface.audio import RATE
from firmware_iface.errors import SourceError
from firmware_iface.recording.formats import Bare, Block, check_limits
from firmware_iface.recording.parts import Part, Wav, Window

# Nothing that names other files, as playlists do; and no protocol by which one could be opened.
_CONTAINERS = "aac,aiff,amr,asf,au,avi,caf,flac,ircam,matroska,mov,mp3,nistsphere,ogg,pvf,voc,w64,wav"
_OPTIONS = {"protocol_whitelist": "none", "max_pixels": "1"}  # Nor is cover art unpacked.
_MAX_BLOCK_VALUES = 1 << 20
_ID3_TAG = re.compile(rb"ID3[\x02-\x04]\0.([\0-\x7f]{4})", re.DOTALL)
_TAGS = (b"TAG", b"APETAGEX")
_LONGEST_FRAME_BYTES = 4096
_GAP_SECONDS, _LOSS_SECONDS = 0.05, 0.5  # Recorders leave out up to 0.4 s of silence at a time.
_MAX_FILLED_SECONDS = 3600


class LibraryDecoding:
    def __init__(self, part: Part, bare: Bare | None) -> None:
        self.part = part
        self.loss: str | None = None
        """The first sign that some of it could not be read."""
        self.seconds = 0.0
        self._container = _open(part, bare)
        if not (tracks := self._container.streams.audio) or not tracks[0].codec_context:
            raise SourceError("its coding cannot be read" if tracks else "it holds no audio")
        if len(tracks) > 1:
            self.loss = f"only the first of its {len(tracks)} audio tracks was heard"
        self._track, self._codec = tracks[0], tracks[0].codec_context
        self.rate, self.channels = check_limits(self._codec.sample_rate, self._codec.channels)
        self._gathered, self._form = av.AudioFifo(), (0, "", "")
        self._skip_until = self._lost_bytes = 0

    def close(self) -> None:
        self._container.close()

    def blocks(self, seconds: float) -> Iterator[Block]:
        """Of as many samples as `seconds` have at 8 kHz; from a live pipe, as much as has come."""
        tick, expected, filled, enough = float(self._track.time_base or 0), None, 0.0, 0.0
        for frame in self._frames(seconds):
            if frame is None:
                yield from self._take()
                continue
            if (form := (frame.rate, frame.format.name, frame.layout.name)) != self._form:
                yield from self._take()
                if frame.format.name.startswith("s64"):
                    raise SourceError("its samples are integers of 64 bits, which cannot be read")
                _, channels = check_limits(frame.rate, frame.layout.nb_channels)
                self._gathered, self._form = av.AudioFifo(), form
                enough = min(seconds * RATE, _MAX_BLOCK_VALUES // channels)
            length = frame.samples / frame.rate
            if frame.pts is not None:
                time, frame.pts = frame.pts * tick, None
                if expected is not None and (gap := time - expected) > _GAP_SECONDS:
                    yield from self._take()
                    filled += gap
                    yield from self._silence(gap, fill=filled < _MAX_FILLED_SECONDS)
                expected = time + length
            self._gathered.write(frame)
            self.seconds += length
            if self._gathered.samples >= enough:
                yield from self._take()
        yield from self._take()
        if (stated := self._stated_seconds()) > self.seconds + _LOSS_SECONDS:
            self.loss = self.loss or f"it ends after {self.seconds:.1f} of its {stated:.1f} s"

    def _frames(self, seconds: float) -> Iterator[av.AudioFrame | None]:
        """None where the next may have to be waited for."""
        try:
            if isinstance(self.part, Wav):
                is_mpeg = self._codec.name.startswith("mp")  # Its frames do not keep to the WAV's blocks.
                for data in self.part.packets(seconds):
                    for packet in self._codec.parse(data) if is_mpeg else [av.Packet(data)]:
                        yield from self._decode(packet)
                    yield None
            else:
                for demuxed in self._container.demux(self._track):
                    yield from self._decode(demuxed)
        except av.FFmpegError:
            self._lost_bytes += _LONGEST_FRAME_BYTES
        if self._lost_bytes >= _LONGEST_FRAME_BYTES:  # Less is a last frame that was cut short.
            self._note_damage()

    def _decode(self, packet: Any) -> list[av.AudioFrame]:
        if self._skip_until and packet.size and (packet.pos or 0) + packet.size <= self._skip_until:
            return []
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            # Between joined MP3s lie their tags, which may hold a picture.
            if tag := _ID3_TAG.search(start := bytes(packet)[:256]):
                self._skip_until = (packet.pos or 0) + sum(byte << 7 * n for n, byte in enumerate(tag[1][::-1]))
            elif not start.startswith(_TAGS):
                self._lost_bytes += packet.size
            return []
        if self._lost_bytes and frames and packet.size and self.seconds:
            self._note_damage()
        if frames and self._lost_bytes < _LONGEST_FRAME_BYTES:
            self._lost_bytes = 0
        return frames

    def _note_damage(self) -> None:
        self.loss = self.loss or f"it is damaged at {self.seconds:.1f} s"

    def _take(self) -> Iterator[Block]:
        if frame := self._gathered.read():
            values = frame.to_ndarray()
            yield Block(values.T if frame.format.is_planar else values.reshape(frame.samples, -1), frame.rate)

    def _silence(self, seconds: float, *, fill: bool) -> Iterator[Block]:
        """So that later times are right."""
        if seconds > _LOSS_SECONDS:
            self.loss = self.loss or f"{seconds:.1f} s are missing at {self.seconds:.1f} s"
        if fill:
            rate = self._form[0]
            for left in range(round(seconds * rate), 0, -rate):
                yield Block(np.zeros((min(left, rate), 1), np.int16), rate)
            self.seconds += seconds

    def _stated_seconds(self) -> float:
        """0 where the library may only have guessed."""
        track, kind = self._track, self._container.format.name.partition(",")[0]
        seconds = float((track.duration or 0) * (track.time_base or 0))
        if kind == "mp3" and isinstance(self.part, Window):
            # A guess is made from the file's length, so it never needs more bytes than there are.
            return seconds if seconds * (self._codec.bit_rate or 0) / 8 > 1.01 * self.part.length else 0
        return seconds if kind in ("flac", "mov") else 0


def _open(part: Any, bare: Bare | None) -> av.container.InputContainer:
    demuxer, options = None, {"format_whitelist": _CONTAINERS}
    if isinstance(part, Wav):
        part, demuxer = io.BytesIO(part.header), "wav"
    elif bare:
        demuxer, options = bare.demuxer, {"sample_rate": str(bare.rate)} if bare.rate else {}
    try:
        container: av.container.InputContainer = av.open(part, "r", demuxer, _OPTIONS | options)
    except av.FFmpegError as error:
        if demuxer:
            raise SourceError("its header is damaged, or names a coding that cannot be read") from error
        raise SourceError(
            "its format is unknown, or its recorder never finished it; use WAV, FLAC, MP3, Ogg, M4A, AMR, "
            "or a bare .ulaw, .alaw, .sln, .gsm or .g722"
        ) from error
    return container
