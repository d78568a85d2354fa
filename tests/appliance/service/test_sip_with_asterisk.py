"""The daemon as extensions of a real Asterisk, by UDP, TCP and TLS."""

import socket
import subprocess

import numpy as np
import pytest
import soundfile

from firmware_iface.events import CallEnd, CallStart
from firmware_iface.recording import read_mono
from firmware_iface.settings import LineSettings
from tests.rig.asterisk import Asterisk
from tests.rig.boards import Bench, Fault, likeness, unused_port
from tests.rig.command import tipring
from tests.rig.daemon import Daemon
from tests.rig.own_network import ip, own_network
from tests.rig.speech import prompt, silence, synthetic
from tests.rig.terminal import Terminal
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.live

PASSWORD = 'corr"ect h@rse'
ENDPOINTS = {
    "udp": "allow=!all,alaw",
    "tcp": "allow=!all,g722\ndtmf_mode=info\nallow_transfer=no",
    "tls": "allow=!all,ulaw\nmedia_encryption=sdes\nallow_transfer=no",
}
TRANSPORTS = """
[by-tcp]
type=transport
protocol=tcp
bind=127.0.0.1:{port}
[by-tls]
type=transport
protocol=tls
method=tlsv1_2
bind=127.0.0.1:{tls_port}
cert_file={folder}/pbx.pem
priv_key_file={folder}/pbx.key
[global]
type=global
endpoint_identifier_order=username,ip
"""
ENDPOINT = """
[{name}]
type=endpoint
context=calls
aors={name}
auth={name}
media_address=127.0.0.1
bind_rtp_to_media_address=yes
{more}
[{name}]
type=auth
username={name}
password={password}
[{name}]
type=aor
max_contacts=1
remove_existing=yes
minimum_expiration=2
maximum_expiration=6
"""
DIALOG = """
[state.who]
prompt = "Who?"
keywords = ["Margaret Wilson"]
on_match = "room"
[state.room]
prompt = "Room?"
digits = 3
on_match = { outcome = "passed", transfer = "{room}" }
"""


class Pbx:
    def __init__(self, folder):
        self.folder, self.port, self.tls_port, self._runs = folder, unused_port(), unused_port(), 0
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout pbx.key -out pbx.pem"
        names = ["-subj", "/CN=pbx", "-addext", "subjectAltName=DNS:pbx.example,IP:127.0.0.1"]
        subprocess.run([*make.split(), *names], cwd=folder, check=True, capture_output=True)

    def new(self):
        """One that knows nothing of those before it."""
        pjsip, self._runs = TRANSPORTS.format(**vars(self)), self._runs + 1
        pjsip += "".join(ENDPOINT.format(name=name, more=more, password=PASSWORD) for name, more in ENDPOINTS.items())
        folder = self.folder / f"pbx{self._runs}"
        return Asterisk(folder, self.port, unused_port(socket.SOCK_DGRAM), range(24002, 25000), pjsip=pjsip)

    def line(self, transport, **more):
        line = {"name": transport, "source": f"sip:{unused_port()}", "transport": transport, "username": transport}
        line |= {"registrar": f"127.0.0.1:{self.tls_port if transport == 'tls' else self.port}", "password": PASSWORD}
        return line | ({"ca_file": "pbx.pem"} if transport == "tls" else {}) | more


@pytest.fixture
def pbx(tmp_path):
    return Pbx(tmp_path)


def contacts(asterisk):
    return [line.split()[1] for line in asterisk.command("pjsip show contacts").splitlines() if "@" in line]


def test_a_whole_dialog_and_its_transfer(tmp_path, pbx):
    """Two of the extensions may not REFER, and so put the caller through themselves."""
    (tmp_path / "screen.toml").write_text(DIALOG)
    soundfile.write(tmp_path / "name.wav", np.r_[silence(2), synthetic("Margaret Wilson"), silence(3)], 8000)
    lines = [pbx.line(transport, answer=1, dialog="screen.toml") for transport in ENDPOINTS]
    with pbx.new() as asterisk, Daemon(tmp_path, {"line": lines, "callers": {"blocked": ["5550199"]}}) as daemon:
        steps = {name: ["Set(CALLERID(all)=Ann <5550123>)", f"Dial(PJSIP/{name})"] for name in ENDPOINTS}
        steps["caller"] = [f"Playback({tmp_path}/name)", "SendDTMF(214)", "Wait(1)"]
        steps["caller"] += [
            f"MixMonitor(,r({tmp_path}/echo${{UNIQUEID}}.wav))",
            "Playback(conf-onlyperson)",
            "Log(NOTICE,spoke)",
        ]
        steps["214"] = ["Answer()", "Log(NOTICE,put through)", "Playback(beep)", "Echo()"]
        steps["blocked"] = ["Set(CALLERID(num)=5550199)", "Dial(PJSIP/udp)", "Log(NOTICE,cause ${HANGUPCAUSE})"]
        asterisk.ready().add_extensions(steps)
        daemon.ready()
        wait_until(lambda: len(contacts(asterisk)) == 3, pause=0.5)
        for name in (*ENDPOINTS, "blocked"):
            asterisk.command(f"channel originate Local/{name}@calls/n extension caller@calls")
        daemon.wait_for("call_end", 3)
        wait_until(lambda: "".join(asterisk.log).count("put through") == 3)
        wait_until(lambda: "".join(asterisk.log).count("spoke") == 3)
        wait_until(lambda: asterisk.command("core show channels count").startswith("0 active"), pause=0.3)
        assert "cause 21" in "".join(asterisk.log)
        assert daemon.stop() == 0
        assert contacts(asterisk) == []
    for name in ENDPOINTS:
        events = [event for event in daemon.events(line=name, caller="5550123") if event["type"] != "utterance"]
        assert [event["type"] for event in events] == ["caller_id", "ring", "call_start", "dialog", "call_end"]
        assert len({event["call"] for event in events}) == 1
        assert (events[3]["answers"], events[4]["cause"]) == ({"who": "Margaret Wilson", "room": "214"}, "transferred")
    assert [event["type"] for event in daemon.events(standing="blocked")] == ["caller_id", "ring"]
    echoes = [likeness(read_mono(path), prompt("conf-onlyperson")[12000:20000]) for path in tmp_path.glob("echo*")]
    assert [each > 0.7 for each in echoes] == [True] * 3
    assert "h@rse" not in daemon.log + str(daemon.events())


def test_putting_a_caller_through_ends_cleanly_when_it_fails(pbx):
    line = {key: value for key, value in pbx.line("tcp").items() if key != "name"}
    steps = {
        "box": ["Dial(PJSIP/tcp)"],
        "caller": ["Wait(2)"],
        "busy": ["Busy()"],
        "ringing": ["Ringing()", "Wait(99)"],
    }
    with pbx.new() as asterisk:
        asterisk.ready().add_extensions(steps)
        with Bench(line.pop("source"), LineSettings("line", answer=1), **line) as bench:
            bench.until(lambda: not bench.board.is_starting)
            for count, extension in enumerate(("busy", "ringing"), 1):
                asterisk.command("channel originate Local/box@calls/n extension caller@calls")
                bench.wait(CallStart, count)
                bench.board.hang_up(bench.streams()[-1], CallEnd("", result={"TRANSFER": extension}))
                bench.wait(CallEnd, count)
                bench.until(lambda: asterisk.command("core show channels count").startswith("0 active"))
    assert [end.cause for end in bench.events(CallEnd)] == ["transfer unanswered", "far end hung up"]
    assert bench.events(Fault) == []


def test_it_registers_again_after_an_outage_and_from_a_new_address(tmp_path, pbx):
    lines = [pbx.line(name, source=f"sip:0.0.0.0:{5070 + index}") for index, name in enumerate(ENDPOINTS)]
    with own_network(), Daemon(tmp_path, {"line": lines}) as daemon:
        with pbx.new() as asterisk:
            wait_until(lambda: len(contacts(asterisk.ready())) == 3, pause=0.5)
            daemon.until(lambda: len(daemon.events("fault", active=True)) == len(daemon.events("fault", active=False)))
            before = len(daemon.events("fault", active=True))
        daemon.wait_for("fault", before + 3, fault="registration", active=True)
        with pbx.new() as asterisk:
            daemon.wait_for("fault", before + 3, fault="registration", active=False)
            assert len(contacts(asterisk)) == 3
            ip("route replace local 127.0.0.1 dev lo src 127.0.0.5 table local")
            wait_until(lambda: "".join(contacts(asterisk)).count("@127.0.0.5") == 3, pause=0.5)


def test_the_console_adds_a_line(tmp_path, pbx):
    config = {"console": {"port": "tty"}}
    with pbx.new() as asterisk, Terminal(tmp_path / "tty") as terminal, Daemon(tmp_path, config) as daemon:
        terminal.expect("Press Enter")
        terminal.type("\r")
        terminal.expect("tipring> ")
        assert "set line.home.registrar HOST" in terminal.ask(f"line add home sip:{unused_port()}")
        asterisk.ready()
        said = terminal.ask("set line.home.username udp") + terminal.ask("set line.home.password wrong-one")
        terminal.ask(f"set line.home.registrar 127.0.0.1:{pbx.port}")
        daemon.wait_for("fault", fault="registration")
        assert "refuses the password" in terminal.ask("doctor")
        said += terminal.ask(f"set line.home.password {PASSWORD}") + terminal.ask("get")
        wait_until(lambda: "registered with 127.0.0.1" in terminal.ask("doctor"))
        assert len(contacts(asterisk)) == 1
    assert not any(secret in said + daemon.log for secret in ("wrong-one", "h@rse"))


def test_doctor_says_why_it_does_not_register(tmp_path, pbx):
    causes = {
        "registers with 127.0.0.1": pbx.line("udp"),
        "refuses the password": pbx.line("tcp", password="wrong"),
        "the line has none": {key: value for key, value in pbx.line("udp").items() if key != "password"},
        "does not answer": pbx.line("udp", registrar=f"127.0.0.1:{unused_port()}"),
        "certificate is refused (self-signed": {
            key: value for key, value in pbx.line("tls").items() if key != "ca_file"
        },
        "certificate is refused (Hostname mismatch": pbx.line("tls", registrar=f"localhost:{pbx.tls_port}"),
    }
    config = Daemon(tmp_path, {"line": [line | {"name": f"l{n}"} for n, line in enumerate(causes.values())]}).path
    with pbx.new() as asterisk:
        said = asterisk.ready() and tipring("doctor", "--config", config).stdout
    for number, cause in enumerate(causes):
        assert any(f"line l{number}:" in finding and cause in finding for finding in said.splitlines()), said
