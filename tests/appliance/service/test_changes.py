"""A changed config takes effect while the lines run."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import soundfile

from appliance.speech.model import BUILT_IN
from tests.rig.audiosocket_client import AudioSocketCall
from tests.rig.command import json_lines
from tests.rig.daemon import Daemon
from tests.rig.speech import prompt


def say(daemon, call, speech):
    """Returns once the decoder has been given all of it."""
    keys = len(daemon.events("dtmf"))
    call.say(speech)
    call.press("1")
    daemon.wait_for("dtmf", keys + 1)


def test_phrases_and_the_model_change_in_the_middle_of_a_call(tmp_path, port, pbx, sentence):
    speech = np.concatenate([prompt("agent-pass"), sentence])
    shutil.copy(BUILT_IN / "en.model", tmp_path / "copy.model")
    both = pbx | {"phrases": ["only person", "password"]}
    with Daemon(tmp_path, {"line": [pbx]}) as daemon, AudioSocketCall(daemon.ready() and port) as call:
        workers = daemon.workers()
        for hits, config in ((1, {"line": [both]}), (3, {"model": "copy.model", "line": [both]}), (5, {"line": [pbx]})):
            say(daemon, call, speech)
            daemon.wait_for("phrase", hits)
            daemon.reload(config)
            say(daemon, call, np.zeros(16000))
        assert daemon.workers() == workers
        assert daemon.stop() == 0
    hits = daemon.events("phrase", call=str(call.id))
    assert [hit["phrase"] for hit in hits] == ["only person", *["password", "only person"] * 2]
    assert np.allclose(np.diff([hit["start"] for hit in hits[::2]]), len(speech) / 8000 + 2, atol=0.2)
    assert daemon.events("status")[-1]["lost_frames"] == 0


def test_lines_come_and_go_without_a_trace_on_another(tmp_path, port, pbx, sentence):
    soundfile.write(tmp_path / "call.wav", np.tile(sentence, 2), 8000)
    steady = {"name": "steady", "source": "file:call.wav", "phrases": ["only person"]}
    with Daemon(tmp_path, {"line": [steady, pbx]}) as daemon:
        daemon.ready()
        many = [steady | {"name": str(number)} for number in range(20)]
        daemon.reload({"line": [steady, pbx | {"name": "renamed"}, *many]})
        daemon.wait_for("call_start", 21)
        daemon.reload({"line": [steady, pbx | {"max_calls": 5}]})
        daemon.wait_for("call_end", 20, cause="line removed")
        daemon.wait_for("call_end", line="steady")
        with AudioSocketCall(port) as call:
            call.say(sentence)
            daemon.wait_for("phrase", line="pbx")
        daemon.reload({})
        daemon.until(lambda: not daemon.workers())
        assert daemon.stop() == 0
    assert len(daemon.events("phrase", line="steady")) == 2
    assert {"frames": 800, "lost_frames": 0}.items() <= daemon.events("status", line="steady")[-1].items()
    assert not daemon.events("fault", fault="device")


def test_a_bad_file_leaves_the_running_config_in_force(tmp_path, port, pbx, sentence):
    with Daemon(tmp_path, {"line": [pbx]}) as daemon, AudioSocketCall(daemon.ready() and port) as call:
        daemon.write({"line": [pbx | {"phrases": ["电话"]}]})
        daemon.process.send_signal(signal.SIGHUP)
        (fault,) = daemon.wait_for("fault", fault="config")
        assert "the running config stays in force" in fault["message"]
        call.say(sentence)
        daemon.wait_for("phrase", phrase="only person")
        daemon.reload({"line": [pbx]})
        daemon.wait_for("fault", fault="config", active=False)


def test_calls_go_on_when_their_line_gets_other_limits(tmp_path, port, pbx, sentence):
    with Daemon(tmp_path, {"line": [pbx]}) as daemon, AudioSocketCall(daemon.ready() and port) as call:
        for count, (limits, fault) in enumerate([({"max_calls": 1}, "call_limit"), ({"peers": ["127.0.0.2"]}, "peer")]):
            daemon.wait_for("call_start")
            daemon.reload({"line": [pbx | limits]})
            call.say(sentence)
            daemon.wait_for("phrase", count + 1)
            with AudioSocketCall(port):
                daemon.wait_for("fault", fault=fault)
        assert (len(daemon.events("call_start")), daemon.events("call_end")) == (1, [])


@pytest.mark.parametrize("overwrite", [os.replace, shutil.copyfile])
def test_the_model_stays_in_force_until_a_reload_whatever_happens_to_its_file(tmp_path, port, pbx, sentence, overwrite):
    def confidences():
        with AudioSocketCall(port) as call:
            call.say(sentence)
            call.hang_up()
            daemon.wait_for("call_end", call=str(call.id))
        return [hit["confidence"] for hit in daemon.events("phrase", call=str(call.id))]

    def mapped(pid):
        return {line.split()[4] for line in Path(f"/proc/{pid}/maps").read_text().splitlines() if ":model" in line}

    shutil.copy(BUILT_IN / "en.model", tmp_path / "own.model")
    config = {"model": "own.model", "line": [pbx]}
    with Daemon(tmp_path, config) as daemon:
        first = daemon.ready() and confidences()
        overwrite(shutil.copy(BUILT_IN / "en-gaussian.model", tmp_path / "other.model"), tmp_path / "own.model")
        assert confidences() == first != []
        os.kill(daemon.workers()[0], signal.SIGKILL)
        daemon.wait_for("fault", fault="worker", active=False)
        assert confidences() == first
        assert mapped(daemon.process.pid) == mapped(daemon.workers()[0]) != set(), "they share one copy"
        daemon.reload(config)
        daemon.until(lambda: mapped(daemon.process.pid) & mapped(daemon.workers()[0]) and confidences() != first)


def test_each_line_has_its_own_model_and_a_change_of_one_leaves_the_other_alone(tmp_path, port, pbx, sentence):
    def confidence(line):
        return daemon.wait_for("phrase", line=line)[-1]["confidence"]

    soundfile.write(tmp_path / "call.wav", np.pad(sentence, (0, 8000)), 8000)
    expected = {
        model: json_lines("spot", "--model", model, "-p", "only person", tmp_path / "call.wav")[0]["confidence"]
        for model in ("en", "en-gaussian")
    }
    played = {"source": "file:call.wav", "phrases": ["only person"]}
    lines = [played | {"name": "default"}, played | {"name": "own", "model": "en-gaussian"}]
    with (
        Daemon(tmp_path, {"workers": 1, "line": [pbx, *lines]}) as daemon,
        AudioSocketCall(daemon.ready() and port) as call,
    ):
        assert [confidence("default"), confidence("own")] == pytest.approx([*expected.values()], abs=1e-3)
        daemon.reload({"workers": 1, "line": [pbx, lines[0] | {"model": "en-gaussian"}]})
        daemon.wait_for("phrase", 2, line="default")
        assert confidence("default") == pytest.approx(expected["en-gaussian"], abs=1e-3)
        say(daemon, call, np.pad(sentence, (0, 8000)))
        daemon.wait_for("phrase", call=str(call.id))
