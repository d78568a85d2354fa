import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soxr

import tipring
from tests.rig.command import json_lines
from tests.rig.speech import PROMPTS, prompt

PHRASES = ["password", "(pound|hash) key"]
ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def spotter():
    return tipring.Spotter(PHRASES)


@pytest.fixture(scope="module")
def sentence():
    return prompt("agent-pass")


def test_an_array_and_a_file_give_the_hits_of_the_command(sentence):
    hits = tipring.spot(sentence, 8000, PHRASES)
    assert hits == tipring.spot_file(PROMPTS / "agent-pass.wav", PHRASES)
    printed = json_lines("spot", *(f"-p{phrase}" for phrase in PHRASES), PROMPTS / "agent-pass.wav")
    assert [(hit.phrase, hit.start, hit.confidence) for hit in hits] == [
        (each["phrase"], each["start"], each["confidence"]) for each in printed
    ]
    assert [hit.heard for hit in hits] == ["password", "pound key"]


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000.0])
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "<i2", ">i2"])
def test_any_rate_and_type(spotter, sentence, rate, dtype):
    samples = soxr.resample(sentence, 8000, rate)
    hits = spotter.spot((samples / 32768 if "f" in dtype else samples).astype(dtype), rate)
    assert [hit.end for hit in hits] == pytest.approx([hit.end for hit in spotter.spot(sentence, 8000)], abs=0.1)


def test_channels_are_heard_apart_whichever_way_round(spotter, sentence):
    stereo = np.column_stack([np.pad(sentence, (8000, 0)), np.pad(sentence, (0, 8000))])
    assert [hit.channel for hit in spotter.spot(stereo, 8000)] == [1, 0, 1, 0]
    assert spotter.spot(stereo.T, 8000) == spotter.spot(stereo, 8000)


@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_stream_gives_the_same_however_it_is_cut(spotter, sentence, rate):
    samples, stream = soxr.resample(sentence / 32768, 8000, rate), spotter.stream(rate)
    pieces = np.split(samples, np.sort(np.random.default_rng(0).integers(len(samples), size=300)))
    assert [hit for piece in pieces for hit in stream.feed(piece)] + stream.finish() == spotter.spot(samples, rate)
    with pytest.raises(ValueError, match="finished"):
        stream.feed(samples)


def test_threads_share_a_spotter(spotter, sentence):
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(spotter.spot, [sentence] * 12, [8000] * 12)] == [spotter.spot(sentence, 8000)] * 12


def test_no_samples_give_no_hits(spotter):
    assert spotter.spot(np.zeros(0), 16000) == []


@pytest.mark.parametrize(
    ("samples", "rate", "error", "message"),
    [
        (b"\0\0", 8000, TypeError, "numpy array"),
        (np.zeros(9, np.int32), 8000, TypeError, "int32"),
        (np.zeros((2, 2, 2)), 8000, ValueError, "dimensions"),
        (np.zeros((500, 500)), 8000, ValueError, "500 channels"),
        (np.full(9, 3000.0), 8000, ValueError, "between -1 and 1"),
        (np.full(9, np.nan), 8000, ValueError, "NaN"),
        (np.zeros(9), 8, ValueError, "8 Hz"),
        (np.zeros(9), "8000", TypeError, "whole number"),
    ],
)
def test_other_audio_is_a_clear_error(spotter, samples, rate, error, message):
    with pytest.raises(error, match=message):
        spotter.spot(samples, rate)


def test_wrong_phrases_and_files_are_clear_errors(spotter, tmp_path):
    for phrases, message in (([], "at least one"), (["(open|shut"], "open")):
        with pytest.raises(ValueError, match=message):
            tipring.Spotter(phrases)
    with pytest.raises(OSError, match=r"missing\.wav"):
        spotter.spot_file(tmp_path / "missing.wav")


def test_the_manuals_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)[1])
    assert "gift card" in capsys.readouterr().out
