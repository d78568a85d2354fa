"""Turns one RTP sender's ordered packets into audio and keys for a pacer, without I/O."""

from firmware_iface.audio import RATE
from firmware_iface.codings import CODINGS
from firmware_iface.errors import SourceError
from firmware_iface.network.linear_check import LinearCheck
from firmware_iface.network.pacer import Pacer
from firmware_iface.network.rtp import Packet, signed
from firmware_iface.network.rtp_format import Format
from firmware_iface.network.rtp_keys import KeyReader
from firmware_iface.resampler import Resampler
from firmware_iface.settings import RATES

COMFORT_NOISE = 13

_FIRST_DYNAMIC, _USUAL_KEYS = 96, 101
_STEREO_LINEAR = 10  # which Asterisk uses for one channel at 8 kHz
_USUAL_RATES = {11: 44100, 118: 16000}
_NAMES = {3: "GSM", 4: "G.723", 9: "G.722", 18: "G.729"}
_PACKETS_TO_PROVE = 5
_RATE_SECONDS = 3.0
_SHORTEST_PACKET_SECONDS = 0.015
_CURE = "make the sender use G.711 (ulaw or alaw)"


def is_key(packet: Packet) -> bool:
    kind = packet.payload_type
    return kind >= _FIRST_DYNAMIC and len(packet.payload) <= (16 if kind == _USUAL_KEYS else 4)


class RtpTimeline:
    """Tells a pacer where each packet's audio belongs, by its timestamp."""

    def __init__(self, pacer: Pacer) -> None:
        self.lost_packets = 0
        """Since the last audio."""
        self._pacer = pacer
        self._expected: int | None = None

    def restart(self) -> None:
        """The next timestamp has nothing to do with the last."""
        self._expected = None

    def add(self, packet: Packet, format: Format, samples: int, pcm: bytes, now: float) -> None:
        """The packet held `samples` at the format's rate; `pcm` is at the line's."""
        skipped = None
        if self._expected is not None:
            skipped = signed(packet.timestamp - self._expected, 32) * RATE // (format.rate * format.ticks)
            if packet.marker and not skipped:  # Some senders stop their clock for as long as they are silent.
                skipped = None
        lost = min(skipped or 0, self.lost_packets * samples * RATE // format.rate)
        self._expected, self.lost_packets = packet.timestamp + samples * format.ticks, 0
        self._pacer.add(pcm, now, skipped, lost)


class RtpReader:
    def __init__(self, pacer: Pacer, linear_rate: int | None) -> None:
        self.format: Format | None = None
        self._pacer = pacer
        self._linear_rate = linear_rate
        self._keys = KeyReader()
        self._resampler = Resampler(RATE, RATE)
        self._unproven: list[Packet] = []
        self._check: LinearCheck | None = None
        """While the coding is only a guess."""
        self._timeline = RtpTimeline(pacer)
        self._timed_from: tuple[float, int] | None = None
        self._true_rate: int | None = None

    def read(self, packet: Packet, lost_before: int, now: float) -> None:
        """Raises SourceError, with the cure, for audio that it cannot understand."""
        self._timeline.lost_packets += lost_before
        if is_key(packet):
            if key := self._keys.read(packet, now):
                self._pacer.signal(key)
        elif not packet.payload or packet.payload_type == COMFORT_NOISE:
            pass
        elif self.format and packet.payload_type == self.format.payload_type:
            self._hear(packet, self.format, now)
        elif format := self._new_format(packet):
            self.format, self._resampler = format, Resampler(format.rate, RATE)
            self._timeline.restart()
            is_guess = format.coding.width > 1 and not self._linear_rate
            self._check, self._timed_from, self._true_rate = LinearCheck() if is_guess else None, None, None
            waiting, self._unproven = self._unproven, []
            for each in [*waiting, packet]:
                self._hear(each, format, now)

    def _new_format(self, packet: Packet) -> Format | None:
        kind = packet.payload_type
        if kind in (0, 8):
            self._unproven.clear()
            return Format(kind, CODINGS["A_LAW" if kind else "MU_LAW"], RATE)
        if kind == _STEREO_LINEAR and not self._linear_rate:
            raise SourceError(f"payload type 10 is stereo; if it is Asterisk's c(slin), set rate = 8000, or {_CURE}")
        if kind < _FIRST_DYNAMIC and kind not in (_STEREO_LINEAR, 11):
            raise SourceError(f"payload type {kind} is {_NAMES.get(kind, 'an unknown codec')}; {_CURE}")
        # Nothing says what a dynamic type is, but only linear audio takes two bytes for each tick of its timestamp.
        self._unproven = [each for each in self._unproven[-_PACKETS_TO_PROVE:] if each.payload_type == kind]
        if self._unproven:
            last = self._unproven[-1]
            if 2 * signed(packet.timestamp - last.timestamp, 32) == len(last.payload):
                return Format(kind, CODINGS["S16_BE"], self._linear_rate or _USUAL_RATES.get(kind, RATE))
        self._unproven.append(packet)
        if len(self._unproven) >= _PACKETS_TO_PROVE:
            raise SourceError(f"payload type {kind} is not 16-bit linear audio in one channel; {_CURE}")
        return None

    def _hear(self, packet: Packet, format: Format, now: float) -> None:
        samples = format.coding.decode(packet.payload)
        if self._check:
            if self._check.refuses(samples):
                raise SourceError(f"payload type {format.payload_type} is not big-endian linear audio; {_CURE}")
            self._check_rate(packet, format, now)
        self._timeline.add(packet, format, len(samples), self._resampler.convert(samples[:, None]).tobytes(), now)

    def _check_rate(self, packet: Packet, format: Format, now: float) -> None:
        """Once, from how fast the timestamps run."""
        began, first = self._timed_from = self._timed_from or (now, packet.timestamp)
        if self._true_rate is None and now - began > _RATE_SECONDS:
            measured = signed(packet.timestamp - first, 32) / (now - began)
            fitting = (rate for rate in RATES if len(packet.payload) / 2 / rate > _SHORTEST_PACKET_SECONDS)
            self._true_rate = next((rate for rate in fitting if abs(measured / rate - 1) < 0.04), format.rate)
        if self._true_rate not in (None, format.rate):
            raise SourceError(f"its audio is not at {format.rate} Hz; set rate = {self._true_rate}")
