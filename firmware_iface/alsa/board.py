"""`alsa:` sources: one capture device, with a line on each channel that is asked for."""

from concurrent.futures import Future
from dataclasses import dataclass

import alsaaudio

from firmware_iface.alsa.mixer import set_gains
from firmware_iface.alsa.pcm import Pcm, close_pcm, open_pcm
from firmware_iface.alsa.playback import Playback
from firmware_iface.alsa.rate_check import RateCheck
from firmware_iface.audio import RATE, Samples
from firmware_iface.background import on_own_thread
from firmware_iface.behaviour import Ability, Address, Behaviour, Calls
from firmware_iface.device_board import DeviceBoard
from firmware_iface.errors import SourceError
from firmware_iface.events import Audio, Closed, Gap, Opened, Played, Stream
from firmware_iface.resampler import Resampler
from firmware_iface.settings import LineSettings, SourceSettings

_PERIODS = 50  # How long the worker may be held up without loss; it adds no delay.
_STALL_SECONDS = 2.0


@dataclass(slots=True)
class _Capture:
    pcm: Pcm
    resampler: Resampler
    rate_check: RateCheck
    asked_channels: int
    last_read: float | None = None


class AlsaBoard(DeviceBoard[_Capture]):
    BEHAVIOUR = Behaviour(
        "hw:CARD=Device",
        Address.SOUND_CARD,
        Calls.INFERRED,
        Ability.PLAY | Ability.SET_GAIN,
        keys=("rate", "channels", "format", "playback"),
        analogue=True,
        many_lines=True,
    )

    def __init__(self, source: SourceSettings) -> None:
        super().__init__(source)
        self._streams: dict[str, Stream] = {}
        self._taps: list[tuple[Stream, int]] | None = None
        """The stream and channel of each line that the device can feed; None when lines or device have changed."""
        self._unfed: set[str] = set()
        self._heard_until = 0.0
        self._loss: str | None = None
        self._gains: dict[int, int] | None = None
        self._setting_gains: Future[None] | None = None
        self._playback: Playback | None = None

    def set_line(self, line: LineSettings) -> None:
        super().set_line(line)
        self._taps = None

    def remove_line(self, name: str) -> None:
        super().remove_line(name)
        self._taps = None
        self._unfed.discard(name)
        if stream := self._streams.pop(name, None):
            self.stop(stream)
            if self._loss:
                self._report(stream, Gap(round((self._polled - self._heard_until) * RATE), self._loss))
            self._report(stream, Closed())

    def play(self, stream: Stream, prompt: Samples) -> None:
        if self._streams.get(stream.line) is not stream:
            return
        if self._device is None:
            self._report(stream, Played())
            return
        self._playback = self._playback or Playback(self.source.playback or self.source.address, self._device.pcm)
        self._playback.prompts[stream] = self.lines[stream.line].channel, prompt, 0

    def stop(self, stream: Stream) -> None:
        if self._playback:
            self._playback.prompts.pop(stream, None)

    def _open(self) -> Future[_Capture]:
        source, needed = self.source, self._needed_channels()

        def open_capture() -> _Capture:
            pcm = open_pcm(
                source.address, alsaaudio.PCM_CAPTURE, _PERIODS, needed, source.rate, source.channels, source.format
            )
            return _Capture(pcm, Resampler(pcm.rate, RATE, pcm.channels), RateCheck(pcm.rate), needed)

        return on_own_thread(open_capture)

    def _shut(self, device: _Capture) -> None:
        close_pcm(device.pcm)

    def _lost(self) -> None:
        self._taps = self._gains = None
        self._loss = "device lost"
        self._end_playback()

    def _serve(self, device: _Capture, now: float) -> None:
        if self._setting_gains and self._setting_gains.done():
            self._finish_gains(self._setting_gains)
        if data := self._read(device, now):
            self._deliver(device, data, now)
        elif device.last_read is None:
            device.last_read = now
        elif now - device.last_read > _STALL_SECONDS:
            raise SourceError("the device has stopped giving audio")
        if self._playback:
            self._play(self._playback, now)
        if self._taps is not None and self._unfed and self._could_give_more_channels(device):
            self._drop_device()

    def _read(self, device: _Capture, now: float) -> bytes:
        periods = []
        for _ in range(2 * _PERIODS):  # A device without a clock would never run dry.
            try:
                frames, data = device.pcm.handle.read()
            except alsaaudio.ALSAAudioError as error:
                raise SourceError(str(error)) from error
            if frames == 0:
                break
            if frames > 0:
                periods.append(data)
            else:
                # The next read starts the device again. What was read just before goes with the gap.
                self._loss, device.last_read = "overrun", now
                device.rate_check.restart()
                periods.clear()
        return b"".join(periods)

    def _deliver(self, device: _Capture, data: bytes, now: float) -> None:
        pcm = device.pcm
        interleaved = pcm.coding.decode(data).reshape(-1, pcm.channels)
        samples = device.resampler.convert(interleaved)
        if self._loss:
            if (lost := round((now - self._heard_until) * RATE) - len(samples)) > 0:
                self._reports += [(stream, Gap(lost, self._loss)) for stream in self._streams.values()]
            self._loss = None
        if self._taps is None:
            self._working()
            self._taps = self._connect_lines(pcm)
            self._start_gains(pcm)
        self._heard_until = device.last_read = now
        if size := 2 * len(samples):
            by_channel, ready = samples.T.tobytes(), self._arrival(now)
            self._reports += [(stream, Audio(by_channel[n * size : (n + 1) * size], ready)) for stream, n in self._taps]
        device.rate_check.count(len(interleaved), now)
        if real := device.rate_check.wrong_rate:
            self._set_fault("rate", f"{self.source} states {pcm.rate} Hz but gives about {real}; set its real rate")
        else:
            self._set_fault("rate", None)

    def _connect_lines(self, pcm: Pcm) -> list[tuple[Stream, int]]:
        taps = []
        for name, line in self.lines.items():
            if line.channel >= pcm.channels:
                self._unfed.add(name)
                lack = f"{self.source} has no channel {line.channel}: it gave {pcm.channels}, counted from 0"
                self._set_fault("device", lack, name)
                continue
            self._unfed.discard(name)
            self._set_fault("device", None, name)
            if name not in self._streams:
                self._streams[name] = Stream(name, line.side)
                self._report(self._streams[name], Opened())
            taps.append((self._streams[name], line.channel))
        return taps

    def _needed_channels(self) -> int:
        return 1 + max(line.channel for line in self.lines.values())

    def _could_give_more_channels(self, device: _Capture) -> bool:
        """A device that converts gave only the channels that were needed when it was opened."""
        is_fixed = self.source.channels or device.pcm.name.startswith("hw:")
        return not is_fixed and self._needed_channels() > device.asked_channels

    def _start_gains(self, pcm: Pcm) -> None:
        gains = {line.channel: line.gain for line in self.lines.values() if line.gain is not None}
        if gains != self._gains and not self._setting_gains:
            self._gains, self._setting_gains = gains, on_own_thread(lambda: set_gains(pcm, gains))

    def _finish_gains(self, setting: Future[None]) -> None:
        self._setting_gains = self._taps = None  # They may have been changed again meanwhile.
        try:
            setting.result()
            self._set_fault("gain", None)
        except SourceError as error:
            self._set_fault("gain", f"{self.source}: {error}")

    def _play(self, playback: Playback, now: float) -> None:
        try:
            for stream in playback.advance(now):
                self._set_fault("playback", None)
                self._report(stream, Played())
        except SourceError as error:
            self._set_fault("playback", f"{self.source}: cannot play prompts: {error}")
            self._end_playback()

    def _end_playback(self) -> None:
        if playback := self._playback:
            # Whoever waits for the end of a prompt must not wait for ever.
            self._reports += [(stream, Played()) for stream in playback.prompts]
            self._playback = None
            on_own_thread(playback.close)
