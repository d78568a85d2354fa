"""Finds the runs of words that tell wanted calls from the others, and that a model can hear."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from appliance.lists.learning.examples import CallKind, Example
from appliance.lists.learning.hearing import audibility
from appliance.lists.phrase_list import Entry
from appliance.lists.plurals import stems
from appliance.speech.model import Model
from appliance.speech.phrases import MAX_PHRASE_CHARACTERS

_LONGEST = 5  # words
_FEWEST_PHONES = 7
_LONG_LIST = 1000  # phrases. One that two calls have is often chance, and helps only among very many such
_LEAST_LOG_RATIO = 0.9
_INNOCENT_SHARE = 0.4  # of the phrases
_FIRST_WEIGHT = 0.2  # of the log ratio: the phrases of one call are far from independent
_LOOKED_AT = 30  # runs for each one that is to be picked
_BREAK = 0  # between two turns, in place of a word

Numbers = NDArray[np.int32]  # there are several for each word of the calls


class Runs:
    """Every run of words that several calls have."""

    def __init__(self, model: Model, examples: Sequence[Example], most: int) -> None:
        self._most, self._fewest_groups = most, 2 if most > _LONG_LIST else 3
        numbering: defaultdict[str, int] = defaultdict(count(1).__next__, {"": _BREAK})
        numbers, sizes = [], []
        for example in examples:
            sizes.append(sum(len(turn.words) + 1 for turn in example.turns))
            for turn in example.turns:
                numbers += [*map(numbering.__getitem__, turn.words), _BREAK]
        self._vocabulary, self._words = list(numbering), np.array(numbers, np.int32)
        self._calls = _numbered(sizes)
        self._kinds, self._groups, self._weights = (
            np.array([getattr(example, name) for example in examples]) for name in ("kind", "group", "weight")
        )
        phones = _phone_counts(model, self._vocabulary, np.bincount(self._words, minlength=1) >= self._fewest_groups)
        self._number_words = set(model.words_of(" ".join(map(str, [*range(101), 1000]))))
        self._index(phones[self._words])
        self._in_calls = self._once_a_call()

    def _index(self, phones: Numbers) -> None:
        """A run is common only if it is so without its last word, which keeps the longer ones few."""
        phones_before = np.append(0, phones).cumsum(dtype=np.int32)
        starts, runs = np.arange(len(phones), dtype=np.int32), np.zeros(len(phones), np.int64)
        places, counts, lengths = [], [], []
        for length in range(1, _LONGEST + 1):
            going_on = phones[starts + length - 1] > 0
            starts, runs = starts[going_on], runs[going_on]
            keys = runs * len(self._vocabulary) + self._words[starts + length - 1]
            order = np.argsort(keys, kind="stable")
            starts, firsts = starts[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
            times = np.diff(firsts, append=len(starts))
            common = times >= self._fewest_groups
            long_enough = phones_before[starts[firsts] + length] - phones_before[starts[firsts]] >= _FEWEST_PHONES
            places.append(starts[np.repeat(common & long_enough, times)])
            counts.append(times[common & long_enough])
            lengths.append(np.full(len(counts[-1]), length))
            starts, runs = starts[np.repeat(common, times)], np.repeat(np.flatnonzero(common), times[common])
        self._places, self._lengths, times = map(np.concatenate, (places, lengths, counts))
        self._firsts = np.append(0, times.cumsum())
        first_places = self._places[self._firsts[:-1]]
        self._audibility = audibility(phones_before[first_places + self._lengths] - phones_before[first_places])

    def _once_a_call(self) -> tuple[Numbers, Numbers]:
        """Each run with each call that has it."""
        runs, calls = _numbered(np.diff(self._firsts)), self._calls[self._places]
        is_new = np.ones(len(runs), bool)
        is_new[1:] = (runs[1:] != runs[:-1]) | (calls[1:] != calls[:-1])
        return runs[is_new], calls[is_new]

    def pick(self, usable: NDArray[np.bool_]) -> list[Entry]:
        """From the usable calls, the most telling runs that are not mostly parts of each other."""
        (runs, calls), weights = self._in_calls, self._weights * usable
        of_kind = [weights * (self._kinds == kind) for kind in CallKind]
        wanted, unwanted, ordinary = (
            np.bincount(runs, each[calls], len(self._lengths)) / max(each.sum(), 1) for each in of_kind
        )
        others = np.where(wanted > unwanted, np.maximum(unwanted, ordinary), unwanted)
        unseen = 0.5 / max(min(of_kind[CallKind.WANTED].sum(), max(each.sum() for each in of_kind[1:])), 1)
        ratios = np.log((wanted + unseen) / (others + unseen))
        merits = (wanted - others) * ratios * self._audibility
        covered, innocent = np.zeros(len(self._words), bool), int(self._most * _INNOCENT_SHARE)
        picked: dict[tuple[str, ...], Entry] = {}
        for direction, room in ((1, self._most - innocent), (-1, innocent)):
            telling = np.flatnonzero(direction * ratios >= _LEAST_LOG_RATIO)
            best = telling[np.argsort(-merits[telling], kind="stable")][: room * _LOOKED_AT]
            for _, (run, text) in zip(range(room), self._apart(best, usable, covered), strict=False):
                picked.setdefault(stems(text), Entry(text, _FIRST_WEIGHT * float(ratios[run])))
        return list(picked.values())

    def _apart(
        self, runs: NDArray[np.intp], usable: NDArray[np.bool_], covered: NDArray[np.bool_]
    ) -> Iterator[tuple[int, str]]:
        for run in runs.tolist():
            places = self._places[self._firsts[run] : self._firsts[run + 1]]
            spans = places[usable[self._calls[places]], None] + np.arange(self._lengths[run])
            free = spans[~covered[spans].any(axis=1), 0]
            if 2 * len(free) > len(spans) and len(set(self._groups[self._calls[free]].tolist())) >= self._fewest_groups:
                words = [self._vocabulary[word] for word in self._words[spans[0]]]
                is_a_number = sum(word in self._number_words for word in words) > 1  # of these calls, and no others
                if len(text := " ".join(words)) <= MAX_PHRASE_CHARACTERS and not is_a_number:
                    covered[spans] = True
                    yield run, text


def _numbered(sizes: Sequence[int] | NDArray[np.integer]) -> Numbers:
    """So many of 0, then of 1, and so on."""
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def _phone_counts(model: Model, vocabulary: Sequence[str], common: NDArray[np.bool_]) -> Numbers:
    """0 for a word that cannot stand in a phrase: it is rare, or cannot be said, or would be read otherwise."""
    words = [word for word, is_common in zip(vocabulary, common, strict=False) if is_common and word]
    said = model.pronounce(word for word in words if len(word) < 40 and model.words_of(word) == [word])
    return np.array([len(said[word][0]) if said.get(word) else 0 for word in vocabulary], np.int32)
