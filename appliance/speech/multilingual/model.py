"""A neural model whose phones many languages share."""

from __future__ import annotations

import copy
from collections.abc import Iterable

from appliance.errors import UserError
from appliance.speech.c_objects import Pointer
from appliance.speech.model import Model
from appliance.speech.model_file import ModelFile
from appliance.speech.multilingual.catalogue import code_of, known_language, name_of
from appliance.speech.multilingual.folding import Folding
from appliance.speech.multilingual.spelling import Spelling
from appliance.speech.neural_model import NeuralModel
from appliance.speech.phones import Pronunciation
from appliance.speech.spoken_numbers import Readings

PHONE_ERRORS = "phone_errors"  # a setting: the share of wrong phones for held-out speakers, by language
ADAPTED_TO = "adapted_to"  # a setting: the tag of the only language that the model is now for
_WORST_SERVED = 0.6  # of the phones wrong


class MultilingualModel(NeuralModel):
    """Until it is given a language, its words are written in IPA, as training writes those of every language."""

    language_code = ""

    def __init__(self, file: ModelFile, kernels: Pointer) -> None:
        super().__init__(file, kernels)
        self._folding = Folding(file.settings["folding"])
        if self._folding.phone_set.phones != self.phones:
            raise ValueError("its phones are not those of its folding")
        self.phone_errors = {code: float(error) for code, error in file.settings.get(PHONE_ERRORS, {}).items()}
        self._adapted_to = str(file.settings.get(ADAPTED_TO, ""))
        self._spelling: Spelling | None = None

    def in_language(self, tag: str) -> Model:
        language = known_language(tag or self._adapted_to or "en")
        if self._adapted_to and language.code != code_of(self._adapted_to):
            raise UserError(f"the model was adapted to {name_of(self._adapted_to)}, and is not for {language.name}")
        if (error := self.phone_errors.get(language.code, 0)) > _WORST_SERVED:
            raise UserError(
                f"{language.name} ({language.code}) is not served: the model gets {error:.0%} of its sounds wrong; "
                "`tipring train adapt` can teach it"
            )
        spoken = copy.copy(self)  # the network is shared
        vars(spoken).pop("_words_of_chunk", None)
        spoken.language_code, spoken._spelling = language.code, Spelling(self._folding, language)
        spoken.voice = language.voice
        return spoken

    def cautions(self) -> list[str]:
        if self.language_code in self.phone_errors:
            return []
        return [f"{name_of(self.language_code)} was never measured with this model; try it on calls of your own first"]

    def readings(self, text: str) -> list[Readings]:
        return self._spelling.readings(text) if self._spelling else [[word] for word in text.split()]

    def pronounce(self, words: Iterable[str]) -> dict[str, tuple[Pronunciation, ...]]:
        if self._spelling:
            return self._spelling.pronounce(words)
        return {word: (said,) if (said := self._folding.folded(word)) else () for word in words}

    def phones_by_hand(self, written: str) -> Pronunciation:
        strange, phones = self._folding.strange_letters(written), self._folding.folded(written, self.language_code)
        if strange or not phones:
            raise ValueError(f"{''.join(strange[:1]) or written!r} is not a sound in IPA, as in Nguyen [ŋwiən]")
        return phones
