"""Reads the little that tipring needs of a SIP message: who is calling, and its bodies. It is no stack.

The stack gives its messages as text, so the extension, the recorder and the tap all understand a call alike.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from firmware_iface.sip.notices import Parties

MAX_MESSAGE_BYTES = 32_768
START_LINE = re.compile(rb"[\r\n]{0,8}(?:SIP/2\.0 ([1-6]\d\d)|([A-Z]{3,12}) (?i:sips?|tel|urn):)")
BLANK_LINE = re.compile(rb"\r?\n\r?\n")

_SHORT_NAMES = {
    "c": "content-type",
    "f": "from",
    "i": "call-id",
    "l": "content-length",
    "m": "contact",
    "t": "to",
    "v": "via",
}
_FOLD = re.compile(rb"\r?\n[ \t]+")
_QUOTED = re.compile(r'\s*"((?:[^"\\]|\\.)*+)"')
_TAG = re.compile(r";\s*+tag\s*+=\s*+([^\s;,]+)", re.IGNORECASE)
_BOUNDARY = re.compile(r'boundary\s*+=\s*+(?:"([^"]+)"|([^\s;]+))', re.IGNORECASE)
_SIGNAL = re.compile(rb"(?:\A|\bsignal\s*+=)\s*+(1[0-5]|[0-9*#a-d])(?!\w)", re.IGNORECASE)
_NUMBERED_KEYS = {"10": "*", "11": "#", "12": "A", "13": "B", "14": "C", "15": "D"}


class Party(NamedTuple):
    name: str
    user: str
    host: str
    tag: str


@dataclass(frozen=True, slots=True)
class SipMessage:
    status: int
    """0 for a request."""
    method: str
    """In a response, that of its request."""
    headers: dict[str, str]
    """The first of each, by its full name in lower case."""
    content: bytes

    def header(self, name: str) -> str:
        return self.headers.get(name, "")

    def party(self, header: str) -> Party:
        return read_party(self.header(header))

    def body(self, wanted: str) -> bytes | None:
        """The body, or the part of a multipart one, whose type begins so."""
        content_type = self.header("content-type")
        if content_type.lower().startswith(wanted):
            return self.content or None
        if content_type.lower().startswith("multipart/") and (boundary := _BOUNDARY.search(content_type)):
            for part in self.content.split(f"--{boundary[1] or boundary[2]}".encode())[1:]:
                headers, content = _split(part)
                if headers.get("content-type", "").lower().startswith(wanted):
                    return content
        return None

    @property
    def parties(self) -> Parties:
        """Of an INVITE. A caller can write any From, so the network's word counts first, unless it is to be hidden."""
        caller = self.party("from")
        is_hidden = "anonymous" in (caller.user.lower(), caller.host.lower().removesuffix(".invalid"))
        asserted = [self.party(name) for name in ("p-asserted-identity", "remote-party-id")]
        vouched = next((each for each in asserted if any(map(str.isdigit, each.user))), caller)
        called = self.party("p-called-party-id").user or self.party("to").user
        if is_hidden:
            return Parties(self.header("call-id"), "anonymous", "", called)
        return Parties(self.header("call-id"), vouched.user, vouched.name or caller.name, called)

    @property
    def key(self) -> str | None:
        """Of an INFO. Its body is `Signal=5` and a duration, or just the key."""
        if signal := _SIGNAL.search(self.body("application/dtmf") or b""):
            return _NUMBERED_KEYS.get(key := signal[1].decode().upper(), key)
        return None


def read_message(data: bytes) -> SipMessage | None:
    """None for whatever is not SIP."""
    if len(data) > MAX_MESSAGE_BYTES or not (start := START_LINE.match(data)):
        return None
    headers, content = _split(data[start.end() :])
    method = start[2].decode() if start[2] else headers.get("cseq", "").rpartition(" ")[2]
    return SipMessage(int(start[1] or 0), method, headers, content[: content_length(headers, len(content))])


def content_length(headers: dict[str, str], default: int) -> int:
    length = headers.get("content-length", "")
    return int(length) if length.isdecimal() and len(length) < 10 else default


def read_party(text: str) -> Party:
    """From `"Name" <sip:user@host;more>;tag=1`, or any shorter form of it."""
    name = ""
    if quoted := _QUOTED.match(text):
        name, text = re.sub(r"\\(.)", r"\1", quoted[1]), text[quoted.end() :]
    bare_name, bracket, rest = text.partition("<")
    uri, _, after = rest.partition(">") if bracket else (text, "", text)
    scheme, _, place = uri.strip().partition(":")
    user, _, host = (place, "", "") if scheme.lower() == "tel" else place.rpartition("@")
    host = host[1:].partition("]")[0] if host.startswith("[") else re.split("[:;?]", host)[0]
    if bracket and not name:
        name = bare_name.strip()
    tag = _TAG.search(after)
    return Party(name, unquote(re.split("[;:]", user)[0]), host, tag[1] if tag else "")


def _split(data: bytes) -> tuple[dict[str, str], bytes]:
    """The headers after the first line, and what follows them."""
    head, *content = BLANK_LINE.split(data, 1)
    headers: dict[str, str] = {}
    for line in _FOLD.sub(b" ", head).split(b"\n")[1:]:
        name, _, value = line.decode(errors="replace").partition(":")
        name = name.strip().lower()
        headers.setdefault(_SHORT_NAMES.get(name, name), value.strip().replace("\t", " "))
    return headers, b"".join(content)
