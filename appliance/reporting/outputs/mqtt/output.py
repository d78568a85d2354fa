"""Events on MQTT, with the box's availability and all that Home Assistant needs."""

from __future__ import annotations

import hashlib
import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from time import monotonic
from typing import TYPE_CHECKING

from appliance.reporting.events import BOX, Event
from appliance.reporting.output import BATCH, STEADY_SECONDS, Output, OutputContext, OutputError
from appliance.reporting.outputs.mqtt import MqttSettings, home_assistant
from appliance.reporting.outputs.mqtt.catching_up import CatchUp
from appliance.reporting.outputs.mqtt.presence import Presence
from appliance.reporting.outputs.mqtt.topics import OFFLINE, ONLINE, Message, availability_topic, event_topic
from appliance.reporting.settings import ReportingSettings

if TYPE_CHECKING:
    from appliance.reporting.outputs.mqtt.broker import BrokerConnection

MAX_TRIES_AT_EXTRAS = 2
NAMESAKE = "name"  # the kind of fault


class MqttOutput(Output):
    acknowledged = True
    _broker: BrokerConnection

    def __init__(self, settings: MqttSettings, context: OutputContext) -> None:
        super().__init__(context)
        self._settings = settings
        self._box = context.reporting.name
        self._availability = availability_topic(self._box)
        # The same after any restart, so that a new connection ends the old one.
        self._client_id = _client_id(f"{socket.gethostname()} {context.state_dir.absolute()} {self._box}".encode())
        self._connected_at: float | None = None
        self._short_connections = 0
        self._extras = False  # subscribing and announcing
        self._tries_at_extras = 0
        self._provisional = False
        self._left_over: set[str] = set()  # topics of announcements that the broker had from earlier
        self._announcements: dict[str, str] = {}
        self._announced: dict[str, str] = {}
        self._catch_up = CatchUp(self._outbox.notes, self._outbox.cursor(self._cursor), monotonic())

    def follow(self, reporting: ReportingSettings) -> None:
        self._provisional = reporting.provisional
        if self._settings.discovery:
            prefix = self._settings.discovery_prefix
            self._announcements = home_assistant.announcements(prefix, self._box, reporting.lines)
            self.wake()

    def stop(self) -> None:
        super().stop()
        self._faults.end(BOX, NAMESAKE)

    def _connect(self) -> None:
        from appliance.reporting.outputs.mqtt.broker import BrokerConnection  # slow, so on this thread

        will = Message(self._availability, OFFLINE, retain=True)
        self._broker = BrokerConnection(self._settings, self._client_id, will, self.wake)
        self._connected_at, self._announced, self._presence = monotonic(), {}, Presence()
        self._catch_up.connected(monotonic())
        # Some brokers hang up on a topic that their rules forbid. Events matter more than the rest.
        self._extras = self._tries_at_extras < MAX_TRIES_AT_EXTRAS
        self._tries_at_extras = self._tries_at_extras + 1 if self._extras else 0
        if self._extras:
            self._broker.subscribe(self._availability)
        if self._extras and self._settings.discovery:
            self._broker.subscribe(home_assistant.birth_topic(self._settings.discovery_prefix))
            self._broker.subscribe(home_assistant.own_announcements(self._settings.discovery_prefix, self._box))

    def _tend(self) -> None:
        self._broker.check()
        self._read_inbox()
        if self._presence.must_say_online:
            (refusal,) = self._broker.publish([Message(self._availability, ONLINE, retain=True)])
            self._presence.said_online(accepted=not refusal)
        self._tell_of_namesake()
        if self._extras:
            self._announce()
            self._tries_at_extras = 0
        if self._catch_up.due_at is not None and monotonic() >= self._catch_up.due_at:
            self._send_again()

    def _next_chore_at(self) -> float | None:
        return self._catch_up.due_at

    def _read_inbox(self) -> None:
        while self._broker.inbox:
            topic, payload, retained = self._broker.inbox.popleft()
            if topic == self._availability:
                if not retained:
                    self._presence.hear(payload)
            elif topic != home_assistant.birth_topic(self._settings.discovery_prefix):
                self._left_over |= {topic} if retained and payload else set()
            elif payload == OFFLINE:
                self._catch_up.left(monotonic(), just_now=not retained)
            elif payload == ONLINE and not retained:
                self._announced = {}
                self._catch_up.arrived(monotonic())

    def _tell_of_namesake(self) -> None:
        if self._presence.has_namesake and not self._stopped:
            advice = "their events are mixed up; give each its own `name`"
            self._faults.begin(BOX, NAMESAKE, f"another box on the broker is named {self._box!r} too, so {advice}")
        else:
            self._faults.end(BOX, NAMESAKE)

    def _announce(self) -> None:
        """Announces what is new, and withdraws lines that are gone, even those of an earlier run."""
        wanted = self._announcements
        gone = set() if self._provisional else (self._left_over | self._announced.keys()) - wanted.keys()
        if wanted is not self._announced or gone:
            news = {topic: payload for topic, payload in wanted.items() if self._announced.get(topic) != payload}
            self._retain(news | dict.fromkeys(gone, ""))
            self._announced = wanted
            self._left_over -= gone

    def _send_again(self) -> None:
        after, through = self._catch_up.had_through, self._outbox.cursor(self._cursor)
        while events := [event for event in self._outbox.read(after, BATCH) if (event.seq or 0) <= through]:
            list(self._publish([event for event in events if event.type in home_assistant.EVENT_ENTITIES]))
            after = events[-1].seq or through
        self._catch_up.caught_up(through, monotonic())

    def _send(self, events: list[Event]) -> Iterator[Event]:
        # After a refusal the first goes alone, or a change of the broker's rules could let the rest overtake it.
        alone = 1 if self._problem else 0
        for event in chain(self._publish(events[:alone]), self._publish(events[alone:])):
            if event.seq is not None:
                self._catch_up.published(event.seq, monotonic())
            yield event

    def _publish(self, events: list[Event]) -> Iterator[Event]:
        messages = [Message(event_topic(self._box, event.line, event.type), event.to_json()) for event in events]
        for event, message, refusal in zip(events, messages, self._broker.publish(messages), strict=True):
            if refusal:
                raise OutputError(f"it refuses events on {message.topic} ({refusal}); check its access rules")
            yield event

    def _disconnect(self) -> None:
        if self._connected_at is None:
            return
        self._catch_up.disconnected(monotonic())
        self._short_connections = (
            self._short_connections + 1 if monotonic() - self._connected_at < STEADY_SECONDS else 0
        )
        if self._broker.taken_over or self._short_connections > 1:
            # A clone with the same id may be throwing it off. With another, both stay and can name the cause.
            self._client_id = _client_id(os.urandom(16))
        self._connected_at, orderly = None, False
        if self._ending.is_set():
            with suppress(OutputError):
                self._retain({self._availability: OFFLINE})
                orderly = True
        self._broker.close(orderly=orderly)

    def _retain(self, payloads: dict[str, str]) -> None:
        """A broker that refuses these still gets the events."""
        list(self._broker.publish(Message(topic, payload, retain=True) for topic, payload in payloads.items()))


def _client_id(seed: bytes) -> str:
    return "tipring" + hashlib.sha256(seed).hexdigest()[:16]  # every broker takes 23 letters
