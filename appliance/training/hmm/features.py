"""Turns a corpus into features, once: they are kept in the work folder, in shards."""

from __future__ import annotations

import hashlib
import logging
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from appliance.speech.mfcc import FEATURES, Mfcc, front_end
from appliance.speech.model import RATE
from appliance.speech.score_table import score_table
from appliance.training.channel import over_the_line
from appliance.training.corpora import CorpusEntry
from appliance.training.hmm.recordings import HOP, Unusable, loud_stretch, read_speech
from appliance.training.noises import Noises

MOST_SECONDS = 60
HOUR = 360_000  # frames
_SMALL_HOURS, _MOST_HOURS = 5, 100
_OTHER_SPEEDS = 0.85, 1.15
_SHARD_UTTERANCES = 500
_NOISY_SHARE = 0.4

log = logging.getLogger(__name__)
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class HeardFrames:
    utterance: CorpusEntry
    frames: NDArray[np.float16]
    loud: tuple[int, int]  # roughly where the speech starts and ends, in frames


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]


def kept(path: Path, make: Callable[[], Arrays]) -> Arrays:
    """What an earlier run left at `path`, or else what `make` gives, which is then left there."""
    if not path.exists():
        with (partial := path.with_suffix(".partial")).open("wb") as file:
            np.savez(file, allow_pickle=False, **make())
        partial.replace(path)
    with np.load(path) as stored:
        return dict(stored)


def hear(utterances: Sequence[CorpusEntry], noises: Noises | None, work: Path) -> tuple[list[HeardFrames], str]:
    """Those that can be used, through a simulated line unless `noises` is None, and a fingerprint of them all.

    A small corpus has few voices, so it is also heard slower and faster, which makes deeper and higher ones.
    """
    heard, name = _hear_at(1.0, utterances, noises, work)
    if sum(len(each.frames) for each in heard) > _SMALL_HOURS * HOUR:
        return heard, name
    copies = [_hear_at(speed, [each.utterance for each in heard], noises, work) for speed in _OTHER_SPEEDS]
    heard += [each for more, _ in copies for each in more]
    return random.Random(0).sample(heard, len(heard)), fingerprint(name, [other for _, other in copies])


def _hear_at(
    speed: float, utterances: Sequence[CorpusEntry], noises: Noises | None, work: Path
) -> tuple[list[HeardFrames], str]:
    heard, names = [], []
    line = noises and noises.behind_speech(np.random.default_rng(0), RATE).tobytes()  # differs with the noises
    for first in range(0, len(utterances), _SHARD_UTTERANCES):
        shard = utterances[first : first + _SHARD_UTTERANCES]
        files = [(str(each.path), (status := each.path.stat()).st_size, status.st_mtime) for each in shard]
        names.append(fingerprint(files, line, speed, front_end().settings))
        stored = kept(work / f"features-{names[-1]}.npz", lambda: _shard(shard, noises, speed, first))  # noqa: B023
        pieces = np.split(stored["frames"], np.cumsum(stored["sizes"][:-1, 0]))
        for each, frames, (_, start, end), fault in zip(shard, pieces, stored["sizes"], stored["faults"], strict=True):
            if fault:
                log.warning("%s: left out: %s", each.path, fault)
            else:
                heard.append(HeardFrames(each, frames, (start, end)))
        log.info("features: %d of %d recordings, at speed %g", first + len(shard), len(utterances), speed)
        if sum(len(each.frames) for each in heard) > _MOST_HOURS * HOUR:
            log.info("features: %d hours are enough for a model of this size, so the rest are not read", _MOST_HOURS)
            break
    return heard, fingerprint(names)


def _shard(utterances: Sequence[CorpusEntry], noises: Noises | None, speed: float, seed: int) -> Arrays:
    mfcc, rng = Mfcc(), np.random.default_rng([seed, round(100 * speed)])
    tables, sizes, faults = [np.zeros((0, FEATURES), np.float16)], [], []
    for utterance in utterances:
        try:
            audio = read_speech(utterance.path, MOST_SECONDS)
        except Unusable as fault:
            sizes.append((0, 0, 0))
            faults.append(str(fault))
            continue
        audio = soxr.resample(audio, RATE * speed, RATE) if speed != 1 else audio
        start, end = loud_stretch(audio)
        if noises:
            noise = noises.behind_speech(rng, len(audio)) if rng.random() < _NOISY_SHARE else None
            audio = (over_the_line(rng, audio.astype(np.float32), noise, slice(start, end)) * 32767).astype(np.int16)
        tables.append(score_table(mfcc, audio).astype(np.float16))
        sizes.append((len(tables[-1]), start // HOP, end // HOP))
        faults.append("")
    return {"frames": np.concatenate(tables), "sizes": np.array(sizes), "faults": np.array(faults)}
