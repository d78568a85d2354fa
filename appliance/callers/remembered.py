"""The callers who have passed a dialog, kept in the state folder."""

from __future__ import annotations

import errno
import threading
from contextlib import suppress
from pathlib import Path

from appliance.callers.numbers import Number, read_number
from appliance.writing import write_atomically

MOST_REMEMBERED = 10_000
_HEADING = "# tipring's remembered callers, version "
VERSION = "1"


class Remembered:
    """Safe from any thread. The file is read when it is first needed."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "remembered-callers.txt"
        self._lock = threading.RLock()
        self._saving = threading.Lock()
        self._numbers: dict[str, None] | None = None  # oldest first
        self._has_read = False

    def numbers(self) -> list[str]:
        with self._lock:
            return list(self._loaded())

    def has(self, written: str, country: str) -> bool:
        with self._lock:
            numbers = self._loaded()
            return bool(numbers and (number := read_number(written, country)) and _key(number) in numbers)

    def add(self, written: str, country: str) -> None:
        if number := read_number(written, country):
            with self._lock:
                numbers = self._loaded()
                numbers[_key(number)] = None
                if len(numbers) > MOST_REMEMBERED:
                    del numbers[next(iter(numbers))]

    def forget(self, written: str, country: str) -> bool:
        """Says whether it was there."""
        with self._lock:
            number = read_number(written, country)
            return number is not None and self._loaded().pop(_key(number), 0) is None

    def save(self) -> None:
        """Blocks, and raises OSError. It never writes over a file that it could not read."""
        with self._saving:
            if not self._has_read:
                stored = self._read()
                with self._lock:
                    self._numbers, self._has_read = stored | self._loaded(), True
            write_atomically(self.path, "\n".join([_HEADING + VERSION, *self.numbers(), ""]).encode(), 0o600)

    def _loaded(self) -> dict[str, None]:
        if self._numbers is None:
            self._numbers = {}
            with suppress(OSError):  # saving tells of it
                self._numbers, self._has_read = self._read(), True
        return self._numbers

    def _read(self) -> dict[str, None]:
        try:
            lines = [line.strip() for line in self.path.read_text("utf-8-sig", "replace").splitlines()]
        except FileNotFoundError:
            return {}
        if lines and lines[0].startswith(_HEADING) and lines[0] != _HEADING + VERSION:
            raise OSError(errno.ENOTSUP, "it needs a newer tipring")
        return dict.fromkeys(line for line in lines if line.startswith("+"))


def _key(number: Number) -> str:
    return f"+{number.country_code} {number.national}"
