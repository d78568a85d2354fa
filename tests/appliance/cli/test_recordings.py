import json
import os
import subprocess

import pytest

from tests.rig.command import json_lines, tipring
from tests.rig.speech import PROMPTS

SPEECH = PROMPTS / "vm-intro.wav"
NAME = "a\x1b[2J\x1b]0;title\x07\x9b\r\u202e"


def test_a_recording_that_is_cut_short_is_heard_to_there_and_named(tmp_path):
    subprocess.run(["sox", SPEECH, cut := tmp_path / "cut.flac", "repeat", "1"], check=True)
    os.truncate(cut, cut.stat().st_size * 55 // 100)
    done = tipring("spot", "--json", "-p", "pound key", cut, SPEECH)
    assert [json.loads(line)["file"] for line in done.stdout.splitlines()] == [str(cut), str(SPEECH)]
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"could read only part of {cut}" in done.stderr


@pytest.mark.parametrize("command", [["spot", "-p", "pound key"], ["recognize", "--grammar", "builtin:boolean"]])
def test_only_a_file_of_several_channels_shows_the_channel(tmp_path, command):
    subprocess.run(["sox", SPEECH, "-c2", stereo := tmp_path / "stereo.wav"], check=True)
    assert [result.get("channel") for result in json_lines(*command, SPEECH, stereo)] == [None, 0, 1]
    assert tipring(*command, SPEECH, stereo).stdout.count("(channel ") == 2


@pytest.mark.parametrize(
    "command",
    [
        "spot -p key {}.wav {}.txt {}.none",
        "spot --phrases {}.none {}.wav",
        "spot -p key --model {}.txt {}.wav",
        "spot -p key {}.wav --{}",
        "recognize --grammar {}.txt {}.wav",
        "check {}.txt",
        "evaluate -p key {}.txt",
        "enroll {} --out {}.model",
        "doctor --config {}.toml",
        "console --state-dir {} status",
        "run --config {}.toml",
    ],
)
def test_a_files_name_never_steers_the_terminal(tmp_path, command):
    (tmp_path / f"{NAME}.wav").symlink_to(SPEECH)
    (tmp_path / f"{NAME}.txt").write_text("= {")
    (tmp_path / f"{NAME}.toml").write_text('state_dir = "state"\nunknown = 1\n')
    (tmp_path / NAME / "yes").mkdir(parents=True)
    (tmp_path / NAME / "yes" / f"{NAME}.wav").write_text("no audio")
    done = tipring(*(word.replace("{}", NAME) for word in command.split()), cwd=tmp_path)
    assert "[2J" in done.stdout + done.stderr
    assert (done.stdout + done.stderr).replace("\n", "").isprintable()
