"""Has Whisper hear each clean recording once, and stores its states beside the 8 kHz audio, in shards."""

from __future__ import annotations

import json
import logging
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
import torch
from numpy.typing import NDArray
from torch import Tensor

from appliance.errors import UserError
from appliance.training.corpora import CorpusEntry
from appliance.training.neural import hardware, whisper
from appliance.training.neural.dictation import Dictation, lacks_transcript
from firmware_iface.errors import SourceError
from firmware_iface.recording import read_mono

TEACHER, TEACHER_LAYERS = "openai/whisper-small", 9
STATE_SIZE = 384
SHARD_UTTERANCES = 400
_FRAME = whisper.RATE // 25
_PASS_FRAMES = 900
_PAUSE = whisper.RATE // 4  # after a recording that is to be written down, or its last word is often lost

log = logging.getLogger(__name__)


class TeacherOutput(NamedTuple):
    utterance: CorpusEntry
    audio: NDArray[np.float32]
    states: Tensor  # every 20 ms, and through any pause that was added

    def frames(self) -> Tensor:
        return torch.unflatten(self.states[: 2 * len(self.audio) // _FRAME], 0, (-1, 2)).mean(1).cpu()


def write_shards(utterances: list[CorpusEntry], folder: Path, dictate: bool = False) -> None:
    """Write the shards that `folder` still lacks: NAME.audio.npy, NAME.states.npy and, last, NAME.json.

    With `dictate`, that also holds Whisper's words for the English recordings that have no transcript.
    """
    folder.mkdir(parents=True, exist_ok=True)
    names, listing = (
        "\n".join(f"{each.path.name} {each.text}" for each in utterances).encode(errors="replace"),
        folder / "corpora",
    )
    if listing.exists() and listing.read_bytes() != names:
        raise UserError(f"{folder.parent} holds a run on other corpora; delete it, or name another with --work")
    listing.write_bytes(names)
    shuffled = random.Random(0).sample(utterances, len(utterances))
    shards = [shuffled[first : first + SHARD_UTTERANCES] for first in range(0, len(shuffled), SHARD_UTTERANCES)]
    missing = [index for index in range(len(shards)) if not (folder / f"{index:05}.json").exists()]
    if not missing:
        return
    encoder = whisper.Encoder(TEACHER, hardware.device(), hardware.fast_dtype())
    dictation = Dictation(TEACHER, encoder, TEACHER_LAYERS) if dictate else None
    if not (folder / "projection.pt").exists():
        torch.save(_fit_projection([each.frames() for each in _hear(encoder, shards[0])]), folder / "projection.pt")
    mean, axes = torch.load(folder / "projection.pt")

    def work(rank: int, count: int) -> None:
        for index in missing[rank::count]:
            if heard := list(_hear(encoder, shards[index])):
                states = torch.cat([(each.frames() - mean) @ axes for each in heard])
                _write_shard(heard, states, _dictated(dictation, heard), folder / f"{index:05}")
                log.info("teacher: shard %d of %d", index + 1, len(shards))

    hardware.on_every_core(work)


def _dictated(dictation: Dictation | None, heard: list[TeacherOutput]) -> dict[CorpusEntry, str | None]:
    wanted = {each.utterance: each.states for each in heard if lacks_transcript(each.utterance)}
    if not (dictation and wanted):
        return {}
    return dict(zip(wanted, dictation.texts(list(wanted.values()), torch.from_numpy(heard[0].audio)), strict=True))


def _write_shard(
    heard: list[TeacherOutput], states: Tensor, dictated: dict[CorpusEntry, str | None], stem: Path
) -> None:
    narrowband = np.concatenate([soxr.resample(each.audio, whisper.RATE, 8000) for each in heard])
    np.save(stem.with_suffix(".audio.npy"), (narrowband.clip(-1, 1) * 32767).astype(np.int16))
    np.save(stem.with_suffix(".states.npy"), states.half().numpy())
    rows = [
        {"path": str(who.path), "speaker": who.speaker, "frames": len(audio) // _FRAME, "dictated": dictated.get(who)}
        for who, audio, _ in heard
    ]
    stem.with_suffix(".partial").write_text(json.dumps(rows))
    stem.with_suffix(".partial").replace(stem.with_suffix(".json"))


def _hear(encoder: whisper.Encoder, utterances: list[CorpusEntry]) -> Iterator[TeacherOutput]:
    waiting: list[tuple[CorpusEntry, NDArray[np.float32]]] = []
    for index, utterance in enumerate(utterances, 1):
        try:
            waiting.append((utterance, trimmed_wideband(utterance.path)))
        except (SourceError, ValueError) as error:
            log.warning("%s: left out: %s", utterance.path, error)
        if waiting and (index == len(utterances) or sum(len(audio) for _, audio in waiting) >= _PASS_FRAMES * _FRAME):
            paused = [np.pad(audio, (0, _PAUSE * lacks_transcript(who)))[: whisper.LONGEST] for who, audio in waiting]
            outputs = encoder(list(map(torch.from_numpy, paused)), slice(TEACHER_LAYERS))
            for (who, audio), states in zip(waiting, outputs, strict=True):
                yield TeacherOutput(who, audio, states)
            waiting = []


def trimmed_wideband(path: Path) -> NDArray[np.float32]:
    """Whole 40 ms frames at a fixed peak level, less the silence at both ends, which only costs time."""
    wideband = read_mono(path, rate=whisper.RATE).astype(np.float32)
    frames = wideband[: len(wideband) // _FRAME * _FRAME].reshape(-1, _FRAME)
    if len(frames) < 8 or not (power := np.diff(frames).var(1)).any():
        raise ValueError("it is silent or too short")
    threshold = min(max(power.max() * 1e-3, np.quantile(power, 0.1) * 4), power.max() * 0.01)
    loud = np.flatnonzero(power > threshold)
    kept = frames[max(loud[0] - 4, 0) : loud[-1] + 5]
    if kept.size > whisper.LONGEST:
        raise ValueError("it is longer than 30 s")
    trimmed: NDArray[np.float32] = kept.ravel() * (0.6 / np.abs(kept).max())
    return trimmed


def _fit_projection(utterances: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Principal axes of the standardised states, half whitened so that no few of them rule the loss."""
    states = torch.cat(utterances)
    mean, spread = states.mean(0), states.std(0)
    variances, axes = torch.linalg.eigh(torch.cov(((states - mean) / spread).T))
    variances, axes = variances[-STATE_SIZE:].clamp_min(1e-3), axes[:, -STATE_SIZE:]
    return mean, axes / spread[:, None] / variances**0.25 / variances.sqrt().mean().sqrt()
