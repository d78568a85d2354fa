"""Whisper's states and transcripts of real recordings. It downloads Whisper."""

import json
from dataclasses import replace
from itertools import count
from pathlib import Path

import soundfile
import torch

from appliance.training.corpora import CorpusEntry
from appliance.training.neural import teacher, whisper
from tests.rig.speech import PROMPTS, prompt

SAID = {"agent-pass": "your password followed by the pound key", "conf-onlyperson": "only person in this conference"}


def speaker(held_out):
    return next(name for name in map(str, count()) if CorpusEntry(Path(), None, name).held_out == held_out)


def test_only_training_speech_that_lacks_a_transcript_gets_one(tmp_path):
    entries = [CorpusEntry(tmp_path / f"{name}.wav", None, speaker(False)) for name in (*SAID, "broken")]
    for entry, name in zip(entries, SAID, strict=False):
        soundfile.write(entry.path, prompt(name), 8000)
    entries[-1].path.write_text("not audio")
    others = [
        replace(entries[0], path=PROMPTS / "vm-goodbye.wav", text="goodbye"),
        replace(entries[0], path=PROMPTS / "vm-intro.wav", speaker=speaker(True)),
    ]
    teacher.write_shards(entries + others, tmp_path / "shards", dictate=True)

    rows = json.loads((tmp_path / "shards" / "00000.json").read_bytes())
    dictated = {Path(row["path"]).stem: row["dictated"] for row in rows}
    for name, ending in SAID.items():
        assert dictated.pop(name).replace(",", "").rstrip(".").endswith(ending)
    assert dictated == {"vm-goodbye": None, "vm-intro": None}


def test_eight_bit_products_hardly_change_the_states():
    sound = torch.from_numpy(teacher.trimmed_wideband(PROMPTS / "agent-pass.wav"))
    exact, quick = (
        whisper.Encoder(teacher.TEACHER, "cpu", dtype)([sound], slice(teacher.TEACHER_LAYERS))[0]
        for dtype in (torch.float32, torch.bfloat16)
    )
    mean, spread = exact.mean(0), exact.std(0)
    assert torch.cosine_similarity((exact - mean) / spread, (quick - mean) / spread).mean() > 0.97
