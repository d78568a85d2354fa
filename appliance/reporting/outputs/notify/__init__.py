"""The [[notify]] tables: push messages and e-mail, through Apprise."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import tzinfo
from urllib.parse import unquote

from appliance.errors import UserError
from appliance.reporting.output import Output, OutputContext
from appliance.reporting.request_output import RequestSettings, url_setting
from appliance.reporting.zones import find_zone
from firmware_iface.setting import setting

SCHEME = re.compile(r"[a-z][a-z0-9+]{0,19}(?=://)", re.IGNORECASE)
UNVERIFIED = re.compile(r"[?&;]\s*verify\s*=(?!(yes|true)\b)", re.IGNORECASE)


@dataclass(frozen=True)
class NotifySettings(RequestSettings, table="notify", many=True):
    url: str = url_setting("An Apprise address, such as `ntfys://ntfy.sh/TOPIC` or `mailtos://NAME:PASSWORD@HOST`.")
    timezone: str | None = setting("The reader's, such as `Europe/London`.", None, unset="the box's")

    def __post_init__(self) -> None:
        if not SCHEME.match(self.url):
            raise UserError("notify.url must start with a service, as in ntfys://ntfy.sh/TOPIC or mailtos://")
        if UNVERIFIED.search(unquote(self.url)):
            raise UserError("notify.url cannot turn off the check of certificates; name the authority in ca_file")
        self.zone()

    def zone(self) -> tzinfo | None:
        return find_zone("notify.timezone", self.timezone)

    def target(self, name: str) -> str:
        """Even the host is a token in many of these addresses."""
        return f"{name} ({self.url.partition(':')[0]})"

    def make_output(self, context: OutputContext) -> Output:
        from appliance.reporting.outputs.notify.output import NotifyOutput

        return NotifyOutput(self, context)

    def probe(self) -> str:
        from appliance.reporting.outputs.notify.output import check_address

        check_address(self)
        return "its address is well formed; the console's `test` shows whether it works"
