"""Has Whisper write down the English recordings that come without a transcript. Those texts are model-labelled."""

from __future__ import annotations

from itertools import chain

import torch
from torch import Tensor

from appliance.training.corpora import CorpusEntry
from appliance.training.neural import hardware, whisper
from appliance.training.neural.whisper_decoder import TextDecoder

_BATCH, _ENCODER_BATCH = 64, 6  # recordings: decoded together; encoded together
_ENDING_FRAMES = 48


def lacks_transcript(utterance: CorpusEntry) -> bool:
    """Held-out speakers get none, so that nothing is calibrated on a model's words."""
    return not (utterance.text or utterance.foreign or utterance.held_out)


class Dictation:
    """Goes on from the states after the encoder's first `layers`, which the teacher has worked out anyway."""

    def __init__(self, name: str, encoder: whisper.Encoder, layers: int) -> None:
        self._encoder, self._later_layers = encoder, slice(layers, None)
        self._decoder = TextDecoder(name, hardware.device(), hardware.fast_dtype())

    def texts(self, recordings: list[Tensor], any_sound: Tensor) -> list[str | None]:
        # The decoder stops only when it sees silence at the end of its 30 s, but that after any recording will do.
        padded = torch.cat([any_sound, torch.zeros(whisper.LONGEST - len(any_sound))])
        ending = self._encoder([padded], slice(None))[0][-_ENDING_FRAMES:]
        order = sorted(range(len(recordings)), key=lambda index: len(recordings[index]))
        batches = (order[first : first + _BATCH] for first in range(0, len(order), _BATCH))
        written = chain.from_iterable(self._written([recordings[n] for n in batch], ending) for batch in batches)
        texts = dict(zip(order, written, strict=True))
        return [texts[index] for index in range(len(recordings))]

    def _written(self, recordings: list[Tensor], ending: Tensor) -> list[str | None]:
        return self._decoder(
            [
                self._encoder.for_decoder(torch.cat([states, ending]))
                for first in range(0, len(recordings), _ENCODER_BATCH)
                for states in self._encoder.further(recordings[first : first + _ENCODER_BATCH], self._later_layers)
            ]
        )
