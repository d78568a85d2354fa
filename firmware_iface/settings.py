"""The settings of sources and lines: frozen, picklable, and checked when they are made (SourceError).

The names of the optional fields are the keys of a `[[line]]` in the config.
"""

import ipaddress
from dataclasses import dataclass
from typing import Any

from firmware_iface.countries import COUNTRIES
from firmware_iface.errors import SourceError
from firmware_iface.setting import setting

FORMATS = ("S16_LE", "S32_LE", "S24_3LE", "S24_LE", "MU_LAW", "A_LAW")
RATES = (8000, 48000, 16000, 32000, 44100, 24000, 96000, 12000, 22050, 11025, 88200, 192000)
MAX_CHANNELS = 128
MAX_CALLS, DEFAULT_MAX_CALLS = 500, 128

_FORMAT_ALIASES = {
    "S16": "S16_LE",
    "S32": "S32_LE",
    "S24": "S24_3LE",
    "ULAW": "MU_LAW",
    "MULAW": "MU_LAW",
    "ALAW": "A_LAW",
}
_EXAMPLES = "alsa:hw:CARD=Device, modem:/dev/ttyACM0, audiosocket:127.0.0.1:9092, rtp:127.0.0.1:4000 or file:call.wav"
_OPTIONS = {
    "alsa": {"rate", "channels", "format", "playback"},
    "modem": {"modem_init"},
    "audiosocket": {"peers", "max_calls"},
    "rtp": {"peers", "max_calls", "rate"},
    "file": {"rate", "channels"},
}


@dataclass(frozen=True, slots=True)
class SourceSettings:
    """One board. Make it with `parse_source`. Lines on one `device` share the board, so their settings must agree."""

    kind: str
    """One of "alsa", "modem", "audiosocket", "rtp" and "file"."""
    address: str
    """An ALSA name or usb:PORT, a serial port, an IP address, or a path."""
    port: int = 0
    rate: int | None = setting("alsa, rtp: samples a second.", None, choices=sorted(RATES), unset="the device's")
    channels: int | None = setting("alsa: how many to open.", None, range=(1, MAX_CHANNELS), unset="the device's")
    format: str | None = setting("alsa: the form of the samples.", None, choices=FORMATS, unset="the device's")
    playback: str | None = setting("alsa: the device for prompts.", None, unset="the same device")
    peers: tuple[str, ...] = setting("audiosocket, rtp: the addresses or networks that may call.", (), unset="any")
    max_calls: int | None = setting("audiosocket, rtp: calls at once.", None, range=(1, MAX_CALLS), unset="128")
    modem_init: tuple[str, ...] = setting("modem: more AT commands, sent at each open.", ())

    def __str__(self) -> str:
        host = f"[{self.address}]" if self.port and ":" in self.address else self.address
        return f"{self.kind}:{host}" + (f":{self.port}" if self.port else "")

    @property
    def device(self) -> str:
        """What only one board can hold."""
        return str(self)

    @property
    def can_play(self) -> bool:
        return self.kind != "file"

    @property
    def takes_many_lines(self) -> bool:
        return self.kind in ("alsa", "file")


@dataclass(frozen=True, slots=True)
class LineSettings:
    """One line of a board. Every field but `name` and `channel` can change while it runs."""

    name: str
    channel: int = setting("alsa, file: the device's channel, counted from 0.", 0, range=(0, MAX_CHANNELS - 1))
    gain: int | None = setting("alsa, modem: capture volume, in percent.", None, range=(0, 100), unset="left alone")
    dtmf: bool = setting("Report keys. They can be PINs or card numbers.", False)
    country: str = setting("Whose tones to expect, and the modem's country.", "us", choices=tuple(COUNTRIES))
    answer: int = setting(
        "modem: the ring on which to pick up; it hears only calls that it answers.",
        0,
        range=(0, 20),
        unset="never",
    )
    side: str | None = setting("Which party this line hears, if only one; copied into its events.", None)

    def __post_init__(self) -> None:
        _check_number("channel", self.channel, 0, MAX_CHANNELS - 1)
        _check_number("gain", self.gain, 0, 100)
        if self.side is not None and not (isinstance(self.side, str) and self.side.strip() and self.side.isprintable()):
            raise SourceError("side must be one line of text, in quotes")
        object.__setattr__(self, "answer", 2 if self.answer is True else self.answer or 0)
        _check_number("answer", self.answer, 0, 20)
        if not isinstance(self.dtmf, bool):
            raise SourceError(f"dtmf must be true or false, not {self.dtmf!r}")
        object.__setattr__(self, "country", str(self.country).strip().lower().replace("gb", "uk"))
        if self.country not in COUNTRIES:
            raise SourceError(f"country must be one of {', '.join(COUNTRIES)}, not {self.country!r}")


def parse_source(source: str, **options: Any) -> SourceSettings:
    """Checks a `source = "..."` string with the keys beside it, as the config gave them. It opens nothing."""
    kind, _, address = (part.strip() for part in source.partition(":"))
    kind = kind.lower()
    if kind not in _OPTIONS or not address or not address.isprintable():
        raise SourceError(f"source {source!r} should look like {_EXAMPLES}")
    options = {key: value for key, value in options.items() if value is not None}
    if foreign := sorted(options.keys() - _OPTIONS[kind]):
        raise SourceError(f"{foreign[0]} does not apply to {kind}: sources")
    _check_number("channels", options.get("channels"), 1, MAX_CHANNELS)
    _check_number("max_calls", options.get("max_calls"), 1, MAX_CALLS)
    _check_number("rate", options.get("rate"), min(RATES), max(RATES))
    if options.get("rate", RATES[0]) not in RATES:
        raise SourceError(f"rate must be one of {', '.join(map(str, sorted(RATES)))}, not {options['rate']}")
    for key, check in (("format", _format), ("peers", _peers), ("modem_init", _commands), ("playback", _playback)):
        if key in options:
            options[key] = check(options[key])
    if kind in ("audiosocket", "rtp"):
        return SourceSettings(kind, *_host_and_port(source, address), **options)
    return SourceSettings(kind, address, **options)


def check_line(source: SourceSettings, line: LineSettings, *, listens: bool) -> None:
    """Refuses a line that cannot work on its source. `listens` says that it has phrases, a grammar or a dialog."""
    channels = source.channels or (MAX_CHANNELS if source.takes_many_lines else 1)
    if line.channel >= channels:
        raise SourceError(f"{source} has no channel {line.channel}: it has {channels}, counted from 0")
    if line.gain is not None and source.kind not in ("alsa", "modem"):
        raise SourceError(f"gain does not apply to {source.kind}: sources")
    if line.answer and source.kind != "modem":
        raise SourceError(f"answer does not apply to {source.kind}: sources")
    if source.kind == "modem" and listens and not line.answer:
        raise SourceError(
            "a modem hears only the calls that it answers: set answer = 2 to pick up on the second ring, "
            "or use a line tap and an alsa: source to listen to other people's calls"
        )


def _check_number(key: str, value: object, lowest: int, highest: int) -> None:
    if value is not None and (type(value) is not int or not lowest <= value <= highest):
        raise SourceError(f"{key} must be a whole number from {lowest} to {highest}, not {value!r}")


def _host_and_port(source: str, address: str) -> tuple[str, int]:
    host, _, port = address.removeprefix("//").rpartition(":")
    if not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 65536):
        raise SourceError(f"source {source!r} must end in a port from 1 to 65535")
    try:
        return str(ipaddress.ip_address("127.0.0.1" if host in ("", "localhost") else host.strip("[]"))), int(port)
    except ValueError:
        raise SourceError(f"source {source!r} must name an IP address of this box, or 0.0.0.0 for all") from None


def _format(value: object) -> str:
    name = str(value).strip().upper().replace("-", "_")
    if (name := _FORMAT_ALIASES.get(name, name)) not in FORMATS:
        raise SourceError(f"format must be one of {', '.join(FORMATS)}, not {value!r}")
    return name


def _playback(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise SourceError(f"playback must name an ALSA device, not {value!r}")
    return value.strip().removeprefix("alsa:")


def _texts(value: object) -> list[str]:
    return [str(item).strip() for item in (value if isinstance(value, list | tuple) else [value])]


def _peers(value: object) -> tuple[str, ...]:
    try:
        return tuple(str(ipaddress.ip_network(peer, strict=False)) for peer in _texts(value))
    except ValueError:
        raise SourceError(f"peers must be IP addresses or networks such as 192.168.1.0/24, not {value!r}") from None


def _commands(value: object) -> tuple[str, ...]:
    for command in (commands := _texts(value)):
        if not (command.upper().startswith("AT") and command.isascii() and command.isprintable()):
            raise SourceError(f"modem_init must be AT commands of one line each, not {command!r}")
    return tuple(commands)
