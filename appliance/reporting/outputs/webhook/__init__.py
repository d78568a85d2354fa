"""The [[webhook]] tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

from appliance.errors import UserError
from appliance.reporting.output import Output, OutputContext
from appliance.reporting.request_output import RequestSettings, url_setting
from appliance.reporting.settings import LOOPBACK
from firmware_iface.setting import setting


@dataclass(frozen=True)
class WebhookSettings(RequestSettings, table="webhook", many=True):
    url: str = url_setting("Gets each event as a JSON POST. `https://NAME:PASSWORD@HOST/` logs in.")
    authorization: str | None = setting(
        "The `Authorization` header, such as `Bearer TOKEN`.", None, secret=True, longest=8000
    )

    def __post_init__(self) -> None:
        if self.address.scheme != "https" and self.ca_file:
            raise UserError("webhook.url must start with https:// when ca_file is set")
        if self.authorization and (not self.authorization.isascii() or self.address.username):
            raise UserError("webhook.authorization must be ASCII, and cannot go with a login in webhook.url")

    @property
    def address(self) -> SplitResult:
        try:
            parts = urlsplit(self.url)
            host = parts.hostname or ""
            if parts.scheme in ("http", "https") and host.encode("idna") and " " not in host and parts.port != 0:
                return parts
        except ValueError:
            pass
        raise UserError("webhook.url must look like https://HOST/PATH or http://HOST:PORT/PATH")

    def target(self, name: str) -> str:
        return f"{name} ({self.address.hostname})"

    def make_output(self, context: OutputContext) -> Output:
        from appliance.reporting.outputs.webhook.output import WebhookOutput

        return WebhookOutput(self, context)

    def probe(self) -> str:
        from appliance.reporting.outputs.webhook.output import connect

        connect(self).close()
        return "it accepts the connection; the console's `test` shows whether it takes events"

    def cautions(self) -> Iterator[str]:
        if self.address.scheme == "http" and self.address.hostname not in LOOPBACK:
            yield "events and any token cross the network unencrypted; use https:// in its url"
