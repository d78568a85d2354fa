import csv
import io
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

from firmware_iface.recording import read_mono
from tests.rig.command import TIPRING, json_lines, tipring
from tests.rig.speech import PROMPTS, prompt, silence


@pytest.fixture
def folder(tmp_path):
    for month in ("may", "june", ".trash"):
        (tmp_path / month).mkdir()
        shutil.copy(PROMPTS / "agent-pass.wav", tmp_path / month / "call.WAV")
    shutil.copy(PROMPTS / "hello-world.wav", tmp_path / "=1+1, Žofie.wav")
    for name in ("._call.wav", "notes.txt"):
        (tmp_path / name).write_text("not audio")
    return tmp_path


def test_a_folder_gives_the_hits_of_its_recordings_in_order(folder):
    one_by_one = [json_lines("spot", "-ppassword", folder / month / "call.WAV") for month in ("june", "may")]
    assert json_lines("spot", "-ppassword", folder) == one_by_one[0] + one_by_one[1] != []


def test_a_folder_without_recordings_is_a_mistake(tmp_path):
    done = tipring("spot", "-ppassword", tmp_path)
    assert (done.returncode, "holds no recordings" in done.stderr) == (1, True)


def test_the_table_has_a_row_for_every_recording_and_no_formula(folder):
    (folder / "broken.mp3").write_text("not audio")
    done = subprocess.run([TIPRING, "spot", "--csv", "--phrase=-password", "."], cwd=folder, capture_output=True)
    assert (done.returncode, done.stdout[:8], done.stdout.count(b"\r\n")) == (1, b"\xef\xbb\xbffile,", 5)
    rows = list(csv.DictReader(io.StringIO(done.stdout.decode("utf-8-sig"))))
    assert [(row["file"], row["phrase"], bool(row["problem"])) for row in rows] == [
        ("'=1+1, Žofie.wav", "", False),
        ("broken.mp3", "", True),
        ("june/call.WAV", "'-password", False),
        ("may/call.WAV", "'-password", False),
    ]
    assert 0 < float(rows[2]["start"]) < float(rows[2]["end"])
    assert 0.5 < float(rows[2]["confidence"]) <= 1


def test_each_clip_is_its_channel_around_the_hit(tmp_path):
    word = prompt("vm-password")
    right = np.concatenate([word, silence(7.5), word, silence(70), word])
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / "call.wav", np.column_stack([0 * right, right]), 8000)
    hits = json_lines("spot", "-ppassword", "--clips", tmp_path / "clips", tmp_path / "a", tmp_path / "b")
    assert len({hit["clip"] for hit in hits}) == 6
    for hit in hits:
        around = slice(max(round((hit["start"] - 2) * 8000), 0), round((hit["end"] + 2) * 8000))
        assert np.array_equal(read_mono(hit["clip"]), right[around])
