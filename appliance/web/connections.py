"""Bounds how many connections there are and how long they last, from before the TLS handshake, as aiohttp does not."""

from __future__ import annotations

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

MAX_CONNECTIONS = 64
STRANGER_SECONDS = 10
TRUSTED_SECONDS = 300  # from each request with a login; enough to send a backup
ACCEPT_SECONDS = 0.01  # between connections. A stranger gets one answer on each, so this bounds a flood's work.
_TLS_HANDSHAKE = b"\x16"


@dataclass
class _Link:
    socket: socket.socket
    deadline: float
    starting: asyncio.Task[None]


class Connections:
    def __init__(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        self._listener, self._tls = listener, tls
        self._links: dict[asyncio.Protocol, _Link] = {}

    async def accept(self, make_protocol: Callable[[], asyncio.Protocol]) -> None:
        """When there are too many, the oldest stranger's makes room, so that idle ones lock nobody out."""
        while True:
            with suppress(OSError):
                link, _ = await asyncio.get_running_loop().sock_accept(self._listener)
                self.drop_overdue()
                if len(self._links) >= MAX_CONNECTIONS:
                    self._drop(min(self._links, key=lambda each: self._links[each].deadline))
                starting = asyncio.create_task(self._start(link, protocol := make_protocol()))
                self._links[protocol] = _Link(link, monotonic() + STRANGER_SECONDS, starting)
            await asyncio.sleep(ACCEPT_SECONDS)

    def trust(self, protocol: asyncio.Protocol) -> None:
        if link := self._links.get(protocol):
            link.deadline = monotonic() + TRUSTED_SECONDS

    def drop_overdue(self) -> None:
        for protocol, link in list(self._links.items()):
            if link.deadline < monotonic() or link.socket.fileno() < 0:
                self._drop(protocol)

    def drop_all(self) -> None:
        for protocol in list(self._links):
            self._drop(protocol)

    def _drop(self, protocol: asyncio.Protocol) -> None:
        with suppress(OSError):  # whoever is using it sees its end, and closes it
            self._links.pop(protocol).socket.shutdown(socket.SHUT_RDWR)

    async def _start(self, link: socket.socket, protocol: asyncio.Protocol) -> None:
        """Someone who has typed the address without https:// is served too, though only with a redirection."""
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(link, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(link)
        try:
            tls = self._tls if link.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE else None
            await loop.connect_accepted_socket(lambda: protocol, link, ssl=tls)
        except OSError:
            link.close()
