"""Another device on a guest's network, which sees each Ethernet frame and speaks multicast DNS."""

import socket
import struct
import threading

import dns.flags
import dns.message
import dns.rdatatype
import dns.rrset

from tests.rig.boards import unused_port
from tests.rig.waiting import wait_until

NAME, ADDRESS = "neighbour.local", "10.0.2.100"
_MDNS_PORT, _MDNS_GROUP = 5353, "224.0.0.251"
_ETHERNET = bytes.fromhex("01005e0000fb 525400000064 0800")
_PAYLOAD_AT = 42  # after the headers of Ethernet, IPv4 and UDP


class Neighbour:
    def __init__(self):
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._qemu = ("127.0.0.1", unused_port(socket.SOCK_DGRAM))
        self.netdev = f"socket,udp=127.0.0.1:{self._socket.getsockname()[1]},localaddr=127.0.0.1:{self._qemu[1]}"
        self._addresses = {}
        threading.Thread(target=self._listen, daemon=True).start()

    def look_up(self, name, patience):
        def answered():
            self._send(dns.message.make_query(name, "A", flags=0, id=0))
            return self._addresses.get(f"{name}.")

        self._addresses.clear()
        return wait_until(answered, patience, pause=2)

    def _listen(self):
        while frame := self._socket.recv(2000):
            if not frame.startswith(_ETHERNET[:6]) or frame[23] != socket.IPPROTO_UDP:
                continue
            message = dns.message.from_wire(frame[_PAYLOAD_AT:], ignore_trailing=True)
            for record in message.answer:
                if record.rdtype == dns.rdatatype.A:  # mDNS sets a bit in its class, so dnspython leaves it as bytes
                    self._addresses[str(record.name)] = socket.inet_ntoa(record[0].to_digestable())
            if any(str(question.name) == f"{NAME}." for question in message.question):
                reply = dns.message.Message(id=0)
                reply.flags = dns.flags.QR | dns.flags.AA
                reply.answer.append(dns.rrset.from_text(f"{NAME}.", 120, "IN", "A", ADDRESS))
                self._send(reply)

    def _send(self, message):
        payload = message.to_wire()
        datagram = struct.pack("!4H", _MDNS_PORT, _MDNS_PORT, 8 + len(payload), 0) + payload
        start = struct.pack("!BBHIBB", 0x45, 0, 20 + len(datagram), 0, 255, socket.IPPROTO_UDP)
        ends = socket.inet_aton(ADDRESS) + socket.inet_aton(_MDNS_GROUP)
        checksum = -int.from_bytes(start + ends) % 0xFFFF
        self._socket.sendto(_ETHERNET + start + checksum.to_bytes(2) + ends + datagram, self._qemu)
