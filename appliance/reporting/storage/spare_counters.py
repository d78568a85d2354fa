"""A second copy of the outbox's counters, so that even the loss of its whole file is told, and no number used again."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from appliance.reporting.storage.event_store import FORMAT_VERSION
from appliance.reporting.storage.records import DamageError, counters_of, sealed_counters

BLOCK_BYTES = 512


class SpareCounters:
    """It raises nothing, as the outbox works without it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unflushed = False

    def read(self) -> dict[str, int]:
        with suppress(OSError, ValueError, AttributeError, DamageError):
            return counters_of(json.loads(self._path.read_bytes().partition(b"\n")[0]).items(), FORMAT_VERSION)
        return {}

    def write(self, counters: Mapping[str, int], *, renumbered: bool) -> None:
        """In place, which costs the file system nothing but the block. The flush comes later, so no event waits."""
        self._unflushed |= renumbered
        with suppress(OSError), open(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(f"{json.dumps(sealed_counters(counters))}\n".encode().ljust(BLOCK_BYTES))

    def flush(self) -> None:
        if self._unflushed:
            self._unflushed = False
            with suppress(OSError), self._path.open("rb") as file:
                os.fdatasync(file)
