import pytest

from tests.rig.command import json_lines, tipring
from tests.rig.speech import PROMPTS

SENTENCE = PROMPTS / "agent-pass.wav"
LISTS = """
[list.plain]
phrases = ["password"]
[list.keys]
phrases = ["pound key"]
alert = 1
"""


@pytest.fixture
def config(tmp_path):
    return tmp_path / "tipring.toml"


def told(*arguments):
    return [row.get("phrase") or row["alert"] for row in json_lines("spot", *arguments, SENTENCE)]


def test_its_thresholds_hold_as_in_the_daemon(config, tmp_path):
    (calls := tmp_path / "calls.csv").write_text(f"file,wanted\n{SENTENCE},yes\n")
    config.write_text(LISTS)
    assert told("--list", config) == ["password", "pound key", "keys"]
    assert json_lines("evaluate", calls, "--list", f"{config}#keys")[0]["caught"] == 1

    config.write_text(f'{LISTS}[thresholds]\n"Pound Key" = 1\npassword = 0.1\n')
    assert told("--list", config) == ["password"]
    assert told("--list", f"{config}#plain", "-p", "please enter", "--threshold", "1") == ["password"]
    assert json_lines("evaluate", calls, "--list", f"{config}#keys")[0]["caught"] == 0
    assert "CONFIG#plain" in tipring("evaluate", calls, "--list", config).stderr


def test_a_built_in_list_that_a_line_uses_is_among_them(config):
    config.write_text('[[line]]\nname = "a"\nsource = "alsa:far-away"\nlists = ["cancellation"]\n')
    assert [row["list"] for row in json_lines("check", "--list", config) if "list" in row] == ["cancellation"]


def test_a_list_that_is_too_large_for_its_model_names_the_way_out():
    assert "use the model en" in tipring("spot", "--list", "scam", "--model", "en-gaussian", SENTENCE).stderr
