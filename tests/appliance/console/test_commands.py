"""A technician's work, through the real daemon."""

import json
import re
import subprocess
import tomllib
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from tests.rig.boards import speech, unused_port
from tests.rig.box import Box
from tests.rig.command import json_lines, tipring
from tests.rig.daemon import Daemon
from tests.rig.mosquitto import Mosquitto
from tests.rig.sound_card import SoundCard
from tests.rig.terminal import Terminal
from tests.rig.waiting import wait_until

PHRASE = "please leave your message"


def open_console(terminal):
    terminal.type("\r")
    terminal.expect("tipring> ")


def test_from_no_lines_to_a_working_box_over_one_cable(tmp_path):
    with (
        SoundCard(tmp_path, rate=48000) as card,
        Mosquitto(tmp_path, tls=True, client_certificate=True, login=("box", "s3cret")) as broker,
        broker.subscriber() as subscriber,
        Terminal(tmp_path / "tty") as terminal,
        Daemon(tmp_path, '# Ours.\nstate_dir = "state"\n\n[console]\nport = "tty"\n', card.environment) as daemon,
    ):
        terminal.expect("Press Enter")
        open_console(terminal)
        assert "No lines yet" in terminal.ask("status")
        terminal.type(f"find {card.source}\r")
        terminal.expect("[")
        player = card.play(np.concatenate([np.zeros(8000), *[speech()] * 20]))
        terminal.expect("alsa:line hears the phone")
        open_console(terminal)

        terminal.ask(f"line add desk {card.source}")
        terminal.type("level desk\r")
        terminal.expect(": good")
        open_console(terminal)
        assert terminal.ask("gain desk 90%") == "line.desk.gain = 90"
        terminal.ask(f"phrase add desk {PHRASE}")
        terminal.type("watch\r")
        terminal.expect(f'desk  "{PHRASE}"')
        open_console(terminal)
        player.kill()

        for command in (f"mqtt.url {broker.url}", "mqtt.username box", "mqtt.password s3cret", "serial.port tty"):
            assert "error" not in terminal.ask(f"set {command}")
        assert "not trusted" in terminal.ask("test")
        chain = (broker.folder / "server.pem").read_text() + "\n" + broker.ca_file.read_text()
        for kind, text in [
            ("ca", chain),
            ("client", broker.cert_file.read_text()),
            ("key", broker.key_file.read_text()),
        ]:
            assert f'"mqtt-{kind}-' in terminal.ask(f"certificate {kind}\r{text.strip()}")
        answer = terminal.ask("test")
        assert f"{broker.url}: delivered" in answer
        assert "when you type exit" in answer
        assert "over after" in terminal.ask("faults")
        assert terminal.ask("get mqtt.password") == "mqtt.password = (hidden)"
        assert "unsaved" in terminal.ask("status")
        assert "Saved" in terminal.ask("save")
        assert not terminal.events()
        terminal.type("exit\r")
        wait_until(lambda: sum("test" in event for event in terminal.events() + subscriber.events()) == 8)
        assert daemon.stop() == 0
    key_line = broker.key_file.read_text().splitlines()[1]
    assert not any(secret in terminal.received.decode() + daemon.log for secret in ("s3cret", key_line))
    saved = daemon.path.read_text()
    assert saved.startswith('# Ours.\nstate_dir = "state"\n\n[console]\n')
    assert tomllib.loads(saved)["line"] == [{"name": "desk", "source": card.source, "gain": 90, "phrases": [PHRASE]}]


def test_changes_cost_no_line_a_frame(tmp_path):
    lines = [{"name": "desk", "source": SoundCard.source, "phrases": ["operator"]}]
    with SoundCard(tmp_path) as card, Daemon(tmp_path, {"line": lines}, card.environment) as daemon:
        daemon.ready()
        script = f"line add two {card.source}\nphrase add * calling card\nset line.*.threshold 0.6\nlevel 1\n"
        script += "phrase remove desk operator\nset line.desk.dtmf on\nline remove two\nsave\nreload\nlevel 1\n"
        assert tipring("console", "--config", daemon.path, input=script).returncode == 0
        assert daemon.stop() == 0
    status = daemon.events("status", line="desk")[-1]
    assert status["frames"] > 0
    assert status["lost_frames"] == 0
    assert not daemon.events("gap")


def test_the_password_guards_the_port_and_is_stored_hashed(tmp_path):
    config = {"console": {"port": "tty"}, "serial": {"port": "tty"}}
    with Terminal(tmp_path / "tty") as terminal, Daemon(tmp_path, config) as daemon:
        daemon.ready()
        wait_until(lambda: terminal.type("\r") or b"tipring> " in terminal.received)
        terminal.type("password\ropen sesame\ropen sesame\rsave\rexit\r")
        terminal.expect("Console closed")
        terminal.type("\rguess\r")
        terminal.expect("wrong password")
        terminal.expect("Console closed")
        terminal.type("\ropen sesame\rtest\r")
        terminal.expect("when you type exit")
        assert daemon.stop() == 0
        assert terminal.wait_for("phrase")[0]["test"]  # stopping does not leave it behind the open console
    assert "sesame" not in terminal.received.decode() + daemon.log + daemon.path.read_text()


def test_in_minicom(tmp_path):
    def shown():
        return subprocess.run([*tmux, "capture-pane", "-p"], capture_output=True, text=True).stdout

    def press(*keys):
        subprocess.run([*tmux, "send-keys", *keys], check=True)

    tmux = ["tmux", "-S", tmp_path / "tmux", "-f", "/dev/null"]
    cable = ["socat", f"pty,raw,echo=0,link={tmp_path}/box", f"pty,raw,echo=0,link={tmp_path}/laptop"]
    with subprocess.Popen(cable) as socat, Daemon(tmp_path, {"console": {"port": "box"}}) as daemon:
        try:
            daemon.ready()
            subprocess.run([*tmux, "new-session", "-d", "minicom", "-o", "-D", tmp_path / "laptop"], check=True)
            wait_until(lambda: press("Enter") or "tipring>" in shown())
            press("se", "Tab", "nam", "Tab", "ofice", "Left", "Left", "Left", "f", "Enter")
            wait_until(lambda: 'tipring> set name office\nname = "office"' in shown())
            press("Up", "BSpace", "BSpace", "BSpace", "Enter")
            wait_until(lambda: 'tipring> set name off\nname = "off"' in shown())
        finally:
            subprocess.run([*tmux, "kill-server"])
            socat.kill()


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    line = {"name": "Front desk", "source": f"audiosocket:127.0.0.1:{unused_port()}", "lists": ["scam"]}
    config = {"state_dir": "long" * 30, "line": [line], "list": {"scam": {"phrases": ["gift card"]}}}
    with Daemon(tmp_path_factory.mktemp("box"), config) as daemon:
        yield daemon.ready()


@pytest.mark.parametrize(
    ("script", "answer"),
    [
        ("get line.*.threshold", "line.Front desk.threshold = 0.5  # default\n"),
        ('set "line.front desk.threshold" 0,7\r\nunset line.*.threshold', "= 0.7\nline.Front desk.threshold = 0.5"),
        ("set list.more.phrases one two, three", 'list.more.phrases = ["one two", "three"]'),
        (
            "phrase add * Ok  then\nphrase add * ok then\nphrase list\nphrase remove * OK THEN",
            "desk:\n  Ok then\n  gift",
        ),
        ('set name a"\\b\nget', 'name = "a\\"\\\\b"'),
        ("help set", "Example: set line.*.threshold 0.7"),
        ("test\nevents", "Front desk  test event"),
        ("set name other\ndevices\nexit\nnonsense", "unsaved changes"),
    ],
)
def test_a_script_gets_plain_answers(daemon, script, answer):
    result = tipring("console", "--config", daemon.path, input=script)
    assert (result.returncode, result.stderr) == (0, "")
    assert answer in result.stdout
    assert "tipring>" not in result.stdout


def test_a_refused_command_names_the_cause_and_changes_nothing(daemon):
    mistakes = {
        "set line.*.threshold 7": "from 0 to 1",
        "set line.*.threshold nan": "takes a number",
        "set line.*.dtmf maybe": "true or false",
        "set line.*.phrases [1": "takes a list",
        "set mqtt.ulr x": "did you mean mqtt.url?",
        "set mqtt.url http://x": "must look like",
        "set mqtt.username x": "mqtt.url is missing",
        "unset line.*.source": "source is missing",
        "phrase add desk hello": "try Front desk",
        "phrase add * ???": "no words",
        "phrase remove * gift card": "shared list scam",
        "phrase": "phrase add LINE TEXT or",
        "line add x 99": "no device 99",
        "line add x /bin/sh": "should look like",
        "watch * soon": "whole number",
        "certificate ca": "mqtts://",
        "set console.port nowhere": "lock you out",
        "!ls": "no such command",
    }
    before = tipring("console", "--config", daemon.path, "get").stdout
    result = tipring("console", "--config", daemon.path, input="\n".join([*mistakes, "get"]))
    assert (result.returncode, result.stdout) == (1, before)
    for error, cause in zip(result.stderr.splitlines(), mistakes.values(), strict=True):
        assert cause in error


def test_with_json_a_script_gets_each_answer_as_data(daemon):
    script = {
        "status": lambda data: (data["lines"][0]["name"], data["phrases"]) == ("Front desk", {"Front desk": 1}),
        "set line.*.threshold 0.6": lambda data: data["settings"][0]["value"] == 0.6,
        "unset line.*.threshold": lambda data: data["settings"][0]["written"] is False,
        "get state_dir": lambda data: data["settings"][0]["value"] == "long" * 30,
        "phrase add * dobrý den": lambda data: (data["phrase"], data["lines"]) == ("dobrý den", ["Front desk"]),
        "phrase list": lambda data: data["lines"][0]["lists"] == {"scam": ["gift card"]},
        "phrase remove * dobrý den": lambda data: data["lines"] == ["Front desk"],
        "line add x alsa:usb:9-9.9": lambda data: data == {"line": "x", "source": "alsa:usb:9-9.9"},
        "line remove x": lambda data: data == {"lines": ["x"]},
        "test": lambda data: data["delivered"],
        "events 50": lambda data: any(event.get("test") for event in data["events"]),
        "faults": lambda data: isinstance(data["faults"], list),
        "devices": lambda data: isinstance(data["devices"], list),
        "time": lambda data: datetime.fromisoformat(data["time"]).tzinfo,
        "help save": lambda data: data["text"][0].startswith("save [force]"),
        "set name": lambda data: "type set KEY VALUE" in data["error"],
        "exit": lambda data: data["path"] == str(daemon.path),
    }
    result = tipring("console", "--json", "--config", daemon.path, input="\n".join(script))
    assert (result.returncode, result.stderr) == (1, "")
    for (command, is_right), line in zip(script.items(), result.stdout.splitlines(), strict=True):
        assert is_right(json.loads(line)), (command, line)
    assert json_lines("console", "--config", daemon.path, "level", "1")[-1]["levels"][0]["verdict"] == "silent"


def test_help_fits_a_terminal(daemon):
    assert max(map(len, tipring("console", "--config", daemon.path, "help").stdout.splitlines())) < 80


def test_the_manual_names_only_real_commands(daemon):
    manual = (Path(__file__).parents[3] / "docs/console.md").read_text()
    named = {command.split()[0] for command in re.findall(r"^\| `([a-z ]+)", manual, re.MULTILINE)}
    result = tipring("console", "--config", daemon.path, input="\n".join(f"help {command}" for command in named))
    assert (len(named) > 10, result.stderr) == (True, "")


def test_only_the_daemons_user_can_reach_the_socket(daemon):
    assert next(daemon.folder.glob("*/console.sock")).stat().st_mode & 0o077 == 0


def test_a_mistyped_config_reaches_no_daemon(tmp_path):
    assert "No such file" in tipring("console", "--config", tmp_path / "typo.toml", "status").stderr


def test_without_a_daemon_it_says_so(tmp_path):
    result = tipring("console", "--state-dir", tmp_path, "status")
    assert (result.returncode, "no daemon is running" in result.stderr) == (1, True)


@pytest.mark.parametrize("script", ["restore\nthe start of a backup", "password"])
def test_a_script_that_ends_in_the_middle_of_a_command_fails(daemon, script):
    result = tipring("console", "--config", daemon.path, input=script)
    assert (result.returncode, "it was not carried out" in result.stderr) == (1, True)


def test_the_guide_for_a_relative_can_be_typed_as_it_stands(tmp_path):
    guide = (Path(__file__).parents[3] / "docs/guide-relative.md").read_text()
    typed = re.findall(r"^(?:set|list use|caller add) .*", guide.replace("ntfys://ntfy.sh", "ntfy://127.0.0.1:9"), re.M)
    with Box(tmp_path, '[[line]]\nname = "home"\nsource = "alsa:usb:9-9.9"\n', model="en") as box:
        for command in typed:
            box.type(command)
        [action], [line] = box.control.config.actions, box.control.config.lines
    assert action.announce == ("This may be a scam. Please hang up, and call your family.",)
    assert [each.name for each in line.lists] == ["scam"]
