"""Serves the page on an event loop of its own, so that no browser can hold up the daemon's."""

from __future__ import annotations

import asyncio
import logging
import os
import socket
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from appliance.control.operation import Control
from appliance.control.web_access import certificate_files
from appliance.errors import UserError
from appliance.service.config.web import WebSettings
from appliance.web.connections import Connections
from appliance.web.site import Site

THREADS = 4
TICK_SECONDS = 0.25

_unlogged = logging.Logger("web", logging.CRITICAL)  # a stranger's malformed requests must not fill the journal


def serve(control: Control, settings: WebSettings, stop: threading.Event, listening: Callable[[], None]) -> None:
    """Until `stop` is set. Raises UserError."""
    tls = _tls_context(control, settings) if settings.uses_tls else None
    ip, port = settings.ip, settings.port
    family, both = (socket.AF_INET6, ip.is_unspecified) if ip.version == 6 else (socket.AF_INET, False)
    try:
        listener = socket.create_server((str(ip), port), family=family, dualstack_ipv6=both)
    except (OSError, ValueError) as error:
        reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise UserError(f"cannot listen on port {port} of {ip}: {reason}") from error
    with listener:
        listener.setblocking(False)
        listening()
        asyncio.run(_run(control, settings, Connections(listener, tls), stop))


async def _run(control: Control, settings: WebSettings, connections: Connections, stop: threading.Event) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS, "web"))
    application = Site(control, settings, connections.trust).application()
    runner = web.AppRunner(application, access_log=None, logger=_unlogged, auto_decompress=False, shutdown_timeout=1)
    await runner.setup()
    assert runner.server
    accepting = asyncio.create_task(connections.accept(runner.server))
    while not stop.is_set():
        await asyncio.sleep(TICK_SECONDS)
        connections.drop_overdue()
    accepting.cancel()
    await runner.cleanup()
    connections.drop_all()


def _tls_context(control: Control, settings: WebSettings) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate, key = certificate_files(control, settings)
    try:
        context.load_cert_chain(certificate, key, password=b"")
    except OSError as error:
        raise UserError(f"{certificate} and its key must be readable, in PEM form, with no passphrase") from error
    return context
