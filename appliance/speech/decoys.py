"""Longer words that a one-word phrase is part of. They run in its search unreported, so that they win where said.

Nothing in the sound of "password" says that "pass" has not ended; only knowing the longer word does.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

from appliance.speech.model import Model
from appliance.speech.patterns import Pattern, PatternStep
from appliance.speech.phones import Pronunciation
from appliance.speech.phrases import Phrase
from appliance.speech.word_graph import Word
from appliance.speech.word_index import WordIndex

LEAST_PHONES = 3  # of each part: a plural's ending makes no other word
_MOST_A_WORD = 120  # the shortest are taken; "over" begins hundreds
_MOST_WORDS = 500  # the first so many of a search get decoys

_index = lru_cache(1)(WordIndex)


def decoys(model: Model, patterns: Sequence[Pattern]) -> list[Pattern]:
    if not model.long_words:
        return []
    words = list(dict.fromkeys(word for pattern in patterns for word in _lone_words(pattern)))[:_MOST_WORDS]
    spelled = {word: _spelled_with(word.text.casefold(), _index(model.long_words)) for word in words}
    known = model.pronounce({longer for found in spelled.values() for longer in found})
    chosen = {
        longer: Word(longer, known[longer])
        for word, found in spelled.items()
        for longer in found
        if any(_is_part(*ways) for ways in product(word.pronunciations, known[longer]))
    }
    return list(map(_pattern_of, chosen.values()))


def free_index() -> None:
    """For a program that runs on after compiling. The index takes 2 MB, and is quickly made again."""
    _index.cache_clear()


def _pattern_of(word: Word) -> Pattern:
    item = ((word,),)
    step = PatternStep(0, Phrase(word.text, (item,)))
    return Pattern(word.text, places=((), (step,)), ends=(1,))


def _lone_words(pattern: Pattern) -> Iterator[Word]:
    whole = (step.words.items for end in pattern.ends for step in pattern.places[end] if step.source == 0)
    readings = (reading for items in whole if len(items) == 1 for reading in items[0] if len(reading) == 1)
    return (word for (word,) in readings if len(word.pronunciations[0]) >= LEAST_PHONES)


def _spelled_with(part: str, long_words: WordIndex) -> list[str]:
    found = [word for word in long_words.beginning_with(part) if word != part] + long_words.ending_with(part)
    return sorted(found, key=len)[:_MOST_A_WORD]


def _is_part(part: Pronunciation, whole: Pronunciation) -> bool:
    return len(whole) - len(part) >= LEAST_PHONES and part in (whole[: len(part)], whole[-len(part) :])
