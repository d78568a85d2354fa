import json
import shutil

import numpy as np
import pytest
import soundfile

from tests.rig.command import json_lines, tipring
from tests.rig.speech import PROMPTS, prompt

PHRASES = ["-p", "password", "-p", "pound key", "-p", "operator"]
# The labels claim an "operator" that is not there, and leave out a "pound key" that is.
LABELS = [
    'file,text\nfirst.wav,Please enter your password\nsecond one.wav,"Operator\npassword, please!"\n',
    "\ufeffMy calls\r\n\r\nText; File\r\n PASSWORD ;first.wav\r\n;\r\noperator password;second one.wav\r\n",
    "\n".join(
        map(
            json.dumps,
            [
                {"file": "first.wav", "text": "password"},
                {"file": "second one.wav", "phrases": ["operator", "password"]},
            ],
        )
    ),
]


@pytest.fixture
def labels(tmp_path):
    shutil.copy(PROMPTS / "agent-pass.wav", tmp_path / "first.wav")
    shutil.copy(PROMPTS / "vm-password.wav", tmp_path / "second one.wav")
    return tmp_path / "labels"


@pytest.mark.parametrize("text", LABELS)
def test_errors_are_counted_for_each_phrase_worst_first(labels, text):
    labels.write_text(text)
    [report] = json_lines("evaluate", labels, *PHRASES)
    assert (report["spoken"], report["misses"], report["false_alarms"]) == (3, 1, 1)
    assert report["equal_error_percent"] == 33.3
    assert report["phrases"][-1] == {"phrase": "password", "spoken": 2, "misses": 0, "false_alarms": 0}


def test_the_report_for_people_and_its_plot(labels):
    labels.write_text(LABELS[0])
    done = tipring("evaluate", labels, *PHRASES, "--plot", labels.with_name("det.png"))
    assert "33.3% missed" in done.stdout
    assert labels.with_name("det.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("first.wav,password", "header row"),
        ("file,text\nthird.wav,password", ":2: there is no recording 'third.wav'"),
        ("file,text\nfirst.wav,yes, password", "in quotes"),
        ("file,text\nfirst.wav,a\nfirst.wav,b", "twice"),
        ('{"file": "first.wav", "phrases": "password"}', ":1: should be like"),
    ],
)
def test_wrong_labels_are_named(labels, text, cause):
    labels.write_text(text)
    assert cause in tipring("evaluate", labels, *PHRASES).stderr


@pytest.mark.parametrize("below", ["second one.wav,operator\n", 'second one.wav,"operator, please"\n', ""])
def test_an_unclosed_quote_is_named_and_swallows_no_rows(labels, below):
    labels.write_text(f'file,text\nfirst.wav,"he said password\n{below}')
    done = tipring("evaluate", labels, *PHRASES)
    assert done.returncode == 1
    assert ":2: a quote on this line is never closed" in done.stderr


def test_each_channel_may_have_its_own_row(labels):
    left, right = prompt("agent-pass"), prompt("vm-password")
    soundfile.write(labels.with_name("both.wav"), np.c_[left, np.resize(np.r_[right, 0 * left], len(left))], 8000)
    labels.write_text("file,channel,text\nboth.wav,0,password pound key\nboth.wav,right,password pound key\n")
    [report] = json_lines("evaluate", labels, *PHRASES)
    assert (report["spoken"], report["misses"], report["false_alarms"]) == (4, 1, 0)
    labels.write_text("file,channel,text\nboth.wav,1,password\n")
    [report] = json_lines("evaluate", labels, *PHRASES)
    assert (report["spoken"], report["misses"], report["false_alarms"]) == (1, 0, 0)
    labels.write_text("file,channel,text\nboth.wav,2,password\n")
    assert ":2: there is no channel 2" in tipring("evaluate", labels, *PHRASES).stderr


def test_a_pattern_is_counted_in_any_of_its_wordings(labels):
    labels.write_text("file,text\nfirst.wav,Please enter your password followed by the pound key\n")
    [report] = json_lines("evaluate", labels, "-p", "(the|a)? (star|pound) key")
    assert (report["spoken"], report["misses"], report["false_alarms"]) == (1, 0, 0)


def test_a_list_is_judged_on_recordings_and_transcripts(labels):
    (keys := labels.with_name("keys.txt")).write_text("password\n(pound|star) key\n")
    rows = ["first.wav,,yes", "second one.wav,,yes", ",Your PASSWORDS and the star key.,no", ",password,no", ",,no"]
    labels.write_text("\n".join(["file,text,Wanted", *rows]))
    [report] = json_lines("evaluate", labels, "--list", keys, "--alert", 2)
    assert (report["caught"], report["wanted"], report["false_alerts"], report["unwanted"]) == (1, 2, 1, 3)
    shown = tipring("evaluate", labels, "--list", keys, "--alert", 2).stdout
    assert "second one.wav  (weight 1: password)" in shown
    assert f"false alert  {labels}:4  (weight 2: password, star key)" in shown
    assert "--alert" in tipring("evaluate", labels, "--list", keys).stderr
    assert "--label" in tipring("evaluate", labels, "--list", keys, "--alert", 2, "--label", "scam").stderr


def test_a_call_that_is_labelled_twice_is_not_dropped(labels):
    labels.write_text("file,wanted\nfirst.wav,yes\nfirst.wav,no")
    done = tipring("evaluate", labels, "--list", "cancellation")
    assert (done.returncode, "'first.wav' is labelled twice" in done.stderr) == (1, True)
