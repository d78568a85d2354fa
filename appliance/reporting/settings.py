"""What the config file says about reporting."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from appliance.errors import UserError
from firmware_iface.setting import setting

DEFAULT_BAUD, BAUDS = 115200, (300, 4_000_000)
BROKER_PORTS = {"mqtt": 1883, "mqtts": 8883}


class BrokerAddress(NamedTuple):
    host: str
    port: int
    tls: bool


@dataclass(frozen=True)
class MqttSettings:
    """The [mqtt] table. Making one checks it, and raises UserError."""

    url: str = setting("`mqtt://HOST[:PORT]`, or `mqtts://` for TLS.")
    username: str | None = setting("The login.", None)
    password: str | None = setting("The login's password.", None, secret=True)
    ca_file: Path | None = setting("The authority that signed the broker's certificate.", None, unset="the system's")
    cert_file: Path | None = setting("A client certificate.", None)
    key_file: Path | None = setting("Its key, unless `cert_file` holds that too.", None)
    discovery: bool = setting("Announce the lines to Home Assistant.", True)
    discovery_prefix: str = setting("The topic under which to do so.", "homeassistant")

    def __post_init__(self) -> None:
        if not self.address.tls and (self.ca_file or self.cert_file or self.key_file):
            raise UserError("mqtt.url must start with mqtts:// when ca_file, cert_file or key_file is set")
        prefix = self.discovery_prefix
        if not prefix or not prefix.isprintable() or set(prefix) & set("+#"):
            raise UserError("mqtt.discovery_prefix must be a topic without + or #")

    @property
    def address(self) -> BrokerAddress:
        # No message repeats the URL, which may hold a password.
        if "@" in self.url:
            raise UserError("mqtt.url must not hold a login; use mqtt.username and mqtt.password")
        try:
            parts = urlsplit(self.url.strip())
            host, port = parts.hostname or "", parts.port
            plain = host.encode("idna") and " " not in host and not (parts.path.strip("/") or parts.query)
            if plain and parts.scheme in BROKER_PORTS and port != 0:
                return BrokerAddress(host, port or BROKER_PORTS[parts.scheme], parts.scheme == "mqtts")
        except ValueError:
            pass
        raise UserError("mqtt.url must look like mqtt://HOST, mqtt://HOST:PORT or mqtts://HOST:PORT")


@dataclass(frozen=True)
class SerialSettings:
    """The [serial] table: 8 data bits, no parity, one stop bit, no flow control."""

    port: str = setting("The port for events.")
    baud: int = setting("Bits a second.", DEFAULT_BAUD, range=BAUDS)


@dataclass(frozen=True)
class OutboxSettings:
    """The [outbox] table."""

    max_events: int = setting("Past this, the oldest events are dropped.", 200_000, range=(10, 10_000_000))
    keep_days: float = setting("How long a delivered event can be asked for again.", 30, range=(0, 3650))


@dataclass(frozen=True)
class ReportingSettings:
    name: str  # the box's name in topics
    lines: tuple[str, ...] = ()  # announced to Home Assistant
    mqtt: MqttSettings | None = None
    serial: SerialSettings | None = None
    outbox: OutboxSettings = OutboxSettings()
    console_port: str | None = None
    provisional: bool = False  # it is only what could be read of a wrong config, so nothing may be deleted by it
