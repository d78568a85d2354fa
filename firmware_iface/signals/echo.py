"""Takes the echo of the box's own prompts out of a line's audio, and leaves a caller who talks over them.

spandsp's canceller needs a short, steady and linear echo path. Here the echo comes back through buffers and codecs, up
to a second late, so only magnitudes are compared: the delay is the one at which the prompt's spectra best match the
line's, and audio that the prompt at that delay can explain is silenced. Without an echo, a caller passes unchanged.
"""

import numpy as np

from firmware_iface.audio import RATE, Floats, Samples, padded, to_samples

_HOP, _SIZE = 128, 256
_BINS = _SIZE // 2 + 1
_WINDOW = np.sin(np.pi * (np.arange(_SIZE) + 0.5) / _SIZE).astype(np.float32)
_SPEECH_BINS = slice(9, 109)
_DELAYS = 64
_HISTORY = 96
# A hop is the caller's if this share of its power lies in bins that are this many times the echo.
_CALLERS_SHARE, _MARGIN = 0.25, 4.0
_HANGOVER_HOPS = 6
_LEAST_KEPT = 0.3
# How much of a prompt's spectrum may show from one hop before the delay to five after it.
_SPREAD = np.array([0.15, 0.25, 0.4, 0.7, 1, 1, 1], np.float32)[:, None]
_TAIL_SAMPLES = (_DELAYS + len(_SPREAD)) * _HOP + RATE // 5
# The slow memory holds the delay while a caller talks; the quick one follows it when a buffer makes it jump.
_FADES = np.array([[0.98], [0.75]], np.float32)
# How alike the spectra must be to count as an echo for now, and for good. A faint one, in noise, is little alike.
_LIKELY, _CERTAIN, _CERTAIN_HOPS = 0.46, 0.6, 8
# An echo this far below the prompt is too deep in noise to be matched, yet can be understood. So while a prompt may be
# echoing, the line is silenced unless it has lately been louder than that.
_FAINT, _AFTER_LOUD_HOPS = 0.002, 25
_QUIETEST_PROMPT = 100.0 * _SIZE / 8


class EchoSuppressor:
    """Made when a prompt starts and dropped once `finished`. It holds back at most 32 ms, and loses no sample."""

    def __init__(self) -> None:
        self._prompt: Samples = np.zeros(0, np.int16)
        self._since_prompt = 0
        self._pending = np.zeros((2, _HOP), np.float32)
        """What was heard and what was played, from the start of the next window."""
        self._overlap: Floats | None = None
        self._played = np.zeros((_DELAYS + len(_SPREAD), _BINS), np.float32)
        """The prompt's last spectra, the newest last."""
        self._shapes = np.zeros((_DELAYS, _SPEECH_BINS.stop - _SPEECH_BINS.start), np.float32)
        self._match = np.zeros((len(_FADES), _DELAYS), np.float32)
        self._best_possible = np.zeros(_DELAYS, np.float32)
        self._is_certain = False
        self._gains = np.full((_HISTORY, _DELAYS), np.inf, np.float32)
        """For recent hops and each delay: how loud the line was where the prompt was."""
        self._hops = self._delay = 0
        self._gain = 0.0
        self._open_hops = 0
        self._was_callers = False
        self._loud_hops = 0

    @property
    def finished(self) -> bool:
        return self._since_prompt > _TAIL_SAMPLES

    def play(self, prompt: Samples) -> None:
        self._prompt, self._since_prompt = prompt, 0

    def stop(self) -> None:
        self._prompt = self._prompt[: RATE // 5]  # what buffers may still hold

    def skip(self, samples: int) -> None:
        self._prompt = self._prompt[samples:]

    def filter(self, pcm: bytes) -> bytes:
        heard = np.frombuffer(pcm, np.int16)
        self._since_prompt += max(0, len(heard) - len(self._prompt))
        played, self._prompt = padded(self._prompt[: len(heard)], len(heard)), self._prompt[len(heard) :]
        pending = np.concatenate([self._pending, [heard, played]], axis=1, dtype=np.float32)
        starts = range(0, pending.shape[1] - _SIZE + 1, _HOP)
        cleaned = b"".join([self._hop(pending[:, at : at + _SIZE]) for at in starts])
        self._pending = pending[:, len(starts) * _HOP :]
        return cleaned

    def flush(self) -> bytes:
        """What is still held back."""
        return to_samples(self._pending[0, _HOP if self._overlap is None else 0 :]).tobytes()

    def _hop(self, both: Floats) -> bytes:
        spectra = np.fft.rfft(both * _WINDOW)
        heard, played = np.abs(spectra)
        self._played[:-1], self._played[-1] = self._played[1:], played
        self._shapes[:-1], self._shapes[-1] = self._shapes[1:], _shape(played)
        self._match = _FADES * self._match + self._shapes @ _shape(heard)
        self._best_possible = _FADES[0] * self._best_possible + np.einsum("df,df->d", self._shapes, self._shapes)
        echo = self._echo(heard)
        power = heard[_SPEECH_BINS] ** 2
        is_callers = power @ (heard >= _MARGIN * echo)[_SPEECH_BINS] >= _CALLERS_SHARE * power.sum()
        # One hop alone may be a sound's onset or a codec's noise, and must not let the following echo through.
        self._open_hops = _HANGOVER_HOPS if is_callers and self._was_callers else self._open_hops - 1
        self._was_callers = bool(is_callers and echo.any())
        loudest_played = np.einsum("df,df->d", self._played, self._played).max()
        self._loud_hops = _AFTER_LOUD_HOPS if power.sum() >= _FAINT * loudest_played else self._loud_hops - 1
        is_open = self._loud_hops > 0 and (is_callers or self._open_hops > 0)
        # Cutting holes into a caller's spectrum would harm recognition more than a little echo under it does.
        kept = np.maximum(_LEAST_KEPT, 1 - echo / (heard + 1)) if is_open else 0
        window = np.fft.irfft(spectra[0] * kept).astype(np.float32, copy=False) * _WINDOW
        overlap, self._overlap = self._overlap, window[_HOP:]
        return b"" if overlap is None else to_samples(overlap + window[:_HOP]).tobytes()

    def _echo(self, heard: Floats) -> Floats:
        candidates = self._played[-_DELAYS:, _SPEECH_BINS]
        energy = np.einsum("df,df->d", candidates, candidates)
        gains = self._gains[self._hops % _HISTORY]
        gains[:] = np.inf
        np.divide(candidates @ heard[_SPEECH_BINS], energy, out=gains, where=energy > _QUIETEST_PROMPT**2)
        self._hops += 1
        best, latest = self._match.argmax(axis=1).tolist()
        likeness = self._match[0, best] / (self._best_possible[best] + 1e-6)
        if self._is_certain and abs(best - self._delay) > 1:
            self._gains[:, best] = self._gains[:, self._delay]  # a jump changes the echo's delay, not its loudness
        self._delay = best
        self._is_certain |= bool(likeness > _CERTAIN and self._best_possible[best] > _CERTAIN_HOPS)
        if not self._is_certain and likeness < _LIKELY:
            return np.zeros_like(heard)
        seen = np.sort(self._gains[:, best])
        count = int(seen.searchsorted(np.inf))
        if count:
            # A caller raises the line's level only part of the time; an echo is there whenever the prompt is.
            self._gain = float(seen[count // 3])
        bound = self._played_around(best)
        if self._match[1, latest] * (1 - _FADES[1, 0]) > _LIKELY:
            bound = np.maximum(bound, self._played_around(latest))
        return bound * np.float32(self._gain)

    def _played_around(self, delay_index: int) -> Floats:
        near = self._played[delay_index + 2 : delay_index + 2 + len(_SPREAD)]
        most: Floats = (near * _SPREAD[: len(near)]).max(axis=0)
        return most


def _shape(magnitudes: Floats) -> Floats:
    """A spectrum without its level or tilt, so that its harmonics decide a match."""
    roots = np.sqrt(magnitudes[_SPEECH_BINS.start - 2 : _SPEECH_BINS.stop + 2])
    ripple = roots[2:-2] - 0.5 * (roots[:-4] + roots[4:])
    shape: Floats = ripple / np.sqrt(ripple @ ripple + 1000)
    return shape
