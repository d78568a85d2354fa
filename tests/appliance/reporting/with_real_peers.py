"""With a real Home Assistant and a real ntfy server, which are too large for `make test`. See docs/events.md."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest

from appliance.reporting.event_types import CallFacts, CallStartEvent
from appliance.reporting.outputs.mqtt import MqttSettings
from appliance.reporting.outputs.notify import NotifySettings
from tests.rig.boards import unused_port
from tests.rig.mosquitto import Mosquitto, make_certificate
from tests.rig.waiting import wait_until

ROOT = Path(__file__).parents[3]


class HomeAssistant:
    def __init__(self, folder, broker):
        self.folder, self.broker, self.shown, self._process = folder / "home-assistant", broker, [], None
        (blueprints := self.folder / "blueprints/automation").mkdir(parents=True)
        (self.folder / "configuration.yaml").touch()
        shutil.copy(ROOT / "examples/home-assistant-notification.yaml", blueprints / "tipring.yaml")

    def begin_to_start(self):
        command = [os.environ["HOME_ASSISTANT_PYTHON"], "-P", ROOT / "tests/rig/home_assistant_core.py"]
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                [*command, self.folder, str(self.broker.port)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self._reader = threading.Thread(target=lambda: [self.shown.append(json.loads(x)) for x in self._process.stdout])
        self._reader.start()

    def finish_starting(self):
        with self.broker.subscriber("homeassistant/status") as status:
            self._process.stdin.write(b"\n")
            self._process.stdin.flush()
            wait_until(lambda: status.latest() == {"homeassistant/status": "online"})

    def start(self):
        self.begin_to_start()
        self.finish_starting()

    def stop(self, kill=False):
        if kill:
            self._process.kill()
        self._process.stdin.close()
        self._process.wait()
        self._reader.join()

    def states(self, entity):
        return [each["state"] for each in self.shown if each.get("entity") == entity]

    def told(self):
        return [each["message"].split('"')[-2] for each in self.shown if "message" in each]


@pytest.fixture
def home(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield (home := HomeAssistant(tmp_path, broker))
        home.stop(kill=True)
    log = (home.folder / "log").read_text()
    assert [line for line in log.splitlines() if "emplate" in line or "automation" in line or "discovery" in line] == []


def test_home_assistant_tells_of_each_alert_once(home, start, say, alert):
    def expect(*words):
        """Once the box has sent again all that it will, one more alert shows that nothing else is under way."""
        wait_until(lambda: len(home.told()) >= len(words))
        wait_until(lambda: any(event["phrases"] == [words[-1]] for event in repeats()) or not words[-1].isdigit())
        alert(box, "end")
        wait_until(lambda: "end" in home.told())
        assert home.told() == [*words, "end"]
        home.shown.clear()

    def repeats():
        events = everything.events("alert")
        return [event for number, event in enumerate(events) if event in events[:number]]

    def delivered():
        wait_until(lambda: box.health().outputs[0].waiting == 0)

    with home.broker.subscriber() as everything:
        box = start(MqttSettings(home.broker.url), lines=("desk",))
        home.start()
        box.emit("desk", CallStartEvent("ring", False), CallFacts("7", caller="0555"))
        say(box, ["other", "operator"])
        alert(box, "live", call=CallFacts("7", caller="0555"))
        wait_until(lambda: "live" in home.told())
        assert home.states("sensor.box_desk_caller")[-1] == "0555"
        told = [each for each in home.shown if "message" in each][-1]
        assert told["title"] == "Call now on desk"
        assert told["message"].startswith('Alert "scam": heard "live" from 0555 on ')
        expect("operator", "live")

        home.stop()  # and the broker returns first, with a backlog
        home.broker.stop()
        alert(box, 1, 2, 3)
        home.broker.start()
        delivered()
        home.start()
        expect("1", "2", "3")

        home.broker.stop()  # a power cut for all three
        home.stop()
        alert(box, 4, 5)
        box.close(0.2)
        home.broker.start()
        box = start(MqttSettings(home.broker.url), lines=("desk",))
        delivered()
        home.start()
        expect("4", "5")

        home.stop()  # alerts come while it starts, before its automations do
        home.shown.clear()
        home.begin_to_start()
        wait_until(lambda: any(state[0].isdigit() for state in home.states("event.box_desk_alert")))
        before = len(home.states("event.box_desk_alert"))
        alert(box, 6, 7)
        wait_until(lambda: len(home.states("event.box_desk_alert")) == before + 2)
        home.finish_starting()
        expect("6", "7")

        home.broker.stop()  # only the broker is away
        alert(box, 8)
        home.broker.start()
        expect("8")


@contextmanager
def ntfy(folder, port, certificate):
    options = ["--listen-http", f"127.0.0.1:{(plain := unused_port())}", "--listen-https", f"127.0.0.1:{port}"]
    options += ["--cert-file", certificate, "--key-file", certificate.with_suffix(".key")]
    with subprocess.Popen([os.environ["NTFY"], "serve", *options], cwd=folder) as server:
        try:
            yield f"http://127.0.0.1:{plain}"
        finally:
            server.kill()


def test_ntfy_gets_the_alerts_after_an_outage(tmp_path, start, alert):
    authority, port = make_certificate(tmp_path, "authority"), unused_port()
    box = start(NotifySettings(f"ntfys://127.0.0.1:{port}/mum?mode=private&priority=high", ca_file=authority))
    alert(box, "first", "second", call=CallFacts("7", caller="555", caller_name="Zoë\r\nX-Email: a@b.c"))
    wait_until(box.faults.active)
    with ntfy(tmp_path, port, make_certificate(tmp_path, "ntfy", authority)) as url:
        wait_until(lambda: box.health().outputs[0].waiting == 0)
        with urlopen(f"{url}/mum/json?poll=1") as answer:
            first, second = map(json.loads, answer)
    assert (first["title"], first["priority"]) == ("Possible scam call on desk", 4)
    assert first["message"].startswith('A caller shown as 555 ("Zoë  X-Email: a@')
    assert ('"first"' in first["message"], '"second"' in second["message"]) == (True, True)
