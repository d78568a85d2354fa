"""Lists the utterances of a speech corpus, in whichever published layout it has."""

from __future__ import annotations

import csv
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from appliance.errors import UserError
from firmware_iface.recording import recordings_under

HELD_OUT_PERCENT = 6


@dataclass(frozen=True)
class CorpusEntry:
    path: Path
    text: str | None  # None where the corpus gives no checked transcript
    speaker: str
    accent: str = ""  # as Common Voice tags it
    foreign: bool = False  # in another language than the model's

    @property
    def held_out(self) -> bool:
        """A fixed share of the speakers is kept from training, to calibrate on."""
        return zlib.crc32(self.speaker.encode()) % 100 < HELD_OUT_PERCENT


def read_corpus(folder: Path) -> list[CorpusEntry]:
    """Every recording below `folder`, with its transcript where one of the known layouts gives it."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder")
    for layout in (_librispeech, _common_voice, _common_voice_1, _kaldi, _sphinx, _speech_commands, _plain):
        if found := [utterance for utterance in layout(folder) if utterance.path.exists()]:
            return found
    raise UserError(f"{folder}: holds no recordings")


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]


def _keyed(path: Path) -> dict[str, str]:
    return {fields[0]: fields[1] for line in _lines(path) if len(fields := line.split(maxsplit=1)) == 2}


def _librispeech(folder: Path) -> Iterator[CorpusEntry]:
    for transcript in sorted(folder.rglob("*.trans.txt")):
        for name, text in _keyed(transcript).items():
            yield CorpusEntry(transcript.with_name(f"{name}.flac"), text, name.split("-")[0])


def _common_voice(folder: Path) -> Iterator[CorpusEntry]:
    for table in sorted(folder.rglob("validated.tsv")):
        rows = {row["path"]: row for row in csv.DictReader(_lines(table), delimiter="\t", quoting=csv.QUOTE_NONE)}
        for clip in recordings_under(table.with_name("clips")):
            if row := rows.get(clip.name):
                yield CorpusEntry(
                    clip, row["sentence"], row["client_id"], row.get("accents") or row.get("accent") or ""
                )
            else:
                yield CorpusEntry(clip, None, clip.stem)


def _common_voice_1(folder: Path) -> Iterator[CorpusEntry]:
    for table in sorted(folder.rglob("cv-valid-*.csv")):
        for row in csv.DictReader(_lines(table)):
            yield CorpusEntry(folder / row["filename"], row["text"], row["filename"], row.get("accent") or "")


def _kaldi(folder: Path) -> Iterator[CorpusEntry]:
    for listing in sorted(folder.rglob("wav.scp")):
        texts, speakers = _keyed(listing.with_name("text")), _keyed(listing.with_name("utt2spk"))
        for name, path in _keyed(listing).items():
            yield CorpusEntry(folder / path, texts.get(name), speakers.get(name, name))


def _sphinx(folder: Path) -> Iterator[CorpusEntry]:
    for listing in sorted(folder.glob("etc/*.fileids")):
        for name, line in zip(_lines(listing), _lines(listing.with_suffix(".transcription")), strict=False):
            text = re.sub(r"</?s>|\(.*?\)", "", line).strip()
            for suffix in (".wav", ".sph"):
                yield CorpusEntry(folder / "wav" / f"{name}{suffix}", text, Path(name).parent.name)


def _speech_commands(folder: Path) -> Iterator[CorpusEntry]:
    for clip in sorted(folder.rglob("*_nohash_*.wav")):
        yield CorpusEntry(clip, clip.parent.name, clip.name.split("_")[0])


def _plain(folder: Path) -> Iterator[CorpusEntry]:
    """SPEAKER/NAME.wav, with the transcript, if there is one, in SPEAKER/NAME.txt."""
    for clip in recordings_under(folder):
        transcript = clip.with_suffix(".txt")
        text = " ".join(_lines(transcript)) if transcript.exists() else None
        yield CorpusEntry(clip, text, clip.stem if clip.parent == folder else clip.parent.name)
