"""Reads a command's message, and sees to it that none runs twice."""

from __future__ import annotations

import hashlib
import hmac
import json
from pathlib import Path
from typing import NamedTuple

from appliance.console.editor import MAX_LINE
from appliance.errors import UserError
from appliance.writing import write_atomically

VERSION = 1
FILE_NAME = "commands-done.json"
FRESH_SECONDS = 300
MAX_ID_CHARACTERS = 64
REMEMBERED = 1000
_FORM = 'a command is like {"id": "a1", "time": SECONDS_SINCE_1970, "command": "status"}'


class Order(NamedTuple):
    id: str
    time: object
    command: object
    signature: object


def read_order(payload: str) -> Order:
    """As far as its id, so that any further mistake can be answered to that."""
    try:
        fields = json.loads(payload) if len(payload) < 8 * MAX_LINE else None
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or not isinstance(name := fields.get("id"), str):
        raise UserError(_FORM)
    if not (name.isprintable() and 0 < len(name) <= MAX_ID_CHARACTERS):
        raise UserError(f"an id has 1 to {MAX_ID_CHARACTERS} printable characters")
    return Order(name, fields.get("time"), fields.get("command"), fields.get("signature"))


def checked(order: Order, box: str, secret: str | None, now: float) -> tuple[int, str]:
    """Its time and its command."""
    if not (type(order.time) is int and isinstance(order.command, str)):
        raise UserError(_FORM)
    if not (order.command.strip() and order.command.isprintable() and len(order.command) <= MAX_LINE):
        raise UserError(f"a command is one line of at most {MAX_LINE} characters")
    if secret:
        signed = f"{box}\n{order.id}\n{order.time}\n{order.command}".encode()
        right = hmac.new(secret.encode(), signed, hashlib.sha256).hexdigest()
        if not hmac.compare_digest(right.encode(), str(order.signature).lower().encode(errors="replace")):
            raise UserError("the signature is missing or wrong")
    if not now - FRESH_SECONDS <= order.time <= now + FRESH_SECONDS:
        raise UserError(f"its time is more than {FRESH_SECONDS} s from the box's, which is {now:.0f}")
    return order.time, order.command


class OrdersDone:
    """An id is on the disk before its command runs. What is no newer than a forgotten one is refused too, so that
    nothing runs again whatever happens to the clock."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / FILE_NAME

    def claim(self, name: str, time: int) -> None:
        floor, done = self._read()
        if name in done or time <= floor:
            raise UserError("this command has run already, or may have; give each a new id and the present time")
        done[name] = time
        if len(done) > REMEMBERED:
            floor = done.pop(min(done, key=done.__getitem__))
        try:
            write_atomically(self._path, json.dumps({"version": VERSION, "floor": floor, "done": done}).encode(), 0o600)
        except OSError as error:
            raise UserError(f"no command can run while {self._path} cannot be written: {error.strerror}") from error

    def _read(self) -> tuple[int, dict[str, int]]:
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["version"] == VERSION:
                return int(stored["floor"]), dict(stored["done"])
        except FileNotFoundError:
            return 0, {}
        except (OSError, ValueError, KeyError, TypeError):
            pass
        raise UserError(f"no command can run while {self._path} is damaged, or from a newer tipring; remove it")
