import os
import random
import re
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.training.phone_errors import edit_distance
from tests.rig.command import tipring

WORDS = "dobrý den prosím děkuji platební karta číslo účtu banka policie heslo peníze zítra večer telefon".split()  # noqa: SIM905


def write_corpus(folder, voices):
    rng = random.Random(0)
    for voice in voices:
        (folder / voice).mkdir(parents=True)
        for number in range(8):
            text, stem = " ".join(rng.sample(WORDS, 3)), folder / voice / str(number)
            stem.with_suffix(".txt").write_text(text)
            subprocess.run(["espeak-ng", "-v", f"cs+{voice}", "-w", stem.with_suffix(".wav"), text], check=True)
    return folder


@pytest.mark.timeout(600)
def test_adapting_says_what_it_gained_and_gives_a_model_for_that_language(tmp_path):
    corpus, model = write_corpus(tmp_path / "corpus", ["m1", "m2", "m3", "f1"]), tmp_path / "cs.model"
    command = ["train", "adapt", corpus, "--language", "cs", "--minutes", "0.1", "--out", model]
    done = tipring(*command, env=os.environ | {"TORCHDYNAMO_DISABLE": "1"})  # compiling would take all of the time
    assert done.returncode == 0, done.stderr
    assert re.search("holding out .* speakers: 1", done.stderr)
    before, after = map(float, re.search(r"Sounds wrong +([\d.]+)% +([\d.]+)%", done.stdout).groups())
    assert before != after < 60
    assert ("gained nothing" in done.stdout) == (after > before)
    assert "[d e k u j i]" in tipring("check", "--model", model, "-p", "děkuji").stdout
    assert "adapted to Czech" in tipring("check", "--model", model, "--language", "de", "-p", "danke").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--language", "cs"], "3 are needed"), (["--language", "cs", "--start", "en"], "is for English, not Czech")],
)
def test_refusals(tmp_path, options, message):
    corpus = write_corpus(tmp_path / "corpus", ["m1"])
    assert message in tipring("train", "adapt", corpus, "--out", tmp_path / "new.model", *options).stderr


@given(*[st.lists(st.integers(0, 2), max_size=5)] * 2)
def test_edit_distance(first, second):
    def plain(a, b):
        if not (a and b):
            return len(a) + len(b)
        return min(plain(a[1:], b) + 1, plain(a, b[1:]) + 1, plain(a[1:], b[1:]) + (a[0] != b[0]))

    assert edit_distance(np.array(first), np.array(second)) == plain(first, second)
