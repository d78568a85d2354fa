import hmac
import json
import time
import uuid
from contextlib import closing

import pytest

from appliance.console.remote import mqtt_commands, orders
from appliance.console.remote.listener import RemoteCommands
from appliance.errors import UserError
from tests.rig.box import LINE, Box
from tests.rig.mosquitto import Mosquitto
from tests.rig.waiting import wait_until

SECRET = "signing-secret"


def order(command, box="a", secret=SECRET, **fields):
    fields = {"id": uuid.uuid4().hex, "time": int(time.time()), "command": command} | fields
    signed = f"{box}\n{fields['id']}\n{fields['time']}\n{command}"
    return json.dumps(fields | {"signature": hmac.new(secret.encode(), signed.encode(), "sha256").hexdigest()})


def test_a_command_runs_once_through_a_broker(tmp_path):
    def replies(payload):
        return [
            reply
            for reply in (json.loads(each.payload) for each in script.messages.copy())
            if reply["id"] == json.loads(payload)["id"]
        ]

    def ask(payload):
        before = len(replies(payload))
        script.client.publish("tipring/a/command", payload)
        wait_until(lambda: len(replies(payload)) > before)
        return replies(payload)[-1]

    def wait_until_listening():
        probe = order("get name")
        wait_until(lambda: script.client.publish("tipring/a/command", probe) and (time.sleep(0.1) or replies(probe)))

    with Mosquitto(tmp_path) as broker, broker.subscriber("tipring/+/reply") as script:
        config = f'name = "a"\n{LINE}[mqtt]\nurl = "{broker.url}"\ncommands = true\ncommand_secret = "{SECRET}"\n'
        retained, adding = order("phrase add * left on the broker"), order("phrase add * calling card")
        script.client.publish("tipring/a/command", retained, 1, retain=True).wait_for_publish()
        with Box(tmp_path, config) as box, closing(mqtt_commands(box.control)):
            wait_until_listening()
            assert ask(adding)["results"][0]["lines"] == ["home"]
            assert box.control.config.lines[0].phrases == ("operator", "gift card", "calling card")
        with Box(tmp_path, config) as box, closing(mqtt_commands(box.control)):
            wait_until_listening()
            assert "has run already" in ask(adding)["error"]
            assert box.control.config.lines[0].phrases == ("operator", "gift card")
            assert ask(order("set mqtt.commands false"))["ok"]
        assert not replies(retained)


def test_what_is_refused_and_that_no_reply_holds_a_secret(tmp_path):
    with Box(tmp_path, f'{LINE}[[webhook]]\nurl = "http://127.0.0.1:9/s3cret"\n') as box:
        answer = RemoteCommands(box.control, "a", SECRET).answer
        for payload, message in [
            ("status", "a command is like"),
            ("[" * 10_000, "a command is like"),
            (order("status", time="now"), "a command is like"),
            (order("status", time=10**400), "from the box's"),
            (order("status", time=int(time.time()) - 400), "from the box's"),
            (order("status", secret="other"), "signature"),
            (order("status", box="b"), "signature"),
            (order("status\nsave"), "one line"),
            (order("backup"), "no such command"),
            (order("web password"), "asks a question"),
            (order("watch"), "how many seconds"),
            (order("SET  list.x.file=key.pem"), "names a file"),
        ]:
            assert message in answer(payload)["error"]
        commands = ["set web.password s3cret-too", "get", "status", "faults", "events", "calls", "help"]
        replies = [answer(order(command)) for command in commands]
        assert all(reply["ok"] for reply in replies), replies
        assert "s3cret" not in json.dumps(replies)
        assert "scrypt" not in json.dumps(replies)


def test_a_forgotten_id_does_not_run_again(tmp_path, monkeypatch):
    monkeypatch.setattr(orders, "REMEMBERED", 2)
    done = orders.OrdersDone(tmp_path)
    for number in (3, 1, 2, 4):
        done.claim(str(number), number)
    for number in (1, 2, 3, 4):
        with pytest.raises(UserError, match="has run already"):
            done.claim(str(number), number)


def test_a_command_that_ends_in_an_error_still_gives_what_it_found(tmp_path, monkeypatch):
    monkeypatch.setattr("appliance.control.health.LISTEN_SECONDS", 0)
    with Box(tmp_path, "") as box:
        reply = RemoteCommands(box.control, "a", SECRET).answer(order("doctor"))
    assert (reply["ok"], reply["error"]) == (False, "problems found: 1")
    assert reply["results"][0]["problems"] == 1
    assert any("it has no lines" in line for line in reply["text"])
