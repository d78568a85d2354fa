"""The callers who have passed a dialog, kept in the state folder."""

from __future__ import annotations

import os
import threading
from pathlib import Path

from appliance.callers.numbers import Number, read_number
from appliance.writing import write_atomically

MOST_REMEMBERED = 10_000
_HEADING = "# tipring's remembered callers, version 1"


class Remembered:
    """Safe from any thread. The file is read when it is first needed."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "remembered-callers.txt"
        self._lock = threading.RLock()
        self._saving = threading.Lock()
        self._numbers: dict[str, None] | None = None  # oldest first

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
        """Blocks, and raises OSError."""
        with self._saving:
            write_atomically(self.path, "\n".join([_HEADING, *self.numbers(), ""]).encode(), 0o600)

    def _loaded(self) -> dict[str, None]:
        if self._numbers is None:
            text = self.path.read_text(errors="replace") if os.access(self.path, os.R_OK) else ""
            self._numbers = dict.fromkeys(line for line in text.splitlines() if line.startswith("+"))
        return self._numbers


def _key(number: Number) -> str:
    return f"+{number.country_code} {number.national}"
