"""Sets the time of day, and the server that keeps it."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from appliance.box.programs import call, saved_values
from appliance.errors import UserError
from appliance.reporting.clock import EARLIEST_BELIEVABLE
from appliance.writing import remove_durably, write_atomically

SERVER_SETTINGS = Path("/etc/systemd/timesyncd.conf.d/server.conf")
UNIT = "systemd-timesyncd.service"
LAST_YEAR = 2099


def set_time(text: str) -> Iterator[str]:
    moment = parse_time(text)
    time.clock_settime(time.CLOCK_REALTIME, moment.timestamp())
    yield f"The time is {moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC."


def parse_time(text: str) -> datetime:
    try:
        if ":" not in text:
            raise ValueError
        spaced = re.sub(r" (?=\d:)", " 0", " ".join(text.upper().split()))
        moment = datetime.fromisoformat(re.sub(r" ?(UTC|Z)$| (?=[+-])", "", spaced))
    except ValueError:
        raise UserError("write the time as 2027-03-31 14:05, in UTC, or as 2027-03-31 10:05 -04:00") from None
    moment = moment.replace(tzinfo=moment.tzinfo or UTC)
    if moment.year > LAST_YEAR or moment.timestamp() < EARLIEST_BELIEVABLE:
        raise UserError(f"{moment.year} cannot be the year")
    return moment


def set_server(host: str) -> Iterator[str]:
    if host.lower() == "default":
        remove_durably(SERVER_SETTINGS)
    else:
        write_atomically(SERVER_SETTINGS, server_settings(host).encode(), 0o644)
    call("systemctl", "restart", UNIT)
    yield "The time server is set and saved."


def server_settings(host: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9.:-]{1,253}", host):
        raise UserError("HOST is a name, an address, or default")
    return f"[Time]\nNTP={host}\n"


def saved_server() -> list[str]:
    return saved_values(SERVER_SETTINGS, "NTP")
