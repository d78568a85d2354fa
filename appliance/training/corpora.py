"""Lists the utterances of a speech corpus, in whichever published layout it has."""

from __future__ import annotations

import csv
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from appliance.errors import UserError
from appliance.speech.multilingual.catalogue import code_of
from appliance.text_files import read_text
from firmware_iface.recording import recordings_under

HELD_OUT_PERCENT = 6
_MOST_MEGABYTES = 1000  # of one table of transcripts
_EVEN_SHARE, _MOST_HELD_OUT = 0.16, 1000  # of a language's transcribed recordings
_MOST_COUNTED = 50  # of one speaker's, so that all the others are not held out to match one who reads for hours


@dataclass(frozen=True)
class CorpusEntry:
    path: Path
    text: str | None  # None where the corpus gives no checked transcript
    speaker: str
    accent: str = ""  # as Common Voice tags it
    foreign: bool = False  # in another language than the model's
    language: str = ""  # a tag, which `read_corpus` fills in
    chosen_side: bool | None = None  # whether it is held out, where `evenly_held_out` has decided that

    @property
    def held_out(self) -> bool:
        """A fixed share of the speakers is kept from training, to calibrate on."""
        return _lot(self.speaker) % 100 < HELD_OUT_PERCENT if self.chosen_side is None else self.chosen_side


def evenly_held_out(utterances: list[CorpusEntry]) -> list[CorpusEntry]:
    """Holds out speakers of every language, however few it has, where chance would leave many languages with none."""
    spoken: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for each in utterances:
        if each.text and spoken[each.language][each.speaker] < _MOST_COUNTED:
            spoken[each.language][each.speaker] += 1
    chosen = set()
    for language, counts in spoken.items():
        wanted, taken = min(_EVEN_SHARE * counts.total(), _MOST_HELD_OUT), 0
        for speaker in sorted(counts, key=_lot):
            if taken < wanted and counts[speaker] <= 1.5 * wanted - taken:
                chosen.add((language, speaker))
                taken += counts[speaker]
        if not taken and len(counts) > 1:
            chosen.add((language, min(counts, key=counts.__getitem__)))
    return [replace(each, chosen_side=(each.language, each.speaker) in chosen) for each in utterances]


def _lot(speaker: str) -> int:
    return zlib.crc32(speaker.encode())


def read_corpus(folder: Path, language: str = "en") -> list[CorpusEntry]:
    """Every recording below `folder`, with its transcript where one of the known layouts gives it.

    They are in `language`, unless the corpus names another, as Common Voice does.
    """
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder")
    for layout in (_librispeech, _common_voice, _common_voice_1, _kaldi, _sphinx, _speech_commands, _one_voice, _plain):
        if found := [utterance for utterance in layout(folder) if utterance.path.exists()]:
            alike = ("", code_of(language))
            return [replace(each, language=language) if each.language in alike else each for each in found]
    raise UserError(f"{folder}: holds no recordings")


def _files(folder: Path, pattern: str) -> list[Path]:
    """Without hidden ones, such as those that macOS leaves beside each file."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path, megabytes=_MOST_MEGABYTES).split("\n") if line.strip()]


def _rows(table: Path, columns: Sequence[str], **dialect: Any) -> Iterator[dict[str, str]]:
    rows = csv.DictReader(_lines(table), restval="", **dialect)
    if missing := [name for name in columns if name not in (rows.fieldnames or ())]:
        raise UserError(f"{table}: has no column {missing[0]}")
    return rows


def _keyed(path: Path) -> dict[str, str]:
    return {fields[0]: fields[1] for line in _lines(path) if len(fields := line.split(maxsplit=1)) == 2}


def _librispeech(folder: Path) -> Iterator[CorpusEntry]:
    for transcript in _files(folder, "**/*.trans.txt"):
        for name, text in _keyed(transcript).items():
            yield CorpusEntry(transcript.with_name(f"{name}.flac"), text, name.split("-")[0])


def _common_voice(folder: Path) -> Iterator[CorpusEntry]:
    for table in _files(folder, "**/validated.tsv"):
        listed = _rows(table, ("path", "sentence", "client_id"), delimiter="\t", quoting=csv.QUOTE_NONE)
        rows = {row["path"]: row for row in listed}
        language = next(iter(rows.values()), {}).get("locale") or ""
        for clip in recordings_under(table.with_name("clips")):
            if row := rows.get(clip.name):
                accent = row.get("accents") or row.get("accent") or ""
                yield CorpusEntry(clip, row["sentence"], row["client_id"], accent, language=language)
            else:
                yield CorpusEntry(clip, None, clip.stem, language=language)


def _common_voice_1(folder: Path) -> Iterator[CorpusEntry]:
    for table in _files(folder, "**/cv-valid-*.csv"):
        for row in _rows(table, ("filename", "text")):
            yield CorpusEntry(folder / row["filename"], row["text"], row["filename"], row.get("accent") or "")


def _kaldi(folder: Path) -> Iterator[CorpusEntry]:
    for listing in _files(folder, "**/wav.scp"):
        texts, speakers = _keyed(listing.with_name("text")), _keyed(listing.with_name("utt2spk"))
        for name, path in _keyed(listing).items():
            yield CorpusEntry(folder / path, texts.get(name), speakers.get(name, name))


def _sphinx(folder: Path) -> Iterator[CorpusEntry]:
    for listing in _files(folder, "etc/*.fileids"):
        for name, line in zip(_lines(listing), _lines(listing.with_suffix(".transcription")), strict=False):
            text = re.sub(r"</?s>|\(.*?\)", "", line).strip()
            for suffix in (".wav", ".sph"):
                yield CorpusEntry(folder / "wav" / f"{name}{suffix}", text, Path(name).parent.name)


def _speech_commands(folder: Path) -> Iterator[CorpusEntry]:
    for clip in _files(folder, "**/*_nohash_*.wav"):
        yield CorpusEntry(clip, clip.parent.name, clip.name.split("_")[0])


def _one_voice(folder: Path) -> Iterator[CorpusEntry]:
    """As LJ Speech is laid out."""
    for table in _files(folder, "metadata.csv"):
        for name, *texts in (line.split("|") for line in _lines(table) if "|" in line):
            yield CorpusEntry(folder / "wavs" / f"{name}.wav", texts[-1], folder.name)


def _plain(folder: Path) -> Iterator[CorpusEntry]:
    """SPEAKER/NAME.wav, with the transcript, if there is one, in SPEAKER/NAME.txt."""
    for clip in recordings_under(folder):
        transcript = clip.with_suffix(".txt")
        text = " ".join(_lines(transcript)) if transcript.exists() else None
        yield CorpusEntry(clip, text, clip.stem if clip.parent == folder else clip.parent.name)
