"""The box itself. The daemon may change none of this, so it asks the image's helper, appliance.box.helper."""

from __future__ import annotations

import json
import os
import select
import socket
import time
from collections.abc import Generator
from datetime import UTC, datetime
from typing import NamedTuple

from appliance.control.operation import Control, Waiting, lasting, operation
from appliance.errors import UserError
from appliance.reporting.clock import time_source

HELPER_SOCKET = "/run/tipring-box.sock"


class BoxTime(NamedTuple):
    time: datetime
    source: str | None
    uncertain: bool


class HelperAnswer(NamedTuple):
    text: list[str]


@operation
def box_time(control: Control) -> BoxTime:
    return BoxTime(datetime.now(UTC), time_source(), control.reporter.health().time_uncertain)


@lasting
def ask_helper(control: Control, action: str, *arguments: str) -> Generator[None, None, HelperAnswer]:
    """`action` is one of the helper's ACTIONS, which checks the arguments."""
    with socket.socket(socket.AF_UNIX) as helper:
        try:
            helper.connect(HELPER_SOCKET)
        except FileNotFoundError:
            raise UserError("this needs tipring's SD-card image; here, use the system's own tools") from None
        helper.sendall(json.dumps([action, *arguments]).encode() + b"\n")
        poller = select.poll()
        poller.register(helper, select.POLLIN)
        while not poller.poll(0):
            yield
        with helper.makefile() as reply:
            answer = json.loads(reply.readline() or '{"error": "the box gave no answer"}')
    if "error" in answer:
        raise UserError(answer["error"])
    return HelperAnswer(answer["lines"])


def system_settings(control: Control) -> dict[str, list[str]] | None:
    """They hold the Wi-Fi key, so they are only for a backup. Off the image there are none."""
    if not os.path.exists(HELPER_SOCKET):
        return None
    for _ in (asking := Waiting(ask_helper(control, "system settings"))):
        time.sleep(0.02)
    return dict(json.loads(asking.result.text[0]))


@lasting
def reboot(control: Control, *, force: bool = False) -> Generator[None, None, HelperAnswer]:
    if control.running.unsaved and not force:
        raise UserError("there are unsaved changes: type save first, or reboot force to drop them")
    return (yield from ask_helper(control, "reboot"))
