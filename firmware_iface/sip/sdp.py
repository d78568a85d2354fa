"""Session descriptions (RFC 8866): reading them, and making the answers and offers of RFC 3264."""

from __future__ import annotations

import ipaddress
import re
import secrets
from base64 import b64decode, b64encode
from dataclasses import dataclass, field, replace

from firmware_iface.sip.notices import CODECS, ENCRYPTED, KEY_EVENTS, NOISE, Media, SrtpKeys, unknown_codec

SDP = "application/sdp"
STATIC_TYPES = {0: "PCMU", 3: "GSM", 4: "G723", 8: "PCMA", 9: "G722", 13: NOISE, 15: "G728", 18: "G729", 19: NOISE}
MAX_SECTIONS = 16

_MEDIA = re.compile(r"([\w-]+) +(\d{1,5})(?:/\d+)? +([\w/-]+) *([\w .*/-]*)", re.ASCII)
_RTPMAP = re.compile(r"(\d{1,3}) +([\w.-]{1,32})/(\d{1,6})", re.ASCII)
# RFC 4568, without a key's index or session parameters: 30 bytes of key and salt, and perhaps a lifetime.
_CRYPTO = re.compile(r"(\d{1,9}) +(AES_CM_128_HMAC_SHA1_(?:80|32)) +inline:([A-Za-z0-9+/]{40})(?:\|[0-9^]+)?", re.ASCII)
_LABEL = re.compile(r"[\w.+-]{1,64}", re.ASCII)
_DIRECTIONS = {
    "sendrecv": (True, True),
    "sendonly": (True, False),
    "recvonly": (False, True),
    "inactive": (False, False),
}
_DIRECTION_NAMES = {ways: name for name, ways in _DIRECTIONS.items()}
_OFFERED = {0: "PCMU", 8: "PCMA", 9: "G722", 111: "OPUS", 101: KEY_EVENTS}


@dataclass(slots=True)
class Section:
    """One `m=` line and what belongs to it."""

    kind: str = ""
    port: int = 0
    protocol: str = ""
    formats: list[str] = field(default_factory=list)
    host: str | None = None
    """An address; empty for a name, which is not looked up."""
    sends: bool = True
    receives: bool = True
    label: str | None = None
    names: dict[int, str] = field(default_factory=dict)
    """Of its payload types, in its order."""
    clocks: dict[int, int] = field(default_factory=dict)
    has_keys: bool = False
    crypto: tuple[str, str, bytes] | None = None
    """The tag, suite and key of the first that we can use."""

    @property
    def is_audio(self) -> bool:
        return self.kind == "audio" and self.port > 0

    @property
    def must_encrypt(self) -> bool:
        return "SAVP" in self.protocol

    @property
    def payload_type(self) -> int | None:
        """The one that we choose. G.711 has all that the decoder hears, at no cost; the peer chooses its law."""
        usable = (number for number, name in self.names.items() if name in CODECS)
        return min(usable, key=lambda number: max(CODECS.index(self.names[number]), 1), default=None)

    @property
    def obstacle(self) -> str | None:
        """Why we cannot take part in this audio."""
        if self.payload_type is None:
            codecs = dict.fromkeys(name for name in self.names.values() if name not in (KEY_EVENTS, NOISE))
            return unknown_codec(" or ".join(list(codecs)[:4]) or "not named")
        if self.must_encrypt and not self.crypto:
            return f"{ENCRYPTED}, and not by SDES with AES_CM_128_HMAC_SHA1"
        return None


def read_sdp(body: bytes) -> list[Section]:
    """An `m=` line that cannot be read gives a section that is switched off."""
    session = section = Section()
    sections: list[Section] = []
    for line in body.decode("ascii", "replace").split("\n"):
        kind, _, value = line.strip().partition("=")
        if kind == "m":
            if len(sections) == MAX_SECTIONS:
                break
            sections.append(section := _new_section(value, session))
        elif kind == "c":
            section.host = _host(value)
        elif kind == "a":
            _read_attribute(section, *value.partition(":")[::2])
    return sections


def _new_section(line: str, session: Section) -> Section:
    media = _MEDIA.match(line)
    if not media or int(media[2]) > 65535:
        return Section("audio", 0, "RTP/AVP")
    formats = media[4].split()
    numbers = (int(each) for each in formats if each.isdecimal() and len(each) < 4 and int(each) < 128)
    names = {number: STATIC_TYPES.get(number, f"payload type {number}") for number in numbers}
    return Section(
        media[1], int(media[2]), media[3], formats, session.host, session.sends, session.receives, None, names
    )


def _host(connection: str) -> str | None:
    """None for 0.0.0.0, the old way to hold a call, and for its later form in RFC 6157, a name in .invalid."""
    host = connection.rpartition(" ")[2].partition("/")[0].strip("[]")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None if host.lower().rpartition(".")[2] == "invalid" else ""
    return None if address.is_unspecified or address.is_multicast else str(address)


def _read_attribute(section: Section, name: str, value: str) -> None:
    if name in _DIRECTIONS:
        section.sends, section.receives = _DIRECTIONS[name]
    elif name == "rtpmap" and (mapped := _RTPMAP.match(value.strip())) and int(mapped[1]) in section.names:
        section.names[int(mapped[1])], section.clocks[int(mapped[1])] = mapped[2].upper(), int(mapped[3])
    elif name == "label" and _LABEL.fullmatch(value.strip()):
        section.label = value.strip()
    elif name == "crypto":
        section.has_keys = True
        if not section.crypto and (crypto := _CRYPTO.fullmatch(value.strip())):
            section.crypto = crypto[1], crypto[2], b64decode(crypto[3])


class Negotiation:
    """Our side of one call's descriptions."""

    def __init__(self, host: str, *, speaks: bool) -> None:
        self._host, self._speaks = host, speaks
        self._session, self._version = secrets.randbits(31), 0
        self._key = secrets.token_bytes(30)
        self._lines: list[str] = []
        self.agreed: Section | None = None
        """The peer's audio, as it last was."""

    def answer(self, offer: list[Section], ports: dict[int, int]) -> str:
        """`ports` are ours, by the index of each section that we take."""
        lines = []
        for index, theirs in enumerate(offer):
            if (chosen := theirs.payload_type) is None or index not in ports:
                lines.append(f"m={theirs.kind} 0 {theirs.protocol} {' '.join(theirs.formats[:1]) or 0}")
                continue
            events = [number for number, name in theirs.names.items() if name == KEY_EVENTS]
            events.sort(key=lambda number: theirs.clocks.get(number) != theirs.clocks.get(chosen, 8000))
            ours = replace(theirs, port=ports[index], sends=self._speaks and theirs.receives, receives=theirs.sends)
            ours.names = {number: theirs.names[number] for number in (chosen, *events[:1])}
            lines += self._audio_lines(ours)
        return self._text(lines)

    def offer(self, port: int) -> str:
        """For a peer that makes none. In a call, it is what was last agreed, and not on hold."""
        if self._lines:
            resumed = f"a={_DIRECTION_NAMES[self._speaks, True]}"
            return self._text([resumed if line[2:] in _DIRECTIONS else line for line in self._lines])
        return self._text(self._audio_lines(Section("audio", port, "RTP/AVP", sends=self._speaks, names=_OFFERED)))

    def offer_like(self, other: Section, port: int) -> str:
        """With just the codec and the encryption of another call, so that its packets can be passed on as they are."""
        return self.answer([replace(other, sends=True, receives=True, label=None)], {0: port})

    def media(self, theirs: Section) -> Media:
        """The peer sends under the numbers that we gave, which are its own unless we made the first offer."""
        self.agreed = theirs
        remote = (theirs.host, theirs.port) if theirs.host is not None else None
        return Media(
            STATIC_TYPES | _OFFERED | theirs.names,
            remote,
            theirs.payload_type if self._speaks and theirs.receives and remote else None,
            is_held=not (theirs.sends and remote and (theirs.receives or not self._speaks)),
            srtp=SrtpKeys(*theirs.crypto[1:], self._key) if theirs.crypto else None,
            wanted=theirs.names,
        )

    def _audio_lines(self, ours: Section) -> list[str]:
        lines = [f"m=audio {ours.port} {ours.protocol} {' '.join(map(str, ours.names))}"]
        for number, name in ours.names.items():
            if name == KEY_EVENTS:
                lines += [f"a=rtpmap:{number} {name.lower()}/{ours.clocks.get(number, 8000)}", f"a=fmtp:{number} 0-15"]
            else:
                lines.append(f"a=rtpmap:{number} {'opus/48000/2' if name == 'OPUS' else f'{name}/8000'}")
        if ours.crypto:
            lines.append(f"a=crypto:{ours.crypto[0]} {ours.crypto[1]} inline:{b64encode(self._key).decode()}")
        if ours.label:
            lines.append(f"a=label:{ours.label}")
        return [*lines, "a=ptime:20", f"a={_DIRECTION_NAMES[ours.sends, ours.receives]}"]

    def _text(self, lines: list[str]) -> str:
        self._version += lines != self._lines
        self._lines = lines
        address = f"IN IP{6 if ':' in self._host else 4} {self._host}"
        head = ["v=0", f"o=tipring {self._session} {self._version} {address}", "s=-", f"c={address}", "t=0 0"]
        return "\r\n".join([*head, *lines, ""])
