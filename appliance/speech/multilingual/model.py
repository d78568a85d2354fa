"""A neural model whose phones many languages share."""

from __future__ import annotations

from collections.abc import Iterable

from appliance.speech.c_objects import Pointer
from appliance.speech.model_file import ModelFile
from appliance.speech.multilingual.folding import Folding
from appliance.speech.neural_model import NeuralModel
from appliance.speech.phones import Pronunciation
from appliance.speech.spoken_forms import Readings


class MultilingualModel(NeuralModel):
    """Until it is given a language, its words are written in IPA, as training writes those of every language."""

    language_code = ""

    def __init__(self, file: ModelFile, kernels: Pointer) -> None:
        super().__init__(file, kernels)
        self._folding = Folding(file.settings["folding"])
        if self._folding.phone_set.phones != self.phones:
            raise ValueError("its phones are not those of its folding")

    def readings(self, text: str) -> list[Readings]:
        return [[word] for word in text.split()]

    def pronounce(self, words: Iterable[str]) -> dict[str, tuple[Pronunciation, ...]]:
        return {word: (said,) if (said := self._folding.folded(word)) else () for word in words}
