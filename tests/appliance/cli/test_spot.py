import json

import numpy as np
import pytest
import soundfile

from tests.rig.command import json_lines, tipring
from tests.rig.speech import PROMPTS, prompt, silence

SENTENCE = PROMPTS / "agent-pass.wav"


def test_hits_are_json_with_the_users_spelling():
    hits = json_lines("spot", "-p", "PassWord", "-p", "pound key!", SENTENCE)
    assert [hit["phrase"] for hit in hits] == ["PassWord", "pound key!"]
    assert list(hits[0]) == ["file", "phrase", "start", "end", "reported", "confidence"]
    assert hits[0]["start"] < hits[0]["end"] <= hits[0]["reported"]


def test_each_file_starts_afresh_and_standard_input_is_the_same():
    with SENTENCE.open("rb") as stream:
        first, second, piped = json_lines("spot", "-p", "password", SENTENCE, SENTENCE, "-", stdin=stream)
    assert first == second == piped | {"file": str(SENTENCE)}


def test_hits_in_a_file_of_two_channels_name_theirs(tmp_path):
    speech = prompt("agent-pass")
    soundfile.write(tmp_path / "call.wav", np.column_stack([silence(len(speech) / 8000), speech]), 8000)
    assert [hit["channel"] for hit in json_lines("spot", "-p", "password", tmp_path / "call.wav")] == [1]


def test_one_bad_file_does_not_stop_the_others(tmp_path):
    done = tipring("spot", "--json", "-p", "password", tmp_path / "missing.wav", SENTENCE)
    assert done.returncode == 1
    assert "missing.wav" in done.stderr
    assert json.loads(done.stdout)["phrase"] == "password"


def test_no_hit_is_no_failure():
    done = tipring("spot", "-p", "calling card", SENTENCE)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give phrases"),
        (["-p", "☎"], "'☎'"),
        (["--phrases", "nowhere.txt"], "nowhere.txt"),
        (["-p", "yes", "--threshold", "50"], "from 0 to 1"),
        (["-p", "yes", "--model", "fr"], "built-in models are en"),
    ],
)
def test_a_mistake_gets_one_message(arguments, cause):
    done = tipring("spot", *arguments, SENTENCE)
    assert done.returncode == 1
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1


def test_a_list_hears_a_stereo_recording_as_one_call_and_may_be_for_one_side(tmp_path):
    left = prompt("agent-pass")
    right = np.resize(np.r_[prompt("vm-goodbye"), silence(9)], len(left))
    soundfile.write(both := tmp_path / "both.wav", np.c_[left, right], 8000)
    (mine := tmp_path / "mine.toml").write_text('phrases = ["pound key", "goodbye"]\nalert = 2')
    *_, hit, alert = json_lines("spot", "--list", mine, both)
    assert (alert["alert"], alert["phrases"], alert["end"]) == ("mine", ["goodbye", "pound key"], hit["end"])
    mine.write_text('phrases = ["pound key", "goodbye"]\nalert = 1\nside = "agent"')
    assert "--sides agent," in tipring("spot", "--list", mine, both).stderr
    assert "ALERT mine: goodbye" in tipring("spot", "--list", mine, "--sides", "caller,agent", both).stdout
