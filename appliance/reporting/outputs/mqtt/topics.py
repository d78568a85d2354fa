"""Where things are published."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import quote

ONLINE = "online"
OFFLINE = "offline"


class Message(NamedTuple):
    topic: str
    payload: str
    retain: bool = False


def event_topic(box: str, line: str, event_type: str) -> str:
    return f"tipring/{_level(box)}/{_level(line)}/{event_type}"


def availability_topic(box: str) -> str:
    return f"tipring/{_level(box)}/availability"


def command_topic(box: str) -> str:
    return f"tipring/{_level(box)}/command"


def reply_topic(box: str) -> str:
    return f"tipring/{_level(box)}/reply"


def _level(name: str) -> str:
    """A name stays one level, with no wildcard and nothing that a broker refuses."""
    return "".join(
        quote(letter, safe="") if letter in "/+#%" or not letter.isprintable() else letter for letter in name
    )
