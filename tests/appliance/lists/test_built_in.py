"""tests/benchmarks/lists.py measures them through audio. These only show that a rebuild has not broken them."""

from pathlib import Path

import pytest
import soundfile

from appliance.lists.list_review import review_list
from appliance.lists.thresholds import Thresholds
from appliance.measuring.catches import TranscriptJudge, report
from appliance.measuring.labelled_calls import read_calls
from appliance.service.config import parse_config
from appliance.service.config.lists import find_list
from appliance.training.built_in_lists import CALLS, LABELS
from tests.rig.command import json_lines
from tests.rig.speech import PROMPTS, synthetic

LINE = '[[line]]\nname = "home"\nsource = "file:a.wav"\nlists = ["scam"]\n'


@pytest.mark.parametrize("name", LABELS)
def test_held_out_transcripts(en, name):
    judge = TranscriptJudge(en, find_list(name, {}), Thresholds(0.5))
    calls = [call for path in CALLS.glob(f"held-out/{name}-*") for call in read_calls(path, LABELS[name])]
    figures = report(name, [judge.outcome(call) for call in calls])
    assert figures["caught_percent"] >= 50
    assert figures["false_alerts_percent"] <= 25
    assert review_list(en, find_list(name, {})).warnings == []


@pytest.mark.parametrize(
    ("name", "said", "alerts"),
    [
        ("cancellation", "I want to cancel my account.", 1),
        ("cancellation", "I don't want to cancel my account.", 0),
        ("cancellation", "I would like to cancel my appointment.", 0),
        ("scam", "There is a warrant for your arrest. Go and buy gift cards, and do not tell anyone.", 1),
        ("scam", "I bought her a gift card for her birthday. I'll see you on Sunday.", 0),
    ],
)
def test_speech(tmp_path, name, said, alerts):
    soundfile.write(tmp_path / "call.wav", synthetic(said), 8000)
    told = json_lines("spot", "--list", name, tmp_path / "call.wav")
    assert [(each["alert"], bool(each["reasons"])) for each in told] == [(name, True)] * alerts


def test_a_real_voice_on_other_matters_raises_nothing():
    assert json_lines("spot", "--list", "scam", "--list", "cancellation", *sorted(PROMPTS.glob("demo-*.wav"))) == []


def test_a_config_may_use_adjust_or_replace_one():
    def scam(table):
        return parse_config(table + LINE, Path("tipring.toml")).lines[0].lists[0]

    built_in, adjusted = scam(""), scam("[list.scam]\nalert = 10\n")
    assert (adjusted.entries, adjusted.alert) == (built_in.entries, 10)
    assert adjusted.alert_later / adjusted.alert == pytest.approx(built_in.alert_later / built_in.alert, abs=0.01)
    assert scam('[list.scam]\nphrases = ["gift card"]\n').phrases == ("gift card",)
