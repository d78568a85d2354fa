"""Asterisk's FastAGI protocol, without I/O: a request of `agi_name: value` lines, then commands and their results."""

from typing import NamedTuple

from firmware_iface.errors import SourceError

GREETING = b"agi_network: yes"

_MAX_REQUEST_BYTES = 16000


class Request(NamedTuple):
    script: str
    arguments: list[str]


class AgiSession:
    """One connection, in which a request is answered by setting one variable of the dialplan."""

    def __init__(self) -> None:
        self.is_over = False
        self._unread = b""
        self._asked = False

    def feed(self, data: bytes) -> Request | None:
        """Gives the request once it is whole. Raises SourceError if this is not FastAGI."""
        if self._asked:
            self.is_over = b"\n" in data
            return None
        self._unread += data
        if not GREETING.startswith(self._unread[: len(GREETING)]) or len(self._unread) > _MAX_REQUEST_BYTES:
            raise SourceError("it does not speak AudioSocket or FastAGI")
        head, self._asked = self._unread.partition(b"\n\n")[0], b"\n\n" in self._unread
        if not self._asked:
            return None
        values = dict(line.partition(": ")[::2] for line in head.decode(errors="replace").split("\n"))
        arguments = [value for name, value in values.items() if name.startswith("agi_arg_")]
        return Request(values.get("agi_network_script", ""), arguments)


def set_variable(name: str, word: str) -> bytes:
    return f"SET VARIABLE {name} {word}\n".encode()
