"""Keeps whatever a command prints, such as a file's name, from being obeyed by the terminal."""

import io
import sys
from typing import TextIO

from appliance.errors import UserError
from appliance.reporting.events import printable


class _PlainText(io.TextIOWrapper):
    def write(self, text: str, /) -> int:
        super().write("\n".join(map(printable, text.split("\n"))))
        return len(text)


def print_only_text() -> None:
    """What has to steer the terminal, as a progress bar does, writes to `sys.__stderr__`."""
    sys.stdout, sys.stderr = _plain(sys.stdout), _plain(sys.stderr)


def complain(error: Exception) -> None:
    cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
    # Only a UserError may have several lines; a line break in any other is part of a name.
    print(f"tipring: {cause if isinstance(error, UserError) else printable(cause)}", file=sys.stderr)


def _plain(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):  # it was closed when the command began
        return stream
    buffering = {"line_buffering": stream.line_buffering, "write_through": stream.write_through}
    # A phrase may hold letters that the locale lacks.
    return _PlainText(stream.buffer, stream.encoding, "backslashreplace", None, **buffering)
