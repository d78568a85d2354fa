"""The daemon as extensions of a real Asterisk, by UDP, TCP and TLS."""

import socket
import subprocess

import numpy as np
import pytest
import soundfile

from tests.rig.asterisk import Asterisk
from tests.rig.boards import unused_port
from tests.rig.command import tipring
from tests.rig.daemon import Daemon
from tests.rig.own_network import ip, own_network
from tests.rig.speech import silence, synthetic
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.live

PASSWORD = 'corr"ect h@rse'
ENDPOINTS = {
    "udp": "allow=!all,alaw",
    "tcp": "allow=!all,g722\ndtmf_mode=info",
    "tls": "allow=!all,ulaw\nmedia_encryption=sdes",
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
    (tmp_path / "screen.toml").write_text(DIALOG)
    soundfile.write(tmp_path / "name.wav", np.r_[silence(2), synthetic("Margaret Wilson"), silence(3)], 8000)
    lines = [pbx.line(transport, answer=1, dialog="screen.toml") for transport in ENDPOINTS]
    with pbx.new() as asterisk, Daemon(tmp_path, {"line": lines, "callers": {"blocked": ["5550199"]}}) as daemon:
        steps = {name: ["Set(CALLERID(all)=Ann <5550123>)", f"Dial(PJSIP/{name})"] for name in ENDPOINTS}
        steps["caller"] = [f"Playback({tmp_path}/name)", "SendDTMF(214)", "Wait(30)"]
        steps["214"] = ["Answer()", "Log(NOTICE,put through)", "Playback(vm-intro)"]
        steps["blocked"] = ["Set(CALLERID(num)=5550199)", "Dial(PJSIP/udp)", "Log(NOTICE,cause ${HANGUPCAUSE})"]
        asterisk.ready().add_extensions(steps)
        daemon.ready()
        wait_until(lambda: len(contacts(asterisk)) == 3, pause=0.5)
        for name in (*ENDPOINTS, "blocked"):
            asterisk.command(f"channel originate Local/{name}@calls/n extension caller@calls")
        daemon.wait_for("call_end", 3)
        wait_until(lambda: "".join(asterisk.log).count("put through") == 3)
        assert "cause 21" in "".join(asterisk.log)
        assert daemon.stop() == 0
        assert contacts(asterisk) == []
    for name in ENDPOINTS:
        events = [event for event in daemon.events(line=name, caller="5550123") if event["type"] != "utterance"]
        assert [event["type"] for event in events] == ["caller_id", "ring", "call_start", "dialog", "call_end"]
        assert len({event["call"] for event in events}) == 1
        assert (events[3]["answers"], events[4]["cause"]) == ({"who": "Margaret Wilson", "room": "214"}, "transferred")
    assert [event["type"] for event in daemon.events(standing="blocked")] == ["caller_id", "ring"]
    assert "h@rse" not in daemon.log + str(daemon.events())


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
