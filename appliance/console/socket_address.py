"""Where `tipring console` finds the daemon, and the little that they agree on."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SOCKET_NAME = "console.sock"
TERMINAL, SCRIPT, JSON = b"T", b"S", b"J"  # the first byte says who is calling
ERROR = "error: "  # begins the answer to a command that failed
JSON_ERROR = '{"error": '
FINISHED = "\x04\n"  # follows a script's last answer, so that it can tell when the daemon stopped before that


@contextmanager
def socket_address(state_dir: Path) -> Iterator[str]:
    """Goes through the folder's descriptor, as an address may be only 107 bytes long."""
    folder = os.open(state_dir, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME}"
    finally:
        os.close(folder)
