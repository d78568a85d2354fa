"""Passes RTP between the two legs of each call that the box has put through. It listens to none of it."""

from __future__ import annotations

import select
from dataclasses import dataclass

from firmware_iface.sip.media_port import HELD_SECONDS, PACKETS_PER_POLL, SILENT_SECONDS, MediaPort
from firmware_iface.sip.notices import Media


@dataclass(slots=True, eq=False)
class _Pair:
    ports: dict[int, MediaPort]
    """By leg, the caller's first."""
    active_at: float


class Relay:
    def __init__(self) -> None:
        self._readable = select.epoll()
        self._by_leg: dict[int, _Pair] = {}
        self._by_descriptor: dict[int, tuple[_Pair, MediaPort, MediaPort]] = {}

    def __contains__(self, leg: int) -> bool:
        return leg in self._by_leg

    @property
    def legs(self) -> list[int]:
        return list(self._by_leg)

    def join(self, ports: dict[int, MediaPort], now: float) -> None:
        pair, (first, second) = _Pair(ports, now), ports.values()
        self._by_leg |= dict.fromkeys(ports, pair)
        for port, other in ((first, second), (second, first)):
            self._by_descriptor[port.socket.fileno()] = pair, port, other
            self._readable.register(port.socket, select.EPOLLIN)

    def change(self, leg: int, media: Media, now: float) -> None:
        self._by_leg[leg].ports[leg].change(media)
        self._by_leg[leg].active_at = now

    def part(self, leg: int) -> None:
        for each, port in self._by_leg[leg].ports.items() if leg in self else ():
            del self._by_leg[each], self._by_descriptor[port.socket.fileno()]
            self._readable.unregister(port.socket)
            port.socket.close()

    def pass_on(self, now: float) -> list[int]:
        """Gives the legs whose parties must have gone."""
        for _ in range(PACKETS_PER_POLL if self._by_leg else 0):
            if not (ready := self._readable.poll(0)):
                break
            for descriptor, _ in ready:
                pair, port, other = self._by_descriptor[descriptor]
                if packet := port.receive():
                    pair.active_at = now
                    other.pass_on(packet, port.media.names.get(packet.payload_type), now)
        return [
            leg for leg, pair in self._by_leg.items() if now - pair.active_at > SILENT_SECONDS and _is_over(pair, now)
        ]

    def close(self) -> None:
        self._readable.close()


def _is_over(pair: _Pair, now: float) -> bool:
    return now - pair.active_at > HELD_SECONDS or not any(port.media.is_held for port in pair.ports.values())
