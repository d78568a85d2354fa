"""Asterisk's end of an AudioSocket call, written from the protocol and sharing no code with the server."""

import socket
import struct
import threading
import time
import uuid
from contextlib import suppress

import numpy as np


def message(kind, payload=b""):
    return struct.pack(">BH", kind, len(payload)) + payload


def short_call(port):
    """20 ms, without waiting for anything."""
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as peer:
        peer.sendall(message(0x01, uuid.uuid4().bytes) + message(0x10, bytes(320)))


class AudioSocketCall:
    """What the box plays gathers in `heard`; `ended` is set when it hangs up."""

    def __init__(self, port, call_id=None):
        self.id = call_id or uuid.uuid4()
        self.ended = threading.Event()
        self._heard = bytearray()
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send(message(0x01, self.id.bytes))
        threading.Thread(target=self._listen, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()
        self._socket.close()

    @property
    def heard(self):
        return np.frombuffer(bytes(self._heard), "<i2")

    def send(self, data):
        with suppress(ConnectionError):
            self._socket.sendall(data)

    def say(self, samples, paced=False):
        """Sends 8 kHz samples in messages of 20 ms: at once, or at the pace of a line."""
        start = time.monotonic()
        for at in range(0, len(samples), 160):
            if paced and self.ended.wait(max(0, start + at / 8000 - time.monotonic())):
                return
            self.send(message(0x10, np.asarray(samples[at : at + 160], "<i2").tobytes()))

    def press(self, keys):
        for key in keys:
            self.send(message(0x03, key.encode()))

    def hang_up(self):
        """Asterisk just closes the connection."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def _listen(self):
        with suppress(OSError), self._socket.makefile("rb") as incoming:
            while len(head := incoming.read(3)) == 3 and head[0] == 0x10:
                self._heard += incoming.read(int.from_bytes(head[1:], "big"))
        self.ended.set()
