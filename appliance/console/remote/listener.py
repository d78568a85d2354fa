"""Takes commands from the broker and publishes the replies, on a connection of its own, so that no event waits."""

from __future__ import annotations

import json
import logging
import os
import threading
import time
from collections import deque
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from appliance.console.command import Ask, CommandTable, Data, Pause
from appliance.console.commands import backups
from appliance.console.commands.table import GROUPS
from appliance.console.remote.orders import OrdersDone, checked, read_order
from appliance.console.session import TICK_SECONDS
from appliance.console.typed_values import split_assignment
from appliance.control.operation import Control, as_data
from appliance.errors import UserError
from appliance.reporting.output import OutputError
from appliance.reporting.outputs.mqtt import MqttSettings
from appliance.reporting.outputs.mqtt.broker import BrokerConnection
from appliance.reporting.outputs.mqtt.topics import Message, command_topic, reply_topic
from appliance.service.config.dotted_keys import DottedKey
from firmware_iface.errors import SourceError

RETRY_SECONDS = 3
LOOK_SECONDS = 0.5
LONGEST_SECONDS = 60
MAX_WAITING = 100
_NAMING_FILES = ("grammar", "model", "known_files", "blocked_files")  # besides keys that are paths

log = logging.getLogger(__name__)


def listen(control: Control, mqtt: MqttSettings, box: str, stop: threading.Event) -> None:
    commands, news = RemoteCommands(control, box, mqtt.command_secret), threading.Event()
    while not stop.is_set():
        with suppress(OutputError):  # the output for events tells of a broker that is away
            broker = BrokerConnection(mqtt, f"tipring{os.urandom(8).hex()}", None, news.set)
            try:
                broker.inbox = deque(maxlen=MAX_WAITING)
                broker.subscribe(command_topic(box))
                while not stop.is_set():
                    news.clear()
                    broker.check()
                    if not broker.inbox:
                        news.wait(LOOK_SECONDS)
                    elif (message := broker.inbox.popleft()).payload and not message.retain:
                        list(broker.publish([Message(reply_topic(box), json.dumps(commands.answer(message.payload)))]))
            finally:
                broker.close(orderly=True)
        stop.wait(RETRY_SECONDS)


class _Told(NamedTuple):
    results: list[object]
    text: list[str]


class RemoteCommands:
    def __init__(self, control: Control, box: str, secret: str | None) -> None:
        self._table = CommandTable(control, [group for group in GROUPS if group is not backups.GROUP], {})
        self._done = OrdersDone(control.state_dir)
        self._box, self._secret = box, secret

    def answer(self, payload: str) -> dict[str, object]:
        name, told = None, _Told([], [])
        try:
            name = (order := read_order(payload)).id
            sent, command = checked(order, self._box, self._secret, time.time())
            self._done.claim(name, sent)
            self._run(command, told)
            return {"id": name, "ok": True, **told._asdict()}
        except (UserError, SourceError, OSError) as error:
            problem = str(error)
        except Exception:
            log.exception("a command from the broker failed")
            problem = "the command failed unexpectedly; the journal has the details"
        # `doctor` and `test` fail only after they have said what is wrong.
        return {"id": name, "ok": False, "error": problem, **(told._asdict() if told.results else {})}

    def _run(self, command: str, told: _Told) -> None:
        _refuse_naming_files(command)
        deadline = time.monotonic() + LONGEST_SECONDS
        with closing(self._table.start(command)) as steps:
            for step in steps:
                match step:
                    case Data(result):
                        told.results.append(as_data(result))
                    case str():
                        told.text.append(step)
                    case Ask():
                        raise UserError("this command asks a question, so it needs the console itself")
                    case Pause(until_key=True):
                        raise UserError("say for how many seconds")
                    case Pause() if time.monotonic() > deadline:
                        raise UserError(f"it was stopped at the limit of {LONGEST_SECONDS} s")
                    case Pause():
                        time.sleep(TICK_SECONDS)


def _refuse_naming_files(command: str) -> None:
    """A private key that was named as a list of phrases would come back in a reply."""
    verb, _, rest = command.strip().partition(" ")
    key = DottedKey.read(split_assignment(rest.strip()).key)
    if verb.lower() == "set" and key.is_declared and (key.setting.kind is Path or key.key in _NAMING_FILES):
        raise UserError(f"{key} names a file, which only the console itself may do")
