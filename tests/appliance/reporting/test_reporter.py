import json
import os
import re

import pytest

from appliance.errors import UserError
from appliance.reporting.event_types import PhraseEvent, StatusEvent
from appliance.reporting.outputs.mqtt import MqttSettings
from appliance.reporting.outputs.serial import SerialSettings
from appliance.reporting.settings import OutboxSettings, ReportingSettings
from tests.rig.mosquitto import Mosquitto
from tests.rig.terminal import Terminal
from tests.rig.waiting import wait_until

STATUS = StatusEvent("listening", 0, 7, 0, 0, None)


def test_events_are_the_same_everywhere_though_it_closes_at_once(tmp_path, start, capfd):
    with Mosquitto(tmp_path) as broker, broker.subscriber() as subscriber, Terminal(tmp_path / "tty") as terminal:
        reporter = start(MqttSettings(broker.url), SerialSettings(terminal.path), stdout="json")
        reporter.emit("desk", PhraseEvent("café\r\n\x1b[2J", 0.9, 1, 2))
        reporter.emit("desk", STATUS)
        reporter.close(60)
        phrase, status = printed = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
        subscriber.wait_for("status")
        terminal.wait_for("status")
        assert printed == subscriber.events() == terminal.events()
    assert [message.topic for message in subscriber.messages] == ["tipring/box/desk/phrase", "tipring/box/desk/status"]
    assert (phrase["phrase"], phrase["seq"]) == ("café\r\n\x1b[2J", 1)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", phrase["time"])
    assert (status["frames"], status["faults"], "seq" in status) == (7, [], False)
    assert b"\x1b" not in terminal.received


def test_people_get_readable_lines(start, say, capfd):
    reporter = start(stdout="text")
    say(reporter, ["calling card\a"])
    reporter.emit("desk", STATUS)
    reporter.close(60)
    assert capfd.readouterr().out[8:] == '  desk  "calling card\\x07"  confidence 0.90, 1.00 to 2.00 s\n'


def test_phrases_stay_out_of_the_journal(start, say, capfd, monkeypatch):
    monkeypatch.setenv("JOURNAL_STREAM", f"{os.fstat(1).st_dev}:{os.fstat(1).st_ino}")
    reporter = start(stdout="text")
    say(reporter, ["secret"])
    reporter.close(60)
    assert capfd.readouterr().out == ""


def test_a_fault_is_told_once_when_it_begins_and_once_when_it_ends(start):
    reporter, heard = start(), []
    reporter.subscribe(heard.append)
    reporter.faults.begin("desk", "device", "unplugged")
    reporter.faults.begin("desk", "device", "still unplugged")
    reporter.emit("desk", STATUS)
    reporter.flush(60)
    reporter.faults.end("desk", "device")
    reporter.faults.end("desk", "device")
    reporter.flush(60)
    assert [event.fields for event in heard] == [
        {"fault": "device", "message": "unplugged", "active": True},
        {"faults": ["device"]} | STATUS.fields(),
        {"fault": "device", "message": "still unplugged", "active": False},
    ]
    assert [event.type for event in reporter.history(10)] == ["fault", "fault"]


def test_a_new_output_starts_with_the_next_event_and_a_corrected_one_keeps_its_backlog(tmp_path, start, say):
    reporter = start()
    say(reporter, [0])
    reporter.configure(ReportingSettings("box", outputs=(SerialSettings(str(tmp_path / "mistyped")),)))
    say(reporter, [1, 2])
    with Terminal(tmp_path / "tty") as terminal:
        reporter.configure(ReportingSettings("box", outputs=(SerialSettings(terminal.path),)))
        assert [event["phrase"] for event in terminal.wait_for("phrase", 2)] == ["1", "2"]


def test_two_daemons_cannot_share_an_outbox(start):
    start()
    with pytest.raises(UserError, match="another tipring daemon"):
        start()


def test_only_a_fault_that_lasts_is_told_as_lasting(start, monkeypatch):
    reporter = start()
    reporter.faults.begin("desk", "hiccup", "gone at once")
    reporter.faults.tell_of_lasting()
    reporter.faults.end("desk", "hiccup")
    monkeypatch.setattr("appliance.reporting.faults.LASTING_SECONDS", 0)
    reporter.faults.begin("desk", "device", "unplugged")
    wait_until(lambda: reporter.faults.active()[0].lasting)
    reporter.faults.tell_of_lasting()
    reporter.faults.end("desk", "device")
    reporter.flush(60)
    assert [event.fields for event in reporter.history(10) if event.type == "lasting_fault"] == [
        {"fault": "device", "message": "unplugged", "active": active} for active in (True, False)
    ]


def test_a_config_that_was_read_in_part_deletes_nothing(tmp_path, start, say):
    reporter = start(SerialSettings(str(tmp_path / "tty")))
    say(reporter, range(30))
    reporter.close(0.2)
    reporter = start(provisional=True, outbox=OutboxSettings(max_events=10, keep_days=0))
    say(reporter, [30])
    reporter.close(60)
    with Terminal(tmp_path / "tty") as terminal:
        start(SerialSettings(terminal.path))
        assert [event["phrase"] for event in terminal.wait_for("phrase", 31)] == [str(n) for n in range(31)]
