from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.speech.decoder import Channels, Decoder
from appliance.speech.model import load_in_language
from appliance.speech.spotting import DEFAULT_THRESHOLD, Hit, compile_phrases
from firmware_iface.audio import MAX_CHANNELS, RATE
from firmware_iface.errors import SourceError
from firmware_iface.recording import Recording
from firmware_iface.recording.conversion import Converter
from firmware_iface.recording.formats import check_limits

Audio = NDArray[np.int16] | NDArray[np.floating[Any]]
PathLike = str | os.PathLike[str]
_BLOCK_SECONDS = 10  # a long array is converted piece by piece, so that it is never copied whole


@dataclass(frozen=True, slots=True)
class PhraseHit:
    """Times are seconds from the start of the audio."""

    phrase: str
    """As it was given."""
    start: float
    end: float
    confidence: float
    """From 0 to 1."""
    heard: str
    """The words that were said, which for a pattern are one of its wordings."""
    channel: int


class Spotter:
    """A list of phrases, compiled once for any number of recordings and threads."""

    def __init__(
        self,
        phrases: Iterable[str],
        *,
        threshold: float = DEFAULT_THRESHOLD,
        model: PathLike | None = None,
        language: str = "",
    ) -> None:
        texts = [phrases] if isinstance(phrases, str) else list(phrases)
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("each phrase must be a str")
        with _as_value_errors():
            self._model = load_in_language(None if model is None else os.fspath(model), language)
            if not texts and not self._model.own_phrases:
                raise ValueError("give at least one phrase")
            self._plan = compile_phrases(self._model, texts, threshold)

    def spot(self, samples: Audio, rate: int) -> list[PhraseHit]:
        """The hits in a whole recording, in order of time."""
        samples = _as_columns(samples)
        if len(samples) <= MAX_CHANNELS < samples.shape[1]:  # channels first, as librosa and torchaudio have them
            samples = samples.T
        stream = self.stream(rate, samples.shape[1])
        return _in_order(stream.feed(samples) + stream.finish())

    def spot_file(self, path: PathLike) -> list[PhraseHit]:
        """The same for a file in any format that `tipring spot` reads. OSError says why it cannot be read whole."""
        try:
            name = os.fspath(path)
            with Recording("./-" if name == "-" else name) as recording:  # a file of that name, not standard input
                stream = self.stream(RATE, recording.channels)
                return _in_order([hit for block in recording.blocks() for hit in stream.feed(block)] + stream.finish())
        except SourceError as error:
            raise OSError(str(error)) from None

    def stream(self, rate: int, channels: int = 1) -> SpotterStream:
        """For audio that comes piece by piece."""
        if not isinstance(rate, Real) or rate % 1:
            raise TypeError(f"the rate must be a whole number of samples a second, not {rate!r}")
        with _as_value_errors("the audio cannot be used: "):
            return SpotterStream(self, *check_limits(int(rate), channels))


class SpotterStream:
    """For one thread at a time. It gives the hits of the whole recording, however that is cut into pieces."""

    def __init__(self, spotter: Spotter, rate: int, channels: int) -> None:
        self._converter, self._block_samples = Converter(rate, channels), _BLOCK_SECONDS * rate
        self._channels = Channels(Decoder(spotter._model), spotter._plan, channels)
        self._finished = False

    def feed(self, samples: Audio) -> list[PhraseHit]:
        """The hits that this piece settles; one comes about half a second of audio after its phrase."""
        if self._finished:
            raise ValueError("the stream is finished")
        samples = _as_columns(samples)
        if samples.shape[1] != (channels := len(self._channels.streams)):
            raise ValueError(f"the samples have the shape {samples.shape}, not (samples, {channels})")
        hits = []
        for first in range(0, len(samples), self._block_samples):
            if not np.isfinite(block := samples[first : first + self._block_samples]).all():
                raise ValueError("the samples hold NaN or infinity")
            with _as_value_errors("the audio cannot be used: "):
                hits += _hits(self._channels.feed(self._converter.convert(block)))
        return hits

    def finish(self) -> list[PhraseHit]:
        """The last hits. No more can be fed."""
        if self._finished:
            return []
        self._finished = True
        return _hits(self._channels.feed(self._converter.finish()) + self._channels.finish())


def spot(
    samples: Audio,
    rate: int,
    phrases: Iterable[str],
    *,
    threshold: float = DEFAULT_THRESHOLD,
    model: PathLike | None = None,
    language: str = "",
) -> list[PhraseHit]:
    """The hits in an array of int16 samples, or of floats from -1 to 1, of one dimension or (samples, channels)."""
    return Spotter(phrases, threshold=threshold, model=model, language=language).spot(samples, rate)


def spot_file(
    path: PathLike,
    phrases: Iterable[str],
    *,
    threshold: float = DEFAULT_THRESHOLD,
    model: PathLike | None = None,
    language: str = "",
) -> list[PhraseHit]:
    """The hits in a recording."""
    return Spotter(phrases, threshold=threshold, model=model, language=language).spot_file(path)


def _as_columns(samples: Audio) -> Audio:
    if not isinstance(samples, np.ndarray):
        raise TypeError(f"the samples must be a numpy array, not {type(samples).__name__}")
    if samples.dtype.kind != "f" and (samples.dtype.kind, samples.dtype.itemsize) != ("i", 2):
        raise TypeError(f"the samples must be int16, or floats from -1 to 1, not {samples.dtype}")
    if samples.ndim not in (1, 2):
        raise ValueError(f"the samples must have one or two dimensions, not {samples.ndim}")
    return samples[:, None] if samples.ndim == 1 else samples


def _hits(results: list[tuple[int, object]]) -> list[PhraseHit]:
    return [
        PhraseHit(hit.phrase, hit.start, hit.end, hit.confidence, hit.heard, channel)
        for channel, hit in results
        if isinstance(hit, Hit)
    ]


def _in_order(hits: list[PhraseHit]) -> list[PhraseHit]:
    return sorted(hits, key=lambda hit: (hit.start, hit.channel))


@contextmanager
def _as_value_errors(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except (UserError, SourceError) as error:
        raise ValueError(f"{prefix}{error}") from None
