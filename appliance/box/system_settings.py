"""The network's and the clock's settings as plain values, for a backup to carry to a new card."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from appliance.box import clock, network, wifi
from appliance.box.programs import call
from appliance.errors import UserError
from appliance.writing import remove_durably, write_atomically

Values = dict[str, list[str]]  # each setting's arguments, as at the console; one at its default is left out
Files = dict[Path, str | None]  # None for one that is to go

WIFI_NETWORK, TIME_SERVER = "wifi network", "time server"
_ADAPTER = Path("/sys/class/net/wlan0")


def tell() -> Iterator[str]:
    values = {kind: network.saved_address(kind) for kind in network.LINK_TYPES}
    values |= {WIFI_NETWORK: wifi.saved_network(), TIME_SERVER: clock.saved_server()}
    yield json.dumps({name: arguments for name, arguments in values.items() if arguments})


def checked_files(values: Values) -> Files:
    """The values pass the checks that typed ones do."""
    files: Files = {}
    try:
        for kind in network.LINK_TYPES:
            files[network.settings_file(kind)] = network.fixed_settings(kind, *values[kind]) if kind in values else None
        files[wifi.SETTINGS] = wifi.supplicant_settings(*values[WIFI_NETWORK]) if WIFI_NETWORK in values else None
        files[clock.SERVER_SETTINGS] = clock.server_settings(*values[TIME_SERVER]) if TIME_SERVER in values else None
    except (UserError, TypeError, AttributeError, UnicodeError) as error:
        raise UserError(f"its network settings are wrong: {error}") from error
    return files


def put_in_force(files: Files) -> None:
    for path, text in files.items():
        if text:
            write_atomically(path, text.encode(), 0o600 if path == wifi.SETTINGS else 0o644)
        else:
            remove_durably(path)
    with_adapter = [wifi.UNIT] if _ADAPTER.exists() else []  # udev starts it for one that comes later
    call("systemctl", "restart", "--no-block", "systemd-networkd.service", clock.UNIT, *with_adapter)
