"""Asterisk's FastAGI protocol, without I/O: a request of `agi_name: value` lines, then commands and their results."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from firmware_iface.errors import SourceError

GREETING = b"agi_network: yes"

_MAX_REQUEST_BYTES = 16000


class Request(NamedTuple):
    script: str
    arguments: list[str]
    channel: Mapping[str, str]
    """What Asterisk says of the channel that asks, such as "callerid". What it does not know is left out."""


class AgiSession:
    """One connection, in which a request is answered by setting variables of the dialplan."""

    def __init__(self) -> None:
        self.is_over = False
        self._unread = b""
        self._asked = False
        self._commands: deque[bytes] = deque()

    def feed(self, data: bytes) -> Request | bytes:
        """Gives the request once it is whole, and after it whatever is to be sent. Raises SourceError."""
        if self._asked:
            if b"\n" not in data:
                return b""
            self.is_over = not self._commands
            return b"" if self.is_over else self._commands.popleft()
        self._unread += data
        if not GREETING.startswith(self._unread[: len(GREETING)]) or len(self._unread) > _MAX_REQUEST_BYTES:
            raise SourceError("it does not speak AudioSocket or FastAGI")
        head, self._asked = self._unread.partition(b"\n\n")[0], b"\n\n" in self._unread
        if not self._asked:
            return b""
        values = dict(line.partition(": ")[::2] for line in head.decode(errors="replace").split("\n"))
        arguments = [value for name, value in values.items() if name.startswith("agi_arg_")]
        channel = {name.removeprefix("agi_"): value for name, value in values.items() if value not in ("", "unknown")}
        return Request(values.get("agi_network_script", ""), arguments, channel)

    def answer(self, variables: Mapping[str, str]) -> bytes:
        """The first command; Asterisk takes one at a time. No value may hold a quote, a backslash or a line's end."""
        for name, value in variables.items():
            word = value if value.isalnum() else f'"{value}"'
            self._commands.append(f"SET VARIABLE {name} {word}\n".encode())
        return self._commands.popleft()
