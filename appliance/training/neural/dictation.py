"""Has Whisper write down the English recordings that come without a transcript. Those texts are model-labelled."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from appliance.training.corpora import CorpusEntry
from appliance.training.neural import hardware, whisper
from appliance.training.neural.teacher import TEACHER, trimmed_wideband
from appliance.training.neural.whisper_decoder import TextDecoder
from firmware_iface.errors import SourceError

_LAYERS = 12
_PART, _BATCH, _ENCODER_BATCH = 256, 64, 6  # recordings: saved together; decoded together; encoded together
_PAUSE = whisper.RATE // 4
_ENDING_FRAMES = 48

log = logging.getLogger(__name__)


def lacks_transcript(utterance: CorpusEntry) -> bool:
    """Held-out speakers get none, so that nothing is calibrated on a model's words."""
    return not (utterance.text or utterance.foreign or utterance.held_out)


def write_transcripts(utterances: list[CorpusEntry], folder: Path) -> None:
    """Those that `folder` still lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    done, first = _read(folder), len(list(folder.glob("*.json")))
    missing = [each for each in utterances if lacks_transcript(each) and _name(each) not in done]
    parts = [missing[start : start + _PART] for start in range(0, len(missing), _PART)]
    if not parts:
        return
    dictation = Dictation()

    def work(rank: int, count: int) -> None:
        for index in range(rank, len(parts), count):
            texts = dict.fromkeys(map(_name, parts[index])) | dict(dictation.texts(parts[index]))
            partial = folder / f"{parts[index][0].path.stem}-{first + index}.partial"
            partial.write_text(json.dumps(texts))
            partial.replace(partial.with_suffix(".json"))
            log.info("transcripts: part %d of %d", index + 1, len(parts))

    hardware.on_every_core(work)


def with_transcripts(utterances: list[CorpusEntry], folder: Path) -> list[CorpusEntry]:
    texts = _read(folder)
    return [replace(each, text=texts.get(_name(each))) if lacks_transcript(each) else each for each in utterances]


def _read(folder: Path) -> dict[str, str | None]:
    return {name: text for part in folder.glob("*.json") for name, text in json.loads(part.read_bytes()).items()}


def _name(utterance: CorpusEntry) -> str:
    return f"{utterance.speaker}/{utterance.path.name}"


class Dictation:
    def __init__(self) -> None:
        placing = hardware.device(), hardware.fast_dtype()
        self._encoder, self._decoder = (
            whisper.Encoder(TEACHER, _LAYERS, *placing),
            TextDecoder(TEACHER, _LAYERS, *placing),
        )
        self._ending: Tensor | None = None

    def texts(self, utterances: list[CorpusEntry]) -> Iterator[tuple[str, str | None]]:
        heard = []
        for utterance in utterances:
            try:
                heard.append((_name(utterance), torch.from_numpy(trimmed_wideband(utterance.path))))
            except (SourceError, ValueError):
                continue  # the teacher has named it
        heard.sort(key=lambda pair: len(pair[1]))
        for first in range(0, len(heard), _BATCH):
            names, sounds = zip(*heard[first : first + _BATCH], strict=True)
            yield from zip(names, self._decoder(list(self._states(sounds))), strict=True)

    def _states(self, sounds: tuple[Tensor, ...]) -> Iterator[Tensor]:
        if self._ending is None:
            # The decoder stops only when it sees silence at the end of its 30 s, but that of any recording will do.
            padded = functional.pad(sounds[0], (0, 30 * whisper.RATE - len(sounds[0])))
            self._ending = self._encoder([padded])[0][-_ENDING_FRAMES:]
        for first in range(0, len(sounds), _ENCODER_BATCH):
            paused = [
                functional.pad(each, (0, _PAUSE))[: 30 * whisper.RATE] for each in sounds[first:][:_ENCODER_BATCH]
            ]
            for states in self._encoder(paused):
                yield self._encoder.for_decoder(torch.cat([states, self._ending]))
