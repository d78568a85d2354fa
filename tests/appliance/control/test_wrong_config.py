"""No wrong config leaves a box without its console, or its console without its password."""

import os
import random
import signal
import tomllib

import pytest

from appliance.console.commands.table import command_table
from appliance.console.keys import KeystrokeReader
from appliance.console.session import Session
from appliance.control import health, settings
from appliance.errors import UserError
from appliance.password import check_password, hash_password
from appliance.service.config import load_config
from tests.rig.boards import unused_port
from tests.rig.command import tipring
from tests.rig.daemon import Daemon
from tests.rig.mosquitto import Mosquitto
from tests.rig.terminal import Terminal
from tests.rig.waiting import wait_until

HASH = hash_password("open sesame")
GOOD = f"""# Ours.
name = "office"

[console]
port = "tty"
baud = 9600
password_hash = "{HASH}"

[[line]]
name = "desk"
source = "alsa:usb:9-9.9"
phrases = [
    "operator",
]
"""


def typed(control, script):
    shown = []
    session = Session(command_table(control), shown.append, script=True)
    session.open()
    session.feed(KeystrokeReader().feed(script.encode() + b"\n"))
    return "".join(shown)


def console_of(control):
    console = control.config.console
    return os.path.basename(console.port), console.baud, console.password_hash


def config_faults(control):
    return [fault.message for fault in health.status(control).faults if fault.fault == "config"]


@pytest.mark.parametrize(
    ("text", "cause", "mending"),
    [
        (GOOD + "threshold = 50", "from 0 to 1", "set line.desk.threshold 0.5"),
        (GOOD + "Treshold = 0.5", "did you mean threshold?", "unset line.desk.Treshold"),
        (GOOD + 'dialog = "absent.toml"', "No such file", "unset line.desk.dialog"),
        (GOOD + 'grammar = "/dev/zero"', "is a device", "unset line.desk.grammar"),
        (GOOD + '[list.x]\nfile = "absent.txt"', "No such file", "unset list.x"),
        (GOOD + '[mqt]\nurl = "mqtt://b"', "did you mean mqtt?", "unset mqt"),
        (GOOD + "[mqtt]\nusername = 1", "mqtt.url is missing", "unset mqtt"),
        (GOOD + '[[line]]\nname = "desk"\nsource = "alsa:x"', "2 lines are named", "line remove 2"),
        (GOOD + '[[line]]\nsource = "alsa:x"', "name is missing", "set line.2.name hall"),
        (GOOD + '[[line]]\nname = "x"\nsource = "isdn:1"\ndtmf = 3', "line 'x'", "line remove x"),
        (GOOD.replace("operator", "电话"), "电话", "phrase remove desk 电话"),
        (GOOD.replace("[[line]]", "[line]"), "two pairs", "unset line\nline add desk alsa:x"),
        ('model = "absent"\n' + GOOD, "no such model", "set model en"),
        ('model = "/dev/tty"\n' + GOOD, "/dev/tty", "unset model"),
        ("version = 2\n" + GOOD, "newer tipring", "set version 1"),
        ('colour = "red"\nworkers = 0\n' + GOOD, "colour", "unset colour\nset workers 1"),
        ('mqtt = "mqtt://b"\n' + GOOD, "must be a table", "set mqtt.url mqtt://b\nunset mqtt"),
        (GOOD + "side = caller", "leaves out row 15", "set line.desk.side caller"),
        (GOOD + 'name = "again"', "leaves out row 15", ""),
        (GOOD + '[clips\nenabled = true\n"""', "leaves out rows 15, 16, 17", ""),
        (GOOD.replace('"operator",', '"operator" "help",'), "rows 12, 13, 14", "phrase add desk operator"),
        (GOOD.replace("[console]", "[console"), "not valid TOML", ""),
        (GOOD.replace("[console]", "[consol]"), "did you mean console?", "unset consol"),
        (GOOD.replace('"tty"', "tty"), "straight quotes", ""),
        (GOOD.replace('"', "”"), "straight quotes", "line remove 1\nline add desk alsa:x"),
        (GOOD.replace("9600", '"9600"'), "without quotes", "set console.baud 9600"),
        (GOOD.replace("password_hash", "pasword_hash"), "did you mean", "unset console.pasword_hash"),
        (GOOD.replace("password_hash", "[clips]\npassword_hash"), "clips.password_hash", "unset clips"),
        (GOOD.replace("Ours", "Café").encode("latin-1"), "UTF-8", "save force"),
        (GOOD.encode("utf-16"), "UTF-8", "save force"),
    ],
    ids=range(30),
)
def test_the_console_stays_as_it_was_meant_and_mends_it(start, text, cause, mending):
    control = start(text)
    assert console_of(control) == ("tty", 9600, HASH)
    assert (control.config.lines, len(config_faults(control))) == ((), 1)
    assert cause in config_faults(control)[0]
    assert HASH[-20:] not in typed(control, "status\nget\nfaults")
    assert "Saved" in typed(control, f"{mending}\nsave").splitlines()[-1]
    assert (console_of(control), config_faults(control)) == (("tty", 9600, HASH), [])
    assert control.config.lines[0].name == "desk"
    assert load_config(control.config.path).console == control.config.console


def test_a_config_that_is_still_wrong_is_not_saved(start):
    control = start(text := GOOD + "threshold = 50\ndtmf = 3")
    answer = typed(control, "set line.desk.threshold 0.5\nsave")
    assert answer.count("still wrong: line 'desk': dtmf") == 2
    assert "dtmf" in config_faults(control)[0]
    assert control.config.path.read_text() == text


@pytest.mark.parametrize("written", ['password = "open sesame"', 'password_hash = "open sesame"'])
def test_a_plain_password_guards_the_console_and_is_saved_as_a_hash(start, written):
    control = start(GOOD.replace(f'password_hash = "{HASH}"', written))
    assert check_password(control.config.console.password_hash, "open sesame")
    settings.save(control)
    assert "sesame" not in control.config.path.read_text()
    assert check_password(control.config.console.password_hash, "open sesame")


@pytest.mark.parametrize("damage", ["missing", "zeros", "cut in the hash", "folder"])
def test_a_lost_file_leaves_the_last_good_console(start, damage):
    path = start(GOOD).config.path
    path.unlink()
    if damage == "folder":
        path.mkdir()
    control = start({"zeros": bytes(400), "cut in the hash": GOOD[: GOOD.index(HASH) + 30]}.get(damage))
    assert (console_of(control), len(config_faults(control))) == (("tty", 9600, HASH), 1)


def test_whatever_is_damaged_the_console_is_there_and_locked(start):
    start(GOOD)
    chance = random.Random(0)
    for _ in range(100):
        text = bytearray(GOOD.encode())
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(text))
            text[at : at + chance.choice([0, 1, 1, 20])] = chance.choice([b"", b"\n", b'"', b"[", b"\xff", b"=", b"x"])
        try:
            control = start(bytes(text))
        except UserError:
            pytest.fail(f"no console for {text!r}")
        if not control.running.mistake:
            start(GOOD)
            continue
        assert control.config.console.port
        assert control.config.console.password_hash, text
        assert "unexpectedly" not in typed(control, "get\nphrase list\nset name x\nline add a alsa:x\nunset clips")


def test_with_no_console_on_a_port_a_wrong_config_stops_the_start_unless_it_is_to_stay(start):
    with pytest.raises(UserError, match="did you mean name"):
        start("nme = 1")
    assert config_faults(start("nme = 1", stay=True))


def test_a_real_box_is_mended_over_its_cable_and_loses_nothing_meanwhile(tmp_path):
    line = f'[[line]]\nname = "pbx"\nsource = "audiosocket:127.0.0.1:{unused_port()}"\n'
    console = f'[console]\nport = "tty"\npassword_hash = "{HASH}"\n'
    with Mosquitto(tmp_path) as broker, Terminal(tmp_path / "tty") as terminal, broker.subscriber() as subscriber:
        away = f'state_dir = "state"\n{line}{console}[mqtt]\nurl = "mqtt://127.0.0.1:{unused_port()}"\n'
        with Daemon(tmp_path, away) as daemon:
            assert "waits in the outbox" in tipring("console", "--config", daemon.ready().path, "test").stderr
            assert daemon.stop() == 0
        with Daemon(tmp_path, away.replace('"mqtt:', "mqtt:")) as daemon:
            assert "not valid TOML" in daemon.ready().wait_for("fault", fault="config")[0]["message"]
            assert "config is wrong" in tipring("console", "--config", daemon.path, "status").stdout
            terminal.type("\r")
            terminal.expect("Password: ")
            terminal.type("open sesame\r")
            terminal.expect("tipring> ")
            terminal.ask(f"set mqtt.url {broker.url}")
            assert "Saved" in terminal.ask("save")
            daemon.wait_for("fault", fault="config", active=False)
            wait_until(lambda: any(event.get("test") for event in subscriber.events()))
            wait_until(lambda: "waiting" in terminal.ask("status").splitlines()[2])
            assert daemon.stop() == 0
    assert tomllib.loads(daemon.path.read_text())["console"]["password_hash"] == HASH


def test_the_fault_reaches_the_broker_and_sighup_takes_up_the_mended_file(tmp_path):
    with Mosquitto(tmp_path) as broker, broker.subscriber() as subscriber:
        config = {"mqtt": {"url": broker.url}, "console": {"port": "tty"}}
        with Daemon(tmp_path, config | {"model": "absent"}) as daemon:
            wait_until(lambda: any(event.get("fault") == "config" for event in subscriber.events()))
            daemon.write(config | {"workers": 0})
            daemon.ready().process.send_signal(signal.SIGHUP)
            daemon.until(lambda: any("workers" in event["message"] for event in daemon.events("fault")))
            daemon.reload(config)
            daemon.until(lambda: not daemon.events("fault", fault="config")[-1]["active"])
