"""What users notice of the default model at the default threshold, on real speech that it has never heard."""

from pathlib import Path

import numpy as np
import pytest

from appliance.speech.decoder import Decoder
from appliance.speech.phrases import read_phrase_file
from appliance.speech.spotting import compile_phrases
from firmware_iface.recording import read_mono
from tests.rig.speech import at_level, prompt, silence

EXAMPLES = Path(__file__).parents[3] / "examples" / "phrases"
PHRASES = ["password", "pound key", "operator", "calling card", "collect", "yes", "hello", "help"]


def hits_in(model, *pieces, phrases=PHRASES):
    return [
        hit for _, hit in Decoder(model).decode(compile_phrases(model, phrases), (each[:, None] for each in pieces))
    ]


def heard(model, *pieces, phrases=PHRASES):
    return [hit.phrase for hit in hits_in(model, *pieces, phrases=phrases)]


@pytest.fixture(scope="module")
def sentence():
    return prompt("agent-pass")  # "Please enter your password followed by the pound key."


def test_a_phrase_fires_wherever_it_falls_on_the_grid(en, sentence):
    for lead in range(0, 1920, 53):
        assert heard(en, silence(lead / 8000), sentence) == ["password", "pound key"], lead


@pytest.mark.parametrize("dbfs", [-45, -35, -25, -10])
def test_a_phrase_fires_at_any_level(en, sentence, dbfs):
    assert heard(en, at_level(sentence, dbfs)) == ["password", "pound key"]


def test_both_voices_of_a_tap_are_heard_20_db_apart(en, sentence):
    loud, quiet = at_level(sentence, -18), at_level(prompt("vm-password"), -38)
    assert heard(en, loud, quiet, loud) == ["password", "pound key", "password", "password", "pound key"]


def test_a_phrase_fires_after_an_hour_of_silence(en, sentence):
    first, second = hits_in(en, *[silence(60)] * 60, sentence)
    assert (first.phrase, second.phrase) == ("password", "pound key")
    assert 3600 < first.start < second.end < 3600 + len(sentence) / 8000


@pytest.mark.parametrize(("name", "word"), [("vm-password", "password"), ("digits/yesterday", "yesterday")])
def test_times_lie_within_a_fifth_of_a_second(en, name, word):
    samples = np.concatenate([silence(1), prompt(name), silence(1)])
    loud = np.flatnonzero(np.abs(samples) > 0.03 * np.abs(samples).max()) / 8000
    [hit] = hits_in(en, samples, phrases=[word])
    assert (hit.start, hit.end) == pytest.approx((loud[0], loud[-1]), abs=0.2)
    assert hit.reported - loud[-1] < 0.7


@pytest.mark.parametrize(
    ("name", "word"),
    [("digits/yesterday", "yes"), ("digits/16", "six"), ("vm-password", "pass")],
)
def test_a_word_inside_a_longer_one_does_not_fire(en, name, word):
    assert heard(en, silence(1), prompt(name), silence(1), phrases=[word]) == []


def test_a_compound_on_the_list_wins_over_its_first_half(en):
    assert heard(en, silence(1), prompt("vm-password"), silence(1), phrases=["pass", "password"]) == ["password"]


def test_words_half_a_second_apart_make_a_phrase(en):
    def trimmed(name):
        loud = np.flatnonzero(np.abs(samples := prompt(name)) > 300)
        return samples[loud[0] : loud[-1]]

    assert heard(en, trimmed("digits/7"), silence(0.5), trimmed("digits/40"), phrases=["seven forty"]) == [
        "seven forty"
    ]


def _sounds():
    seconds = np.arange(8000 * 20) / 8000

    def tone(*pitches):
        return sum(np.sin(2 * np.pi * pitch * seconds) for pitch in pitches)

    yield np.random.default_rng(0).standard_normal(len(seconds))
    yield tone(50, 100, 150, 250, 350)
    yield tone(350, 440)
    yield tone(480, 620) * (seconds % 1 < 0.5)
    yield tone(697, 1209) * (seconds % 0.2 < 0.1)
    yield tone(1100) * (seconds % 3.5 < 0.5)
    yield tone(2100)
    yield from map(read_mono, sorted(Path("/usr/share/asterisk/moh").glob("*.wav")))


def test_noise_tones_and_music_on_hold_give_no_hits(en):
    phrases = [*PHRASES, *(phrase for path in EXAMPLES.glob("*.txt") for phrase in read_phrase_file(path))]
    assert heard(en, *(at_level(sound, dbfs) for sound in _sounds() for dbfs in (-40, -18)), phrases=phrases) == []
