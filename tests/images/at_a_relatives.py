"""docs/guide-relative.md, typed into a new card; then its page, and a second card from its backup.

Too slow for the default run:

TIPRING_CARD=dist/tipring_0.2.0_arm64.img pytest -s tests/images/at_a_relatives.py
"""

import hashlib
import os
import re
import ssl
from contextlib import ExitStack

import pytest
import requests

from firmware_iface.recording import read_mono
from images.tools import PROJECT
from tests.images import neighbour
from tests.images.guest import PATIENCE_SECONDS, ROUTER, Guest
from tests.rig.boards import unused_port
from tests.rig.receivers import WebServer
from tests.rig.speech import silence
from tests.rig.waiting import wait_until

pytestmark = [pytest.mark.timeout(3600), pytest.mark.filterwarnings("ignore:Unverified HTTPS")]

GUIDE = (PROJECT / "docs/guide-relative.md").read_text()
NTFY = ("ntfys://ntfy.sh/YOUR-TOPIC", f"ntfy://{neighbour.NAME}/s3cret-topic?mode=private")
CONSOLE_PASSWORD, PAGE_PASSWORD = "on the cable", "on the page"
SCAM_CALL = silence(1).tobytes() + read_mono(PROJECT / "examples/demo/call.wav").tobytes() + silence(1).tobytes()
DONGLE = "modprobe snd-aloop id=Device && udevadm settle"  # under the name that a C-Media dongle has


class House(ExitStack):
    """The box, and on its network a browser and a push server."""

    def __init__(self, folders):
        super().__init__()
        self._folders, self.box = folders, None
        self.push, self.neighbour = self.enter_context(WebServer()), neighbour.Neighbour()
        self.page_port = unused_port()

    def start_new_card(self, files):
        if self.box:
            self.box.cut_power()
        forwards = f"hostfwd=tcp:127.0.0.1:{self.page_port}-:8080"
        forwards += f",guestfwd=tcp:{neighbour.ADDRESS}:80-cmd:socat - TCP:127.0.0.1:{self.push.port}"
        network = (f"{ROUTER},{forwards}", self.neighbour.netdev)
        self.box = self.enter_context(Guest(os.environ["TIPRING_CARD"], self._folders.mktemp("guest"), network))
        for name, data in files.items():
            self.box.put(name, data)
        self.box.power_on()
        return self.box

    def log_in(self):
        """Gives a function that gets a page."""
        browser, url = self.enter_context(requests.Session()), f"https://127.0.0.1:{self.page_port}"
        browser.trust_env = browser.verify = False
        self.box.until("grep -i ':1F90 0*:0000 0A' /proc/net/tcp")
        assert browser.get(f"{url}/calls").status_code == 403
        assert browser.post(f"{url}/login", {"password": PAGE_PASSWORD}).status_code == 200
        return lambda path: browser.get(url + path)

    def wait_for_push(self, title, count=1):
        def pushes():
            return [request.json for request in self.push.taken if title in request.json["title"]]

        wait_until(lambda: len(pushes()) >= count, PATIENCE_SECONDS, pause=0.2)
        return pushes()[-1]


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    with House(tmp_path_factory) as house:
        house.start_new_card({"call.raw": SCAM_CALL}).run_on_boot_partition("cp call.raw /run")
        yield house


def new_password(box, command, password):
    box.cable.type(f"{command}\r")
    box.cable.expect("New password: ")
    box.cable.type(f"{password}\r")
    box.cable.expect("Again: ")
    return box.cable.ask(password)


def unlock(box):
    box.cable.type("\r")
    box.cable.expect("Password: ")
    box.cable.ask(CONSOLE_PASSWORD)


def test_each_command_of_the_guide_works(house):
    box = house.box
    box.run(DONGLE)
    box.open_console()
    for command in "".join(re.findall(r"```text\n(.*?)```", GUIDE, re.DOTALL)).replace(*NTFY).splitlines():
        if command == "password":
            said = new_password(box, command, CONSOLE_PASSWORD)
        elif command.startswith("level"):
            box.cable.type(f"{command}\r")
            box.cable.expect("dB")
            said = box.cable.ask("")
        else:
            said = box.cable.ask(command)
        print(f"> {command}\n{said}")
        assert "error" not in said
    house.wait_for_push("Test from")
    print(box.cable.ask("doctor"))
    box.close_console()


def test_a_scam_call_gives_a_message_and_a_warning_in_the_room(house):
    box = house.box
    box.run("systemd-run -u room arecord -q -D plughw:0,1 -f S16_LE -r 8000 -t raw /run/room.raw")
    box.play("call.raw")
    print(house.wait_for_push("Possible scam call on home"))
    assert box.wait_for("alert", list="scam")[0]["actions"] == ["announce"]
    box.until("test $(tr -d '\\0' </run/room.raw | wc -c) -gt 16000")
    box.run("systemctl stop room")
    assert box.run("python3 -c 'import certifi; print(certifi.contents().count(\"BEGIN\") > 100)'") == "True"
    print(box.run("grep Available /proc/meminfo"))


def test_the_page_is_found_by_its_name_and_shows_the_call(house):
    box = house.box
    unlock(box)
    new_password(box, "web password", PAGE_PASSWORD)
    box.cable.ask("set web.address 0.0.0.0")
    box.cable.ask("save")
    print(shown := box.cable.ask("web"))
    assert house.neighbour.look_up(re.search(r"https://(.*):8080/", shown)[1], PATIENCE_SECONDS) == "10.0.2.15"
    get = house.log_in()
    assert "scam" in get("/calls").text
    assert all(get(path).ok for path in ("/", "/phrases", "/callers", "/settings", "/metrics", "/static/page.css"))
    certificate = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(("127.0.0.1", house.page_port)))
    assert hashlib.sha256(certificate).hexdigest().upper() in re.sub(r"[\s:]", "", shown)


def test_a_new_card_becomes_the_same_box(house):
    box = house.box
    box.run("modprobe mac80211_hwsim radios=1 && udevadm settle")
    box.cable.type("wifi join us Front Office\r")
    box.cable.expect("password: ")
    assert "keeps trying" in box.cable.ask("ring #ring")
    for command in ("network set wired 10.0.2.15/24 10.0.2.2", "time server 10.0.2.2", "set name mum"):
        assert "error" not in box.cable.ask(command)
    settings = "cd /var/lib/box; stat -c '%a %U' network/* time/* wifi/*; cat network/* time/* wifi/*"
    before, backup = (box.run(settings), box.cable.ask("get")), house.log_in()("/backup").content

    box = house.start_new_card({"mum-2027-01-04.backup": backup, "call.raw": SCAM_CALL})
    box.cable.expect("this box is now mum")
    box.cable.expect("Press Enter")
    box.run_on_boot_partition("cp call.raw /run && ! ls *.backup")
    with box.card.open("rb") as card:
        boot_partition = card.read(260 << 20)
    assert not [row for row in backup.splitlines()[1:-2] if row in boot_partition]
    unlock(box)
    assert (box.run(settings), box.cable.ask("get")) == before
    assert "fixed, connected" in box.cable.ask("network")
    assert box.run("timedatectl show-timesync -P SystemNTPServers") == "10.0.2.2"
    box.run("modprobe mac80211_hwsim radios=1 && udevadm settle")
    box.until("systemctl is-active wpa_supplicant@wlan0")
    assert house.log_in()("/settings").ok
    box.close_console()
    box.run(DONGLE)
    box.play("call.raw")
    house.wait_for_push("Possible scam call on home", 2)
    assert box.run("systemctl --failed --no-legend") == ""
