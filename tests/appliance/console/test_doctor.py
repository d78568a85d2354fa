import os

import tomlkit

from appliance.control.checkup.room import check_room
from appliance.control.checkup.service_user import check_access
from appliance.service.config import parse_config
from tests.rig.boards import speech, unused_port
from tests.rig.command import tipring
from tests.rig.daemon import Daemon
from tests.rig.mosquitto import Mosquitto
from tests.rig.sound_card import SoundCard
from tests.rig.terminal import Terminal


def problems(result):
    assert result.returncode == ("PROBLEM" in result.stdout)
    return [line for line in result.stdout.splitlines() if line.startswith("PROBLEM")]


def test_a_healthy_box_passes_stopped_and_running(tmp_path):
    with SoundCard(tmp_path) as card, Mosquitto(tmp_path) as broker, Terminal(tmp_path / "tty"):
        line = {"name": "desk", "source": card.source, "phrases": ["operator"]}
        daemon = Daemon(tmp_path, {"line": [line], "mqtt": {"url": broker.url}, "serial": {"port": "tty"}})
        card.play(speech().tolist() * 20)
        stopped = tipring("doctor", "--config", daemon.path)
        with daemon:
            running = tipring("doctor", "--config", daemon.ready().path)
    assert "it is running" in running.stdout
    for result in (stopped, running):
        assert problems(result) == []
        assert all(
            f"ok       {what}" in result.stdout for what in ("line desk: it gives audio", "broker", "serial port")
        )


def test_each_problem_is_named_stopped_and_running(tmp_path):
    config = {
        "line": [{"name": "desk", "source": "alsa:usb:9-9.9"}],
        "mqtt": {"url": f"mqtt://127.0.0.1:{unused_port()}"},
        "console": {"port": "absent"},
    }
    daemon = Daemon(tmp_path, config)
    stopped = tipring("doctor", "--config", daemon.path)
    with daemon:
        daemon.wait_for("fault", 3)
        running = tipring("doctor", "--config", daemon.path)
    for result in (stopped, running):
        assert len(problems(result)) == 3
        for advice in ("USB port 9-9.9", "is the broker running?", "is the adapter plugged in?", "it has no phrases"):
            assert advice in result.stdout


def test_a_bad_config_is_the_one_problem(tmp_path):
    (tmp_path / "c.toml").write_text("nmae = 'x'")
    (problem,) = problems(tipring("doctor", "--config", tmp_path / "c.toml"))
    assert "did you mean name?" in problem


def test_a_key_that_the_service_cannot_read_is_found(tmp_path):
    (tmp_path / "key.pem").touch(0o200)
    mqtt = {"url": "mqtts://broker", "cert_file": "key.pem"}
    config = parse_config(tomlkit.dumps({"state_dir": ".", "mqtt": mqtt}), tmp_path / "c.toml")
    (finding,) = check_access(config, os.getuid(), set())
    assert f"chown tipring {tmp_path}/key.pem" in finding.text


def test_it_says_whether_there_is_room_for_the_large_model(tmp_path):
    def findings(model, count):
        lines = [{"name": str(n), "source": f"audiosocket:127.0.0.1:{2000 + n}", "model": model} for n in range(count)]
        return list(check_room(parse_config(tomlkit.dumps({"line": lines}), tmp_path / "c.toml")))

    (offer,), (overload,) = findings("en", 1), findings("en-large", 1000)
    assert "set model en-large" in offer.text
    assert "too few" in overload.text
    assert findings("en", 1000) == findings("en-gaussian", 1) == []
