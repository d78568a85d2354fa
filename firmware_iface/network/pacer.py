"""Lays one call's packets out on its clock, without I/O. It serves every source whose audio comes in packets.

When packets stop, the sender may be leaving out silence, or the network may have stalled. A decoder reports a phrase
only once it has heard what follows, so the pacer soon supplies silence in either case. If the audio then turns out to
have been merely late, a Rewind takes that silence back.
"""

from dataclasses import dataclass, field

from firmware_iface.audio import FRAME_SAMPLES, RATE
from firmware_iface.events import Audio, Event, Gap, Rewind, Stream

# All in seconds.
_JITTER = 0.1  # a shorter wait between packets is no pause
_SETTING_UP = 0.5
_PATIENCE, _MOST_PATIENCE = 0.3, 2.0  # without packets, before silence is supplied
_BAD_SPELL = 5.0  # a second stall within this time of the last calls for more patience
_BEHIND_CLOCK = 0.15  # supplied silence stays so far behind, so that jitter seldom makes it too long
_ENOUGH_TO_REPORT = 1.5  # is supplied even to a sender that is ahead of the clock
_SETTLING, _MOST_SETTLING = 0.15, 2.0  # in which late audio must gain on the clock to count as late
_GAIN = 0.03
_SLACK = 0.5  # by which a timestamp may be ahead of the time that has passed
_LONGEST_UNWAITED = 10.0  # pause that is believed of a sender that is faster than a line
_MOST_BACKLOG = 30.0  # a sender that cannot be held back loses what the reader has no room for

_MOST_DRIFT = 0.01  # between the sender's clock and ours


@dataclass(slots=True)
class _Resumed:
    """Audio after a pause of unknown length, held until it is clear whether it is catching up."""

    at: float
    pause: float
    least_lag: float
    gained_at: float
    pieces: list[bytes | Event] = field(default_factory=list)


class Pacer:
    """Give it all of a stream's audio and signals in the sender's order, and call `take` in every period."""

    def __init__(self, stream: Stream, now: float, *, starts_now: bool = True) -> None:
        """Unless it is known to start now, a stream starts with its first audio, if that comes soon."""
        self._stream = stream
        self._starts_by = now if starts_now else now + _SETTING_UP
        self._due = now
        """When a sender at a line's pace would have sent all the audio so far, but for the supplied silence."""
        self._heard_at = now
        self._unread_since: float | None = None
        self._waited_at: float | None = None
        self._supplied = self._dropped = 0
        self._patience = _PATIENCE
        self._paused_at = self._stalled_at = -_BAD_SPELL
        self._resumed: _Resumed | None = None
        self._pieces: list[bytes | Event] = []

    def add(self, pcm: bytes, now: float, skipped: int | None = None, lost: int = 0) -> None:
        """A sender with timestamps gives the samples `skipped` since its last audio, of which `lost` were packets."""
        came, self._unread_since = self._unread_since or now, None
        if came < self._starts_by:
            self._due = self._heard_at = self._starts_by = came
        if (pause := came - self._heard_at) > _PATIENCE:
            self._paused_at = now
        elif now - self._paused_at > _BAD_SPELL:
            self._patience = _PATIENCE
        if skipped is not None and (skipped == 0 or self._is_credible(skipped / RATE, now)):
            self._settle(now)
            if skipped or self._supplied:
                self._bridge(skipped - lost, lost, now)
        elif not self._resumed and (pause > _JITTER or self._supplied):
            self._resumed = _Resumed(now, pause, pause, now)
        seconds = len(pcm) / 2 / RATE
        self._heard_at, self._due = now, self._due + seconds
        if self._resumed:
            self._resumed.pieces.append(pcm)
            return
        drift, most = now - self._due, _MOST_DRIFT * seconds
        self._due += most if drift > most else -most if drift < -most else drift
        self._pass_on(pcm)

    def signal(self, event: Event) -> None:
        (self._resumed.pieces if self._resumed else self._pieces).append(event)

    def wait(self, now: float) -> None:
        """For each period in which the board leaves something unread, as that is no pause of the sender's."""
        self._unread_since, self._waited_at = self._unread_since or now, now

    def take(self, now: float, ready: float) -> list[Event]:
        if now != self._waited_at:
            self._unread_since = None  # What was read may have held no audio.
            if self._resumed:
                self._watch(self._resumed, now)
            elif now - self._heard_at > self._patience:
                self._supply_silence(now)
        if not self._pieces:
            return []
        pieces, self._pieces = self._pieces, []
        return [Audio(piece, ready) if isinstance(piece, bytes) else piece for piece in pieces]

    def finish(self, now: float, *, ends_now: bool) -> None:
        """A call that does not end now ended with its last audio."""
        self._settle(now)
        pause = min((self._unread_since or now) - self._heard_at, now - self._due) if ends_now else 0
        self._bridge(round(pause * RATE) if pause > _PATIENCE else 0, 0, now)
        self._tell_dropped()
        self._heard_at = float("inf")

    def _is_credible(self, seconds: float, now: float) -> bool:
        """Timestamps also jump, as when a PBX joins another party to the call."""
        lag = now - self._due
        passed = max(now - self._heard_at, lag)
        return 0 <= seconds <= max(passed + _SLACK, _LONGEST_UNWAITED if lag < -_SLACK else 0)

    def _supply_silence(self, now: float) -> None:
        seconds = min(now - self._heard_at - _BEHIND_CLOCK, max(now - self._due - _BEHIND_CLOCK, _ENOUGH_TO_REPORT))
        if (samples := int(seconds * RATE) - self._supplied) >= FRAME_SAMPLES:
            self._supplied += samples
            self._pass_on(bytes(2 * samples))

    def _watch(self, resumed: _Resumed, now: float) -> None:
        lag = self._heard_at - self._due
        if lag < resumed.least_lag - _GAIN:
            resumed.least_lag, resumed.gained_at = lag, now
        if lag < _JITTER or now - resumed.gained_at > _SETTLING or now - resumed.at > _MOST_SETTLING:
            self._settle(now)

    def _settle(self, now: float) -> None:
        if resumed := self._resumed:
            self._resumed = None
            pause = min(resumed.least_lag, self._heard_at - self._due)
            self._bridge(round(pause * RATE) if pause >= _JITTER else 0, 0, now)
            for piece in resumed.pieces:
                if isinstance(piece, bytes):
                    self._pass_on(piece)
                else:
                    self._pieces.append(piece)

    def _bridge(self, silent: int, lost: int, now: float) -> None:
        """Accounts for the samples between two stretches of audio."""
        supplied, self._supplied = self._supplied, 0
        self._due += (silent + lost) / RATE
        if supplied > silent:
            self._take_back(supplied - silent, now)
        elif silent > supplied:
            self._pass_on(bytes(2 * (silent - supplied)))
        if lost:
            self._pieces.append(Gap(lost, "packet loss"))
        if silent > self._patience * RATE:
            self._patience = _PATIENCE

    def _take_back(self, samples: int, now: float) -> None:
        """It makes the decoder hear some seconds again, which must not happen at every packet of a bad network."""
        self._tell_dropped()
        self._pieces.append(Rewind(samples))
        if now - self._stalled_at < _BAD_SPELL:
            self._patience = min(2 * self._patience, _MOST_PATIENCE)
        self._stalled_at = now

    def _pass_on(self, pcm: bytes) -> None:
        if self._stream.backlog > _MOST_BACKLOG / (2 if self._dropped else 1):
            self._dropped += len(pcm) // 2
            return
        if self._dropped:
            self._tell_dropped()
        self._pieces.append(pcm)

    def _tell_dropped(self) -> None:
        if self._dropped:
            self._pieces.append(Gap(self._dropped, "overload"))
            self._dropped = 0
