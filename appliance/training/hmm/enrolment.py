"""From recordings of words to a model of them, after Wilpon and Rabiner: isolated words first, then sentences."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import soxr

from appliance.errors import UserError
from appliance.speech.gaussian_model import SPAN
from appliance.speech.model import RATE
from appliance.speech.model_file import ModelFile
from appliance.training.hmm import whole_words
from appliance.training.hmm.alignment import Floats
from appliance.training.hmm.lessons import Lessons, Sentence, Take, leave_out
from appliance.training.hmm.recordings import Samples, loud_frames, loud_stretch
from appliance.training.hmm.whole_words import Passage, Rest, Stretch, WordTrainer, segment
from appliance.training.hmm.word_features import clustered, stock_of

_FEWEST_STATES, _MOST_STATES = 5, 100
_LEAD_FRAMES = 8
_SLACK_FRAMES = 2  # on each side of a word, within which its ends may move
_ENOUGH_EXAMPLES = 60  # fewer are made up to this number with copies
_SPEEDS = 0.92, 1.08, 1.0, 0.86, 1.15, 0.96, 1.04
_UNLIKE_SHARE = 0.5  # of the usual likeness
_FOUND_SCORE, _SURE_SCORE = -0.05, 0.08  # for a word that is known to be in a sentence, and for one that may be
_MOST_OTHER_STATES, _MOST_BACKGROUND_STATES, _MOST_FRAMES_KEPT = 256, 32, 30_000
# The score, for each state, that gives a confidence of a half. It follows the recordings' own: a few by different
# voices make a vague model, on which all speech scores low; one voice makes one on which all its words score high.
_BARS = (0.06, 0.13, 0.19, 0.27, 0.4), (-0.09, -0.07, -0.025, 0.03, 0.08)
_SLOPE, _SHORTNESS, _USUAL_STATES = 30.0, 0.25, 11
_SETTINGS = {
    "most_frames": whole_words.MOST_FRAMES,
    "skip_penalty": whole_words.SKIP_PENALTY,
    "spotting": {"beam": 6, "phone_bonus": 0, "rival_slack": 0.3, "hold_seconds": 0.12},
}
_RECOGNITION = {
    "speech_margin": 0.15,
    "least_speech_seconds": 0.12,
    "beam": 8,
    "most_active": 1500,
    "word_penalty": 0.3,
    "lag_thresholds": [0.7, 1.2, 2.0],
    "confidence_weights": [-1.0, 25.0, 0, 0, 0, 0, 0],
}

log = logging.getLogger(__name__)


def enrol(lessons: Lessons, neural: ModelFile) -> ModelFile:
    teacher = _Teacher(neural)
    teacher.learn_rest(
        map(teacher.speech_in, lessons.other()), (teacher.features.of(take.audio) for take in lessons.background())
    )
    sentences = lessons.sentences()
    for phrase, folder in lessons.folders.items():
        if not (count := teacher.learn_word(phrase, lessons.examples(phrase))):
            raise UserError(f"{folder}: holds no recording that can be used")
        log.info("%s: %d recording%s", phrase, count, "s" * (count > 1))
    if sentences:
        log.info("retrained on %d of %d sentences", teacher.retrain(sentences), len(sentences))
    return teacher.model()


class _Teacher:
    def __init__(self, neural: ModelFile) -> None:
        self.features, stock = stock_of(neural)
        self._rest = Rest(stock["other"], stock["background"], float(stock["level"][0]))
        self._examples: dict[str, list[Stretch]] = {}
        self._usual_scores: list[float] = []  # of each recording, on its word as the others taught it
        self._words: dict[str, Floats] = {}

    def speech_in(self, take: Take) -> Floats:
        return self.features.of(take.audio)[loud_frames(take.audio, self.features.frame_samples)]

    def learn_rest(self, other: Iterable[Floats], background: Iterable[Floats]) -> None:
        def grown(states: Floats, recordings: Iterable[Floats], most: int) -> Floats:
            frames = np.concatenate([states[:0], *recordings])
            return np.concatenate([states, clustered(frames[:: len(frames) // _MOST_FRAMES_KEPT + 1], most)])

        self._rest = replace(
            self._rest,
            other=grown(self._rest.other, other, _MOST_OTHER_STATES),
            background=grown(self._rest.background, background, _MOST_BACKGROUND_STATES),
        )

    def learn_word(self, phrase: str, takes: list[Take]) -> int:
        """Returns how many of the recordings were used."""
        heard = {take: found for take in takes if (found := self._isolated(take))}
        if not heard:
            return 0
        size, passages = _first_model(heard)
        likeness = {take: each.score + self._rest.level for take, each in passages.items()}
        bar = _UNLIKE_SHARE * np.median(list(likeness.values()))
        if len(heard) > 2 and bar > 0 and (unlike := [take for take in heard if likeness[take] < bar]):
            for take in unlike:
                leave_out(take.path, f"it is unlike the other recordings of {phrase!r}")
                del heard[take]
            size, passages = _first_model(heard)
        self._usual_scores += [passages[take].score for take in heard if len(heard) > 1]
        examples = [_around(each.frames, each.rest_scores, passages[take].frames) for take, each in heard.items()]
        step = self.features.frame_samples
        cuts = [take.audio[passages[take].frames.start * step : passages[take].frames.stop * step] for take in heard]
        self._examples[phrase] = [*examples, *self._copies(cuts)]
        self._words[phrase] = WordTrainer(self._examples[phrase], size).states()
        return len(heard)

    def _isolated(self, take: Take) -> Stretch | None:
        """The word is the run of frames that are, on the whole, both loud and more like speech than background."""
        frames = self.features.of(take.audio)
        other, background = ((frames @ states.T).max(axis=1) for states in (self._rest.other, self._rest.background))
        loud = loud_frames(take.audio, self.features.frame_samples)
        evidence = np.clip(10 * (other - background), -1, 1) + np.where(loud, 0.7, -0.9)
        totals = np.append(0, np.cumsum(evidence))
        end = int((totals - np.minimum.accumulate(totals)).argmax())
        start = int(totals[: end + 1].argmin())
        if totals[end] - totals[start] < 2:
            leave_out(take.path, "no speech is heard in it")
            return None
        return Stretch(frames, self._rest.scores(frames), slice(start, end))

    def _copies(self, cuts: list[Samples]) -> Iterator[Stretch]:
        """As other voices might say the word, and in the midst of speech, for which its own sounds serve backwards."""
        step = self.features.frame_samples
        for number in range(min(_ENOUGH_EXAMPLES - len(cuts), len(_SPEEDS) * len(cuts))):
            turn, index = divmod(number, len(cuts))
            word = soxr.resample(cuts[index], RATE * _SPEEDS[turn], RATE)
            around = np.zeros(_LEAD_FRAMES * step, np.int16)
            if (turn + index) % 3 and word.any():
                word = word[slice(*loud_stretch(word))]
                around = np.resize(word[::-1], len(around))
            frames = self.features.of(np.concatenate([around, word, around[: len(around) // 2]]))
            yield _around(frames, self._rest.scores(frames), slice(_LEAD_FRAMES, _LEAD_FRAMES + -(-len(word) // step)))

    def retrain(self, sentences: list[Sentence]) -> int:
        """Cuts each into words, other speech and background, and updates all three. Returns how many were used."""
        heard = {sentence: self.features.of(sentence.audio) for sentence in sentences}
        for _ in range(2):  # the second pass finds words that the isolated ones were too far from
            cut, examples = {}, {phrase: list(own) for phrase, own in self._examples.items()}
            for sentence, frames in heard.items():
                rest_scores = self._rest.scores(frames)
                if (found := self._cut(sentence, frames, rest_scores)) is not None:
                    cut[sentence] = [place for _, place in found]
                    for phrase, place in found:
                        examples[phrase].append(_around(frames, rest_scores, place))
            self._words = {
                phrase: WordTrainer(examples[phrase], len(states)).states() for phrase, states in self._words.items()
            }
        other, background = [], []
        for sentence, frames in heard.items():
            if sentence not in cut:
                leave_out(
                    sentence.path,
                    f"its phrases were not found; mark them in {sentence.path.stem}.txt as START END PHRASE",
                )
                continue
            outside, loud = np.ones(len(frames), bool), loud_frames(sentence.audio, self.features.frame_samples)
            for place in cut[sentence]:
                outside[place] = False
            other.append(frames[outside & loud])
            background.append(frames[outside & ~loud])
        self.learn_rest(other, background)
        return len(cut)

    def _cut(self, sentence: Sentence, frames: Floats, rest_scores: Floats) -> list[tuple[str, slice]] | None:
        if sentence.phrases is None:
            tried: dict[str, Passage] = {
                phrase: found[0]
                for phrase, states in self._words.items()
                if (found := segment(frames, rest_scores, [states]))
            }
            best = max(tried, key=lambda phrase: tried[phrase].score, default=None)
            return [(best, tried[best].frames)] if best and tried[best].score >= _SURE_SCORE else None
        if sentence.cuts:
            starts, ends = np.divide(sentence.cuts, self.features.frame_seconds).T
            places = list(map(slice, np.minimum(starts, len(frames) - 1).astype(int), np.ceil(ends).astype(int)))
        else:
            passages = segment(frames, rest_scores, [self._words[phrase] for phrase in sentence.phrases])
            if passages is None or any(each.score < _FOUND_SCORE for each in passages):
                return None
            places = [each.frames for each in passages]
        return list(zip(sentence.phrases, places, strict=True))

    def model(self) -> ModelFile:
        words, (rest, bias) = np.concatenate(list(self._words.values())), self._rest.weighted()
        padding = 0, -(len(words) + len(rest)) % SPAN
        arrays = {
            "directions": np.pad(np.concatenate([words, rest]), (padding, (0, 0))).T.copy(),
            "biases": np.pad(np.repeat(np.array([0, bias], np.float32), [len(words), len(rest)]), padding),
        }
        bar = float(np.interp(np.median(self._usual_scores or [0]), *_BARS))
        settings = _SETTINGS | {
            "words": {phrase: len(states) for phrase, states in self._words.items()},
            "confidence": [_SLOPE, -_SLOPE * (bar - _SHORTNESS / _USUAL_STATES**0.5), -_SLOPE * _SHORTNESS],
            "other_states": len(self._rest.other),
            "background_states": len(self._rest.background),
            "recognition": _RECOGNITION | {"silence": [len(words) + 1]},
        }
        return ModelFile("words", self.features.network.settings | settings, self.features.network.arrays | arrays)


def _first_model(heard: dict[Take, Stretch]) -> tuple[int, dict[Take, Passage]]:
    """How many states the word gets, and each recording's path through them."""
    typical = np.median([each.word.stop - each.word.start for each in heard.values()])
    size = int(np.clip(round(typical / whole_words.FRAMES_A_STATE), _FEWEST_STATES, _MOST_STATES))
    return size, dict(zip(heard, WordTrainer(list(heard.values()), size).passages, strict=True))


def _around(frames: Floats, rest_scores: Floats, word: slice) -> Stretch:
    kept = slice(max(word.start - _SLACK_FRAMES, 0), word.stop + _SLACK_FRAMES)
    return Stretch(frames[kept], rest_scores[kept], slice(word.start - kept.start, word.stop - kept.start))
