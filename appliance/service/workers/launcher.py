"""Starts worker processes. It imports little, so that the first can load its code while the daemon loads its own."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple


class Launched(NamedTuple):
    process: subprocess.Popen[bytes]
    link: socket.socket


class Launcher:
    def __init__(self) -> None:
        self._ahead: Launched | None = None

    def start_one_ahead(self) -> None:
        with suppress(OSError):  # it becomes a fault once a line needs the worker
            self._ahead = _launch()

    def launch(self) -> Launched:
        """Raises OSError."""
        ahead, self._ahead = self._ahead, None
        return ahead or _launch()

    def drop_unused(self) -> None:
        ahead, self._ahead = self._ahead, None
        if ahead:
            ahead.process.kill()
            ahead.process.wait()
            ahead.link.close()


def _launch() -> Launched:
    ours, theirs = socket.socketpair()
    paths = os.pathsep.join(sys.path)  # so that it runs this very copy of tipring, whatever the current folder holds
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "appliance.service.workers"],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": paths},
            process_group=0,  # spared a terminal's Ctrl-C, it can be asked for its last hits
        )
    return Launched(process, ours)
