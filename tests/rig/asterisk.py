"""A real Asterisk with the example dialplan, and a second one that plays the phones, over SIP and RTP on loopback.

with Exchange(tmp_path) as exchange:
    script = Script(["Gosub(tipring-listen,s,1)", DIAL], [exchange.say(speech)], ["Answer()", "Wait(9)"])
    (call,) = exchange.call(script)
    exchange.wait_until_idle()

The example dialplan names port 9092, so the tests that use it cannot run side by side.
"""

import csv
import hashlib
import platform
import socket
import subprocess
import uuid
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import NamedTuple

import soundfile

from tests.rig.asterisk_package import unpacked
from tests.rig.boards import unused_port
from tests.rig.speech import PROMPTS
from tests.rig.waiting import wait_until

EXAMPLE = Path(__file__).parents[2] / "examples/asterisk/extensions.conf"
SOURCE = "audiosocket:127.0.0.1:9092"
DIAL = "Dial(PJSIP/callee${CALL}@other)"

_MODULES = {
    "app": "stack dial playback originate chanspy senddtmf verbose exec audiosocket echo mixmonitor channelredirect",
    "bridge": "simple softmix",
    "cdr": "csv",
    "chan": "audiosocket pjsip rtp",
    "codec": "ulaw alaw g722 gsm resample",
    "format": "wav pcm",
    "func": "md5 cdr channel callerid strings logic cut global",
    "pbx": "config",
    "res": "timing_timerfd audiosocket clioriginate speech agi pjproject srtp pjsip",
    "res_pjsip": "pubsub session sdp_rtp endpoint_identifier_ip caller_id authenticator_digest "
    "endpoint_identifier_user registrar refer dtmf_info nat",
    "res_rtp": "asterisk multicast",
    "res_sorcery": "config memory astdb",
}
_FOLDERS = ("etc", "varlib", "db", "key", "data", "agi", "spool", "run", "log", "cache")
_PJSIP = """
[udp]
type=transport
protocol=udp
bind=127.0.0.1:{port}
[other]
type=endpoint
context=calls
allow=!all,ulaw
aors=other
direct_media=no
media_address=127.0.0.1
bind_rtp_to_media_address=yes
[other]
type=aor
contact=sip:127.0.0.1:{other_port}
[other]
type=identify
endpoint=other
match=127.0.0.1
"""


class Asterisk:
    """It reaches the SIP peer at `other_port` as PJSIP/NUMBER@other, and runs that peer's calls in [calls]."""

    def __init__(self, folder, port, other_port, rtp_ports, dialplan="", pjsip=""):
        self.folder, self._dialplan, root = Path(folder), f"{dialplan}\n[calls]\n", unpacked()
        libraries = root / f"usr/lib/{platform.machine()}-linux-gnu"
        (self.folder / "cdr-csv").mkdir(parents=True)
        (self.folder / "sounds").mkdir()
        (self.folder / "sounds/en").symlink_to(PROMPTS)
        (self.folder / "documentation").symlink_to(root / "usr/share/asterisk/documentation")
        places = [f"ast{name}dir={self.folder}" for name in _FOLDERS]
        modules = [f"load={kind}_{name}.so" for kind, names in _MODULES.items() for name in names.split()]
        files = {
            "asterisk": ["[directories]", *places, f"astmoddir={libraries}/asterisk/modules"],
            "modules": ["[modules]", "autoload=no", *modules],
            "logger": ["[logfiles]", "messages=notice,warning,error,verbose(0)"],
            "cdr": ["[general]", "enable=yes", "unanswered=yes", "[csv]", "loguniqueid=yes", "loguserfield=yes"],
            "rtp": ["[general]", f"rtpstart={rtp_ports.start}", f"rtpend={rtp_ports.stop}", "strictrtp=no"],
            "pjsip": [_PJSIP.format(port=port, other_port=other_port), pjsip],
            "extensions": [self._dialplan],
        }
        for name, lines in files.items():
            (self.folder / f"{name}.conf").write_text("\n".join([*lines, ""]))
        loader = [next(libraries.glob("ld-linux*")), "--library-path", f"{libraries}:{root}/usr/lib"]
        self._program = [*loader, root / "usr/sbin/asterisk", "-C", self.folder / "asterisk.conf"]

    def __enter__(self):
        quiet = subprocess.DEVNULL
        favoured = ["nice", "-n", "-10"]  # where it may be, as a PBX that is kept waiting drops audio
        self.process = subprocess.Popen([*favoured, *self._program, "-f"], stdin=quiet, stdout=quiet, stderr=quiet)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def ready(self):
        wait_until(lambda: (self.folder / "asterisk.ctl").exists())
        self.command("core waitfullybooted")
        return self

    def command(self, text):
        return subprocess.check_output([*self._program, "-rx", text], text=True)

    def add_extensions(self, extensions):
        for name, steps in extensions.items():
            self._dialplan += f"exten => {name},1,NoOp()\n" + "".join(f" same => n,{step}\n" for step in steps)
        (self.folder / "extensions.conf").write_text(self._dialplan)
        self.command("dialplan reload")

    @property
    def log(self):
        return (self.folder / "messages").read_text().splitlines()

    @property
    def records(self):
        """The CDR's rows."""
        path = self.folder / "cdr-csv/Master.csv"
        return list(csv.reader(path.read_text().splitlines())) if path.exists() else []


class Script(NamedTuple):
    """Dialplan steps: the PBX's, the caller's once it is answered, and those of the phone that DIAL rings."""

    route: list
    caller: list
    callee: list = ()
    number: str = ""  # the caller's


class Call(NamedTuple):
    exchange: "Exchange"
    number: int

    @property
    def id(self):
        """As in tipring's events."""
        (unique_id,) = wait_until(lambda: self._notes(self.exchange.pbx, "id"))
        return str(uuid.UUID(hashlib.md5(unique_id.encode()).hexdigest()))

    @property
    def recording(self):
        """The PBX's own, of both sides."""
        return self.exchange.pbx.folder / f"call{self.number}.wav"

    @property
    def caller_finished(self):
        """Whether the caller got through all its steps before anyone hung up."""
        return bool(self._notes(self.exchange.phones, "finished"))

    def reached(self, place):
        """Whether the PBX has run `note(place)` in this call."""
        return bool(self._notes(self.exchange.pbx, place))

    def noted(self, name):
        """The value of the PBX's `note(name, value)`."""
        return self._notes(self.exchange.pbx, name)[0]

    def _notes(self, asterisk, name):
        mark = f"note {self.number} {name} "
        return [line.partition(mark)[2] for line in asterisk.log if mark in line]


def note(name, value="-"):
    return f"Log(NOTICE,note ${{CALL}} {name} {value})"


class Exchange:
    def __init__(self, folder, dialplan=""):
        ports = unused_port(socket.SOCK_DGRAM), unused_port(socket.SOCK_DGRAM)
        self.pbx = Asterisk(folder / "pbx", *ports, range(20000, 22000), f'#include "{EXAMPLE}"\n{dialplan}')
        self.phones = Asterisk(folder / "phones", *ports[::-1], range(22002, 24000))
        self._numbers = count(1)

    def __enter__(self):
        with ExitStack() as stack:
            for asterisk in [stack.enter_context(each) for each in (self.pbx, self.phones)]:
                asterisk.ready()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def say(self, samples):
        """A step for a phone. Between such steps it sends no RTP at all."""
        path = self.phones.folder / f"speech{next(self._numbers)}"
        soundfile.write(f"{path}.wav", samples, 8000)
        return f"Playback({path})"

    def call(self, *scripts):
        """Places them all at once."""
        calls, pbx, phones, start = [Call(self, next(self._numbers)) for _ in scripts], {}, {}, []
        for call, (route, caller, callee, caller_id) in zip(calls, scripts, strict=True):
            number, name = call.number, f"Set(CALL={call.number})"
            pbx[number] = [name, note("id", "${UNIQUEID}"), f"MixMonitor({call.recording})", *route]
            phones[f"caller{number}"] = [name, *caller, note("finished"), "Hangup()"]
            phones[f"callee{number}"] = [name, *callee, "Hangup()"]
            options = f"ac({caller_id})" if caller_id else "a"
            start.append(f"Originate(PJSIP/{number}@other,exten,calls,caller{number},1,60,{options})")
        self.pbx.add_extensions(pbx)
        self.phones.add_extensions(phones | {f"start{calls[0].number}": start})
        self.phones.command(f"channel originate Local/start{calls[0].number}@calls application NoOp")
        wait_until(lambda: all(call.id for call in calls))
        return calls

    def wait_until_idle(self):
        wait_until(lambda: self.pbx.command("core show channels count").startswith("0 active"), pause=0.3)
