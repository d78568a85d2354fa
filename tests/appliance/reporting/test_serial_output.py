import random

from appliance.password import hash_password
from appliance.reporting.outputs.serial import SerialSettings
from appliance.reporting.outputs.serial.replay import Guard
from appliance.reporting.settings import OutboxSettings
from tests.rig.command import tipring
from tests.rig.daemon import Daemon
from tests.rig.terminal import Terminal
from tests.rig.waiting import wait_until


def test_the_receiver_asks_for_what_it_missed(tmp_path, start, say):
    with Terminal(tmp_path / "tty") as terminal:
        reporter = start(SerialSettings(terminal.path), outbox=OutboxSettings(max_events=250))
        for first in range(0, 300, 100):
            say(reporter, range(first, first + 100))
            sent = terminal.wait_for("phrase", first + 100)
        for request, wanted in [("replay 298\r", sent[297:]), ("REPLAY 1 160\r\n", sent[50:160]), ("replay 999\n", [])]:
            terminal.received = b""
            terminal.type(random.Random(1).randbytes(3000) + request.encode())
            assert terminal.wait_for("replay")[0]["count"] == len(wanted)
            assert terminal.events("phrase") == wanted


def test_what_was_inside_an_unplugged_adapter_is_sent_again(tmp_path, start, say):
    with Terminal(tmp_path / "tty") as terminal:
        reporter = start(SerialSettings(terminal.path, baud=50))  # so slow that its buffer lasts for minutes
        terminal.reading = False
        say(reporter, range(5))
        wait_until(lambda: reporter.health().outputs[0].waiting == 0)
        terminal.unplug()
        assert "plugged in" in wait_until(reporter.faults.active)[0].message
        terminal.received, terminal.reading = b"", True
        terminal.plug()
        assert [event["seq"] for event in terminal.wait_for("phrase", 5)] == [1, 2, 3, 4, 5]


def test_a_file_that_is_no_port_is_a_fault(tmp_path, start):
    (tmp_path / "notes").write_text("keep me")
    reporter = start(SerialSettings(str(tmp_path / "notes")))
    assert "not a serial port" in wait_until(reporter.faults.active)[0].message
    assert (tmp_path / "notes").read_text() == "keep me"


def test_the_first_event_does_not_follow_the_prompt_of_a_run_that_died(tmp_path, start, say):
    with Terminal(tmp_path / "tty") as terminal:
        terminal.received = b"tipring> "
        say(start(SerialSettings(terminal.path), console_port=terminal.path), range(2))
        assert [event["seq"] for event in terminal.wait_for("phrase", 2)] == [1, 2]


def test_the_consoles_password_guards_the_history(tmp_path):
    def answer(request):
        before = len(terminal.events("replay"))
        terminal.type(f"{request}\r")
        return terminal.wait_for("replay", before + 1)[-1]

    config = {"serial": {"port": "tty"}, "console": {"port": "tty"}}
    with Terminal(tmp_path / "tty") as terminal, Daemon(tmp_path, config) as daemon:
        tipring("console", "--config", daemon.ready().path, "test", check=True)
        assert answer("replay 1 1")["count"] == 1
        config["console"]["password_hash"] = hash_password("open 123")
        daemon.reload(config)
        terminal.received = b""
        assert answer("replay 1")["refused"] == "password needed"
        assert answer("replay 1 1 password guess")["refused"] == "wrong password"
        assert [event["type"] for event in terminal.events()] == ["replay", "replay"]
        assert wait_until(lambda: answer("replay 1 1 password open 123")["count"]) == 1
        assert b"open 123" not in terminal.received


def test_passwords_cannot_be_tried_quickly():
    guard = Guard()
    assert [guard.refusal(word, "right".__eq__) for word in ("wrong", "right")] == ["wrong password", "too soon"]


def test_live_events_go_before_old_ones(tmp_path, start, say):
    with Terminal(tmp_path / "tty") as terminal:
        reporter = start(SerialSettings(terminal.path))
        say(reporter, range(2000))
        wait_until(lambda: b'"seq": 2000' in terminal.received)
        terminal.reading = False
        terminal.type("replay 1\r")
        wait_until(lambda: terminal.has_unread() or terminal.received.count(b'"seq": 1,') > 1)
        say(reporter, ["live"])
        terminal.reading = True
        wait_until(lambda: b'"replay"' in terminal.received)
        numbers = [event["seq"] for event in terminal.events("phrase")[2000:]]
        assert numbers.index(2001) < 1000  # only what the kernel had taken is ahead of it
        assert [number for number in numbers if number != 2001] == list(range(1, 2001))
