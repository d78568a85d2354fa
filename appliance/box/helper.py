"""Serves one request of the unprivileged daemon, as root. systemd starts it for each connection to its socket.

A request is a JSON list of strings on one line: an action's name, then its arguments. Each action checks its own
arguments, and writes only values that it has parsed. The answer is {"lines": [...]} or {"error": "..."}.
"""

from __future__ import annotations

import inspect
import json
import sys
from collections.abc import Callable, Iterable

from appliance.box import clock, network, system_settings, wifi
from appliance.box.programs import call
from appliance.errors import UserError

MAX_REQUEST_BYTES = 1 << 16


def reboot() -> Iterable[str]:
    call("systemctl", "start", "--no-block", "--job-mode=replace-irreversibly", "reboot.target")
    yield "Rebooting."


ACTIONS: dict[str, Callable[..., Iterable[str]]] = {
    "network": network.show,
    "network set": network.set_address,
    "wifi": wifi.show,
    "wifi join": wifi.join,
    "wifi off": wifi.switch_off,
    "time set": clock.set_time,
    "time server": clock.set_server,
    "system settings": system_settings.tell,
    "reboot": reboot,
}


def answer(request: bytes) -> dict[str, object]:
    try:
        name, *arguments = json.loads(request)
        action = ACTIONS[name]
        inspect.signature(action).bind(*arguments)
        "".join(arguments).encode()  # raises unless all are text
    except (ValueError, TypeError, KeyError, RecursionError):
        return {"error": "the box does not know this request"}
    try:
        return {"lines": list(action(*arguments))}
    except (UserError, OSError) as error:
        return {"error": str(error)}


if __name__ == "__main__":
    print(json.dumps(answer(sys.stdin.buffer.readline(MAX_REQUEST_BYTES))))
