"""Typed phrases, and every way in which each may be said."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from appliance.errors import UserError
from appliance.speech.model import Model
from appliance.speech.pattern_syntax import EXAMPLE
from appliance.speech.phones import Pronunciation
from appliance.speech.word_graph import Word
from appliance.text_files import read_text

MAX_PHRASES = 20_000
MAX_PHRASE_CHARACTERS = 200
_BY_HAND = re.compile(r"([^\s\[\]]+)\s*\[([^\[\]]*)\]")

Reading = tuple[Word, ...]
Item = tuple[Reading, ...]  # the ways to say one written word, number or sign


@dataclass(frozen=True)
class Phrase:
    text: str  # as the user spelled it, less any pronunciations in brackets
    items: tuple[Item, ...]

    @property
    def likeliest_words(self) -> list[Pronunciation]:
        return [word.pronunciations[0] for item in self.items for word in item[0]]

    @property
    def likeliest_phones(self) -> Pronunciation:
        return tuple(phone for word in self.likeliest_words for phone in word)

    @property
    def sound_count(self) -> int:
        """In every way to say it."""
        words = (word for item in self.items for reading in item for word in reading)
        return sum(len(way) for word in words for way in word.pronunciations)

    def __add__(self, other: Phrase) -> Phrase:
        return Phrase(f"{self.text} {other.text}".strip(), self.items + other.items)


def read_phrase_file(path: Path) -> list[str]:
    return phrases_in(read_text(path))


def phrases_in(text: str) -> list[str]:
    """One phrase a line; `#` starts a comment."""
    lines = (" ".join(line.partition("#")[0].split()) for line in text.splitlines())
    return [line for line in lines if line]


def written_key(text: str) -> str:
    """The same for texts that differ only in capitals or spacing."""
    return " ".join(text.casefold().split())


def without_phones(text: str) -> str:
    return (_BY_HAND.sub(r"\1", text) if "[" in text else text).strip()


def check_count(texts: Sequence[str]) -> None:
    if len(texts) > MAX_PHRASES:
        raise UserError(f"{len(texts)} phrases are more than the limit of {MAX_PHRASES}")


def pronounce_phrases(model: Model, texts: Sequence[str]) -> list[Phrase]:
    """A Phrase for each text; UserError names the first that cannot be pronounced.

    A word may be followed by its phones in brackets, with alternatives apart by bars: `Nguyen [W IH N | N UW Y EH N]`.
    """
    check_count(texts)
    parsed = [list(_parse(model, text)) for text in texts]
    spelled = (item for items in parsed for item in items if not isinstance(item, Word))
    known = model.pronounce({word for item in spelled for reading in item for word in reading.split()})

    @cache
    def usable(*written: str) -> Item:
        readings = (tuple(Word(word, known[word]) for word in reading.split()) for reading in written)
        return tuple(reading for reading in readings if all(word.pronunciations for word in reading))

    def said(text: str, item: Word | list[str]) -> Item:
        if isinstance(item, Word):
            return ((item,),)
        if readings := usable(*item):
            return readings
        raise UserError(f"phrase {text!r}: {item[0]!r} cannot be pronounced; respell it, or add its phones in brackets")

    phrases = []
    for text, items in zip(texts, parsed, strict=True):
        if not items:
            raise UserError(f"phrase {text!r}: has no words to pronounce")
        phrases.append(Phrase(without_phones(text), tuple(said(text, item) for item in items)))
    return phrases


def _parse(model: Model, text: str) -> Iterable[Word | list[str]]:
    if len(text) > MAX_PHRASE_CHARACTERS:
        raise UserError(f"phrase {text[:30]!r}...: is longer than the limit of {MAX_PHRASE_CHARACTERS} characters")
    if "[" not in text and "]" not in text:
        yield from model.readings(text)
        return
    if re.search(r"[\[\]]", _BY_HAND.sub("", text)):
        raise UserError(
            f"phrase {text!r}: brackets must follow a word and hold its phones, as in tomato [T AH M AA T OW]"
        )
    position = 0
    for by_hand in _BY_HAND.finditer(text):
        yield from model.readings(text[position : by_hand.start()])
        yield Word(by_hand[1], tuple(_phones_by_hand(model, text, written) for written in by_hand[2].split("|")))
        position = by_hand.end()
    yield from model.readings(text[position:])


def _phones_by_hand(model: Model, text: str, written: str) -> Pronunciation:
    try:
        return model.phones_by_hand(written)
    except ValueError as error:
        raise UserError(f"phrase {text!r}: {error}; a choice of words is written as in {EXAMPLE}") from None
