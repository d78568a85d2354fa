"""Guards the built-in models' accuracy on several voices that they never heard, each over several simulated lines."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from appliance.measuring.accuracy import Tally
from appliance.speech.decoder import Decoder
from appliance.speech.model import load_model
from appliance.speech.spotting import compile_phrases
from appliance.training.noises import Noises
from appliance.training.phrase_trials import on_a_line
from firmware_iface.recording import read_mono
from tests.rig.speech import prompt, synthetic

SPHINX = Path("/usr/share/pocketsphinx/test/data")
PHRASES = [
    *("clubs", "spades", "queen", "consider", "young man", "selfish", "respectable", "ill disposed", "himself"),
    *("password", "pound key", "conference", "only person", "extension", "try again"),
    *("gift card", "account number", "tomorrow", "cancel my order", "grandmother"),
]
PROMPTS = {
    "agent-pass": "please enter your password followed by the pound key",
    "conf-onlyperson": "you are currently the only person in this conference",
    "pbx-invalid": "i am sorry that's not a valid extension please try again",
}
SENTENCES = ["read me the account number on the gift card", "my grandmother will cancel my order tomorrow"]


def recorded(transcription):
    for text, name in re.findall(r"<s>(.*)</s> \((.*)\)", transcription.read_text()):
        yield read_mono(transcription.with_name(f"{name}.wav")), text


def utterances(voice):
    if voice == "prompts":
        return [(prompt(name), text) for name, text in PROMPTS.items()]
    if voice in ("cards", "librivox"):
        return list(recorded(next((SPHINX / voice).glob("*transcription"))))
    return [(synthetic(text, voice), text) for text in SENTENCES]


@pytest.mark.parametrize("name", ["en", "en-large"])
def test_each_voice_is_heard(name):
    model, rng = load_model(name), np.random.default_rng(0)
    plan, noises, totals = compile_phrases(model, PHRASES), Noises([], rng), Counter()
    for voice in ("prompts", "cards", "librivox", "awb", "slt", "rms"):
        tally = Tally()
        for samples, text in utterances(voice) * 6:
            hits = [hit for _, hit in Decoder(model).decode(plan, [on_a_line(rng, samples, noises)[:, None]])]
            tally.add(Counter({phrase: text.count(phrase) for phrase in PHRASES}), hits, 0)
        errors = sum((Counter(vars(tally.errors(phrase, 0.5))) for phrase in PHRASES), Counter())
        assert errors["misses"] <= 0.4 * errors["spoken"], voice
        totals += errors
    assert totals["misses"] <= 0.18 * totals["spoken"]  # en misses 15% on these harsh lines, and 31% of the worst voice
    assert totals["false_alarms"] <= 0.02 * totals["spoken"]


@pytest.mark.parametrize("name", ["en", "en-large"])
@pytest.mark.parametrize(
    ("phrase", "opposite"),
    [
        ("this call may be recorded", "this call may not be recorded"),
        ("your account is safe", "your account is not safe"),
        ("I will pay today", "I will never pay today"),
    ],
)
def test_a_sentence_that_means_the_opposite_does_not_fire(name, phrase, opposite):
    model = load_model(name)
    plan = compile_phrases(model, [phrase])
    for voice in ("awb", "slt", "rms"):
        counts = [len([*Decoder(model).decode(plan, [synthetic(text, voice)[:, None]])]) for text in (phrase, opposite)]
        assert counts == [1, 0], voice
