"""The box's addresses, through systemd-networkd."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Address, IPv4Interface, IPv6Address, IPv6Interface, ip_address, ip_interface
from pathlib import Path
from typing import Any

from appliance.box.programs import call, saved_values
from appliance.errors import UserError
from appliance.writing import remove_durably, write_atomically

FOLDER = Path("/etc/systemd/network")
LINK_TYPES = {"wired": "ether", "wifi": "wlan"}  # networkd's names


def links(kind: str) -> list[dict[str, Any]]:
    described = json.loads(call("networkctl", "--json=short"))
    return [link for link in described["Interfaces"] if link["Type"] == LINK_TYPES[kind]]


def show() -> Iterator[str]:
    found = [(kind, link) for kind in LINK_TYPES for link in links(kind)]
    for kind, link in found:
        method = "fixed" if settings_file(kind).exists() else "dhcp"
        state = "connected" if link["CarrierState"] == "carrier" else "not connected"
        hardware = bytes(link["HardwareAddress"]).hex(":")
        yield f"{kind} ({link['Name']}, {hardware}): {method}, {state}"
        ipv4_first = sorted(link.get("Addresses", ()), key=lambda own: len(own["Address"]))
        addresses = (f"{_text(own['Address'])}/{own['PrefixLength']}" for own in ipv4_first)
        yield f"  address  {_listed(addresses)}"
        yield f"  gateway  {_listed(_text(way['Gateway']) for way in link.get('Routes', ()) if 'Gateway' in way)}"
        yield f"  dns      {_listed(_text(server['Address']) for server in link.get('DNS', ()))}"
    if not found:
        yield "This box has no network adapter."


def set_address(kind: str, address: str, gateway: str = "", servers: str = "") -> Iterator[str]:
    if (kind := kind.lower().replace("-", "")) not in LINK_TYPES:
        raise UserError("LINK is wired or wifi")
    if address.lower() != "dhcp":
        write_atomically(settings_file(kind), fixed_settings(kind, address, gateway, servers).encode(), 0o644)
    elif gateway:
        raise UserError("dhcp takes no gateway")
    else:
        remove_durably(settings_file(kind))
    call("networkctl", "reload")
    yield f"The {kind} address is set and saved. Type network to see it."


def fixed_settings(kind: str, address: str, gateway: str, servers: str) -> str:
    """Without name servers, the gateway is asked."""
    own = _own_address(address)
    settings = ["MulticastDNS=yes", f"Address={own}"]
    if gateway:
        way = _host(gateway)
        if way == own.ip or not (way in own.network or (way.version == own.version == 6 and way.is_link_local)):
            raise UserError(f"the gateway must be another address in {own.network}")
        settings.append(f"Gateway={way}")
    settings += [f"DNS={_host(server)}" for server in re.findall(r"[^\s,]+", servers or gateway)]
    return "\n".join(["[Match]", f"Type={LINK_TYPES[kind]}", "Kind=!*", "", "[Network]", *settings, ""])


def saved_address(kind: str) -> list[str]:
    """The address, the gateway and the name servers; nothing for DHCP."""
    values = [" ".join(saved_values(settings_file(kind), key)) for key in ("Address", "Gateway", "DNS")]
    return values if any(values) else []


def settings_file(kind: str) -> Path:
    return FOLDER / f"10-{kind}.network"


def _own_address(text: str) -> IPv4Interface | IPv6Interface:
    try:
        if "/" not in text or "%" in text:
            raise ValueError
        own = ip_interface(text)
    except ValueError:
        raise UserError("ADDRESS is dhcp, or an address with its prefix, such as 192.168.1.50/24") from None
    edges = (own.network.network_address, own.network.broadcast_address)
    if own.ip.is_multicast or own.ip.is_loopback or (own.ip in edges and own.network.num_addresses > 2):
        raise UserError(f"{own} cannot be a box's own address")
    return own


def _host(text: str) -> IPv4Address | IPv6Address:
    try:
        if "%" in text:  # Python takes any text for an IPv6 scope
            raise ValueError
        return ip_address(text)
    except ValueError:
        raise UserError("GATEWAY and DNS are addresses, such as 192.168.1.1") from None


def _text(address: list[int]) -> str:
    return str(ip_address(bytes(address)))


def _listed(texts: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(texts)) or "none"
