"""The phones that a network learns, and how transcripts become them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from appliance.speech import lexicon
from appliance.speech.model_file import ModelFile
from appliance.speech.multilingual.catalogue import can_be_spelled, known_language
from appliance.speech.multilingual.folding import Folding
from appliance.speech.multilingual.spelling import Spelling
from appliance.speech.phones import ENGLISH, Pronunciation
from appliance.speech.spoken_forms import spoken_forms
from appliance.training.corpora import CorpusEntry

Words = list[tuple[str, Pronunciation]]  # each as the model reads it; none where there is no usable transcript


class Transcriber:
    """Into the shared phones of a folding, or without one into the English phones."""

    def __init__(self, folding: Folding | None = None) -> None:
        self.folding = folding
        self.phone_set = folding.phone_set if folding else ENGLISH

    @classmethod
    def of(cls, file: ModelFile) -> Transcriber:
        return cls(Folding(file.settings["folding"]) if file.kind == "multilingual" else None)

    def marked(self, file: ModelFile) -> ModelFile:
        """The exported network, as a model that reads words in this way."""
        if not self.folding:
            return file
        # Chosen on held-out speakers: word borders are less sure, and what is rare differs from language to language.
        spotting = file.settings["spotting"] | {"beam": 12, "phone_bonus": 1.8}
        settings = {"folding": self.folding.tables, "border_weight": 1.25, "spotting": spotting}
        rarity = (file.arrays["rarity"] + 1) / 2
        return ModelFile("multilingual", file.settings | settings, file.arrays | {"rarity": rarity})

    def words(self, utterances: Sequence[CorpusEntry]) -> list[Words]:
        by_language = defaultdict(list)
        for each in utterances:
            by_language[each.language].append(each.text or "")
        said = {language: iter(self._words_in(language, texts)) for language, texts in by_language.items()}
        return [next(said[each.language]) for each in utterances]

    def _words_in(self, language: str, texts: list[str]) -> list[Words]:
        if self.folding and not can_be_spelled(language):
            return [[] for _ in texts]
        spelling = Spelling(self.folding, known_language(language)) if self.folding else None
        read, pronounce = (spelling.readings, spelling.pronounce) if spelling else (spoken_forms, lexicon.pronounce)
        written = [" ".join(readings[0] for readings in read(text)).split() for text in texts]
        known = pronounce({word for words in written for word in words})
        entries = {word: ("".join(ways[0]) if spelling else word, ways[0]) for word, ways in known.items() if ways}
        return [[entries[word] for word in words] if entries.keys() >= set(words) else [] for words in written]
