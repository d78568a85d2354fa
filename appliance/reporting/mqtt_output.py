"""Events on MQTT, with the box's availability and its announcements to Home Assistant."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from appliance.reporting import home_assistant
from appliance.reporting.events import Event
from appliance.reporting.faults import Faults
from appliance.reporting.output import Output, OutputError
from appliance.reporting.settings import MqttSettings
from appliance.reporting.storage.outbox import Outbox
from appliance.reporting.topics import OFFLINE, ONLINE, availability_topic, event_topic

if TYPE_CHECKING:
    from appliance.reporting.broker import BrokerConnection

MAX_TRIES_TO_ANNOUNCE = 2


class MqttOutput(Output):
    _broker: BrokerConnection

    def __init__(self, settings: MqttSettings, box: str, outbox: Outbox, faults: Faults) -> None:
        super().__init__("mqtt", f"broker {settings.url}", outbox, faults)
        self._settings = settings
        self._box = box
        self._open = False
        self._announcing = False
        self._tries_to_announce = 0
        self._announcements: dict[str, str] = {}
        self._announced: dict[str, str] = {}

    def announce(self, lines: tuple[str, ...]) -> None:
        if self._settings.discovery:
            self._announcements = home_assistant.announcements(self._settings.discovery_prefix, self._box, lines)
            self.wake()

    def _connect(self) -> None:
        from appliance.reporting.broker import BrokerConnection, Message  # slow, so on this thread

        will = Message(availability_topic(self._box), OFFLINE, retain=True)
        self._broker = BrokerConnection(self._settings, _client_id(self._box), will, self.wake)
        self._open, self._announced = True, {}
        self._retain({will.topic: ONLINE})
        # Some brokers hang up on a topic that their rules forbid. Events matter more than announcements.
        self._announcing = self._settings.discovery and self._tries_to_announce < MAX_TRIES_TO_ANNOUNCE
        self._tries_to_announce = self._tries_to_announce + 1 if self._announcing else 0
        if self._announcing:
            self._broker.subscribe(home_assistant.birth_topic(self._settings.discovery_prefix))
            self._broker.subscribe(home_assistant.own_announcements(self._settings.discovery_prefix, self._box))

    def _tend(self) -> None:
        """Announces what is new, and withdraws lines that are gone, even those of an earlier run."""
        self._broker.check()
        if not self._announcing:
            return
        wanted = self._announcements
        stale = set(self._announced)
        while self._broker.inbox:
            message = self._broker.inbox.popleft()
            if message.topic != home_assistant.birth_topic(self._settings.discovery_prefix):
                stale |= {message.topic} if message.retain and message.payload else set()
            elif message.payload == ONLINE.encode() and not message.retain:
                self._announced = {}
        if wanted is not self._announced or len(stale) > len(wanted):
            news = {topic: payload for topic, payload in wanted.items() if topic not in self._announced}
            self._retain(news | dict.fromkeys(stale - wanted.keys(), ""))
            self._announced, self._tries_to_announce = wanted, 0

    def _send(self, events: list[Event]) -> Iterator[Event]:
        from appliance.reporting.broker import Message

        messages = [Message(event_topic(self._box, event.line, event.type), event.to_json()) for event in events]
        for event, message, refusal in zip(events, messages, self._broker.publish(messages), strict=True):
            if refusal:
                raise OutputError(f"it refuses events on {message.topic} ({refusal}); check its access rules")
            yield event

    def _disconnect(self) -> None:
        if not self._open:
            return
        self._open = orderly = False
        if self._ending.is_set():
            with suppress(OutputError):
                self._retain({availability_topic(self._box): OFFLINE})
                orderly = True
        self._broker.close(orderly=orderly)

    def _retain(self, payloads: dict[str, str]) -> None:
        """A broker that refuses these still gets the events."""
        from appliance.reporting.broker import Message

        list(self._broker.publish(Message(topic, payload, retain=True) for topic, payload in payloads.items()))


def _client_id(box: str) -> str:
    """The same at each start, so that a new connection ends the old one; different on two boxes of one name."""
    try:
        machine = Path("/etc/machine-id").read_text()
    except OSError:
        machine = str(uuid.getnode())
    return "tipring" + hashlib.sha256(f"{machine}{box}".encode()).hexdigest()[:16]  # every broker takes 23 letters
