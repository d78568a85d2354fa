"""Events as notifications for people.

Apprise runs in a process of its own, and only while something waits. It would add 25 MB to the daemon for good, its
log quotes tokens, and not all of its services give up on a silent server.
"""

from __future__ import annotations

import json
import os
import select
import ssl
import subprocess
import sys
import time
from contextlib import closing, suppress

from appliance.reporting.events import Event
from appliance.reporting.network import tls_context
from appliance.reporting.output import OutputContext
from appliance.reporting.outputs.notify import NotifySettings
from appliance.reporting.request_output import Blame, RefusalError, RequestOutput
from appliance.reporting.settings import ReportingSettings
from appliance.reporting.wording import Notification, notification_of

PATIENCE_SECONDS = 90
CHECK_AFTER_SECONDS = 3  # so that the lines start first


class NotifyOutput(RequestOutput):
    def __init__(self, settings: NotifySettings, context: OutputContext) -> None:
        super().__init__(settings, context)
        self._settings = settings
        self._box = context.reporting.name
        self._sender: Sender | None = None
        self._check_at: float | None = time.monotonic() + CHECK_AFTER_SECONDS

    def follow(self, reporting: ReportingSettings) -> None:
        self._box = reporting.name

    def _tend(self) -> None:
        """A mistyped address is a fault before the first alert."""
        if self._check_at is not None and time.monotonic() >= self._check_at:
            self._ask(None)

    def _next_chore_at(self) -> float | None:
        return self._check_at

    def _post(self, event: Event) -> None:
        self._ask(notification_of(event, self._box, self._settings.zone(), time.time()))

    def _ask(self, notification: Notification | None) -> None:
        self._sender = self._sender or Sender(self._settings)
        try:
            self._sender.ask(notification)
            self._check_at = None
        finally:
            if not self._sender.alive:
                self._disconnect()

    def _disconnect(self) -> None:
        if self._sender:
            self._sender.close()
        self._sender = None


class Sender:
    """The process. The address goes through a pipe, as any user can read a command line."""

    def __init__(self, settings: NotifySettings) -> None:
        self._url = settings.url
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        if settings.ca_file:
            tls_context(settings.table, settings.ca_file)  # which names a mistake in it
        if authorities := settings.ca_file or ssl.get_default_verify_paths().cafile:
            environment |= dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"], str(authorities))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.sender"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            process_group=0,  # spared a terminal's Ctrl-C, it can send the last notification
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, notification: Notification | None) -> None:
        """With none, it only checks the address. Raises RefusalError."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests
        assert answers
        with suppress(BrokenPipeError):
            requests.write(f"{json.dumps([self._url, notification])}\n".encode())
            requests.flush()
        poller = select.poll()
        poller.register(answers, select.POLLIN)
        if not poller.poll(1000 * PATIENCE_SECONDS):
            self.close()
            raise RefusalError(f"no answer in {PATIENCE_SECONDS} s", Blame.RECEIVER)
        if not (line := answers.readline()):
            self.close()
            raise RefusalError("Apprise ended unexpectedly; is it installed, and is there memory?", Blame.UNCLEAR)
        if refusal := json.loads(line):
            text, blame, delay = refusal
            raise RefusalError(text, Blame[blame], delay)

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError), self._process:  # which closes the pipes, and waits
            pass


def check_address(settings: NotifySettings) -> None:
    with closing(Sender(settings)) as sender:
        sender.ask(None)
