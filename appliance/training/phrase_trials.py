"""Spots phrases in held-out speech: some drawn from its own text, and some that only come close to what it says."""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.speech.confidence import SHORTEST_FITTED
from appliance.speech.decoder import Decoder
from appliance.speech.model import RATE, Model
from appliance.speech.phones import Pronunciation
from appliance.speech.score_table import score_table
from appliance.speech.spotting import Hit, PhrasePlan, compile_phrases
from appliance.training.channel import over_the_line
from appliance.training.noises import Noises

_LEAST_PHRASES = 100
_MOST_WORDS, _MOST_PHONES = 6, 32
_MEANINGFUL_PHONES = 3  # a smaller word is seldom worth a miss, nor is a plural's ending
_NEAR_MISS_SHARE = 0.5
_MADE_UP_SHARE = 0.6
_NOISE_SHARE = 0.15  # of the time, on top of the speech
_NOISE_SAMPLES = 4 * RATE
_LEAST_CONFIDENCE = 0.0003  # weaker candidates are legion, and teach nothing

Said = tuple[Pronunciation, ...]  # words by their sound, so that "two" is no false alarm on "too"


@dataclass(frozen=True)
class Spoken:
    """A clean 8 kHz recording and its words, as Model.pronounce takes them."""

    audio: NDArray[np.int16]
    words: Sequence[str]


@dataclass(frozen=True)
class PhraseTrial:
    """One phrase's candidates in all the speech."""

    text: str
    phones: int
    near_miss: bool  # the phrase was never said, but its source, which differs by a word or a part of one, was
    share: float  # of each time that the source was said, among all those times
    scores: NDArray[np.float64]
    logits: NDArray[np.float64]
    at_source: NDArray[np.bool_]

    @property
    def right(self) -> NDArray[np.bool_]:
        return self.at_source & (not self.near_miss)

    def weights(self, hours: float) -> NDArray[np.float64]:
        return np.where(self.at_source, said_an_hour(self.phones) * hours * self.share, 1)


def said_an_hour(phones: int) -> float:
    """A confidence is the chance that a hit is right, for a phrase said this often. Short words are the common ones.

    At 12, a held-out phrase of five sounds or more raises about half a false alarm an hour at the default threshold.
    A higher figure for longer phrases wins few hits, for twice the false alarms in conversation.
    """
    return max(12, 6 * (6 / phones) ** 2)


def on_a_line(rng: Generator, audio: NDArray[np.int16], noises: Noises) -> NDArray[np.int16]:
    """A recording between short pauses, through a fresh simulated channel."""
    pause = RATE // 4
    sound = np.pad(audio.astype(np.float32), pause)
    noise = noises.behind_speech(rng, len(sound)) if rng.random() < 0.4 else None
    return (over_the_line(rng, sound, noise, slice(pause, -pause)) * 32767).astype(np.int16)


def _strange_noise(rng: Generator, noises: Noises) -> NDArray[np.int16]:
    """At another speed and pitch, since the network has learned the noises themselves."""
    speed = np.exp(rng.uniform(-1, 1))
    sound = soxr.resample(noises.alone(rng, round(speed * _NOISE_SAMPLES)), speed * RATE, RATE, "LQ")
    return (over_the_line(rng, sound) * 32767).astype(np.int16)


class HeardSpeech:
    """The speech as a model scores it, once each recording has gone over a line."""

    def __init__(self, model: Model, speech: Sequence[Spoken], noises: Noises, rng: Generator) -> None:
        recordings = [on_a_line(rng, each.audio, noises) for each in speech]
        noise_clips = round(_NOISE_SHARE * sum(map(len, recordings)) / _NOISE_SAMPLES)
        recordings += [_strange_noise(rng, noises) for _ in range(noise_clips)]
        self.audio = np.concatenate(recordings)
        self.hours = sum(len(each.audio) for each in speech) / RATE / 3600
        self._table = score_table(model, self.audio)
        self._ends = np.cumsum([len(each) for each in recordings[:-1]]) / RATE
        words = {word for each in speech for word in each.words}
        sounds = {word: known[0] for word, known in model.pronounce(words).items()}
        self._spellings = {sound: word for word, sound in sorted(sounds.items())}
        self._places: defaultdict[Said, Counter[int]] = defaultdict(Counter)
        for index, each in enumerate(speech):
            said = tuple(sounds[word] for word in each.words)
            for size in range(1, _MOST_WORDS + 1):
                for first in range(len(said) - size + 1):
                    self._places[said[first : first + size]][index] += 1

    def lists(self, count: int, size: int, rng: Generator) -> list[dict[Said, Said]]:
        """Phrases like those that people type, each with the spoken one that it comes from.

        Some differ from it by a word, as "debit card" does from "credit card": a phrase must not fire on most of
        itself.
        """
        usable = [said for said in self._places if _might_be_typed(said)]
        if len(usable) < _LEAST_PHRASES:
            raise UserError("there is too little held-out speech with transcripts to calibrate on")
        sizes, words = Counter(map(len, usable)), [word for word in self._spellings if _is_plain_word(word)]
        shares = np.array([1 / sizes[len(said)] / len(said) for said in usable])
        lists: list[dict[Said, Said]] = [{} for _ in range(min(count, len(usable) // size + 1))]
        for chosen in lists:
            for index in rng.choice(len(usable), min(size, len(usable)), replace=False, p=shares / shares.sum()):
                source = usable[index]
                near = list(self._near_misses(source, words, rng)) if rng.random() < _NEAR_MISS_SHARE else []
                said = near[rng.integers(len(near))] if near else source
                chosen[said] = said if said in self._places and len(said) > 1 else source
        return lists

    def _near_misses(self, source: Said, words: list[Pronunciation], rng: Generator) -> Iterator[Said]:
        if len(source) == 1:  # as "pass" is to "password"
            (word,) = source
            cuts = range(_MEANINGFUL_PHONES, len(word) - _MEANINGFUL_PHONES + 1)
            parts = [part for cut in cuts for part in (word[:cut], word[cut:])]
            real_words = [part for part in parts if part in self._spellings]  # the hardest, but there are few
            yield from ((part,) for part in real_words or (parts if rng.random() < _MADE_UP_SHARE else []))
        elif words:
            other, at = words[rng.integers(len(words))], int(rng.integers(len(source)))
            yield (*source[:at], other, *source[at + 1 :])
            if at and rng.random() < 0.5:
                yield (*source[:at], other, *source[at:])
            for at in range(1, len(source) - 1):
                if _is_plain_word(source[at]) and _might_be_typed(shorter := (*source[:at], *source[at + 1 :])):
                    yield shorter

    def _spelling(self, sound: Pronunciation) -> str:
        return self._spellings.get(sound) or f"part{zlib.crc32(repr(sound).encode())} [{' '.join(sound)}]"

    def trials(self, model: Model, chosen: dict[Said, Said]) -> tuple[PhrasePlan, list[PhraseTrial]]:
        texts = {said: " ".join(map(self._spelling, said)) for said in chosen}
        plan, trials = compile_phrases(model, list(texts.values()), _LEAST_CONFIDENCE), []
        hits: defaultdict[str, list[Hit]] = defaultdict(list)
        for hit in Decoder(model).search_table(plan, self._table):
            assert isinstance(hit, Hit)
            hits[hit.phrase].append(hit)
        for (said, source), name in zip(chosen.items(), plan.phrases, strict=True):
            found = sorted(hits[name], key=lambda hit: -hit.score)
            recordings = np.searchsorted(self._ends, [(hit.start + hit.end) / 2 for hit in found])
            if said != source:  # a part of a word may also be said by itself, and is then no mistake
                elsewhere = np.array([recording not in self._places.get(said, ()) for recording in recordings], bool)
                found, recordings = (
                    [hit for hit, kept in zip(found, elsewhere, strict=True) if kept],
                    recordings[elsewhere],
                )
            unfound, at_source = self._places[source].copy(), np.zeros(len(found), bool)
            for index, recording in enumerate(recordings):
                at_source[index] = unfound[recording] > 0
                unfound[recording] -= 1
            scores, logits = np.array([(hit.score, hit.logit) for hit in found]).reshape(-1, 2).T
            share = 1 / self._places[source].total()
            trials.append(PhraseTrial(name, sum(map(len, said)), said != source, share, scores, logits, at_source))
        return plan, trials


def _is_plain_word(word: Pronunciation) -> bool:
    return _MEANINGFUL_PHONES <= len(word) < 7


def _might_be_typed(said: Said) -> bool:
    small_words = sum(len(word) < _MEANINGFUL_PHONES for word in said)
    return SHORTEST_FITTED <= sum(map(len, said)) <= _MOST_PHONES and (len(said) == 1 or small_words < len(said) - 1)
