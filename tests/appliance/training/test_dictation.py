"""Whisper's transcripts of real recordings. It downloads Whisper."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import soundfile

from appliance.training.corpora import CorpusEntry
from appliance.training.neural.dictation import with_transcripts, write_transcripts
from tests.rig.speech import prompt

SAID = {"agent-pass": "your password followed by the pound key", "conf-onlyperson": "only person in this conference"}


def speaker(held_out):
    return next(name for name in map(str, count()) if CorpusEntry(Path(), None, name).held_out == held_out)


def test_only_training_speech_that_lacks_a_transcript_gets_one(tmp_path):
    entries = [CorpusEntry(tmp_path / f"{name}.wav", None, speaker(False)) for name in (*SAID, "broken")]
    for entry, name in zip(entries, SAID, strict=False):
        soundfile.write(entry.path, prompt(name), 8000)
    entries[-1].path.write_text("not audio")
    others = [replace(entries[0], **change) for change in ({"text": "kept"}, {"speaker": speaker(True)})]
    write_transcripts(entries + others, tmp_path / "transcripts")

    first, second, broken, *unchanged = with_transcripts(entries + others, tmp_path / "transcripts")
    for entry, ending in zip((first, second), SAID.values(), strict=True):
        assert entry.text.replace(",", "").rstrip(".").endswith(ending)
    assert broken.text is None
    assert unchanged == others
