"""The socket between a board and its helper process, which does what must stay off the frame thread.

It keeps messages apart, and a message may bring a socket along.
"""

import os
import pickle
import socket
import subprocess
import sys
from typing import Any

from firmware_iface.background import on_own_thread

MAX_BYTES = 1 << 17


def start_helper(module: str) -> socket.socket:
    """Its standard input is the other end, and it exits once this one is closed."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # spared a terminal's Ctrl-C, so that it can hang up
        )
    on_own_thread(process.wait)
    return ours


def helpers_end() -> socket.socket:
    """For the helper, which first gives up the real-time priority that it got from its worker."""
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return socket.socket(fileno=sys.stdin.fileno())


def send_over(link: socket.socket, message: object, passed: socket.socket | None = None) -> None:
    socket.send_fds(link, [pickle.dumps(message, pickle.HIGHEST_PROTOCOL)], [passed.fileno()] if passed else [])


def receive_from(link: socket.socket) -> tuple[Any, socket.socket | None]:
    """The message is None once the other end has gone."""
    try:
        data, descriptors, _, _ = socket.recv_fds(link, MAX_BYTES, 1)
    except ConnectionError:
        return None, None
    return pickle.loads(data) if data else None, socket.socket(fileno=descriptors[0]) if descriptors else None
