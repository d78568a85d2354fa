"""A language as data: its phones, the classes that decision trees ask about, and how its words are pronounced."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from appliance.speech import lexicon
from appliance.speech.phones import PHONES, Pronunciation
from appliance.speech.spoken_forms import spoken_forms
from appliance.speech.spoken_numbers import Readings

FORMAT_VERSION = 1
_KEYS = {"version", "code", "phones", "questions", "dictionary", "numbers", "rewrites", "letters", "words"}
_MOST_PHONES = 150
_MOST_DIGITS = 9  # in a number that is read as a whole


def written_form(text: str) -> str:
    """One spelling for what differs only in capitals, or in how an editor stores accents and apostrophes."""
    return unicodedata.normalize("NFC", text.lower()).replace("’", "'")


class Language:
    """Made from the tables of a language file, which a model carries with it. ValueError names a mistake in them."""

    def __init__(self, tables: dict[str, Any]) -> None:
        if tables.get("version") != FORMAT_VERSION:
            raise ValueError(f"its version must be {FORMAT_VERSION}")
        if unknown := sorted(tables.keys() - _KEYS):
            raise ValueError(f"{unknown[0]!r} is not a key; the keys are {', '.join(sorted(_KEYS))}")
        self.tables = tables
        self.code: str = tables.get("code", "").lower()
        if not re.fullmatch("[a-z]{2,3}", self.code):
            raise ValueError('it must give its code, as grammars declare it, such as code = "cs"')
        self.phones: tuple[str, ...] = tuple(dict.fromkeys(tables.get("phones", "").split()))
        if not 0 < len(self.phones) <= _MOST_PHONES:
            raise ValueError(f"it must list from 1 to {_MOST_PHONES} phones")
        if tables.get("dictionary") not in (None, "cmudict"):
            raise ValueError('the only dictionary is "cmudict"')
        self._english = "dictionary" in tables
        if self._english:
            self.parse(" ".join(PHONES))
        self.questions = [self.parse(phones) for phones in tables.get("questions", {}).values()]
        self._words = {written_form(word): said for word, said in tables.get("words", {}).items()}
        if not all(isinstance(said, list) and said and all(map(str.split, said)) for said in self._words.values()):
            raise ValueError('each of its words needs a list of pronunciations, such as ano = ["a n o"]')
        self._rewrites = [(re.compile(pattern), new) for pattern, new in tables.get("rewrites", [])]
        self._letters = {letters: self.parse(phones) for letters, phones in tables.get("letters", {}).items()}
        self._letter = re.compile("|".join([*map(re.escape, sorted(self._letters, key=len, reverse=True)), "."]))

    def parse(self, written: str) -> Pronunciation:
        phones = tuple(written.split())
        if unknown := [phone for phone in phones if phone not in self.phones]:
            raise ValueError(f"{unknown[0]!r} is not one of the phones, which are {' '.join(self.phones)}")
        return phones

    def readings(self, text: str) -> list[Readings]:
        if self._english:
            return spoken_forms(text)
        # Python's \w leaves out the combining marks that many scripts write their vowels with.
        signs = (" " if sign != "'" and unicodedata.category(sign)[0] in "PC" else sign for sign in written_form(text))
        words = (word.strip("'") for word in re.findall(r"[0-9]+|[^\s0-9]+", "".join(signs)))
        return [self._number(word) if word[0] in "0123456789" else [word] for word in words if word]

    def pronounce(self, words: Iterable[str]) -> dict[str, tuple[Pronunciation, ...]]:
        words = set(words)
        listed = {word: tuple(map(self.parse, self._words[word])) for word in words if word in self._words}
        rest = words - listed.keys()
        return listed | (lexicon.pronounce(rest) if self._english else {word: self._spell(word) for word in rest})

    def _spell(self, word: str) -> tuple[Pronunciation, ...]:
        for pattern, new in self._rewrites:
            word = pattern.sub(new, word)
        pieces = self._letter.findall(word)
        if not all(piece in self._letters for piece in pieces):
            return ()
        phones = tuple(phone for piece in pieces for phone in self._letters[piece])
        return (phones,) if phones else ()

    def _number(self, digits: str) -> Readings:
        if "numbers" not in self.tables:
            return [digits]
        from num2words import num2words  # slow to import, and most phrases have no digits

        def said(number: str) -> str:
            return re.sub(r"[-, ]+", " ", written_form(num2words(int(number), lang=self.tables["numbers"])))

        whole = [said(digits)] if len(digits) <= _MOST_DIGITS and not digits.startswith("0") else []
        one_by_one = [" ".join(map(said, digits))] if len(digits) > 2 or not whole else []
        return whole + one_by_one
