"""What every kind of acoustic model offers to the rest of tipring, and how one is loaded."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from appliance.errors import UserError
from appliance.speech import lexicon
from appliance.speech.c_objects import Pointer, kernels_named
from appliance.speech.model_file import ModelFile, read_model
from appliance.speech.multilingual.catalogue import code_of, known_language, name_of
from appliance.speech.network import MUMBLE_JUNCTION, Mumble, NetworkBuilder, States
from appliance.speech.phones import PHONES, Pronunciation
from appliance.speech.recognition_settings import RecognitionSettings
from appliance.speech.spoken_forms import spoken_forms
from appliance.speech.spoken_numbers import Readings
from appliance.speech.verifier import Verifier
from appliance.speech.word_graph import WordGraph

RATE = 8000
DEFAULT_MODEL, LARGE_MODEL, MULTILINGUAL_MODEL = "en", "en-large", "multi"
_ENGLISH_MODELS = (DEFAULT_MODEL, LARGE_MODEL, "en-gaussian")
BUILT_IN = Path(__file__).parent.parent / "models"
# A number is read with the words beside it, as in "Jan. 5" and "$2 million".
_CHUNK = re.compile(r"(?:\S++\s++(?=[0-9]))?(?:[^\s0-9$£€]*+[0-9$£€]\S*+\s++){0,3}\S+")
_FIGURE = re.compile("[0-9$£€]")
_KINDS = {
    "neural": "appliance.speech.neural_model:NeuralModel",
    "multilingual": "appliance.speech.multilingual.model:MultilingualModel",
    "gaussian": "appliance.speech.gaussian_model:GaussianModel",
    "words": "appliance.speech.words_model:WordsModel",
}


@dataclass(frozen=True)
class SpottingSettings:
    """How the search looks for phrases with a model; native/include/spotter.h explains the most of them."""

    beam: float
    phone_bonus: float  # lets phrases into the search generously
    rival_slack: float
    hold_seconds: float
    onward_slack: float = 0.0
    own_wait_seconds: float = 0.0
    border_seconds: float = 0.0
    start_shift_seconds: float = 0.0  # from where the search puts a phrase to where it is heard
    end_shift_seconds: float = 0.0

    def __post_init__(self) -> None:
        if not (self.beam > 0 and all(abs(value) < 10_000 for value in vars(self).values())):
            raise ValueError("a spotting setting is out of range")

    @classmethod
    def read(cls, stored: Mapping[str, Any]) -> SpottingSettings:
        return cls(**{name: float(value) for name, value in stored.items()})


class Doubt(NamedTuple):
    """Which hits get a second look, as a tr_doubt. By default, none."""

    least: float = 0.0
    most: float = 0.0
    least_second: float = 0.0
    most_second: float = 0.0
    first_weight: float = 1.0
    second_weight: float = 0.0
    offset: float = 0.0


class Model(ABC):
    """A subclass is made from a ModelFile and a tr_kernels pointer. It speaks English unless it says otherwise."""

    scorer: Pointer
    mumble: Mumble
    spotting: SpottingSettings
    recognition: RecognitionSettings
    verifier: Verifier | None = None
    doubt: Doubt = Doubt()
    posterior_scores = False  # whether a score is the logarithm of a chance, and so comparable among models
    language_code = "en"  # as grammars declare it; empty for any
    voice = "en-us"  # espeak-ng's, for prompts that name none
    phones: Sequence[str] = PHONES
    own_phrases: Sequence[str] = ()  # what a model of whole words listens for when it is given no phrases
    long_words = ""  # everyday ones, with a line end before and after each, from which decoys are drawn
    most_sounds = 600_000  # in all pronunciations of a list's phrases, so that it compiles within 1 GB
    choice_sounds = 0  # how many more each alternative of a pattern counts as

    def in_language(self, tag: str) -> Model:
        """The model as it reads that language, or its own for an empty tag. UserError says why it cannot."""
        if tag and self.language_code and code_of(tag) != self.language_code:
            own, wanted = name_of(self.language_code), known_language(tag).name
            raise UserError(f"the model is for {own}, not {wanted}; the built-in one for that is {model_for(tag)}")
        return self

    def cautions(self) -> list[str]:
        """What a user should know before relying on it."""
        return []

    def readings(self, text: str) -> list[Readings]:
        return spoken_forms(text)

    def words_of(self, transcript: str) -> list[str]:
        """Its likeliest reading, in the words that `readings` gives. None of them need be pronounceable."""
        chunks = _CHUNK.findall(transcript) if _FIGURE.search(transcript) else transcript.split()
        return [word for chunk in chunks for word in self._words_of_chunk(chunk)]

    @cached_property
    def _words_of_chunk(self) -> Callable[[str], list[str]]:
        return lru_cache(1 << 18)(lambda chunk: [word for item in self.readings(chunk) for word in item[0].split()])

    def pronounce(self, words: Iterable[str]) -> dict[str, tuple[Pronunciation, ...]]:
        """No pronunciations for a word means that the model cannot say it."""
        return lexicon.pronounce(words)

    def phones_by_hand(self, written: str) -> Pronunciation:
        """Of what stands in brackets after a word. ValueError names what is wrong."""
        any_case = {phone.casefold(): phone for phone in self.phones}
        phones = []
        for phone in written.split() or [""]:
            known = phone if phone in self.phones else any_case.get(phone.rstrip("012").casefold())  # less its stress
            if known is None:
                raise ValueError(f"{phone!r} is not a phone; the phones are {' '.join(self.phones)}")
            phones.append(known)
        return tuple(phones)

    def perfect_score(self, words: Iterable[Pronunciation]) -> float:
        """The highest score that a phrase can get."""
        return math.inf

    def lead_in(self, builder: NetworkBuilder, root: int) -> int:
        """Let paths from the mumble model reach the phrases' first junction. Returns where a stream starts, or -1."""
        builder.add_arcs(MUMBLE_JUNCTION, root)
        return -1

    @abstractmethod
    def expand(
        self, graph: WordGraph, builder: NetworkBuilder, *, phone_bonus: float, longest_pause: float | None
    ) -> States:
        """Add the graph's states, and return each node's junction, which a path reaches as soon as a word ends.

        With a longest pause (in seconds), silence may only stand between two words. With None it has no limit, and
        may also come before the first word and after the last, where it leads back to the node's junction.
        """

    @abstractmethod
    def calibration(self, phones: float) -> tuple[float, float]:
        """The slope and offset that turn the score of a phrase of so many phones into the logit of its confidence."""


def model_for(language: str, usual: str = DEFAULT_MODEL) -> str:
    """The name of the model for a language: the usual one, unless that is a built-in one that lacks it."""
    return MULTILINGUAL_MODEL if usual in _ENGLISH_MODELS and code_of(language) not in ("", "en") else usual


def model_path(name: str | Path) -> Path:
    """Of a built-in model by its name, or of any other."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.model"))}
    path = built_in.get(str(name), Path(name))
    if not path.is_file():
        raise UserError(f"{name}: no such model file; the built-in models are {', '.join(built_in)}")
    return path


def load_model(name: str | Path = DEFAULT_MODEL) -> Model:
    path = model_path(name)
    try:
        return model_from(read_model(path))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except (ValueError, LookupError, TypeError, ArithmeticError, AttributeError, RecursionError) as error:
        raise UserError(f"{path}: the model is damaged: {error}") from error


def load_in_language(name: str | Path | None, language: str) -> Model:
    """With no name, the built-in model for the language."""
    return load_model(model_for(language) if name is None else name).in_language(language)


def model_from(file: ModelFile, kernels: str | None = None) -> Model:
    module, _, class_name = _KINDS[file.kind].partition(":")
    model: Model = getattr(import_module(module), class_name)(file, kernels_named(kernels))
    return model
