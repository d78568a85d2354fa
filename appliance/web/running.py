"""Keeps the page up while the config has one. No web library is imported until then."""

from __future__ import annotations

import threading
from dataclasses import replace

from appliance.control.following import Follower
from appliance.control.operation import Control
from appliance.errors import UserError
from appliance.reporting.events import BOX
from appliance.reporting.settings import fingerprint
from appliance.service.config import Config

FAULT = "web"
RETRY_SECONDS = 5  # an address may come only with the network


def web_page(control: Control) -> Follower:
    return Follower(control, "web", _version, _keep_up)


def _version(config: Config) -> object:
    if not (web := config.web):
        return None
    return replace(web, password_hash=None), [fingerprint(path) for path in (web.cert_file, web.key_file) if path]


def _keep_up(control: Control, config: Config, stop: threading.Event) -> None:
    from appliance.web.server import serve

    faults = control.reporter.faults
    while config.web and not stop.is_set():
        try:
            serve(control, config.web, stop, lambda: faults.end(BOX, FAULT))
        except UserError as error:
            faults.begin(BOX, FAULT, f"the web page is down: {error}")
            stop.wait(RETRY_SECONDS)
    faults.end(BOX, FAULT)
