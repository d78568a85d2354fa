from collections import Counter
from pathlib import Path

import pytest

from appliance.errors import UserError
from appliance.training.corpora import CorpusEntry, evenly_held_out, read_corpus
from appliance.training.manifest import Manifest

LAYOUTS = {
    "librispeech": (
        {"dev/19/198/19-198-0001.flac": "", "dev/19/198/19-198.trans.txt": "19-198-0001 GOOD DAY\n19-198-0002 MISSING"}
        | {"dev/19/198/._19-198.trans.txt": "\0\5\26\7"},
        [("19-198-0001.flac", "GOOD DAY", "19")],
    ),
    "common voice": (
        {"clips/a.mp3": "", "clips/b.mp3": "", "validated.tsv": 'client_id\tpath\tsentence\nann\ta.mp3\t"Good day'},
        [("a.mp3", '"Good day', "ann"), ("b.mp3", None, "b")],
    ),
    "common voice 1": (
        {"cv-valid-dev/a.mp3": "", "cv-valid-dev.csv": "filename,text\ncv-valid-dev/a.mp3,good day"},
        [("a.mp3", "good day", "cv-valid-dev/a.mp3")],
    ),
    "kaldi": (
        {"WAVE/a.WAV": "", "train/wav.scp": "u WAVE/a.WAV", "train/text": "u\tGOOD DAY", "train/utt2spk": "u 7"},
        [("a.WAV", "GOOD DAY", "7")],
    ),
    "sphinx": (
        {"wav/ann/a.sph": "", "etc/x.fileids": "ann/a", "etc/x.transcription": "<s> GOOD DAY </s> (a)"},
        [("a.sph", "GOOD DAY", "ann")],
    ),
    "speech commands": ({"yes/ann_nohash_0.wav": ""}, [("ann_nohash_0.wav", "yes", "ann")]),
    "plain": (
        {"ann/a.wav": "", "ann/a.txt": "\ufeffGood\r\nday\r\n", "b.flac": "", "._b.flac": ""},
        [("a.wav", "Good day", "ann"), ("b.flac", None, "b")],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_published_layouts(tmp_path, layout):
    files, expected = LAYOUTS[layout]
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert [(each.path.name, each.text, each.speaker) for each in read_corpus(tmp_path)] == expected


def test_a_folder_without_recordings_is_named(tmp_path):
    with pytest.raises(UserError, match="holds no recordings"):
        read_corpus(tmp_path)


def test_a_corpus_is_in_the_given_language_unless_it_names_its_own(tmp_path):
    for clip in ("voice/wavs/a.wav", "cv/clips/b.mp3"):
        (tmp_path / clip).parent.mkdir(parents=True)
        (tmp_path / clip).touch()
    (tmp_path / "voice/metadata.csv").write_text("a|Nr. 1|Nummer een\n")
    (tmp_path / "cv/validated.tsv").write_text("client_id\tpath\tsentence\tlocale\nx\tb.mp3\tSim\tpt\n")
    read = Manifest(("nl:voice", "voice", "cv")).utterances(tmp_path, "de")
    assert [(each.text, each.language) for each in read] == [("Nummer een", "nl"), ("Nummer een", "de"), ("Sim", "pt")]
    assert read_corpus(tmp_path / "cv", "pt-PT")[0].language == "pt-PT"


def test_every_language_with_several_speakers_has_some_held_out_but_never_its_main_one():
    readers = {"cs": [3] * 30, "or": [60, 40], "nl": [1000, *[2] * 50], "eo": [9]}
    entries = evenly_held_out(
        [
            CorpusEntry(Path(), "text", f"{language} {speaker}", language=language)
            for language, counts in readers.items()
            for speaker, count in enumerate(counts)
            for _ in range(count)
        ]
    )
    assert Counter(each.language for each in entries if each.held_out) == {"cs": 15, "or": 40, "nl": 24}


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16"])
def test_a_transcript_that_is_not_utf_8_is_named_and_not_misread(tmp_path, encoding):
    (tmp_path / "a.wav").touch()
    (tmp_path / "a.txt").write_text("Dobrý večer", encoding)
    with pytest.raises(UserError, match=r"a\.txt: is not UTF-8"):
        read_corpus(tmp_path)


def test_a_table_without_a_needed_column_is_named(tmp_path):
    (tmp_path / "validated.tsv").write_text("client_id\tpath\ttext\n")
    with pytest.raises(UserError, match="has no column sentence"):
        read_corpus(tmp_path)
