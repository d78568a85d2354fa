"""The settings of sources and lines: frozen, picklable, and checked when they are made (SourceError)."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from firmware_iface.addresses import in_uri
from firmware_iface.audio import MAX_CHANNELS
from firmware_iface.behaviour import KINDS, Ability, Address, Behaviour, behaviour_of
from firmware_iface.countries import is_country
from firmware_iface.discovery import USB
from firmware_iface.errors import SourceError
from firmware_iface.setting import check_settings, setting, settings_of

FORMATS = ("S16_LE", "S32_LE", "S24_3LE", "S24_LE", "MU_LAW", "A_LAW")
RATES = (8000, 48000, 16000, 32000, 44100, 24000, 96000, 12000, 22050, 11025, 88200, 192000)
MAX_CALLS, DEFAULT_MAX_CALLS = 500, 128
MEDIA_PORTS = "16384-32767"

_SERVER = re.compile(r"(?:[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|\[([0-9a-fA-F:.]+)\])(?::(\d{1,5}))?", re.ASCII)
_FORMAT_ALIASES = {
    "S16": "S16_LE",
    "S32": "S32_LE",
    "S24": "S24_3LE",
    "ULAW": "MU_LAW",
    "MULAW": "MU_LAW",
    "ALAW": "A_LAW",
}


def _format(value: object) -> str:
    name = str(value).strip().upper().replace("-", "_")
    return _FORMAT_ALIASES.get(name, name)


def _playback(value: object) -> object:
    return value.strip().removeprefix("alsa:") if isinstance(value, str) else value


def _texts(value: object) -> list[str]:
    return [str(item).strip() for item in (value if isinstance(value, list | tuple) else [value])]


def _peers(value: object) -> list[str]:
    try:
        return [str(ipaddress.ip_network(peer, strict=False)) for peer in _texts(value)]
    except ValueError:
        raise ValueError(f"peers must be IP addresses or networks such as 192.168.1.0/24, not {value!r}") from None


def _commands(value: object) -> list[str]:
    for command in (commands := _texts(value)):
        if not (command.upper().startswith("AT") and command.isascii() and command.isprintable()):
            raise ValueError(f"modem_init must be AT commands of one line each, not {command!r}")
    return commands


def _country(value: object) -> str:
    if not is_country(country := str(value).strip().lower().replace("gb", "uk")):
        raise ValueError("country must be a country's code of two letters, such as us, uk or de")
    return country


def _is_server(text: str) -> bool:
    """A host, and perhaps its port."""
    if not (found := _SERVER.fullmatch(text)):
        return False
    bracketed, port = found.groups()
    try:
        ipaddress.IPv6Address(bracketed or "::")
    except ValueError:
        return False
    return 0 < int(port or 1) < 65536


def _server(value: object) -> str:
    server = re.sub("(?i)^sip:(//)?(?![0-9]+$)", "", str(value).strip())
    if not _is_server(server):
        raise ValueError(
            "registrar and proxy take a host and perhaps its port, such as sip.example.com, 192.168.1.1:5060 or "
            "[fd00::1]; username and transport are keys of their own"
        )
    return server


def _password(value: object) -> object:
    """Sofia-SIP would cut it off at a colon."""
    if ":" in str(value):
        raise ValueError("a SIP username or password cannot hold a colon")
    return str(value) if type(value) is int else value


def _login(value: object) -> object:
    """Sofia-SIP puts it between quotes as it is."""
    name = _password(value)
    if not isinstance(name, str):
        return name
    if '"' in name or "\\" in name:
        raise ValueError("a SIP username cannot hold a quote or a backslash")
    return name.strip()


def _account(value: object) -> object:
    if isinstance(account := _login(value), str) and "@" in account:
        user, domain = user_and_domain(account)
        if not (user and _is_server(domain)):
            raise ValueError("username takes a name and perhaps its domain, such as 4711 or 4711@example.com")
    return account


def user_and_domain(username: str) -> tuple[str, str]:
    """The domain is empty where there is none. With one, the user may be an e-mail address."""
    user, at, domain = username.rpartition("@")
    return (user, domain) if at else (username, "")


def _public_address(value: object) -> str:
    try:
        return str(ipaddress.ip_address(str(value).strip()))
    except ValueError:
        raise ValueError("public_address must be an IP address") from None


def _port_range(value: object) -> str:
    found = re.fullmatch(r"([0-9]{4,5}) *- *([0-9]{4,5})", str(value).strip())
    if not found or not 1024 <= int(found[1]) < int(found[2]) < 65536:
        raise ValueError('media_ports must be a range of ports from 1024 to 65535, such as "10000-10200"')
    return f"{found[1]}-{found[2]}"


def _ring(value: object) -> object:
    return 2 if value is True else value or 0


@dataclass(frozen=True, slots=True)
class SourceSettings:
    """One board. Make it with `parse_source`. Lines on one `device` share the board, so their settings must agree."""

    kind: str
    """Only for messages: ask `behaviour` what it does."""
    address: str
    """An ALSA name or usb:PORT, a serial port, an IP address, an interface, or a path."""
    port: int = 0
    rate: int | None = setting(
        "alsa: samples a second. rtp: those of 16-bit linear audio.", None, choices=sorted(RATES), unset="the device's"
    )
    channels: int | None = setting(
        "alsa: how many channels to open.", None, range=(1, MAX_CHANNELS), unset="the device's"
    )
    format: str | None = setting(
        "alsa: the samples' format.", None, choices=FORMATS, unset="the device's", tidy=_format
    )
    playback: str | None = setting("alsa: the device for prompts.", None, unset="the same device", tidy=_playback)
    peers: tuple[str, ...] = setting(
        "Network sources: the addresses or networks that may call; capture: those to listen to.",
        (),
        unset="any; sip, siprec: the registrar, or else this box",
        tidy=_peers,
    )
    max_calls: int | None = setting(
        "Network sources: calls at once.", None, range=(1, MAX_CALLS), unset=str(DEFAULT_MAX_CALLS)
    )
    modem_init: tuple[str, ...] = setting("modem: more AT commands, sent at each open.", (), tidy=_commands)
    registrar: str | None = setting("sip: the router, PBX or provider to register with.", None, tidy=_server)
    username: str | None = setting("sip: the extension or account.", None, tidy=_account)
    password: str | None = setting("sip: its password.", None, secret=True, tidy=_password)
    auth_username: str | None = setting(
        "sip: the name that goes with the password.", None, unset="username", tidy=_login
    )
    proxy: str | None = setting("sip: an outbound proxy, through which to register.", None, tidy=_server)
    transport: str | None = setting(
        "sip, siprec: how to register and take calls. With udp, calls may also come by TCP.",
        None,
        choices=("udp", "tcp", "tls"),
        unset="udp",
        tidy=lambda value: str(value).strip().lower(),
    )
    ca_file: Path | None = setting("sip: who must have signed the registrar's certificate.", None, unset="the system's")
    cert_file: Path | None = setting("sip, siprec: this box's certificate, for peers that connect by TLS.", None)
    key_file: Path | None = setting("sip, siprec: its key.", None, unset="in cert_file")
    public_address: str | None = setting(
        "sip, siprec: the address to which peers must send audio, through forwarded ports.",
        None,
        unset="this box's",
        tidy=_public_address,
    )
    media_ports: str | None = setting(
        "sip, siprec: the UDP ports for audio; a call takes an even one.", None, unset=MEDIA_PORTS, tidy=_port_range
    )

    def __post_init__(self) -> None:
        check_settings(self)
        if self.registrar and not self.username:
            raise SourceError("a registrar needs a username; set that and the password first")

    def __str__(self) -> str:
        return f"{self.kind}:{in_uri(self.address)}:{self.port}" if self.port else f"{self.kind}:{self.address}"

    @property
    def behaviour(self) -> Behaviour:
        return behaviour_of(self.kind)

    @property
    def device(self) -> str:
        """What only one board can hold."""
        return str(self)

    @property
    def path(self) -> str | None:
        """Its address, where that is a file's or a port's path, and not the name of a USB socket."""
        is_port = self.behaviour.address is Address.SERIAL_PORT and not self.address.startswith(USB)
        return self.address if is_port or self.behaviour.address is Address.FILE else None

    @property
    def files(self) -> dict[str, Path]:
        """By their keys."""
        values = {key: getattr(self, key) for key in SOURCE_KEYS}
        return {
            key: Path(value) for key, value in values.items() if value and settings_of(SourceSettings)[key].kind is Path
        }

    @property
    def fixed(self) -> SourceSettings:
        """Without the keys that an open board can change. Any other change takes a new board."""
        return replace(self, peers=(), max_calls=None) if self.peers or self.max_calls else self


@dataclass(frozen=True, slots=True)
class LineSettings:
    """One line of a board. Every field but `name` and `channel` can change while it runs."""

    name: str
    channel: int = setting("alsa, file: the device's channel, counted from 0.", 0, range=(0, MAX_CHANNELS - 1))
    gain: int | None = setting("alsa, modem: capture volume, in percent.", None, range=(0, 100), unset="left alone")
    dtmf: bool = setting("Report keys. They can be PINs or card numbers.", False)
    country: str = setting(
        "Two letters: whose numbers and tones to expect, and the modem's country.", "us", tidy=_country
    )
    answer: int = setting(
        "modem, sip: the ring on which to pick up; it hears only calls that it answers.",
        0,
        range=(0, 20),
        unset="never",
        tidy=_ring,
    )
    side: str | None = setting("Which party this line hears, if only one; copied into its events.", None)
    screens: bool = False
    """Whether to pick up may depend on the caller, so the board makes an Inquiry first."""

    def __post_init__(self) -> None:
        check_settings(self)


SOURCE_KEYS = tuple(settings_of(SourceSettings))
LINE_KEYS = tuple(settings_of(LineSettings))


def parse_source(source: str, **options: Any) -> SourceSettings:
    """Checks a `source = "..."` string with the SOURCE_KEYS beside it, as the config gave them. It opens nothing."""
    kind, _, address = (part.strip() for part in source.partition(":"))
    kind = kind.lower()
    if kind not in KINDS or not address or not address.isprintable():
        *others, last = (f"{each}:{behaviour_of(each).example}" for each in KINDS)
        raise SourceError(f"source {source!r} should look like {', '.join(others)} or {last}")
    behaviour = behaviour_of(kind)
    options = {key: value for key, value in options.items() if value is not None}
    if foreign := sorted(options.keys() - behaviour.keys):
        raise SourceError(f"{foreign[0]} does not apply to {kind}: sources")
    if behaviour.address is Address.NETWORK:
        advice = "; the router or provider is the registrar" if "registrar" in behaviour.keys else ""
        return SourceSettings(kind, *_host_and_port(source, address, advice), **options)
    return SourceSettings(kind, address, **options)


def check_line(source: SourceSettings, line: LineSettings, *, listens: bool) -> None:
    """Refuses a line that cannot work on its source. `listens` says that it has phrases, a grammar or a dialog."""
    behaviour = source.behaviour
    channels = source.channels or (MAX_CHANNELS if behaviour.many_lines else 1)
    if line.channel >= channels:
        raise SourceError(f"{source} has no channel {line.channel}: it has {channels}, counted from 0")
    if line.gain is not None and Ability.SET_GAIN not in behaviour.can:
        raise SourceError(f"gain does not apply to {source.kind}: sources")
    if line.answer and Ability.ANSWER not in behaviour.can:
        raise SourceError(f"answer does not apply to {source.kind}: sources")
    if Ability.ANSWER in behaviour.can and listens and not line.answer:
        tap = "a mirrored port and a capture:" if behaviour.many_calls else "a line tap and an alsa:"
        raise SourceError(
            f"a {source.kind}: source hears only the calls that it answers: set answer = 2 to pick up on the second "
            f"ring, or use {tap} source to listen to other people's calls"
        )


def _host_and_port(source: str, address: str, advice: str) -> tuple[str, int]:
    host, _, port = address.removeprefix("//").rpartition(":")
    if not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 65536):
        raise SourceError(f"source {source!r} must end in a port from 1 to 65535{advice}")
    try:
        return str(ipaddress.ip_address("127.0.0.1" if host in ("", "localhost") else host.strip("[]"))), int(port)
    except ValueError:
        raise SourceError(
            f"source {source!r} must name an IP address of this box, or 0.0.0.0 for all{advice}"
        ) from None
