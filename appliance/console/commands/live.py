"""What the commands that take time have in common."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import TypeVar

from appliance.console.command import Pause
from appliance.control.lines import list_lines
from appliance.control.operation import Control, Waiting
from appliance.errors import UserError

R = TypeVar("R")


def result_of(steps: Generator[None, None, R]) -> Generator[Pause, str, R]:
    """Waits for a lasting operation."""
    with closing(steps):
        for _ in (waiting := Waiting(steps)):
            yield Pause()
    return waiting.result


def for_a_while(seconds: float | None) -> Iterator[Pause]:
    """With no seconds, until a key. With them, what is typed meanwhile waits its turn, which suits a script."""
    began = time.monotonic()
    while seconds is None or time.monotonic() - began < seconds:
        yield Pause(until_key=seconds is None)


def parse_seconds(text: str | None) -> int | None:
    if text is not None and not (text.isdecimal() and len(text) < 6):
        raise UserError("SECONDS must be a whole number, such as 10")
    return None if text is None else int(text)


def line_and_seconds(control: Control, name: str = "*", seconds: str | None = None) -> tuple[str, int | None]:
    """A number by itself is the seconds, unless a line has that name."""
    if seconds is None and name.isdecimal() and name not in list_lines(control).lines:
        name, seconds = "*", name
    return name, parse_seconds(seconds)
