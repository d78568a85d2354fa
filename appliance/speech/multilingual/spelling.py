"""From what is typed in one language to the phones that languages share."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from appliance.speech.espeak import in_ipa
from appliance.speech.multilingual.catalogue import KnownLanguage
from appliance.speech.multilingual.folding import Folding
from appliance.speech.multilingual.written_forms import SIGNS, written_forms
from appliance.speech.phones import Pronunciation
from appliance.speech.spoken_numbers import Readings

_LONGEST_WORD = 100  # espeak-ng cuts off what is much longer
_LETTER_NAME = re.compile(r"\w\.")


class Spelling:
    def __init__(self, folding: Folding, language: KnownLanguage) -> None:
        self._folding, self._language = folding, language

    def readings(self, text: str) -> list[Readings]:
        return written_forms(text, self._language)

    def pronounce(self, words: Iterable[str]) -> dict[str, tuple[Pronunciation, ...]]:
        asked = {word: self._questions(word) for word in words}
        texts = list(dict.fromkeys(text for questions in asked.values() for text in questions))
        answers = dict(zip(texts, in_ipa(texts, self._language.voice), strict=True))

        def said(text: str) -> Pronunciation:
            is_asked_twice = " " in text
            ipa = answers[text].partition(" ")[0] if is_asked_twice else answers[text]
            return self._folding.folded(ipa, self._language.code)

        return {word: tuple(dict.fromkeys(filter(None, map(said, questions)))) for word, questions in asked.items()}

    def _questions(self, word: str) -> list[str]:
        """What espeak-ng is asked to say. It names a letter that comes last, though Czech "v" is a word too."""
        if len(word) > _LONGEST_WORD or not all(map(self._is_readable, word)):
            return []
        if _LETTER_NAME.fullmatch(word):
            return [word[0]]
        return [f"{word} {word}", word] if len(word) == 1 and word.isalpha() else [word]

    def _is_readable(self, sign: str) -> bool:
        """espeak-ng would describe a letter of another script, in English."""
        if sign in f"{SIGNS}.,'ºª" or sign.isdecimal():
            return True
        return unicodedata.name(sign, "").startswith(("LATIN", "COMBINING", self._language.script))
