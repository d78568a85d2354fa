"""Frames and capture files, written from the standards and sharing no code with the reader."""

import ipaddress
import struct

from tests.rig.rtp_packets import packets

CALLER, CALLEE = "192.0.2.1", "192.0.2.2"  # These only ever stand in files.


def udp(payload, from_port, to_port):
    return 17, struct.pack("!HHHH", from_port, to_port, 8 + len(payload), 0) + payload


def tcp(payload, sequence):
    return 6, struct.pack("!HHIIBBHHH", 40000, 5060, sequence % 2**32, 0, 0x50, 0x18, 9999, 0, 0) + payload


def ip_packets(sender, receiver, protocol, data, most=1480, number=1):
    """In fragments, if it is longer than `most`."""
    ends = b"".join(ipaddress.ip_address(host).packed for host in (sender, receiver))
    for at in range(0, len(data), most):
        part, more = data[at : at + most], at + most < len(data)
        if len(ends) == 8:
            yield (
                struct.pack("!BBHHHBBH", 0x45, 0, 20 + len(part), number, more << 13 | at // 8, 64, protocol, 0)
                + ends
                + part
            )
        else:
            extra = struct.pack("!BxHI", protocol, at | more, number) * (len(data) > most)
            yield struct.pack("!IHBB", 6 << 28, len(extra + part), 44 if extra else protocol, 64) + ends + extra + part


def ethernet(packet, tags=()):
    kind = b"\x08\x00" if packet[0] >> 4 == 4 else b"\x86\xdd"
    return (bytes(12) + b"".join(struct.pack("!HH", tag, 7) for tag in tags) + kind + packet).ljust(60, b"\0")


def pcap(timed_frames, link_type=1, order="<", magic=0xA1B2C3D4):
    extra, scale = bytes(8 * (magic == 0xA1B2CD34)), 1e9 if magic == 0xA1B23C4D else 1e6
    return struct.pack(f"{order}IHHIIII", magic, 2, 4, 0, 0, 65535, link_type) + b"".join(
        struct.pack(f"{order}IIII", 1_700_000_000 + int(time), int(time % 1 * scale), len(frame), len(frame))
        + extra
        + frame
        for time, frame in timed_frames
    )


def sip(first_line, method, host=None, codecs="0", call="one", number=1):
    body = f"v=0\r\nc=IN IP{6 if ':' in host else 4} {host}\r\nm=audio 4000 RTP/AVP {codecs}\r\n" if host else ""
    to_tag = "" if first_line.startswith("INVITE") and number == 1 else ";tag=b"
    head = f'{first_line}\r\nf: "Ann" <sip:5550123@a>;tag=a\r\nt: <sip:100@b>{to_tag}\r\ni: {call}\r\n'
    return f"{head}CSeq: {number} {method}\r\nc: application/sdp\r\nl: {len(body)}\r\n\r\n{body}".encode()


def call_datagrams(said, answered, caller=CALLER, callee=CALLEE, codecs="0", call="one", first_source=0):
    """Each is (time, sender, receiver, protocol, data)."""
    items = [
        (0, caller, callee, *udp(sip("INVITE sip:100@b SIP/2.0", "INVITE", caller, codecs, call), 5060, 5060)),
        (1, callee, caller, *udp(sip("SIP/2.0 200 OK", "INVITE", callee, codecs, call), 5060, 5060)),
    ]
    for source, (sender, receiver, samples) in enumerate(
        [(caller, callee, said), (callee, caller, answered)], first_source
    ):
        stream = packets(samples, source=source, kind=0)
        items += [(1.01 + n / 50, sender, receiver, *udp(each, 4000, 4000)) for n, each in enumerate(stream)]
    end = 1.05 + max(len(said), len(answered)) / 8000
    items.append((end, caller, callee, *udp(sip("BYE sip:100@b SIP/2.0", "BYE", call=call, number=2), 5060, 5060)))
    return sorted(items, key=lambda item: item[0])


def frames(datagrams, wrap=ethernet, most=1480):
    return [
        (time, wrap(packet))
        for number, (time, *rest) in enumerate(datagrams)
        for packet in ip_packets(*rest, most=most, number=number % 2**16)
    ]
