"""The tap's helper, which alone may capture. Its standard input is its board's socket.

Under systemd it has a privilege that the daemon lacks, so what it takes from the board is only JSON.
"""

from __future__ import annotations

import json
import select
import socket
import time
from collections.abc import Iterator
from contextlib import suppress

from firmware_iface._pcap import ffi, lib
from firmware_iface.capture.pairing import Pairing
from firmware_iface.errors import SourceError
from firmware_iface.helper_link import MAX_BYTES, helpers_end, send_over
from firmware_iface.sip.notices import Ready, Trouble

# The ring then has 128 blocks, and so holds over a second.
_RING_BYTES, _LONGEST_FRAME = 8 << 20, 60_000
_BATCH_MILLISECONDS = 10
_FRAMES_AT_ONCE = 512
_SWEEP_SECONDS = 1.0
# The web, mail and file shares stay in the kernel. What the filter cannot see into, such as a second VLAN tag, passes.
_FILTER = b"not (tcp portrange 0-1023 or udp portrange 0-1023)"
_NOT_ALLOWED = "it may not capture; `systemctl start tipring-capture.socket`, or run tipring with CAP_NET_RAW"


class LiveCapture:
    def __init__(self, interface: str) -> None:
        error, program = ffi.new("char[]", lib.PCAP_ERRBUF_SIZE), ffi.new("struct bpf_program *")
        self._pcap = lib.pcap_create(interface.encode(), error)
        if not self._pcap:
            raise SourceError(ffi.string(error).decode())
        lib.pcap_set_snaplen(self._pcap, _LONGEST_FRAME)
        lib.pcap_set_promisc(self._pcap, 1)
        lib.pcap_set_timeout(self._pcap, _BATCH_MILLISECONDS)
        lib.pcap_set_buffer_size(self._pcap, _RING_BYTES)
        self._check(lib.pcap_activate(self._pcap))
        self._check(lib.pcap_compile(self._pcap, program, _FILTER, 1, lib.PCAP_NETMASK_UNKNOWN))
        self._check(lib.pcap_setfilter(self._pcap, program))
        self._check(lib.pcap_setnonblock(self._pcap, 1, error))
        self.link_type: int = lib.pcap_datalink(self._pcap)
        self._header, self._data = ffi.new("struct pcap_pkthdr **"), ffi.new("const uint8_t **")

    def fileno(self) -> int:
        return int(lib.pcap_get_selectable_fd(self._pcap))

    def frames(self) -> Iterator[bytes]:
        for _ in range(_FRAMES_AT_ONCE):
            if (status := lib.pcap_next_ex(self._pcap, self._header, self._data)) != 1:
                self._check(status)
                return
            yield ffi.buffer(self._data[0], self._header[0].caplen)[:]

    def _check(self, status: int) -> None:
        if status == lib.PCAP_ERROR_PERM_DENIED:
            raise SourceError(_NOT_ALLOWED)
        if status == lib.PCAP_ERROR_NO_SUCH_DEVICE:
            raise SourceError("there is no such interface; name one such as eth0 or eth1")
        if status < 0:
            raise SourceError(
                (ffi.string(lib.pcap_geterr(self._pcap)) or ffi.string(lib.pcap_statustostr(status))).decode()
            )


def serve(link: socket.socket) -> None:
    pairing, capture, swept_at = Pairing(), None, 0.0
    while True:
        watched = [each.fileno() for each in (link, capture) if each]
        if link.fileno() in select.select(watched, [], [], _SWEEP_SECONDS)[0]:
            if not (order := link.recv(MAX_BYTES)):
                return
            interface, peers = json.loads(order)
            pairing.watch(peers)
            if not capture:
                capture = LiveCapture(interface)
                send_over(link, Ready())
        now = time.monotonic()
        if capture:
            for frame in capture.frames():
                pairing.feed(capture.link_type, frame, now)
        if now - swept_at > _SWEEP_SECONDS:
            swept_at = now
            pairing.sweep(now)
        for notice in pairing.take():
            send_over(link, notice)


with suppress(ConnectionError), helpers_end() as board:
    try:
        serve(board)
    except SourceError as failure:
        send_over(board, Trouble("device", str(failure)))
