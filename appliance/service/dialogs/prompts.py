"""A dialog's prompts as audio, all made ahead of time. A caller's answer is said back from clips of its words."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from appliance.errors import UserError
from appliance.held_files import held
from appliance.service.dialogs.synthesis import synthesise
from appliance.speech.grammars.built_in import saying
from appliance.speech.grammars.meaning import Meaning, as_text
from appliance.speech.stock_phrases import stock_phrases
from firmware_iface.audio import RATE, Samples
from firmware_iface.errors import SourceError
from firmware_iface.recording import read_mono
from firmware_iface.recording.formats import SUFFIXES

MAX_RECORDING_SECONDS = 300
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_ANSWER_SECONDS = 10  # reckoned for an answer that is said back
PAUSE = np.zeros(RATE // 8, np.int16)
_BETWEEN_PARTS = np.zeros(RATE // 8, np.int16)


class Placeholder(NamedTuple):
    state: str
    part: str  # "value" or "text"

    @classmethod
    def read(cls, written: str) -> Placeholder:
        name = written.strip()
        return cls(name.removesuffix(".text"), "text" if name.endswith(".text") else "value")


def pieces_for(kind: str, language: str) -> tuple[str, ...]:
    """That a built-in grammar's value is said back in. With none, it is said sign by sign."""
    return saying.PIECES.get(kind, ()) if language in ("", "en") else ()


def is_recording(prompt: str) -> bool:
    return prompt.lower().endswith(tuple(SUFFIXES))


def parts_of(prompt: str) -> Iterator[str | Placeholder]:
    """The texts of a prompt that have something to say, and the placeholders between them."""
    for index, part in enumerate([prompt] if is_recording(prompt) else _PLACEHOLDER.split(prompt)):
        if index % 2:
            yield Placeholder.read(part)
        elif any(map(str.isalnum, part)):
            yield part.strip()


def filled_in(text: str, answers: Mapping[str, Meaning]) -> str:
    return _PLACEHOLDER.sub(
        lambda found: as_text(getattr(answers[(at := Placeholder.read(found[1])).state], at.part)), text
    )


def joined(clips: Iterable[Samples]) -> Samples:
    parts = [part for clip in clips for part in (clip, _BETWEEN_PARTS)]
    return np.concatenate(parts[:-1] or [_BETWEEN_PARTS[:0]])


def sound_of(prompts: tuple[str, ...], voice: str, folder: Path) -> Samples:
    spoken = dict(synthesise({text for text in prompts if not is_recording(text)}, voice))
    return joined(spoken[text] if text in spoken else read_recording(folder / text) for text in prompts)


def read_recording(path: Path) -> Samples:
    return np.frombuffer(_read_samples(path), np.int16)


@held
def _read_samples(path: Path) -> bytes:
    try:
        samples = read_mono(path, MAX_RECORDING_SECONDS + 1)
    except SourceError as error:
        raise UserError(str(error)) from error
    if len(samples) > MAX_RECORDING_SECONDS * RATE:
        raise UserError(f"{path}: is longer than the limit of {MAX_RECORDING_SECONDS} s for a prompt")
    if not len(samples):
        raise UserError(f"{path}: holds no sound")
    return samples.tobytes()


@dataclass(frozen=True)
class Prompts:
    clips: Mapping[str, Samples]  # by text, or by a recording's name
    language: str

    def render(self, prompts: Iterable[str], answers: Mapping[str, Meaning]) -> Samples:
        texts: list[str] = []
        for part in (part for prompt in prompts for part in parts_of(prompt)):
            texts += [part] if isinstance(part, str) else self._said_back(answers[part.state], part.part)
        return joined(self.clips[text] for text in texts)

    def seconds(self, prompts: Iterable[str]) -> float:
        parts = (part for prompt in prompts for part in parts_of(prompt))
        lengths = (len(self.clips[part]) if isinstance(part, str) else _ANSWER_SECONDS * RATE for part in parts)
        return sum(length + len(_BETWEEN_PARTS) for length in lengths) / RATE

    def _said_back(self, answer: Meaning, part: str) -> Iterable[str]:
        if part == "value" and pieces_for(answer.kind, self.language):
            return saying.said(answer.kind, answer.value)
        return self._pieces(getattr(answer, part))

    def _pieces(self, answer: Any) -> Iterator[str]:
        if isinstance(answer, dict | list):
            for member in answer.values() if isinstance(answer, dict) else answer:
                yield from self._pieces(member)
            return
        signs = stock_phrases(self.language).signs
        for word in as_text(answer).split():
            if word in self.clips and not word.isdecimal():
                yield word
            else:
                yield from (signs[sign] for sign in word if sign in signs)
