"""Reads the folder from which words are taught."""

from __future__ import annotations

import logging
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from appliance.errors import UserError
from appliance.speech.model import RATE
from appliance.speech.phrases import MAX_PHRASE_CHARACTERS
from appliance.speech.words_model import Key, key_of, keys_in
from appliance.text_files import read_text
from appliance.training.hmm.recordings import Samples, Unusable, is_clipped, read_sound, read_speech

MOST_WORDS = 200
_MOST_EXAMPLE_SECONDS, _MOST_SENTENCE_SECONDS, _MOST_OTHER_SECONDS = 15, 120, 1800
_OTHER, _BACKGROUND, _SENTENCES = _SPECIAL = "_other", "_background", "_sentences"
_NOT_AUDIO = {".txt", ".md", ".ini", ".db", ".json", ".csv", ".model"}
_CUT = re.compile(r"([0-9]+(?:[.,][0-9]*)?)\s+([0-9]+(?:[.,][0-9]*)?)\s+(\S.*)")

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Take:
    path: Path
    audio: Samples


@dataclass(frozen=True, eq=False)
class Sentence(Take):
    phrases: list[str] | None  # those that it holds, in order; None where the user has not said
    cuts: list[tuple[float, float]]  # where each of them is, in seconds, if the user has marked it


def leave_out(path: Path, reason: object) -> None:
    log.warning("%s: left out: %s", path, reason)


class Lessons:
    """DIR/<phrase>/ and the optional folders. Recordings are read as they are asked for."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UserError(f"{folder}: no such folder")
        inside = [path for path in sorted(folder.iterdir()) if path.is_dir() and not path.name.startswith((".", "__"))]
        self._special = {path.name.lower(): path for path in inside if path.name.startswith("_")}
        if unknown := [path for name, path in self._special.items() if name not in _SPECIAL]:
            raise UserError(f"{unknown[0]}: the only folders that start with _ are {', '.join(_SPECIAL)}")
        self.folders: dict[str, Path] = {}
        self._phrases: dict[Key, str] = {}
        for path in (path for path in inside if not path.name.startswith("_")):
            phrase = " ".join(unicodedata.normalize("NFC", path.name).split())
            is_plain = phrase.isprintable() and not re.search(r"[\[\]]", phrase)
            if not (key_of(phrase) and is_plain and len(phrase) <= MAX_PHRASE_CHARACTERS):
                raise UserError(f"{path}: name the folder after its phrase, in a few words and without brackets")
            if (first := self._phrases.setdefault(key_of(phrase), phrase)) in self.folders:
                raise UserError(f"{path}: is the same phrase as {self.folders[first]}; join the two folders")
            self.folders[phrase] = path
        if not 0 < len(self.folders) <= MOST_WORDS:
            raise UserError(
                f"{folder}: must hold from 1 to {MOST_WORDS} folders of recordings, each named after its phrase"
            )

    def examples(self, phrase: str) -> list[Take]:
        return list(_takes(self.folders[phrase], _read_example))

    def other(self) -> Iterator[Take]:
        return _takes(self._special.get(_OTHER), lambda path: read_speech(path, _MOST_OTHER_SECONDS))

    def background(self) -> Iterator[Take]:
        return _takes(self._special.get(_BACKGROUND), lambda path: read_sound(path, _MOST_OTHER_SECONDS))

    def sentences(self) -> list[Sentence]:
        takes = _takes(self._special.get(_SENTENCES), lambda path: read_speech(path, _MOST_SENTENCE_SECONDS))
        return [self._sentence(take) for take in takes]

    def _sentence(self, take: Take) -> Sentence:
        """What it holds is told by NAME.txt, as a transcript or as marked cuts, or else by the name of its folder."""
        if not (told := take.path.with_suffix(".txt")).exists():
            named = self._phrases.get(key_of(take.path.parent.name))
            return Sentence(take.path, take.audio, [named] if named else None, [])
        lines = [line.strip() for line in read_text(told).splitlines() if line.strip()]
        if not lines or not all(marks := [_CUT.fullmatch(line) for line in lines]):
            runs = keys_in(key_of(" ".join(lines)), self._phrases)
            return Sentence(take.path, take.audio, [self._phrases[run] for run in runs if run in self._phrases], [])
        phrases, cuts = [], []
        for mark in filter(None, marks):
            start, end = (float(time.replace(",", ".")) for time in mark.group(1, 2))
            if key_of(mark[3]) not in self._phrases:
                raise UserError(f"{told}: {mark[3]!r} is not one of the phrases, which are {', '.join(self.folders)}")
            if not start < end <= len(take.audio) / RATE + 0.1:
                raise UserError(f"{told}: the cut from {mark[1]} to {mark[2]} s does not lie within the recording")
            phrases.append(self._phrases[key_of(mark[3])])
            cuts.append((start, end))
        return Sentence(take.path, take.audio, phrases, cuts)


def _read_example(path: Path) -> Samples:
    if is_clipped(audio := read_speech(path, _MOST_EXAMPLE_SECONDS)):
        raise Unusable("it is clipped; record it at a lower level")
    return audio


def _takes(folder: Path | None, read: Callable[[Path], Samples]) -> Iterator[Take]:
    for path in sorted(folder.rglob("*")) if folder else ():
        if path.is_file() and not path.name.startswith(".") and path.suffix.lower() not in _NOT_AUDIO:
            try:
                yield Take(path, read(path))
            except Unusable as fault:
                leave_out(path, fault)
