"""`tipring run` from the outside."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.rig import line_sounds
from tests.rig.audiosocket_client import AudioSocketCall
from tests.rig.command import json_lines, tipring
from tests.rig.daemon import Daemon
from tests.rig.modem_simulator import ModemSimulator
from tests.rig.mosquitto import Mosquitto
from tests.rig.sound_card import SoundCard
from tests.rig.speech import PROMPTS, prompt, silence
from tests.rig.terminal import Terminal

RECORDING = PROMPTS / "conf-onlyperson.wav"
PHRASES = ["only person", "currently", "gift card"]


def essence(hits):
    return [(hit["phrase"], hit["start"], hit["end"], hit["confidence"]) for hit in hits]


def test_speech_on_a_clocked_48_khz_device_comes_out_of_a_broker_and_a_serial_port(tmp_path, sentence):
    with (
        SoundCard(tmp_path, rate=48000, channels=2) as card,
        Mosquitto(tmp_path) as broker,
        broker.subscriber() as subscriber,
        Terminal(tmp_path / "tty") as terminal,
    ):
        line = {
            "source": card.source,
            "rate": 48000,
            "channels": 2,
            "phrases": ["only person", "password", "gift card"],
        }
        lines = [{"name": "left", **line}, {"name": "right", "channel": 1, **line}]
        config = {"name": "box", "mqtt": {"url": broker.url}, "serial": {"port": terminal.path}, "line": lines}
        with Daemon(tmp_path, config, card.environment) as daemon:
            daemon.until(lambda: any("2 of 2 lines listening" in notice for notice in daemon.notices))
            card.play(
                np.stack([sentence, np.resize(prompt("agent-pass")[:16000], 32000) * (np.arange(32000) < 16000)], 1)
            )
            daemon.wait_for("phrase", 2)
            assert daemon.stop() == 0
        hits = daemon.events("phrase")
        assert {(hit["line"], hit["phrase"]) for hit in hits} == {("left", "only person"), ("right", "password")}
        assert subscriber.wait_for("phrase", 2) == terminal.wait_for("phrase", 2) == hits
        assert "tipring/box/left/phrase" in subscriber.latest()


def test_recordings_give_the_hits_of_spot_and_a_bad_one_stops_no_other(tmp_path):
    lines = [{"name": str(number), "source": f"file:{RECORDING}", "phrases": PHRASES} for number in range(12)]
    with Daemon(tmp_path, {"workers": 2, "line": [{"name": "bad", "source": "file:absent.wav"}, *lines]}) as daemon:
        assert len(daemon.ready().workers()) == 2
        assert daemon.wait() == 0
    expected = essence(json_lines("spot", *(f"--phrase={phrase}" for phrase in PHRASES), RECORDING))
    assert "only person" in [hit[0] for hit in expected]
    for line in lines:
        events = [event for event in daemon.events(line=line["name"]) if event["type"] != "status"]
        assert (events[0]["type"], essence(events[1:-1]), events[-1]["type"]) == ("call_start", expected, "call_end")
        assert len({event["call"] for event in events}) == 1
        last = daemon.events(line=line["name"])[-1]
        assert (last["type"], last["frames"], last["lost_frames"]) == ("status", 316, 0)
    assert daemon.log.count("absent.wav: No such file") == len(daemon.events("fault")) == 1


def test_the_demo_warns_in_plain_words_before_the_caller_asks_for_money(tmp_path):
    demo = shutil.copytree(Path(__file__).parents[3] / "examples" / "demo", tmp_path / "examples" / "demo")
    shown = " ".join(tipring("run", "--config", demo / "demo.toml").stdout.split())
    story = [
        "a call begins",
        "Possible scam call on home",
        "It looks like a scam",
        '"operator" confidence',
        "call ends",
    ]
    assert sorted(story, key=shown.index) == story
    assert shown.index("Possible scam") < shown.index('"gift card" confidence')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nme = 1", "did you mean name?"),
        ('model = "absent"', "absent: no such model file"),
        ('line = [{name = "a", source = "file:x", phrases = ["电话"]}]', "line 'a': phrase '电话'"),
        ('line = [{name = "a", source = "file:absent.wav"}]', "absent.wav: No such file"),
    ],
)
def test_a_config_that_cannot_run_says_why(tmp_path, text, message):
    (tmp_path / "t.toml").write_text(f'state_dir = "state"\n{text}')
    done = tipring("run", "--config", tmp_path / "t.toml")
    assert (done.returncode, done.stderr.count(message)) == (os.EX_CONFIG, 1)


def test_a_box_without_lines_waits_and_feeds_its_watchdog(tmp_path):
    with Daemon(tmp_path, {}) as daemon:
        daemon.ready().until(lambda: daemon.notices.count("WATCHDOG=1") > 2)
        assert any(notice.startswith("STATUS=no lines yet") for notice in daemon.notices)
        assert "another tipring daemon" in tipring("run", "--config", daemon.path).stderr
        assert daemon.stop() == 0


def test_many_peers_that_send_faster_than_real_time_lose_nothing(tmp_path, port, pbx, sentence):
    def call(_):
        with AudioSocketCall(port) as call:
            call.say(np.tile(sentence, 5))
            call.press("1")
            call.hang_up()
            call.ended.wait()
        return str(call.id)

    with Daemon(tmp_path, {"line": [pbx]}) as daemon, ThreadPoolExecutor(60) as callers:
        daemon.ready()
        calls = list(callers.map(call, range(60)))
        daemon.wait_for("call_end", len(calls))
        assert daemon.stop() == 0
    first = essence(daemon.events("phrase", call=calls[0]))
    assert len(first) == 5
    for call_id in calls:
        assert essence(daemon.events("phrase", call=call_id)) == first
        assert len(daemon.events("dtmf", call=call_id, key="1")) == 1
        assert daemon.events(call=call_id)[-1]["duration"] == 20
    assert {"frames": 60 * 2000, "lost_frames": 0}.items() <= daemon.events("status")[-1].items()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_phrase_that_has_just_ended_is_reported_at_a_stop(tmp_path, port, pbx, sentence, stop):
    with Daemon(tmp_path, {"line": [pbx]}) as daemon, AudioSocketCall(daemon.ready() and port) as call:
        call.say(sentence[:15200])
        call.press("1")
        daemon.wait_for("dtmf")
        assert not daemon.events("phrase")
        daemon.process.send_signal(stop)
        assert daemon.wait() == 0
    assert [event["type"] for event in daemon.events()[-3:]] == ["phrase", "call_end", "status"]
    assert daemon.events("call_end")[0]["cause"] == "stopped"


def test_a_list_raises_one_alert_a_call_for_different_phrases(tmp_path, port, pbx, sentence):
    lists = {"watch": {"phrases": ["Only person!", "password", "gift card"], "alert": 2}}
    both = np.concatenate([sentence, prompt("agent-pass")])
    with Daemon(tmp_path, {"list": lists, "line": [pbx | {"lists": ["watch"]}]}) as daemon:
        calls = []
        for speech in (both, sentence, prompt("agent-pass"), both):
            with AudioSocketCall(daemon.ready() and port) as call:
                call.say(np.tile(speech, 2))
                call.hang_up()
                daemon.wait_for("call_end", call=str(call.id))
            calls.append(str(call.id))
    alerts = [(alert["call"], alert["list"], alert["phrases"]) for alert in daemon.events("alert")]
    assert alerts == [(call, "watch", ["Only person!", "password"]) for call in (calls[0], calls[3])]
    assert not (tmp_path / "state" / "clips").exists()


def test_lists_decide_in_the_daemon_as_in_spot(tmp_path):
    lists = {
        "keys": {"phrases": ["(star|pound) key", "password"], "except": ["your password"], "alert": 1},
        "quiet": {"signs": {"asks for a key": {"pound key": 2}}, "alert": 2, "report": False},
        "notice": {"phrases": ["may be recorded"], "expect_within": 1},
        "theirs": {"phrases": ["may be recorded"], "expect_within": 1, "side": "agent"},
    }
    line = {"name": "a", "source": f"file:{PROMPTS / 'agent-pass.wav'}", "lists": list(lists), "side": "caller"}
    with Daemon(tmp_path, {"list": lists, "line": [line], "clips": {"enabled": True}}) as daemon:
        daemon.ready().wait_for("call_end")
    [phrase] = daemon.events("phrase")
    assert (phrase["phrase"], phrase["heard"]) == ("(star|pound) key", "pound key")
    assert len(list((tmp_path / "state" / "clips").iterdir())) == 1
    alerts = {alert["list"]: (alert["phrases"], alert["end"], alert.get("reasons")) for alert in daemon.events("alert")}
    assert alerts == {
        "notice": ([], 1, None),
        "keys": (["(star|pound) key"], phrase["end"], None),
        "quiet": (["pound key"], phrase["end"], ["asks for a key"]),
    }
    told = json_lines("spot", "--list", tmp_path / "tipring.toml", PROMPTS / "agent-pass.wav")
    spotted = {each["alert"]: (each["phrases"], each["end"], each.get("reasons")) for each in told if "alert" in each}
    assert spotted == alerts | {"theirs": ([], 1, None)}


def test_clips_hold_their_hits_and_keep_to_their_limits(tmp_path, port, pbx, sentence):
    folder = tmp_path / "state" / "clips"
    folder.mkdir(parents=True)
    for name, days, size in (("old", 8, 1), ("large", 2, 999_000), ("recent", 1, 1)):
        (folder / f"{name}.clip.wav").write_bytes(bytes(size))
        os.utime(folder / f"{name}.clip.wav", (0, time.time() - days * 86400))
    with Daemon(tmp_path, {"clips": {"enabled": True, "max_megabytes": 1}, "line": [pbx]}) as daemon:
        with AudioSocketCall(daemon.ready() and port) as call:
            call.say(sentence)
            (hit,) = daemon.wait_for("phrase")
        assert daemon.stop() == 0
    assert set(folder.iterdir()) == {Path(hit["clip"]), folder / "recent.clip.wav"}
    clip, start = soundfile.read(hit["clip"], dtype="int16")[0], round((hit["start"] - 0.5) * 8000)
    assert len(clip) > (hit["end"] - hit["start"] + 0.5) * 8000
    assert np.array_equal(clip, sentence[start : start + len(clip)])


def test_it_goes_on_and_says_so_where_real_time_priority_is_refused(tmp_path, pbx):
    without_privilege = ["setpriv", "--bounding-set=-sys_nice"] * (os.geteuid() == 0)
    with Daemon(tmp_path, {"line": [pbx]}, prefix=["prlimit", "--rtprio=0", *without_privilege]) as daemon:
        assert os.sched_getscheduler(daemon.ready().workers()[0]) == os.SCHED_OTHER
        assert "going on without real-time priority" in daemon.log


def test_a_tap_gives_a_phrase_its_inferred_call_and_its_caller(tmp_path, sentence):
    identity = line_sounds.caller_id(line_sounds.caller_id_message(0x04, b"010412005551234"))
    busy = line_sounds.cadence((480, 620), (500, 500), 4)
    with SoundCard(tmp_path, rate=48000) as card:
        tap = {"name": "tap", "source": card.source, "rate": 48000, "phrases": ["only person"]}
        with Daemon(tmp_path, {"line": [tap]}, card.environment) as daemon:
            daemon.until(lambda: any("1 of 1 lines listening" in notice for notice in daemon.notices))
            card.play(np.concatenate([silence(2), identity, sentence[:20000], busy]))
            (end,) = daemon.wait_for("call_end")
    (start,), (hit,) = daemon.events("call_start"), daemon.events("phrase")
    assert (start["inferred"], end["inferred"], end["cause"]) == (True, True, "busy tone")
    assert start["call"] == hit["call"] == end["call"]
    assert daemon.events("caller_id")[0]["number"] == hit["caller"] == "5551234"
    assert hit["start"] == pytest.approx(len(identity) / 8000 + 1.4, abs=0.6)
    assert "5551234" not in daemon.log


def test_a_modem_gives_the_call_that_it_answers_the_caller_who_rang(tmp_path, sentence):
    with ModemSimulator(tmp_path) as modem:
        line = {"name": "home", "source": modem.source, "answer": 2, "phrases": ["only person"]}
        with Daemon(tmp_path, {"line": [line]}) as daemon:
            assert modem.ready.wait(60)
            modem.call("5551234")
            daemon.wait_for("call_start")
            modem.press("1")
            modem.say(sentence)
            (hit,) = daemon.wait_for("phrase")
            assert daemon.stop() == 0
            assert modem.on_hook.wait(60)
    assert (hit["caller"], hit["side"]) == ("5551234", "caller")
    assert [ring["count"] for ring in daemon.events("ring")] == [1, 2]
    assert not daemon.events("dtmf")
