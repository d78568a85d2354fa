"""The [mqtt] table."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from appliance.errors import UserError
from appliance.reporting.output import Output, OutputContext
from appliance.reporting.settings import LOOPBACK, OutputSettings, ReportingSettings
from firmware_iface.setting import setting

BROKER_PORTS = {"mqtt": 1883, "mqtts": 8883}


class BrokerAddress(NamedTuple):
    host: str
    port: int
    tls: bool


@dataclass(frozen=True)
class MqttSettings(OutputSettings, table="mqtt"):
    url: str = setting("`mqtt://HOST[:PORT]`, or `mqtts://` for TLS.")
    username: str | None = setting("The login.", None)
    password: str | None = setting("The login's password.", None, secret=True)
    ca_file: Path | None = setting("The authority that signed the broker's certificate.", None, unset="the system's")
    cert_file: Path | None = setting("A client certificate.", None)
    key_file: Path | None = setting("Its key, unless `cert_file` holds that too.", None)
    discovery: bool = setting("Announce the lines to Home Assistant.", True)
    discovery_prefix: str = setting("The topic under which to do so.", "homeassistant")
    commands: bool = setting("Take the console's commands from the broker.", False)
    command_secret: str | None = setting("Take only commands that are signed with this.", None, secret=True)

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

    def target(self, name: str) -> str:
        return f"broker {self.url}"

    def make_output(self, context: OutputContext) -> Output:
        from appliance.reporting.outputs.mqtt.output import MqttOutput

        return MqttOutput(self, context)

    def probe(self) -> str:
        from appliance.reporting.outputs.mqtt.broker import BrokerConnection

        BrokerConnection(self, f"tipring{os.urandom(8).hex()}", None, lambda: None).close(orderly=True)
        return "it accepts the connection"

    def cautions(self) -> Iterator[str]:
        if self.password and not self.address.tls and self.address.host not in LOOPBACK:
            yield "the password crosses the network unencrypted; use mqtts:// in mqtt.url"
        if self.commands and not self.command_secret:
            yield "whoever may publish on the broker can change this box; set mqtt.command_secret"

    def secret_files(self) -> list[Path]:
        return [key] if (key := self.key_file or self.cert_file) else []

    def version(self, reporting: ReportingSettings) -> object:
        return super().version(reporting), reporting.name
