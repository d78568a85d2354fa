"""The life of one box, in order, under real systemd. Too slow for the default run:

TIPRING_CARD=dist/tipring_0.2.0_arm64.img pytest -s tests/images/in_a_guest.py
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from images.requirements import SUITE
from tests.images.guest import Guest
from tests.rig import sipp
from tests.rig.debian_packages import download
from tests.rig.speech import PROMPTS, prompt

pytestmark = pytest.mark.timeout(3600)

PHRASE = "only person"
ACCESS_POINT = (
    b'network={\nssid="Front Office"\nmode=2\nfrequency=2412\nproto=RSN\npairwise=CCMP\npsk="ring #ring"\n}\n'
)
FFMPEG, AS_M4A = ("ffmpeg", "-v", "error", "-i"), ("-f", "ipod", "-movflags", "empty_moov", "-")
SCRIPT = b"#ABNF 1.0; tag-format <semantics/1.0>; root $a; $a = $GARBAGE only person $GARBAGE {out = 6 * 7};"
ALOOP = "/sys/bus/platform/drivers/snd_aloop"
WORKER = "$(cat /proc/$MAIN/task/$MAIN/children)"
FIND_MAIN = "MAIN=$(systemctl show -P MainPID tipring)"


@pytest.fixture(scope="module")
def card():
    return Path(os.environ["TIPRING_CARD"])


@pytest.fixture(scope="module")
def box(card, tmp_path_factory):
    with Guest(card, tmp_path_factory.mktemp("guest")) as guest:
        guest.put("speech.raw", bytes(4000) + prompt("conf-onlyperson")[:20000].tobytes() + bytes(8000))
        guest.put("speech.m4a", subprocess.check_output([*FFMPEG, PROMPTS / "conf-onlyperson.wav", *AS_M4A]))
        guest.put("script.abnf", SCRIPT)
        guest.put("ap.conf", ACCESS_POINT)
        guest.put("same.deb", card.with_suffix(".deb").read_bytes())
        guest.put("phone.tar", sip_phone(guest.architecture, tmp_path_factory.mktemp("phone")))
        guest.power_on()
        guest.run_on_boot_partition("cp speech.raw ap.conf /run && tar -xf phone.tar -C /var/tmp")
        yield guest


def sip_phone(architecture, folder):
    """SIPp and a call for it, to run in the guest: a caller outside would not keep to the guest's clock."""
    for package in download(folder / "apt", SUITE, ["sip-tester"], architecture):
        if re.match("sip-tester|libgsl|libsctp|libncurses", package.name):
            subprocess.run(["dpkg", "--extract", package, folder], check=True)
    steps = [sipp.invite(), *sipp.ANSWERED, sipp.play(folder, prompt("conf-onlyperson")), *sipp.BYE]
    scenario = "".join(steps).replace(str(folder), "/var/tmp")
    (folder / "call.xml").write_text(f'<?xml version="1.0"?>\n<scenario name="call">{scenario}</scenario>')
    return subprocess.check_output(["tar", "-c", "--exclude=apt", "--exclude=share", *os.listdir(folder)], cwd=folder)


def say_the_phrase(box):
    heard = len(box.events("phrase", phrase=PHRASE))
    box.play("speech.raw")
    box.wait_for("phrase", heard + 1, phrase=PHRASE)


def test_it_boots_into_the_service_with_nothing_open(box):
    print(box.run("uname -rm; systemd-analyze; grep Available /proc/meminfo; df -m / /var"))
    assert box.run("systemctl is-active tipring") == "active"
    assert box.run("systemctl --failed --no-legend") == ""
    assert box.run("systemctl list-units --state=running --no-legend '*getty*'") == ""
    assert box.run("cut -d: -f2 /etc/shadow | tr -d '*!\\n'") == ""
    assert box.run("findmnt -no OPTIONS /").startswith("ro,")
    assert box.run("cat /sys/class/watchdog/*/state | grep -cx active") == "1"
    listening = box.run('awk \'$4 == "0A" || $4 == "07" {print $2}\' /proc/net/tcp* /proc/net/udp /proc/net/udp6')
    assert {int(address[-4:], 16) for address in listening.split()} <= {68, 546, 5353}  # DHCP and mDNS


def test_it_is_set_up_over_the_cable_and_hears_the_phrase(box):
    box.run("modprobe snd-aloop && udevadm settle")
    box.open_console()
    assert "Loopback" in box.cable.ask("devices")
    assert "Added" in box.cable.ask("line add desk 1")
    box.cable.ask(f"phrase add desk {PHRASE}")
    assert "type save" in box.cable.ask("reboot")
    assert "Saved" in box.cable.ask("save")
    box.close_console()
    say_the_phrase(box)
    print(box.events("phrase"))


def test_the_worker_is_unprivileged_with_real_time_priority_and_locked_memory(box):
    status = box.run(f"{FIND_MAIN}; set -- {WORKER}; cat /proc/$1/status; chrt -p $1")
    assert "SCHED_FIFO" in status
    assert not re.search(r"Uid:\s+0\s|VmLck:\s+0 kB", status)
    assert re.search(r"CapBnd:\s+0+\n", status)


def test_a_card_is_unplugged_and_comes_back(box):
    box.run(f"echo snd_aloop.0 >{ALOOP}/unbind")
    box.wait_for("fault", fault="device", active=True)
    box.run(f"echo snd_aloop.0 >{ALOOP}/bind")
    box.wait_for("gap", cause="device lost")
    say_the_phrase(box)


def test_an_overrun_is_a_gap(box):
    before = len(box.events("gap", cause="overrun"))
    box.run(f"{FIND_MAIN}; kill -STOP {WORKER}; sleep 1.5; kill -CONT {WORKER}")
    box.wait_for("gap", before + 1, cause="overrun")
    say_the_phrase(box)


def test_the_watchdog_restarts_a_hung_daemon_and_its_waiting_event_arrives(box):
    box.open_console()
    assert "when you type exit" in box.cable.ask("test")
    box.cable.ask("line remove desk")  # unsaved, so it is back after the restart; meanwhile there is less to emulate
    box.run(f"{FIND_MAIN}; kill -STOP $MAIN")
    box.until("systemctl show -P NRestarts tipring | grep -x 1")
    assert "Watchdog timeout" in box.run("journalctl -u tipring")
    box.wait_for("phrase", test=True)
    say_the_phrase(box)
    box.run(f"echo snd_aloop.0 >{ALOOP}/unbind")


def test_a_sip_call_is_heard_by_an_extension_and_by_the_tap(box):
    commands = ["line add sip sip:0.0.0.0:5060", "set line.sip.answer 1", "line add tap capture:lo"]
    for command in [*commands, "phrase add sip this conference", "phrase add tap this conference"]:
        box.run(f"tipring console {command}")
    box.until("tipring console status | grep -cE '^(sip|tap) +waiting' | grep -x 2")
    libraries = "LD_LIBRARY_PATH=$(echo /var/tmp/usr/lib/*-gnu)"
    box.run(f"{libraries} /var/tmp/usr/bin/sipp 127.0.0.1 -sf /var/tmp/call.xml -i 127.0.0.1 -p 5070 -m 1 -nostdin")
    for line in ("sip", "tap"):
        assert box.wait_for("phrase", line=line)[0]["caller"] == "5550123"
    helper = box.run("cat /proc/$(systemctl show -P MainPID 'tipring-capture@*')/status")
    assert re.search(r"CapEff:\s+0+2000\n", helper)  # CAP_NET_RAW
    assert not re.search(r"Uid:\s+0\s", helper)
    box.run("tipring console reload")
    box.until("! systemctl list-units --no-legend 'tipring-capture@*' | grep .")


def test_what_the_package_bundles_works_and_has_its_notices(box):
    box.run_on_boot_partition("cp speech.m4a script.abnf /run")
    assert PHRASE in box.run(f"tipring spot -p '{PHRASE}' /run/speech.m4a")
    assert '"value": 42' in box.run("tipring recognize --json --grammar /run/script.abnf /run/speech.m4a")
    box.run("tipring spot --language de -p Gutschein /run/speech.m4a")
    box.run("cd /usr/share/doc/tipring && grep -q x264 copyright && grep -q GPL notices/libx264*/copyright")


def test_the_console_sets_the_address(box):
    box.open_console()
    assert "10.0.2.15/24" in box.cable.ask("network")
    assert "prefix" in box.cable.ask("network set wired 10.0.2.50")
    assert "saved" in box.cable.ask("network set wired 10.0.2.50/24 10.0.2.2 10.0.2.3")
    box.until("grep 10.0.2.50 /proc/net/fib_trie")
    print(shown := box.cable.ask("network"))
    assert re.search(r"fixed, connected\n.*10.0.2.50/24.*\n.*10.0.2.2.*\n.*10.0.2.3", shown)


def test_the_console_joins_wifi(box):
    box.run("modprobe mac80211_hwsim radios=2 && udevadm settle")
    box.run("systemd-run wpa_supplicant -i wlan1 -c /run/ap.conf")
    box.cable.type("wifi join us Front Office\r")
    box.cable.expect("password: ")
    assert "Joined Front Office" in box.cable.ask("ring #ring")
    assert box.cable.ask("wifi") == "Front Office: joined"
    assert b"#ring" not in box.cable.received
    assert "forgotten" in box.cable.ask("wifi off")


def test_the_console_sets_the_time(box):
    assert "2031-05-06 12:00:00" in box.cable.ask("time set 2031-05-06 08:00 -04:00")
    assert box.cable.ask("time").startswith("2031-05-06 12:0")
    assert "saved" in box.cable.ask("time server 10.0.2.2")
    assert box.run("timedatectl show-timesync -P SystemNTPServers") == "10.0.2.2"


def test_a_power_cut_and_an_upgrade_keep_the_config_models_and_undelivered_events(box, card):
    assert "error" not in box.cable.ask("set console.password lost-for-good")
    box.cable.ask("save")
    box.cable.ask("test")
    box.run("cp /usr/lib/tipring/appliance/models/en.model /etc/tipring/own.model && sync /etc/tipring/own.model")
    box.cut_power()
    assert len(box.events("phrase", test=True)) == 1

    box.put("tipring_9_any.deb", next_release(card.with_suffix(".deb"), box.folder))
    box.put("Reset-Password.txt", b"\r\n")
    box.power_on()
    print(box.get("tipring-log.txt").decode())
    box.wait_for("phrase", 2, test=True)
    assert box.run("dpkg-query -Wf '${Version} ${db:Status-Status}' tipring") == "9 installed"
    assert box.run("findmnt -no OPTIONS /").startswith("ro,")
    box.run("cmp /usr/lib/tipring/appliance/models/en.model /etc/tipring/own.model")
    box.open_console()
    assert PHRASE in box.cable.ask("phrase list")
    assert "10.0.2.50/24" in box.cable.ask("network")


def next_release(package, folder):
    subprocess.run(["dpkg-deb", "--raw-extract", package, folder / "next"], check=True)
    control = folder / "next/DEBIAN/control"
    control.write_text(re.sub(r"Version: .*", "Version: 9", control.read_text()))
    subprocess.run(["dpkg-deb", "-Znone", "--build", folder / "next", folder / "next.deb"], check=True)
    return (folder / "next.deb").read_bytes()


def test_every_event_that_was_sent_has_arrived(box):
    sent = int(re.search(r"outbox: (\d+) events so far, 0 dropped", box.cable.ask("status"))[1])
    box.close_console()
    box.wait_for(None, seq=sent)
    received = [event["seq"] for event in box.events(None) if 0 < event.get("seq", 0) <= sent]
    print(f"sent {sent}, received {len(received)}:", [event["type"] for event in box.events(None) if "seq" in event])
    assert received == list(range(1, sent + 1))
    assert len(box.events("phrase", phrase=PHRASE)) == 4


def test_the_package_upgrades_a_running_system_and_can_be_removed(box):
    box.run("mount -o remount,rw / && tipring console set name kept && tipring console save")
    before = box.run("systemctl show -P MainPID tipring")
    box.run_on_boot_partition("dpkg --install same.deb")
    assert box.run("systemctl show -P MainPID tipring") not in (before, "0")
    assert "kept" in box.run("tipring console get name")
    box.run("dpkg --purge tipring && ! systemctl is-active tipring && test ! -e /usr/lib/tipring")
    box.run_on_boot_partition("dpkg --install same.deb")
    assert "No lines yet" in box.run("tipring console status")
    assert box.run("systemctl is-enabled tipring") == "enabled"


def test_a_broken_config_is_explained_and_a_dropped_one_mends_it(box):
    box.run("echo 'nmae = 1' >/etc/tipring/tipring.toml; systemctl restart tipring || true")
    box.cable.expect("nmae")
    box.run_on_boot_partition("echo 'name = \"closet\"' >tipring.toml")
    box.run("systemctl restart tipring-boot tipring")
    box.cable.expect("it is now the config")
    box.cable.expect("Press Enter")
    box.open_console()
    assert box.cable.ask("status").startswith("closet, ")


def test_the_console_reboots(box):
    box.cable.type("reboot\r")
    assert box.process.wait(box.cable.patience) == 0
