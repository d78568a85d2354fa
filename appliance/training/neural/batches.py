"""Makes batches that sound like a line: sentences, lone words, pauses and noise, end to end."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from appliance.speech.phones import Place
from appliance.training.channel import Audio, over_the_line, rms
from appliance.training.neural import student
from appliance.training.neural.accents import accent_chances
from appliance.training.neural.labels import FRAME_SAMPLES, Indices, Labelled, ctc_losses, within_language_limit
from appliance.training.neural.teacher import STATE_SIZE
from appliance.training.noises import Noises

BATCH_FRAMES = 40 * student.BLOCK
_LONGEST_PIECE = 260
_ACCENT_BOOST = 2.5  # most callers do not sound like the corpora's American and British readers
_HOPS = 68, 101  # samples for a 10 ms row: talk is up to a quarter faster than reading


@dataclass
class SpokenSpan:
    frames: slice
    outputs: Indices
    trust: float


@dataclass
class Batch:
    mel: Tensor
    states: NDArray[np.float32]  # zero where the teacher heard nothing
    posteriors: NDArray[np.float32]
    stretches: list[SpokenSpan]

    def targets(self, device: torch.device) -> tuple[Tensor, Tensor]:
        """The teacher's states and posteriors."""
        return torch.from_numpy(self.states).to(device), torch.from_numpy(self.posteriors).to(device)

    def ctc_loss(self, scores: Tensor) -> Tensor:
        """For each frame, from log posteriors."""
        losses = ctc_losses(scores, [each.frames for each in self.stretches], [each.outputs for each in self.stretches])
        return losses @ torch.tensor([each.trust for each in self.stretches], device=scores.device) / BATCH_FRAMES


def word_cuts(recording: Labelled) -> tuple[Indices, Indices]:
    """Where the recording can be cut between words, its ends included: as indices of outputs, and as frames."""
    phones = recording.log_posteriors.shape[1] // len(Place)
    places, frames = recording.outputs // phones, recording.frames
    inner = np.flatnonzero((places[:-1] & Place.LAST > 0) & (places[1:] & Place.FIRST > 0)) + 1
    between = (frames[inner - 1] + 2 * frames[inner] + 1) // 3
    return np.r_[0, inner, len(places)], np.r_[0, between, len(recording.states)]


class Batches:
    def __init__(self, recordings: list[Labelled], noises: Noises) -> None:
        self._recordings, self._noises = recordings, noises
        self.outputs: int = recordings[0].log_posteriors.shape[1]
        self._filters = [student.narrowband_filters(warp) for warp in np.linspace(0.9, 1.1, 11)]
        # A text that many people read teaches little more than one that few did, and skews what the model expects.
        readers = Counter(" ".join(each.words) for each in recordings)
        shares = [
            max(len(each.states) / _LONGEST_PIECE, 1)
            * (1.3 * readers[" ".join(each.words)] ** -0.3 if each.words else 1)
            * (1 + _ACCENT_BOOST * accented)
            for each, accented in zip(recordings, accent_chances(recordings), strict=True)
        ]
        self._cumulative = within_language_limit(recordings, np.array(shares)).cumsum()

    def draw(self, rng: Generator) -> Batch:
        batch = Batch(
            torch.empty(student.STACKED * BATCH_FRAMES, student.MEL_BINS),
            np.zeros((BATCH_FRAMES, STATE_SIZE), np.float32),
            np.zeros((BATCH_FRAMES, self.outputs), np.float32),
            [],
        )
        batch.posteriors[:, -1] = 1  # the blank
        start = 0
        while room := BATCH_FRAMES - start:
            add = self._add_speech if room > 40 and rng.random() > 0.07 else self._add_noise
            start += add(rng, batch, start, room)
        return batch

    def fixed(self, count: int) -> list[Batch]:
        """The same ones in every run."""
        return [self.draw(np.random.default_rng(seed)) for seed in range(count)]

    def _recording(self, rng: Generator) -> Labelled:
        return self._recordings[int(np.searchsorted(self._cumulative, rng.random()))]

    def _add_noise(self, rng: Generator, batch: Batch, start: int, room: int) -> int:
        length = min(room, int(rng.integers(15, 90)))
        sound = self._noises.alone(rng, length * FRAME_SAMPLES)
        self._put_audio(rng, batch, start, length, over_the_line(rng, sound) * np.float32(rng.random() > 0.15), 80)
        return length

    def _add_speech(self, rng: Generator, batch: Batch, start: int, room: int) -> int:
        recording, hop = self._recording(rng), int(rng.integers(*_HOPS))
        pace = hop / 80
        before, after = (min(int(rng.exponential(mean)) + 1, 15) for mean in (5, 3))
        said, first, last = _choose_words(rng, recording, min(_LONGEST_PIECE, int((room - before - after - 8) * pace)))
        if last <= first:
            return 0
        active = slice(before * FRAME_SAMPLES, (before + last - first) * FRAME_SAMPLES)
        sound = np.zeros(active.stop + after * FRAME_SAMPLES, np.float32)
        sound[active] = recording.audio[first * FRAME_SAMPLES : last * FRAME_SAMPLES]
        if rng.random() < 0.07:
            talker = np.resize(self._recording(rng).audio, active.stop - active.start).astype(np.float32)
            sound[active] += talker * (rms(sound[active]) / rms(talker) * 10 ** (-rng.uniform(12, 25) / 20))
        noise = self._noises.behind_speech(rng, len(sound)) if rng.random() < 0.6 else None
        length = min(room, len(sound) // (student.STACKED * hop))
        self._put_audio(rng, batch, start, length, over_the_line(rng, sound, noise, active), hop)

        source = ((np.arange(length) + 0.5) * pace).astype(int) - before + first
        inside = np.flatnonzero((source >= first) & (source < last))
        batch.states[start + inside] = recording.states[source[inside]]
        batch.posteriors[start + inside] = np.exp(recording.log_posteriors[source[inside]].astype(np.float32))
        batch.stretches.append(SpokenSpan(slice(start, start + length), said, _trust(recording)))
        return length

    def _put_audio(self, rng: Generator, batch: Batch, start: int, length: int, sound: Audio, hop: int) -> None:
        filters = self._filters[round(rng.triangular(0, 0.5, 1) * (len(self._filters) - 1))]
        mel = student.log_mel(torch.from_numpy(sound), filters, hop)[: student.STACKED * length]
        if rng.random() < 0.3:
            low = int(rng.integers(student.MEL_BINS))
            mel[:, low : low + int(rng.integers(2, 8))] = mel.mean(1, keepdim=True)
        batch.mel[student.STACKED * start : student.STACKED * (start + length)] = mel


def _trust(recording: Labelled) -> float:
    """In its phones. The teacher's own are often wrong, and those that it hears in another language mean little."""
    return 1.0 if recording.words else 0.1 if recording.utterance.foreign else 0.4


def _choose_words(rng: Generator, recording: Labelled, most_frames: int) -> tuple[Indices, int, int]:
    """A few words, or as many as fit: their outputs, their first frame and the frame after their last."""
    outputs, frames = word_cuts(recording)
    few = rng.random() < 0.3
    starts = len(frames) - 1 if few else int(np.searchsorted(frames, frames[-1] - most_frames)) + 1
    first = int(rng.integers(min(starts, len(frames) - 1)))
    last = int(np.searchsorted(frames, frames[first] + most_frames, "right")) - 1
    if few:
        last = min(last, first + int(rng.integers(1, 5)))
    return recording.outputs[outputs[first] : outputs[last]], int(frames[first]), int(frames[last])
