"""Joins one Wi-Fi network, open or WPA2, through wpa_supplicant."""

from __future__ import annotations

import hashlib
import re
import time
from collections.abc import Iterator
from pathlib import Path

from appliance.box import network
from appliance.box.programs import call, saved_values
from appliance.errors import UserError
from appliance.writing import remove_durably, write_atomically

SETTINGS = Path("/etc/wpa_supplicant/wpa_supplicant-wlan0.conf")
COUNTRIES = Path("/usr/share/zoneinfo/iso3166.tab")
UNIT = "wpa_supplicant@wlan0.service"
MAX_NAME_BYTES = 32
JOIN_SECONDS = 30


def show() -> Iterator[str]:
    if saved := saved_network():
        yield f"{saved[1]}: {'joined' if _joined() else 'not joined'}"
    else:
        yield "Wi-Fi is off. To use it: wifi join COUNTRY NAME"


def join(country: str, name: str, password: str) -> Iterator[str]:
    settings = supplicant_settings(country, name, password)
    if not network.links("wifi"):
        raise UserError("this box has no Wi-Fi adapter")
    write_atomically(SETTINGS, settings.encode(), 0o600)
    call("systemctl", "restart", UNIT)
    for _ in range(JOIN_SECONDS):
        time.sleep(1)
        if _joined():
            yield f"Joined {name}, and saved. Type network to see the address."
            return
    raise UserError("it has not joined, and keeps trying; check the name and the password, and that it is in range")


def switch_off() -> Iterator[str]:
    remove_durably(SETTINGS)
    call("systemctl", "stop", UNIT)
    yield "Wi-Fi is off, and its password is forgotten."


def supplicant_settings(country: str, name: str, password: str) -> str:
    """The name and the key are in hexadecimal, so that neither can be read as a setting."""
    if country.upper() not in re.findall(r"^[A-Z]{2}", COUNTRIES.read_text(), re.MULTILINE):
        raise UserError("COUNTRY is the code of the country that the box is in, such as US, GB or DE")
    ssid = name.encode()
    if not 0 < len(ssid) <= MAX_NAME_BYTES:
        raise UserError(f"a network's name has 1 to {MAX_NAME_BYTES} bytes")
    if not password:
        key = "key_mgmt=NONE"
    elif re.fullmatch(r"[0-9a-fA-F]{64}", password):
        key = f"psk={password}"
    elif 8 <= len(password.encode()) <= 63:
        key = f"psk={hashlib.pbkdf2_hmac('sha1', password.encode(), ssid, 4096, 32).hex()}"  # IEEE 802.11i
    else:
        raise UserError("a Wi-Fi password has 8 to 63 characters")
    return f"country={country.upper()}\nnetwork={{\nssid={ssid.hex()}\nscan_ssid=1\n{key}\n}}\n"


def saved_network() -> list[str]:
    """The country, the name and the key, which stands for the password; nothing if Wi-Fi is off."""
    country, ssid, key = ("".join(saved_values(SETTINGS, name)) for name in ("country", "ssid", "psk"))
    return [country, bytes.fromhex(ssid).decode(), key] if ssid else []


def _joined() -> bool:
    return any(link["CarrierState"] == "carrier" for link in network.links("wifi"))
