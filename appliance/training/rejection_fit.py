"""Fits a model's two ways to reject, on short answers that are cut from speech that it was not trained on."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.speech.decoder import Decoder
from appliance.speech.grammars.grammar import Grammar, phrase_rule, read_grammar
from appliance.speech.grammars.marks import Kind
from appliance.speech.grammars.rules import Choice, Origin, Rule, Series, Token
from appliance.speech.model import RATE, Model, model_from
from appliance.speech.model_file import ModelFile
from appliance.speech.recognition import GrammarSearch, compile_grammar, lag_frames
from appliance.speech.recognition_settings import LAGS, RecognitionSettings
from appliance.speech.score_table import score_table
from appliance.speech.utterance import Utterance
from appliance.training.calibration import logistic_fit
from appliance.training.noises import Noises
from appliance.training.phrase_trials import Spoken, on_a_line
from native._decoder import lib

_RECORDINGS = 500
_LEAST_ANSWERS = 40
_ANSWER_WORDS = (1, 1, 2, 2, 2, 3, 5, 8)
_LEAST_PHONES = 3  # in an answer's first and last word: smaller words cannot be cut cleanly from their neighbours
_CUT_DELAY_SECONDS = 0.02  # the search leaves a word a little before its last sound is over
_GRAMMAR_SIZES = (4, 30, 300, 2000)
_SMALL_GRAMMAR = 100
_KEYWORDS = 10
_NEAR_MISSES = 30
_LAG_SECONDS = (0.04, 0.08, 0.12, 0.2, 0.28, 0.4, 0.6, 0.8, 1.2)
_RISE_QUANTILES = (0.2, 0.4, 0.55, 0.7, 0.8, 0.87, 0.92, 0.95, 0.97, 0.985, 0.993, 0.997)
_PLACE = Origin("a trial grammar")

log = logging.getLogger(__name__)
Words = tuple[str, ...]


@dataclass(frozen=True)
class Answer:
    words: Words
    table: NDArray[np.float32]


@dataclass(frozen=True)
class AnswerTrial:
    in_grammar: bool
    right: bool
    keywords: bool
    terms: tuple[float, ...]
    leads: NDArray[np.float32]
    task: tuple[int, bool]  # the answer's words, and whether the grammar is large


def with_rejection_fitted(file: ModelFile, speech: Sequence[Spoken], noises: Noises) -> ModelFile:
    model, rng = model_from(file), np.random.default_rng(0)
    answers = cut_answers(model, speech, noises, rng)
    if len(answers) < _LEAST_ANSWERS:
        raise UserError("there is too little held-out speech with transcripts to fit the rejection on")
    trials = run_trials(model, answers, [each.words for each in speech], rng)
    settings = fit_lags(fit_confidence(model.recognition, trials), trials, _frame_seconds(model))
    log.info("fitted the rejection on %d trials of %d answers", len(trials), len(answers))
    return replace(file, settings=file.settings | {"recognition": asdict(settings)})


def _frame_seconds(model: Model) -> float:
    return int(lib.tr_scorer_frame_samples(model.scorer)) / RATE


def _grammar(model: Model, sentences: Sequence[Words]) -> Grammar:
    choice = Choice(tuple((Series(tuple(Token(word, _PLACE) for word in words)), 1.0) for words in sentences))
    return read_grammar(model, [], rules=[Rule("trial", choice, True, _PLACE)])


def _spans(words: Sequence[str], long_words: set[str], size: int) -> list[int]:
    return [first for first in range(len(words) - size + 1) if {words[first], words[first + size - 1]} <= long_words]


def _long_words(model: Model, transcripts: Sequence[Sequence[str]]) -> set[str]:
    known = model.pronounce({word for words in transcripts for word in words})
    return {word for word, ways in known.items() if ways and len(ways[0]) >= _LEAST_PHONES}


def cut_answers(model: Model, speech: Sequence[Spoken], noises: Noises, rng: Generator) -> list[Answer]:
    """The model itself finds where the words end, in the clean recording."""
    long_words, decoder, answers = _long_words(model, [each.words for each in speech]), Decoder(model), []
    for index in rng.permutation(len(speech))[:_RECORDINGS]:
        audio, words = speech[index].audio, tuple(speech[index].words)
        search = GrammarSearch(compile_grammar(model, _grammar(model, [words])))
        decoder.search_table(search, score_table(model, audio))
        ends = [step.end + _CUT_DELAY_SECONDS for step in search.path if step.mark.text]
        if len(ends) != len(words):
            continue
        cuts = [0, *(round(end * RATE) for end in ends[:-1]), len(audio)]
        for size in rng.choice(_ANSWER_WORDS, min(len(words) // 4 + 1, 4), replace=False):
            if spans := _spans(words, long_words, size):
                first = rng.choice(spans)
                sound = audio[cuts[first] : cuts[first + size]]
                if sound.any():
                    answers.append(
                        Answer(words[first : first + size], score_table(model, on_a_line(rng, sound, noises)))
                    )
    return answers


def run_trials(
    model: Model, answers: list[Answer], transcripts: Sequence[Sequence[str]], rng: Generator
) -> list[AnswerTrial]:
    """Each answer meets a grammar that holds it and one that does not, at each size."""
    long_words = _long_words(model, transcripts)
    trials: list[AnswerTrial] = []
    for size in sorted(set(_ANSWER_WORDS)):
        alike = [answer for answer in answers if len(answer.words) == size]
        runs = (
            tuple(words[first : first + size]) for words in transcripts for first in _spans(words, long_words, size)
        )
        others = list(dict.fromkeys(runs))
        for sentence_count in _GRAMMAR_SIZES:
            for inside, outside in _groups(alike, sentence_count // 2, rng):
                drawn = [others[index] for index in rng.permutation(len(others))[: sentence_count - len(inside)]]
                withheld = {answer.words for answer in outside}
                sentences = [*(answer.words for answer in inside), *(each for each in drawn if each not in withheld)]
                trials += _try(model, _grammar(model, list(dict.fromkeys(sentences))), sentences, inside + outside)
    for inside, outside in _groups([answer for answer in answers if len(answer.words) > 1], _KEYWORDS, rng):
        keywords = [max(answer.words, key=len) for answer in inside]
        rule = phrase_rule({word: word for word in keywords}, _PLACE, among_other_words=True)
        trials += _try(model, read_grammar(model, [], rules=[rule]), [(word,) for word in keywords], inside + outside)
    return trials + list(_near_misses(model, answers, sorted(long_words), rng))


def _near_misses(model: Model, answers: list[Answer], long_words: list[str], rng: Generator) -> Iterator[AnswerTrial]:
    """Sentences that differ from the answer in one word, as "call NAME at home" does for a name that is unknown."""
    for answer in (answer for answer in answers if len(answer.words) > 2):
        words = answer.words
        at = rng.choice([index for index, word in enumerate(words) if word in long_words])
        drawn = (long_words[index] for index in rng.integers(len(long_words), size=_NEAR_MISSES))
        sentences = [(*words[:at], word, *words[at + 1 :]) for word in dict.fromkeys(drawn) if word != words[at]]
        for held in ([words, *sentences], sentences) if sentences else ():
            yield from _try(model, _grammar(model, held), held, [answer])


def _groups(answers: list[Answer], size: int, rng: Generator) -> Iterator[tuple[list[Answer], list[Answer]]]:
    shuffled, size = [answers[index] for index in rng.permutation(len(answers))], max(min(size, len(answers) // 2), 1)
    groups = [shuffled[first : first + size] for first in range(0, len(shuffled) - size + 1, size)]
    return zip(groups, groups[1:] + groups[:1], strict=True)


def _try(model: Model, grammar: Grammar, sentences: Sequence[Words], answers: list[Answer]) -> Iterator[AnswerTrial]:
    keywords = any(mark.kind is Kind.GARBAGE for mark in grammar.marks)
    search = GrammarSearch(compile_grammar(model, grammar), max(len(answer.table) for answer in answers))
    decoder, held = Decoder(model), set(sentences)
    for answer in answers:
        (heard,) = decoder.search_table(search, answer.table)
        assert isinstance(heard, Utterance)
        said = {(word,) for word in answer.words} if keywords else {answer.words}
        right = tuple(heard.text.split()) in said
        leads, task = search.trace[: len(answer.table)].copy(), (len(answer.words), len(held) > _SMALL_GRAMMAR)
        yield AnswerTrial(bool(said & held), right, keywords, search.terms, leads, task)


def fit_confidence(settings: RecognitionSettings, trials: list[AnswerTrial]) -> RecognitionSettings:
    """The confidence becomes the chance that a sentence is right, where half of all answers are out of the grammar."""
    heard = [trial for trial in trials if trial.terms]
    terms, right = np.array([trial.terms for trial in heard]), np.array([trial.right for trial in heard])
    return replace(settings, confidence_weights=tuple(logistic_fit(terms, right, np.ones(len(heard))).tolist()))


def fit_lags(settings: RecognitionSettings, trials: list[AnswerTrial], frame_seconds: float) -> RecognitionSettings:
    """Improves one lag and its threshold at a time, for the fewest false rejections and acceptances together.

    Each kind of task counts with the limit that suits it. Under one limit for all, long answers would raise the
    thresholds until most short ones had a count of 0, right or wrong, which no limit could then tell apart.
    """
    trials = [trial for trial in trials if not trial.keywords]
    outside = np.array([not trial.in_grammar for trial in trials])
    leads = np.full((len(trials), max(len(trial.leads) for trial in trials)), np.nan, np.float32)
    for row, trial in zip(leads, trials, strict=True):
        row[: len(trial.leads)] = trial.leads
    counts = {}
    for seconds in _LAG_SECONDS:
        rises = leads - np.pad(leads, ((0, 0), (lag_frames(seconds, frame_seconds), 0)))[:, : leads.shape[1]]
        for threshold in np.quantile(rises[rises > 0], _RISE_QUANTILES).astype(float).round(2).tolist():
            counts[seconds, threshold] = (rises > threshold).sum(axis=1)

    tasks = [np.array([trial.task == task for trial in trials]) for task in {trial.task for trial in trials}]

    def errors(tests: list[tuple[float, float]]) -> int:
        total = np.sum([counts[test] for test in tests], axis=0)
        return sum(int(_errors_by_limit(total[task], outside[task]).min()) for task in tasks)

    tests: list[tuple[float, float]] = []
    for _ in range(4 * LAGS):
        tests = tests[1 - LAGS :]
        unused = [test for test in counts if test[0] not in dict(tests)]
        tests.append(min((errors([*tests, test]), test) for test in unused)[1])
    lags, thresholds = zip(*sorted(tests), strict=True)
    most = int(_errors_by_limit(np.sum([counts[test] for test in tests], axis=0), outside).argmin())
    limit = round(most * frame_seconds, 3)
    return replace(settings, lag_seconds=lags, lag_thresholds=thresholds, lag_limit_seconds=limit)


def _errors_by_limit(counts: NDArray[np.int64], outside: NDArray[np.bool_]) -> NDArray[np.int64]:
    wrongly, rightly = (np.bincount(counts[kind], minlength=counts.max() + 1).cumsum() for kind in (outside, ~outside))
    errors: NDArray[np.int64] = wrongly + rightly[-1] - rightly
    return errors
