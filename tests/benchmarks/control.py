"""The console, the page and MQTT commands on a small box and a large one: `python -m tests.benchmarks.control`.

It gives the CPU time of the daemon's control process for each request, which other programs hardly disturb.
"""

import io
import json
import random
import re
import tempfile
import time
import uuid
from pathlib import Path

import requests

from appliance.console.client import connect, run_script
from tests.benchmarks.features import phrases
from tests.rig.boards import unused_port
from tests.rig.daemon import Daemon, peak_megabytes
from tests.rig.mosquitto import Mosquitto
from tests.rig.waiting import wait_until
from tests.rig.web import HASH, PASSWORD

TYPED = ["status", "get", "phrase add * calling card", "threshold 0.8 calling card", "caller add 202 555 0123"]
TYPED += ["caller remove 202 555 0123", "list show scam", "list find scam gift card", "list check scam"]
TYPED += ["list add scam purple elephant", "list except scam no purple elephant", "set list.scam.alert 4", "save"]
PAGES = ["/", "/?live", "/metrics", "/phrases", "/list?name=scam", "/callers", "/callers?search=555", "/settings"]
FORMS = {"/phrases/add": {"line": "*", "text": "wire transfer"}, "/settings": {"timezone": "Europe/Prague"}}


def config(folder, lines, own_phrases, callers, broker):
    chance = random.Random(1)
    numbers = [f"{chance.randrange(201, 990)}-555-{chance.randrange(10_000):04}" for _ in range(callers)]
    (folder / "contacts.txt").write_text("\n".join(numbers))
    line, ports = {"phrases": phrases(own_phrases), "lists": ["scam"]}, set()
    while len(ports) <= lines:
        ports.add(unused_port())
    return {
        "name": "box",
        "line": [{"name": f"l{n}", "source": f"audiosocket:127.0.0.1:{ports.pop()}"} | line for n in range(lines)],
        "callers": {"known": numbers[: callers // 20], "known_files": ["contacts.txt"]},
        "mqtt": {"url": broker.url, "commands": True, "discovery": False},
        "web": {"port": ports.pop(), "password_hash": HASH},
    }


def measure(folder, *sizes):
    with Mosquitto(folder) as broker, Daemon(folder, tables := config(folder, *sizes, broker)) as daemon:
        clock = ~daemon.ready().process.pid << 3 | 2  # as clock_getcpuclockid makes it

        def show(title, request, *arguments):
            before = time.clock_gettime(clock)
            size = len(request(*arguments))
            print(f"  {title:44} {1000 * (time.clock_gettime(clock) - before):7.1f} ms {size:9} characters", flush=True)

        def type_in(script):
            with connect(folder / "state") as connection:
                return "\n".join(run_script(connection, io.BytesIO(script.encode()).read))

        def publish(command):
            replies.messages.clear()
            order = {"id": uuid.uuid4().hex, "time": int(time.time()), "command": command}
            replies.client.publish("tipring/box/command", json.dumps(order))
            wait_until(lambda: replies.messages)
            return replies.messages[0].payload

        time.sleep(3)  # the page and the broker's commands start after the lines
        type_in("help")
        for command in TYPED:
            show(command, type_in, command)
        show("a script of 4 MB", type_in, f"#{'x' * 75}\n" * 54_000)
        with broker.subscriber("tipring/box/reply") as replies:
            for command in ("status", "phrase add * money order", "list show scam"):
                show(f"MQTT: {command}", publish, command)
        with requests.Session() as client:
            client.trust_env, url = False, f"http://127.0.0.1:{tables['web']['port']}"
            token = re.search(r'"token" value="(.*?)"', client.post(f"{url}/login", {"password": PASSWORD}).text)[1]
            for path in PAGES:
                show(f"GET {path}", lambda path: client.get(url + path).text, path)
            for path, fields in FORMS.items():
                show(f"POST {path}", lambda *form: client.post(*form).text, url + path, fields | {"token": token})
        print(f"  peak memory {peak_megabytes(daemon.process.pid):.0f} MB")


if __name__ == "__main__":
    for sizes in ((1, 10, 100), (120, 27, 40_000)):
        print("{} lines with scam and {} phrases each; {} callers, a twentieth of them typed".format(*sizes))
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), *sizes)
