"""SIPp as a caller, with scenarios made of steps. It fails on any message that its scenario does not expect.

with Sipp(tmp_path, port, [invite(), *ANSWERED, play(tmp_path, speech), *BYE]) as phone:
    bench.until(phone.has_passed)
"""

import re
import socket
import subprocess
from itertools import count

import soundfile

from tests.rig.boards import unused_port

_numbers = count()


def send(text, retransmit=True):
    return f"<send{' retrans=' + chr(34) + '500' + chr(34) if retransmit else ''}><![CDATA[\n{text}\n]]></send>"


def sdp(codecs="0 101", more="", address="[media_ip]", protocol="RTP/AVP"):
    head = f"v=0\no=- 1 [cseq] IN IP[media_ip_type] [media_ip]\ns=-\nc=IN IP[media_ip_type] {address}\nt=0 0\n"
    return (
        f"{head}m=audio [rtpstream_audio_port] {protocol} {codecs}\na=rtpmap:101 telephone-event/8000\n{more}".strip()
    )


def request(
    method, body="", headers="", kind="application/sdp", *, first=False, caller="Ann <sip:5550123@phones>", **line
):
    target = "sip:100@[remote_ip]:[remote_port]"
    lines = [
        f"{method} {target} SIP/2.0",
        f"Via: SIP/2.0/[transport] [local_ip]:[local_port];branch={line.get('branch', '[branch]')}",
        f"From: {caller};tag=[pid]-[call_number]",
        f"To: <{target}>{'' if first else '[peer_tag_param]'}",
        "Call-ID: [call_id]",
        f"CSeq: [cseq] {method}",
        f"Contact: <sip:sipp@{line.get('contact', '[local_ip]:[local_port]')};transport=[transport]>",
        "Max-Forwards: 70",
        *headers.splitlines(),
        *([f"Content-Type: {kind}"] if body else []),
        "Content-Length: [len]",
    ]
    return send("\n".join([*lines, "", body]), method != "ACK")


def invite(body=None, headers="", **options):
    return request("INVITE", sdp() if body is None else body, headers, first=True, **options)


def expect(what, *patterns, optional=False):
    """A status or a method, whose message must match each pattern."""
    checks = "".join(f'<ereg regexp="{each}" search_in="msg" check_it="true" assign_to="seen"/>' for each in patterns)
    checks += '<log message="[$seen]"/>' * bool(patterns)
    kind, more = "response" if isinstance(what, int) else "request", ' optional="true"' * optional
    return f'<recv {kind}="{what}"{more}><action>{checks}</action></recv>'


def reply(status=200, body="", headers=""):
    copied = [f"[last_{name}:]" for name in ("Via", "From", "To", "Call-ID", "CSeq")]
    more = [*headers.splitlines(), *(["Content-Type: application/sdp"] if body else []), "Content-Length: [len]"]
    return send("\n".join([f"SIP/2.0 {status} Reply", *copied, *more, "", body]), retransmit=False)


def answered(*patterns, ack=""):
    return [expect(100, optional=True), expect(180, optional=True), expect(200, *patterns), request("ACK", ack)]


def refused(status, **options):
    return [expect(100, optional=True), expect(status), request("ACK", branch="[branch-3]", **options)]


def pause(seconds):
    return f'<pause milliseconds="{round(1000 * seconds)}"/>'


def play(folder, samples, wait=True):
    """As G.711, from the port that the scenario offers."""
    soundfile.write(path := folder / f"speech{next(_numbers)}.raw", samples, 8000, "ULAW")
    return f'<nop><action><exec rtp_stream="{path},1,0"/></action></nop>' + pause(len(samples) / 8000 + 0.3) * wait


ANSWERED = answered()
BYE = [request("BYE"), expect(200)]
HUNG_UP_ON = [expect("BYE"), reply()]


class Sipp:
    """`steps` may be the name of one of its own scenarios. `prefix` is a command that runs it."""

    def __init__(self, folder, port, steps, *options, calls=1, host="127.0.0.1", to="127.0.0.1", prefix=()):
        stem = folder / f"sipp{next(_numbers)}"
        self._log, self._errors = stem.with_suffix(".log"), stem.with_suffix(".errors")
        if not isinstance(steps, str):
            stem.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n<scenario name="t">{"".join(steps)}</scenario>')
        self.port, media = unused_port(), unused_port(socket.SOCK_DGRAM) & ~3
        self._command = [
            *(*prefix, "sipp", f"{to}:{port}", *(("-sn", steps) if isinstance(steps, str) else ("-sf", stem))),
            *("-i", host, "-mi", host, "-ci", "127.0.0.1", "-bind_local", "-p", self.port, "-mp", media),
            *("-m", calls, "-l", calls, "-nostdin", "-timeout", 200, "-recv_timeout", 8000, "-timeout_error", *options),
            *("-trace_msg", "-message_file", self._log, "-trace_err", "-error_file", self._errors),
        ]

    def __enter__(self):
        quiet = subprocess.DEVNULL
        self.process = subprocess.Popen(list(map(str, self._command)), stdout=quiet, stderr=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def has_passed(self):
        if self.process.poll() is None:
            return False
        assert self.process.returncode == 0, self.process.stderr.read() + self.messages[-1200:]
        return True

    @property
    def messages(self):
        return self._log.read_text(errors="replace") if self._log.exists() else ""

    def audio_ports(self):
        """Those of tipring's last description."""
        ours = self.messages.rpartition("o=tipring")[2].partition("-----")[0]
        return [int(port) for port in re.findall(r"m=audio (\d+)", ours)]
