import json
import shutil
import signal
import socket

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from appliance.errors import UserError
from appliance.reporting.event_types import StatusEvent
from appliance.reporting.outputs.mqtt import MqttSettings, catching_up
from appliance.reporting.settings import ReportingSettings
from tests.rig.daemon import Daemon
from tests.rig.mosquitto import Mosquitto, make_certificate
from tests.rig.waiting import wait_until

STATUS = StatusEvent("listening", 0, 7, 0, 0, None)
LOGIN = {"username": "box", "password": "s3cret"}


def problem(reporter):
    return wait_until(reporter.faults.active)[0].message


@pytest.fixture(scope="module")
def strict_broker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strict")
    with Mosquitto(folder, tls=True, client_certificate=True, login=LOGIN.values()) as broker:
        broker.settings = {name: getattr(broker, name) for name in ("url", "ca_file", "cert_file", "key_file")} | LOGIN
        broker.stranger = make_certificate(folder, "stranger")
        yield broker


def test_tls_with_a_password_and_a_client_certificate(strict_broker, start, say):
    with strict_broker.subscriber() as subscriber:
        reporter = start(MqttSettings(**strict_broker.settings))
        say(reporter, range(300))
        assert [event["seq"] for event in subscriber.wait_for("phrase", 300)] == list(range(1, 301))
    assert not reporter.faults.recent()


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda broker: {"password": "wr0ng"}, "check mqtt.username and mqtt.password"),
        (lambda broker: {"ca_file": None}, "certificate is not trusted"),
        (lambda broker: {"ca_file": broker.stranger}, "certificate is not trusted"),
        (lambda broker: {"url": broker.url.replace("127.0.0.1", "localhost")}, "Hostname mismatch"),
        (lambda broker: {"ca_file": broker.folder / "absent"}, "cannot read mqtt.ca_file"),
        (lambda broker: {"ca_file": broker.key_file}, "mqtt.ca_file must hold a certificate"),
        (lambda broker: {"key_file": broker.stranger.with_suffix(".key")}, "its own, unencrypted key"),
        (lambda broker: {"cert_file": None, "key_file": None}, "client certificate"),
        (lambda broker: {"url": f"mqtts://127.0.0.1:{broker.open_port}"}, "check that the port is for TLS"),
        (
            lambda broker: dict.fromkeys(["ca_file", "cert_file", "key_file"]) | {"url": broker.url.replace("s:", ":")},
            "may need TLS",
        ),
    ],
)
def test_each_mistake_is_named_without_the_password(strict_broker, start, mistake, advice):
    settings = MqttSettings(**strict_broker.settings | mistake(strict_broker))
    message = problem(start(settings))
    assert advice in message
    assert settings.password not in message + repr(settings)


@pytest.mark.parametrize(
    "url",
    ["", "broker", "http://a", "mqtt://", "mqtt://a:0", "mqtt://a:x", "mqtt://a..b", "mqtt://a/b", "mqtt://u:pw@a"],
)
def test_a_wrong_url_is_refused(url):
    with pytest.raises(UserError, match=r"mqtt\.url") as refusal:
        MqttSettings(url)
    assert "pw" not in str(refusal.value)


def test_events_that_the_access_rules_refuse_are_kept(tmp_path, start, say):
    with Mosquitto(tmp_path, acl="topic other/#\n") as broker, broker.subscriber() as subscriber:
        reporter = start(MqttSettings(broker.url))
        say(reporter, range(3))
        assert "access rules" in problem(reporter)
        broker.acl_file.write_text("topic tipring/#\n")
        broker.send_signal(signal.SIGHUP)
        assert [event["phrase"] for event in subscriber.wait_for("phrase", 3)] == ["0", "1", "2"]


@pytest.mark.parametrize("queue", [0, 1000])  # with 0, Debian 12's Mosquitto hangs up where it would refuse
def test_a_broker_that_forbids_discovery_still_gets_the_events(tmp_path, start, say, queue):
    with Mosquitto(tmp_path, acl="topic tipring/#\n", queue=queue) as broker, broker.subscriber() as subscriber:
        say(start(MqttSettings(broker.url), lines=("desk",)), range(3))
        assert [event["phrase"] for event in subscriber.wait_for("phrase", 3)] == ["0", "1", "2"]


def test_status_is_not_kept_for_a_broker_that_is_down(tmp_path, start, say):
    with Mosquitto(tmp_path) as broker, broker.subscriber() as subscriber:
        broker.stop()
        reporter = start(MqttSettings(broker.url))
        problem(reporter)
        reporter.emit("desk", STATUS)
        say(reporter, [1])
        broker.start()
        subscriber.wait_for("fault", 2)
        assert [event["type"] for event in subscriber.events()] == ["fault", "phrase", "fault"]


def test_names_stay_one_level_of_a_topic(tmp_path, start, say):
    with Mosquitto(tmp_path) as broker, broker.subscriber() as subscriber:
        say(start(MqttSettings(broker.url), name="a/b"), ["#"], line="+1 #2 é\0%")
        assert subscriber.wait_for("phrase")[0]["line"] == "+1 #2 é\0%"
        assert subscriber.messages[0].topic == "tipring/a%2Fb/%2B1 %232 é%00%25/phrase"


def test_lines_come_and_go_in_home_assistant(tmp_path, start):
    def announced():
        return {json.loads(config)["device"]["name"] for config in subscriber.latest().values() if config[:1] == "{"}

    with Mosquitto(tmp_path) as broker, broker.subscriber("homeassistant/#") as subscriber:
        mqtt = MqttSettings(broker.url)
        reporter = start(mqtt, lines=("a b", "a_b"))
        wait_until(lambda: len(subscriber.latest()) == 12)
        assert announced() == {"box a b", "box a_b"}
        config = json.loads(subscriber.latest()["homeassistant/event/tipring_box/a-20-b_phrase/config"])
        assert (config["state_topic"], config["event_types"]) == ("tipring/box/a b/phrase", ["phrase"])

        subscriber.client.publish("homeassistant/status", "online")
        wait_until(lambda: len(subscriber.messages) == 25)

        reporter.configure(ReportingSettings("box", ("a b", "c"), (mqtt,)))
        wait_until(lambda: announced() == {"box a b", "box c"})

        reporter.close(60)
        start(mqtt, lines=("d",))
        wait_until(lambda: announced() == {"box d"})


def test_availability_follows_the_box(tmp_path, start):
    with Mosquitto(tmp_path) as broker, broker.subscriber("tipring/box/availability") as subscriber:
        reporter = start(MqttSettings(broker.url))
        wait_until(lambda: subscriber.messages)
        reporter.configure(ReportingSettings("box", outputs=(MqttSettings(broker.url, discovery=False),)))
        wait_until(lambda: len(subscriber.messages) == 3)
        reporter.close(60)
        wait_until(lambda: len(subscriber.messages) == 4)
        assert [message.payload for message in subscriber.messages] == [b"online", b"offline"] * 2


def test_a_will_that_comes_after_the_restart_is_overruled(tmp_path, start):
    with Mosquitto(tmp_path) as broker, broker.subscriber("tipring/box/availability") as subscriber:
        reporter = start(MqttSettings(broker.url, discovery=False))
        wait_until(lambda: subscriber.messages)
        earlier_life = Client(CallbackAPIVersion.VERSION2, "another id")
        earlier_life.will_set("tipring/box/availability", "offline", 1, retain=True)
        earlier_life.connect("127.0.0.1", broker.port)
        wait_until(lambda: earlier_life.loop() or earlier_life.is_connected())
        earlier_life.socket().shutdown(socket.SHUT_RDWR)
        wait_until(lambda: len(subscriber.messages) == 3)
        with broker.subscriber("tipring/box/availability") as latecomer:
            assert wait_until(latecomer.latest) == {"tipring/box/availability": "online"}
    assert "name" not in [fault.kind for fault in reporter.faults.recent()]


@pytest.mark.parametrize("clones", [False, True])
def test_two_boxes_of_one_name_both_say_so(tmp_path, start, say, monkeypatch, clones):
    def namesakes(box):
        return [fault.message for fault in box.faults.active() if fault.kind == "name"]

    if clones:
        monkeypatch.setattr("pathlib.Path.absolute", lambda path: path if path.suffix else tmp_path)
    with Mosquitto(tmp_path) as broker, broker.subscriber() as subscriber:
        one, other = boxes = [start(MqttSettings(broker.url), state_dir=tmp_path / name) for name in "ab"]
        wait_until(lambda: namesakes(one) and namesakes(other))
        assert "another box on the broker is named 'box' too" in namesakes(one)[0]
        for box in boxes:
            say(box, range(3))
        subscriber.wait_for("phrase", 6)
        other.configure(ReportingSettings("renamed", outputs=(MqttSettings(broker.url),)))
        wait_until(lambda: not one.faults.active() and not other.faults.active())
        with broker.subscriber("tipring/+/availability") as availability:
            wait_until(lambda: list(availability.latest().values()) == ["online", "online"])


def test_only_a_reload_that_changes_something_reconnects(tmp_path):
    with Mosquitto(tmp_path, tls=True) as broker, broker.subscriber("tipring/box/availability") as subscriber:
        ca_file = shutil.copy(broker.ca_file, tmp_path / "ca.pem")
        config = {"name": "box", "mqtt": {"url": broker.url, "ca_file": "ca.pem"}}
        with Daemon(tmp_path, config) as daemon:
            wait_until(lambda: subscriber.messages)
            for _ in range(3):
                shutil.copy(broker.ca_file, ca_file)
                daemon.reload(config)
            ca_file.write_text(make_certificate(tmp_path, "next").read_text() + broker.ca_file.read_text())
            daemon.reload(config)
            wait_until(lambda: len(subscriber.messages) >= 3)
            assert daemon.stop() == 0
        wait_until(lambda: subscriber.messages[-1].payload == b"offline")
        assert [message.payload for message in subscriber.messages] == [b"online", b"offline"] * 2


@pytest.mark.parametrize("restart", [False, True])
def test_alerts_are_sent_again_when_home_assistant_comes(tmp_path, start, alert, monkeypatch, restart):
    monkeypatch.setattr(catching_up, "SUBSCRIBING_SECONDS", 0.1)
    with Mosquitto(tmp_path) as broker:
        reporter = start(MqttSettings(broker.url), lines=("desk",))
        alert(reporter, 1, 2)
        wait_until(lambda: reporter.health().outputs[0].waiting == 0)
        if restart:
            reporter.close(60)
            reporter = start(MqttSettings(broker.url), lines=("desk",))
        alert(reporter, 3)
        wait_until(lambda: reporter.health().outputs[0].waiting == 0)
        with broker.subscriber("tipring/box/desk/alert") as home_assistant:
            home_assistant.client.publish("homeassistant/status", "online")
            assert [event["phrases"] for event in home_assistant.wait_for("alert", 3)] == [["1"], ["2"], ["3"]]


def test_what_home_assistant_is_taken_to_have_had():
    hour, notes = 3600, {}
    catch_up = catching_up.CatchUp(notes, 0, now=0)
    catch_up.published(1, now=hour)
    catch_up.published(2, now=30 * hour)
    catch_up.published(3, now=31 * hour)
    assert catch_up.had_through == 1  # nothing is known of it, so a day's events are in doubt
    catch_up.left(now=31 * hour + 90)
    assert catch_up.had_through == 2  # it was there until lately
    catch_up.published(4, now=500 * hour)
    assert (catch_up.had_through, catch_up.due_at) == (2, None)
    catch_up = catching_up.CatchUp(notes, 4, now=0)
    catch_up.connected(now=1)
    assert (catch_up.had_through, catch_up.due_at) == (2, 3)  # it may have come back while the box was off
    catch_up.caught_up(4, now=3)
    catch_up.arrived(now=hour)
    assert catch_up.had_through == 2  # it had not
    catch_up.caught_up(4, now=hour + 2)
    catch_up.disconnected(now=2 * hour)
    assert catch_up.had_through == 4
