"""Talks to a modem without I/O: bytes go in and out through buffers, and each wait is a generator that yields."""

import re
from collections.abc import Callable, Generator
from typing import TypeVar

from firmware_iface.errors import SourceError
from firmware_iface.modem.dle import DLE

T = TypeVar("T")
Steps = Generator[None, None, T]

_ANSWER_SECONDS = 4.0
_MAX_LINE_BYTES = 512
_MAX_ANSWER_LINES = 64
_RESULT = re.compile(rb"OK|ERROR|CONNECT( .*)?|VCON|NO CARRIER|NO DIAL ?TONE|BUSY|LINE.IN.USE")
_SUCCESSES = (b"OK", b"CONNECT", b"VCON")
_LINE = re.compile(rb"[^\r\n]*[\r\n]")
_EVENT = re.compile(DLE + b"(.)", re.DOTALL)


class Link:
    def __init__(self, on_line: Callable[[bytes], None], on_event: Callable[[str], None]) -> None:
        """Between streams of audio, every line and event goes to the two callbacks, even in the middle of a command."""
        self.now = 0.0
        self.incoming = b""
        self.outgoing = b""
        self.answer: list[bytes] = []
        self.line_in_use = False
        """The last command was refused, as another phone is off hook."""
        self._on_line, self._on_event = on_line, on_event

    def listen(self) -> bytes | None:
        """Takes what has come up to the next result code, and returns that. Audio may follow it."""
        while match := _LINE.match(self.incoming):
            if len(self.incoming) == match.end() and re.search(rb"CONNECT( .*)?\r", match[0]):
                return None  # Its line feed is still to come, and is no sample.
            self.incoming = self.incoming[match.end() :]
            line = self._without_events(match[0]).strip()[-_MAX_LINE_BYTES:]
            if _RESULT.fullmatch(line):
                self.incoming = self.incoming.removeprefix(b"\n")
                return line
            if line:
                self.answer = [*self.answer[-_MAX_ANSWER_LINES:], line]
                self._on_line(line)
        self.incoming = self._without_events(self.incoming)[-_MAX_LINE_BYTES:]
        return None

    def result(self, seconds: float = _ANSWER_SECONDS) -> Steps[bytes | None]:
        deadline = self.now + seconds
        while not (result := self.listen()) and self.now < deadline:
            yield
        return result

    def attempt(self, command: str) -> Steps[bool]:
        """Says whether the modem took the command; a modem that does not answer at all has failed."""
        self.send(command)
        if not (result := (yield from self.result())):
            raise SourceError(f"the modem does not answer {command}; if that lasts, unplug it and plug it in again")
        self.line_in_use = result.startswith(b"LINE")
        return result.startswith(_SUCCESSES)

    def require(self, command: str) -> Steps[None]:
        if not (yield from self.attempt(command)):
            raise SourceError(f"the modem refuses {command}")

    def first_of(self, *commands: str) -> Steps[bool]:
        """For a setting that makers spell differently, and that some modems lack."""
        for command in commands:
            if (yield from self.attempt(command)):
                return True
        return False

    def send(self, command: str) -> None:
        while self.listen():  # A stray result must not pass for this command's.
            pass
        self.answer = []
        self.outgoing += command.encode() + b"\r"

    def discard(self, seconds: float) -> Steps[None]:
        deadline = self.now + seconds
        while self.now < deadline:
            yield
            self.incoming = b""

    def _without_events(self, text: bytes) -> bytes:
        for code in _EVENT.findall(text):
            self._on_event(code.decode("latin-1"))
        return _EVENT.sub(lambda event: event[1] if event[1] in b"\r\n" else b"", text)
