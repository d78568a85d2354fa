"""Gives every stored recording timed phone labels: from its transcript, or else model-labelled by the teacher."""

from __future__ import annotations

import json
import logging
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, starmap
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from appliance.speech.multilingual.catalogue import code_of
from appliance.training.corpora import CorpusEntry
from appliance.training.neural import hardware
from appliance.training.neural.head import PhoneHead
from appliance.training.neural.optimiser import Schedule, optimise
from appliance.training.neural.teacher import STATE_SIZE
from appliance.training.neural.transcription import Transcriber

FRAME_SAMPLES = 320
_HEAD_BATCH_FRAMES = 4096
_LANGUAGE_LIMIT = 0.3  # of the training, where there are many languages
_WORST_ALIGNMENT = -2.5  # nats a phone below the best free path; worse means that the text is not what was said

log = logging.getLogger(__name__)
Indices = NDArray[np.int64]


@dataclass
class Labelled:
    utterance: CorpusEntry
    audio: NDArray[np.int16]
    states: NDArray[np.float16]  # the teacher's, a row a frame
    words: list[str]  # empty where there is no usable transcript
    outputs: Indices  # the tagged phones that were said
    frames: Indices  # when each of them was
    log_posteriors: NDArray[np.float16]  # the teacher's, a row a frame


def ctc_losses(scores: Tensor, stretches: list[slice], outputs: list[Indices]) -> Tensor:
    """Here, as in every table of scores, the blank is the last column."""
    starts, stops = torch.tensor([(each.start, each.stop) for each in stretches]).clamp_max(len(scores)).T
    rows = (starts + torch.arange(int((stops - starts).max()))[:, None]).clamp_max(len(scores) - 1)
    return functional.ctc_loss(
        scores.index_select(0, rows.flatten().to(scores.device)).unflatten(0, rows.shape),
        torch.from_numpy(np.concatenate(outputs)).to(scores.device),
        stops - starts,
        torch.tensor([len(said) for said in outputs]),
        scores.shape[1] - 1,
        reduction="none",
        zero_infinity=True,
    )


def within_language_limit(recordings: list[Labelled], shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """The recordings' shares of training as chances, once a language that would drown the others is held down."""
    _, language = np.unique(
        [code_of(each.utterance.language) * (not each.utterance.foreign) for each in recordings], return_inverse=True
    )
    totals = np.bincount(language, shares)
    if len(totals) > 1 / _LANGUAGE_LIMIT:
        limit = (totals.sum() - totals.max()) * _LANGUAGE_LIMIT / (1 - _LANGUAGE_LIMIT)
        shares = shares * np.minimum(limit / totals, 1)[language]
    return np.asarray(shares / shares.sum())


def labelled_recordings(
    utterances: list[CorpusEntry], shard_folder: Path, head_minutes: float, transcriber: Transcriber | None = None
) -> list[Labelled]:
    """In the English phones, unless there is a transcriber."""
    transcriber = transcriber or Transcriber()
    known = {(each.path.name, each.speaker): each for each in utterances}
    shards = {path.with_suffix(""): _read_shard(path, known) for path in sorted(shard_folder.glob("*.json"))}
    missing = [stem for stem in shards if not stem.with_suffix(".labels.npz").exists()]
    if missing:
        recordings = [recording for shard in shards.values() for recording in shard]
        spell_out(recordings, transcriber)
        head = PhoneHead(STATE_SIZE, transcriber.phone_set.outputs)
        _train_head(head, recordings, head_minutes, shard_folder / "head.pt")

        def work(rank: int, count: int) -> None:
            for stem in missing[rank::count]:
                _write_labels(head, shards[stem], stem)

        hardware.on_every_core(work)
    for stem, shard in shards.items():
        _read_labels(shard, stem)
    return [recording for shard in shards.values() for recording in shard]


def _read_shard(path: Path, known: dict[tuple[str, str], CorpusEntry]) -> list[Labelled]:
    audio, states = (np.asarray(np.load(path.with_suffix(f".{part}.npy"), "r")) for part in ("audio", "states"))
    recordings, start, nothing = [], 0, np.zeros(0, np.int64)
    for row in json.loads(path.read_text()):
        end, utterance = start + row["frames"], known[Path(row["path"]).name, row["speaker"]]
        utterance = replace(utterance, text=utterance.text or row.get("dictated"))
        samples = audio[start * FRAME_SAMPLES : end * FRAME_SAMPLES]
        recordings.append(Labelled(utterance, samples, states[start:end], [], nothing, nothing, states[:0]))
        start = end
    return recordings


def spell_out(recordings: list[Labelled], transcriber: Transcriber) -> None:
    for recording, words in zip(recordings, transcriber.words([each.utterance for each in recordings]), strict=True):
        recording.words = [word for word, _ in words]
        recording.outputs = np.array([n for _, said in words for n in transcriber.phone_set.tagged(said)], np.int64)


def _train_head(head: PhoneHead, recordings: list[Labelled], minutes: float, checkpoint: Path) -> None:
    usable = [each for each in recordings if each.words and not each.utterance.held_out]
    cumulative = within_language_limit(usable, np.ones(len(usable))).cumsum()[:-1]

    def losses(rng: Generator, _progress: float) -> dict[str, Tensor]:
        batch, frames = [], 0
        while frames + len((drawn := usable[cumulative.searchsorted(rng.random())]).states) <= _HEAD_BATCH_FRAMES:
            batch.append(drawn)
            frames += len(drawn.states)
        states = np.pad(np.concatenate([each.states for each in batch]), ((0, _HEAD_BATCH_FRAMES - frames), (0, 0)))
        scores = head(torch.from_numpy(states).to(hardware.device(), torch.float32))
        stretches = list(starmap(slice, pairwise(accumulate((len(each.states) for each in batch), initial=0))))
        return {"ctc": ctc_losses(scores, stretches, [each.outputs for each in batch]).sum() / frames}

    optimise(head, losses, Schedule(minutes, 2e-3, 2e-3, 1), checkpoint)


@torch.inference_mode()
def _write_labels(head: PhoneHead, shard: list[Labelled], stem: Path) -> None:
    scores = head(torch.from_numpy(np.concatenate([each.states for each in shard])).float()).numpy()
    labels, blank = [], scores.shape[1] - 1
    for recording, heard in zip(shard, np.split(scores, np.cumsum([len(each.states) for each in shard])), strict=False):
        frames, fit = align(heard, recording.outputs) if recording.words else (recording.frames, -np.inf)
        if fit < _WORST_ALIGNMENT:
            best = heard.argmax(1)
            frames = np.flatnonzero((best != blank) & (np.diff(best, prepend=blank) != 0))
            recording.words, recording.outputs = [], best[frames]
        labels.append(np.stack([recording.outputs, frames]))
    np.save(stem.with_suffix(".posteriors.npy"), scores.astype(np.float16))
    np.savez(
        stem.with_suffix(".partial.npz"),
        labels=np.concatenate(labels, 1),
        counts=[each.shape[1] for each in labels],
        words=[" ".join(each.words) for each in shard],
    )
    stem.with_suffix(".partial.npz").replace(stem.with_suffix(".labels.npz"))


def _read_labels(shard: list[Labelled], stem: Path) -> None:
    posteriors, start = np.asarray(np.load(stem.with_suffix(".posteriors.npy"), "r")), 0
    with np.load(stem.with_suffix(".labels.npz")) as saved:
        labels = np.split(saved["labels"], np.cumsum(saved["counts"]), 1)
        for recording, words, (outputs, frames) in zip(shard, saved["words"], labels, strict=False):
            recording.words, recording.outputs, recording.frames = str(words).split(), outputs, frames
            recording.log_posteriors = posteriors[start : (start := start + len(recording.states))]


def align(scores: NDArray[np.float32], outputs: Indices) -> tuple[Indices, float]:
    """The first frame of each output on the best CTC path, and how well that path fits, in nats a phone."""
    states = np.full(2 * len(outputs) + 1, scores.shape[1] - 1)
    states[1::2] = outputs
    skip = np.where(states != np.roll(states, 2), 0, -np.inf)
    trellis = np.full((len(scores) + 1, len(states) + 2), -np.inf)
    trellis[0, 2] = 0
    for before, now, emitted in zip(trellis, trellis[1:], scores[:, states], strict=False):
        now[2:] = np.maximum(np.maximum(before[2:], before[1:-1]), before[:-2] + skip) + emitted
    state = len(states) - 1 - int(trellis[-1, -2] > trellis[-1, -1])
    fit, frames = (trellis[-1, state + 2] - scores.max(1).sum()) / len(outputs), np.zeros(len(outputs), np.int64)
    for frame in reversed(range(len(scores) if np.isfinite(fit) else 0)):
        if state % 2:
            frames[state // 2] = frame
        skipping, stepping, staying = trellis[frame, state : state + 3].tolist()
        ways = (staying, stepping, skipping + skip[state])
        state -= ways.index(max(ways))
    return frames, float(fit)
