"""The [web] table."""

from __future__ import annotations

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from appliance.errors import UserError
from appliance.password import HASH
from firmware_iface.setting import listed, setting


@dataclass(frozen=True)
class WebSettings:
    port: int = setting("For the page, `/metrics` and `/health`.", 8080, range=(1, 65535))
    address: str = setting("`0.0.0.0` is every network. Any but loopback uses TLS.", "127.0.0.1")
    password_hash: str | None = setting("The console's `web password` command sets it.", None, secret=True)
    cert_file: Path | None = setting("A certificate, which turns TLS on.", None, unset="one that the box makes")
    key_file: Path | None = setting("Its key, unless `cert_file` holds that too.", None)
    hosts: tuple[str, ...] = setting("Host names that a proxy passes on to a page without TLS.", (), tidy=listed)

    def __post_init__(self) -> None:
        if self.password_hash and not HASH.fullmatch(self.password_hash):
            raise UserError("web.password_hash must be a hash; the console's `web password` command makes one")
        if self.key_file and not self.cert_file:
            raise UserError("web.key_file needs web.cert_file")
        try:
            self.ip  # noqa: B018
        except ValueError:
            raise UserError("web.address must be an IP address of this box, or 0.0.0.0 for all of them") from None

    @property
    def ip(self) -> IPv4Address | IPv6Address:
        text = self.address.strip().strip("[]")
        return ip_address("127.0.0.1" if text.lower() == "localhost" else text)

    @property
    def uses_tls(self) -> bool:
        return bool(self.cert_file) or not self.ip.is_loopback
