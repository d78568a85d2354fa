"""A backup on the boot partition. tests/images/in_a_guest.py does the same on a real card."""

import json
import os
import tomllib
from pathlib import Path

import pytest

from appliance.box import clock, network, system_settings, wifi
from appliance.box.dropped_files import REFUSED, take_up
from appliance.box.helper import answer
from appliance.control import backups
from appliance.control.backup_file import Backup, pack
from appliance.password import check_password
from appliance.service.config import load_config
from images.tools import IMAGES
from tests.rig.box import LINE, Box
from tests.rig.mosquitto import make_certificate

FIRST_CONFIG = (IMAGES / "root/usr/share/tipring/image.toml").read_text()
EARLIER = Path(__file__).with_name("without-own-settings.backup").read_text()
SECRET = "s3cret-token"
WITH_SECRET = f'[[webhook]]\nurl = "https://127.0.0.1:9/{SECRET}"\n'


class Card:
    def __init__(self, folder, monkeypatch):
        self.boot, self.config, self.system = folder / "boot", folder / "config/tipring.toml", folder / "system"
        for each in (self.boot, self.config.parent, self.system):
            each.mkdir(parents=True)
        self.config.write_text(FIRST_CONFIG)
        monkeypatch.setattr(network, "FOLDER", self.system)
        monkeypatch.setattr(wifi, "SETTINGS", self.system / "wifi")
        monkeypatch.setattr(clock, "SERVER_SETTINGS", self.system / "time")
        monkeypatch.setattr(system_settings, "call", lambda *command: "")

    def start(self):
        return "\n".join(take_up(self.boot, self.config, lambda function, *arguments: function(*arguments)))

    def system_files(self):
        return {path.name: path.read_text() for path in self.system.iterdir()}


@pytest.fixture
def card(tmp_path, monkeypatch):
    return Card(tmp_path / "new", monkeypatch)


def test_a_new_card_becomes_the_old_box(tmp_path, monkeypatch):
    old = Card(tmp_path / "old", monkeypatch)
    wifi.SETTINGS.write_text(wifi.supplicant_settings("fr", 'Café "}\n#', "ring #ring"))
    network.settings_file("wifi").write_text(network.fixed_settings("wifi", "10.0.0.5/8", "10.0.0.1", "::2, 10.0.0.3"))
    network.settings_file("wired").write_text(network.fixed_settings("wired", "192.168.1.50/24", "", ""))
    clock.SERVER_SETTINGS.write_text(clock.server_settings("ntp.example.com"))
    monkeypatch.setattr(backups, "system_settings", lambda _: json.loads(answer(b'["system settings"]')["lines"][0]))
    certificate = make_certificate(tmp_path, "page")
    web = f'[web]\ncert_file = "{certificate}"\nkey_file = "../page.key"\n'
    with Box(tmp_path / "box", f'name = "mum"\n{LINE}{WITH_SECRET}{web}') as box:
        box.type("set console.password on-the-cable\nset web.password on-the-page")
        text = box.type("backup")

    card = Card(tmp_path / "new", monkeypatch)
    (card.boot / "mum-2027-01-04 (1).backup").write_text(text)
    (card.boot / "._mum-2027-01-04 (1).backup").write_bytes(b"\0\5\x16\7")  # as macOS adds
    assert card.start() == "mum-2027-01-04 (1).backup: this box is now mum"
    config = load_config(card.config)
    assert (config.box.name, config.console.port, config.lines[0].name) == ("mum", "/dev/serial0", "home")
    assert check_password(config.console.password_hash, "on-the-cable")
    assert check_password(config.web.password_hash, "on-the-page")
    assert config.web.cert_file.is_relative_to(card.config.parent)
    assert config.web.key_file.read_text() == certificate.with_suffix(".key").read_text()
    assert "state_dir" not in tomllib.loads(config.text)
    assert card.system_files() == old.system_files()
    assert wifi.SETTINGS.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("name", "encoding"), [("hall.backup", "ascii"), ("Backup.txt", "utf-8-sig"), ("HALL.BACKUP.TXT", "utf-16")]
)
def test_a_backup_from_before_the_own_settings_leaves_the_cards(card, name, encoding):
    clock.SERVER_SETTINGS.write_text("stays")
    (card.boot / name).write_text(f"tipring> backup\n{EARLIER}tipring> ", encoding, newline="\r\n")
    assert "this box is now hall; the backup had no network settings" in card.start()
    config = load_config(card.config)
    assert (config.box.name, config.console.port) == ("hall", "/dev/serial0")
    assert "wire transfer" in config.lines[0].phrases
    assert card.system_files() == {"time": "stays"}


def test_a_backup_from_before_the_own_settings_restores_at_the_console(tmp_path):
    with Box(tmp_path) as box:
        assert "Restored the config of hall" in box.type(f"restore\n{EARLIER}")
        assert "wire transfer" in box.control.config.lines[0].phrases


def test_a_setting_that_the_old_box_lacked_goes(card):
    network.settings_file("wired").write_text("fixed")
    (card.boot / "a.backup").write_text(pack(Backup("old", "", {}, {})))
    card.start()
    assert card.system_files() == {}


def test_a_forgotten_password_can_be_reset_in_the_same_start(card):
    (card.boot / "a.backup").write_text(pack(Backup("old", f'[console]\npassword_hash = "scrypt1$0${"0" * 64}"', {})))
    (card.boot / "reset-password").touch()
    card.start()
    assert tomllib.loads(card.config.read_text()) == {"name": "old", "console": {"port": "/dev/serial0"}}


@pytest.mark.parametrize("name", ["a.backup", "tipring.toml", "tipring-files/key.pem"])
def test_what_is_taken_up_cannot_be_undeleted(card, tmp_path, name):
    (path := card.boot / name).parent.mkdir(exist_ok=True)
    path.write_text(pack(Backup("old", WITH_SECRET, {})) if name == "a.backup" else WITH_SECRET)
    os.link(path, blocks := tmp_path / "blocks")
    assert "not taken up" not in card.start()
    assert not list(card.boot.iterdir())
    assert set(blocks.read_bytes()) == {0}


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([""], "not a tipring backup"),
        ([EARLIER[:200]], "cut short"),
        ([EARLIER, EARLIER], "several backups"),
        ([pack(Backup("old", f"{WITH_SECRET}{LINE}threshold = 7\n", {}, {"time server": ["a"]}))], "threshold"),
        ([pack(Backup("old", WITH_SECRET.replace("https", "htps"), {}))], "webhook"),
        ([pack(Backup("old", WITH_SECRET, {}, {"wired": ["10.0.0.5\nDHCP=yes", "", ""]}))], "network settings"),
        ([pack(Backup("old", "", {}, {"wifi network": ["US", "a", SECRET * 9]}))], "network settings"),
        ([pack(Backup("old", "", {}, {"wired": 7}))], "network settings"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_backup_changes_nothing_and_is_kept_out_of_sight(card, texts, cause):
    for number, text in enumerate(texts):
        (card.boot / f"{number}.backup").write_text(text)
    log = card.start()
    assert cause in log.partition("is not taken up")[2]
    assert SECRET not in log
    assert (card.config.read_text(), card.system_files(), list(card.boot.iterdir())) == (FIRST_CONFIG, {}, [])
    assert [path.read_text() for path in sorted((card.config.parent / REFUSED).iterdir())] == texts
