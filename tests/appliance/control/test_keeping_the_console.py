"""Nothing that is typed at the console takes the console away."""

import os
from dataclasses import replace

import pytest
import soundfile

from appliance.control import cable, health, settings
from appliance.errors import UserError
from tests.rig.command import tipring
from tests.rig.daemon import Daemon
from tests.rig.speech import silence
from tests.rig.terminal import Terminal
from tests.rig.waiting import wait_until

SHARED = '[console]\nport = "tty"\n\n[serial]\nport = "tty"\nbaud = 9600\n'


def on_the_cable(control):
    return replace(control, cable=cable.cable_of(control.config))


def test_recordings_that_are_missing_or_over_do_not_end_the_daemon(tmp_path):
    soundfile.write(tmp_path / "short.wav", silence(0.2), 8000)
    os.mkfifo(tmp_path / "pipe")
    with Terminal(tmp_path / "tty") as terminal, Daemon(tmp_path, {"console": {"port": "tty"}}) as daemon:
        terminal.expect("Press Enter")
        terminal.type("\r")
        terminal.expect("tipring> ")
        for command, state in [
            ("line add test file:typo.wav", "fault"),
            ("set line.test.source file:short.wav", "ended"),
        ]:
            terminal.ask(command)
            wait_until(lambda state=state: f"test  {state}" in terminal.ask("status"))
            assert "error" not in terminal.ask("level 1")
        for key in ("list.x.file", "line.test.grammar", "model"):
            assert "error" in terminal.ask(f"set {key} ./pipe")
        assert "lock you out" in terminal.ask("unset console")
        assert "within 60 s" in terminal.ask("set console.baud 9600")
        assert "Saved" in terminal.ask("save")
        assert daemon.stop() == 0


@pytest.mark.parametrize("console", [True, False], ids=["a console port", "--stay"])
def test_a_saved_recording_that_cannot_be_read_does_not_end_the_next_run(tmp_path, console):
    config = {"line": [{"name": "test", "source": "file:typo.wav"}], "console": {"port": "tty"} if console else {}}
    with Daemon(tmp_path, config, options=[] if console else ["--stay"]) as daemon:
        daemon.wait_for("fault", line="test")
        assert tipring("console", "--config", daemon.path, "level", "1").returncode == 0
        assert daemon.stop() == 0


@pytest.mark.parametrize(
    ("key", "value"), [("console.port", "/dev/null"), ("serial.baud", 300), ("serial.port", "other"), ("serial", None)]
)
def test_a_move_that_nobody_follows_cannot_be_saved_and_is_undone(start, monkeypatch, key, value):
    monkeypatch.setattr(cable, "TRIAL_SECONDS", 0.5)
    old = on_the_cable(start(SHARED))
    assert (settings.set_setting(old, key, value) if value else settings.unset_setting(old, key)).trial_seconds
    with pytest.raises(UserError, match="has moved"):
        settings.save(old)
    wait_until(lambda: old.config.text == SHARED)


def test_a_move_stays_once_a_command_follows_it(start, monkeypatch):
    monkeypatch.setattr(cable, "TRIAL_SECONDS", 0.5)
    old = on_the_cable(start(SHARED))
    settings.set_setting(old, "serial.baud", 300)
    health.status(on_the_cable(old))
    assert list(health.examine(old))  # which takes longer than the trial
    assert cable.cable_of(old.config).baud == 300


def test_a_reload_over_the_cable_does_not_switch_it_off(start):
    control = start(SHARED)
    control.config.path.write_text("")
    with pytest.raises(UserError, match="lock you out"):
        settings.reload(on_the_cable(control))
    assert control.config.console.port


def test_from_the_box_itself_the_port_can_be_switched_off(start):
    control = start(SHARED)
    assert settings.unset_setting(control, "console").removed == "console"
    assert not settings.save(control).unsaved
