"""Events as JSON, each in an HTTP POST."""

from __future__ import annotations

import select
import string
from base64 import b64encode
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.parse import quote, unquote_to_bytes

from appliance.reporting.events import Event
from appliance.reporting.network import explain, tls_context
from appliance.reporting.output import OutputContext
from appliance.reporting.outputs.webhook import WebhookSettings
from appliance.reporting.request_output import Blame, RefusalError, RequestOutput, http_refusal

PATIENCE_SECONDS = 15
MAX_ANSWER_BYTES = 65536
ABOUT_THE_EVENT = (400, 409, 413, 422)


class WebhookOutput(RequestOutput):
    """It follows no redirection, which would hand the event and the token to another host, or turn it into a GET."""

    def __init__(self, settings: WebhookSettings, context: OutputContext) -> None:
        super().__init__(settings, context)
        self._settings = settings
        self._connection: HTTPConnection | None = None
        address = settings.address
        self._path = quote((address.path or "/") + f"?{address.query}" * bool(address.query), string.punctuation)
        self._headers = {"Content-Type": "application/json", "User-Agent": "tipring"}
        if address.username:
            login = unquote_to_bytes(f"{address.username}:{address.password or ''}")
            self._headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        elif settings.authorization:
            self._headers["Authorization"] = settings.authorization.strip()

    def _post(self, event: Event) -> None:
        answer = self._request(event)
        if answer.status // 100 != 2:
            refusal = http_refusal(answer.status, answer.getheader("Retry-After"), self._settings.table)
            if answer.status in ABOUT_THE_EVENT:
                refusal.blame = Blame.EVENT
            raise refusal

    def _request(self, event: Event) -> HTTPResponse:
        if not (self._connection and _is_usable(self._connection)):
            self._disconnect()
            self._connection = connect(self._settings)
        connection, headers = self._connection, self._headers | {"Idempotency-Key": f'"{event.id}"'}
        try:
            connection.request("POST", self._path, event.to_json().encode(), headers)
            answer = connection.getresponse()
        except (OSError, HTTPException) as error:
            self._disconnect()
            raise RefusalError(explain(error, self._settings.table), Blame.RECEIVER) from None
        with suppress(OSError, HTTPException, ValueError):  # the status has said it all
            if answer.length is not None:  # else it may never end
                answer.read(MAX_ANSWER_BYTES)
        if not answer.isclosed():
            answer.close()
            self._disconnect()
        return answer

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def connect(settings: WebhookSettings) -> HTTPConnection:
    """Raises OutputError."""
    address = settings.address
    host, secure = address.hostname or "", address.scheme == "https"
    port = address.port or (443 if secure else 80)
    if secure:
        context = tls_context(settings.table, settings.ca_file)
        connection: HTTPConnection = HTTPSConnection(host, port, timeout=PATIENCE_SECONDS, context=context)
    else:
        connection = HTTPConnection(host, port, timeout=PATIENCE_SECONDS)
    try:
        connection.connect()
    except OSError as error:
        connection.close()
        raise RefusalError(explain(error, settings.table), Blame.RECEIVER) from None
    return connection


def _is_usable(connection: HTTPConnection) -> bool:
    """Between answers, only a server's hanging up can be read."""
    if not connection.sock:
        return False
    poller = select.poll()
    poller.register(connection.sock, select.POLLIN)
    return not poller.poll(0)
