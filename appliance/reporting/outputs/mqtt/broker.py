"""One connection to an MQTT broker. It is never reused, as paho would resend from a queue of its own."""

from __future__ import annotations

import socket
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from appliance.reporting.network import explain, tls_context
from appliance.reporting.output import OutputError
from appliance.reporting.outputs.mqtt import MqttSettings
from appliance.reporting.outputs.mqtt.topics import Message

KEEPALIVE_SECONDS = 30
CONNECT_SECONDS = 5
ACKNOWLEDGE_SECONDS = 20
MAX_IN_FLIGHT = 20
UNSUPPORTED_VERSION = 132
SESSION_TAKEN_OVER = 142
LOGIN_REFUSED = (134, 135)


class _NotUnderstoodError(OutputError):
    """How a broker may answer a version of MQTT that it does not know."""


class BrokerConnection:
    """Its methods raise OutputError. `changed` is called on paho's thread when a message arrives or the link drops."""

    def __init__(self, settings: MqttSettings, client_id: str, will: Message | None, changed: Callable[[], None]):
        self.inbox: deque[Message] = deque()
        self.taken_over = False  # another client has come with this one's id
        self._settings = settings
        self._changed = changed
        self._condition = threading.Condition()
        self._answers: dict[int, ReasonCode] = {}
        self._window = MAX_IN_FLIGHT
        try:  # version 5 first: an older one acknowledges even what the broker's access rules throw away
            self._open(MQTTProtocolVersion.MQTTv5, client_id, will)
        except _NotUnderstoodError:
            self._open(MQTTProtocolVersion.MQTTv311, client_id, will)

    def subscribe(self, topic_filter: str) -> None:
        self._client.subscribe(topic_filter)

    def check(self) -> None:
        if self._lost:
            raise OutputError("the connection was lost")

    def publish(self, messages: Iterable[Message]) -> Iterator[str | None]:
        """At QoS 1. Yields, for each message in order, None once the broker has it, or why the broker refused it."""
        in_flight: deque[int] = deque()
        for message in messages:
            if len(in_flight) == self._window:
                yield self._answer(in_flight.popleft())
            in_flight.append(self._client.publish(message.topic, message.payload, 1, message.retain).mid)
        while in_flight:
            yield self._answer(in_flight.popleft())

    def close(self, *, orderly: bool) -> None:
        """Unless it is orderly, the broker publishes the will."""
        client = self._client
        client.on_disconnect = None
        if orderly:
            client.disconnect()
        elif isinstance(link := client.socket(), socket.socket):
            with suppress(OSError):
                socket.socket.shutdown(link, socket.SHUT_RDWR)  # under TLS, whose state paho's thread is using
        with suppress(AttributeError):  # paho's thread forgets itself as it ends, which can be during this call
            client.loop_stop()

    def _open(self, version: MQTTProtocolVersion, client_id: str, will: Message | None) -> None:
        settings, address = self._settings, self._settings.address
        self._verdict: ReasonCode | None = None
        self._lost = False
        self._client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=version, reconnect_on_failure=False)
        client = self._client
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish, client.on_message = self._on_publish, self._on_message
        if settings.username or settings.password:
            client.username_pw_set(settings.username or "", settings.password)
        if address.tls:
            client.tls_set_context(tls_context(settings.table, settings.ca_file, settings.cert_file, settings.key_file))
        if will:
            client.will_set(will.topic, will.payload, 1, will.retain)
        try:
            client.connect(address.host, address.port, KEEPALIVE_SECONDS)
        except OSError as error:
            raise OutputError(explain(error, settings.table, "broker")) from error
        if isinstance(link := client.socket(), socket.socket):
            with suppress(OSError):
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        client.loop_start()
        with self._condition:
            self._condition.wait_for(lambda: self._verdict is not None or self._lost, CONNECT_SECONDS)
        if self._verdict is None or self._verdict.is_failure:
            refusal = self._refusal()
            self.close(orderly=False)
            raise refusal

    def _refusal(self) -> OutputError:
        if self._verdict is None and not self._lost:
            return _NotUnderstoodError("it does not answer as an MQTT broker would; check the port in mqtt.url")
        if self._verdict is None:
            tls = self._settings.address.tls
            need = "a client certificate (mqtt.cert_file and mqtt.key_file)" if tls else "TLS (mqtts:// in mqtt.url)"
            return _NotUnderstoodError(f"it hung up before the login; it may need {need}")
        if self._verdict.value in LOGIN_REFUSED:
            return OutputError("the login was refused; check mqtt.username and mqtt.password")
        kind = _NotUnderstoodError if self._verdict.value == UNSUPPORTED_VERSION else OutputError
        return kind(f"the connection was refused: {self._verdict}")

    def _answer(self, message_id: int) -> str | None:
        with self._condition:
            self._condition.wait_for(lambda: message_id in self._answers or self._lost, ACKNOWLEDGE_SECONDS)
            answer = self._answers.pop(message_id, None)
        if answer is None:
            self.check()
            raise OutputError(f"it has acknowledged nothing for {ACKNOWLEDGE_SECONDS} s")
        return str(answer) if answer.is_failure else None

    def _on_connect(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, offer: Properties | None
    ) -> None:
        with self._condition:
            self._window = min(MAX_IN_FLIGHT, getattr(offer, "ReceiveMaximum", MAX_IN_FLIGHT))
            self._verdict = reason
            self._condition.notify_all()

    def _on_disconnect(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        with self._condition:
            self._lost, self.taken_over = True, reason.value == SESSION_TAKEN_OVER
            self._condition.notify_all()
        self._changed()

    def _on_publish(self, _client: Client, _data: Any, message_id: int, reason: ReasonCode, _properties: Any) -> None:
        with self._condition:
            self._answers[message_id] = reason
            self._condition.notify_all()

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        self.inbox.append(Message(message.topic, message.payload.decode(errors="replace"), bool(message.retain)))
        self._changed()
