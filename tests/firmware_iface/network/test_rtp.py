import random
import socket
import struct
import subprocess
from itertools import pairwise

import numpy as np
import pytest

from firmware_iface.events import Audio, CallEnd, CallStart, Closed, Gap, Key, Played
from firmware_iface.network.rtp import parse_packet
from firmware_iface.settings import LineSettings
from tests.rig.boards import SOUNDS, Bench, Fault, likeness, speech, unused_port

WORDS = speech()[:8000]
LINEAR = 97


def packet(sequence, timestamp, payload, kind=LINEAR, source=1):
    return struct.pack("!BBHII", 0x80, kind, sequence % 2**16, timestamp % 2**32, source) + payload


def packets(samples, source=1):
    """Both counters wrap in the course of them."""
    pieces = samples.astype(">i2").reshape(-1, 160)
    return [packet(n - 20, (n - 30) * 160, piece.tobytes(), source=source) for n, piece in enumerate(pieces)]


@pytest.fixture
def wire():
    """A bench on a simulated clock, whose `send` gives it a packet every 20 ms."""
    port = unused_port(socket.SOCK_DGRAM)
    with (
        Bench(f"rtp:{port}", LineSettings("a", dtmf=True), step=0.01) as bench,
        socket.socket(type=socket.SOCK_DGRAM) as peer,
    ):
        peer.connect(("127.0.0.1", port))
        peer.settimeout(30)

        def send(datagrams):
            for datagram in datagrams:
                peer.send(datagram)
                bench.poll()
                bench.poll()
            bench.run(0.2)

        bench.send, bench.peer = send, peer
        yield bench


@pytest.mark.parametrize(
    ("codec", "rate"),
    [("pcm_mulaw", 8000), ("pcm_alaw", 8000), ("pcm_s16be", 8000), ("pcm_s16be", 16000), ("pcm_s16be", 44100)],
)
def test_ffmpeg_is_heard(codec, rate):
    port = unused_port(socket.SOCK_DGRAM)
    with Bench(f"rtp:{port}", rate=16000 if rate == 16000 else None, step=0.01) as bench:
        options = f"-t 1 -c:a {codec} -ar {rate} -seq 65530 -f rtp rtp://127.0.0.1:{port}?rtcpport={port}"
        subprocess.run(
            ["ffmpeg", "-v", "error", "-i", f"{SOUNDS}/vm-intro.wav", *options.split()], check=True, stdout=-1
        )
        bench.wait(Closed)
    assert likeness(bench.audio(), WORDS[:-100]) > 0.99
    assert bench.wait(CallStart).inferred
    assert not bench.events(Gap | Fault)


def test_reordered_and_repeated_packets_come_out_in_order_once(wire):
    chance = random.Random(1)
    sent = sorted(((n + chance.uniform(0, 2), each) for n, each in [*enumerate(packets(WORDS))] * 2))
    wire.send(each for _, each in sent)
    assert np.array_equal(wire.audio(), WORDS)
    assert not wire.events(Gap)


def test_loss_is_a_gap_and_a_packet_that_comes_too_late_is_dropped(wire):
    sent = packets(WORDS)
    wire.send([*sent[:19], *sent[21:], sent[19]])
    assert wire.events(Gap) == [Gap(320, "packet loss")]
    assert np.array_equal(wire.audio(), np.delete(WORDS, np.s_[19 * 160 : 21 * 160]))


def test_silence_that_the_sender_leaves_out_keeps_its_length(wire):
    wire.send([packet(0, 0, b"\1\1" * 160), packet(1, 160, b"\1\1" * 160), packet(2, 320, b"\x40", kind=13)])
    wire.run(1.5)
    assert len(wire.audio()) > 4000, "the decoder must hear a pause without waiting for more packets"
    wire.send([packet(3, 16000, b"\1\1" * 160)])
    assert len(wire.audio()) == 16160
    assert not wire.events(Gap)


def test_a_sender_that_starts_counting_afresh_is_followed(wire):
    wire.send(packet(n + (30000 if n >= 10 else 0), n * 160, bytes(320)) for n in range(20))
    assert len(wire.audio()) == 20 * 160


def test_each_press_is_one_key(wire):
    presses = [(code, 1000 * n, end) for n, code in enumerate([5, 5, 11, 16]) for end in (0, 0, 128, 128, 128)]
    wire.send(packet(n, start, bytes([code, end, 1, 0]), kind=101) for n, (code, start, end) in enumerate(presses))
    assert wire.events(Key) == [Key("5"), Key("5"), Key("#")]


def test_two_senders_are_two_calls_and_a_stray_packet_is_none(wire):
    wire.send([packet(9, 9, bytes(320), source=3)])
    wire.send(each for pair in zip(packets(WORDS), packets(WORDS[::-1], source=2), strict=True) for each in pair)
    first, second = wire.streams()
    assert np.array_equal(wire.audio(first), WORDS)
    assert np.array_equal(wire.audio(second), WORDS[::-1])


def test_a_prompt_goes_back_to_the_sender_and_a_hang_up_lasts(wire):
    wire.send(packets(WORDS)[:5])
    wire.board.play(wire.streams()[0], WORDS)
    wire.wait(Played)
    back = [wire.peer.recv(999) for _ in range(50)]
    assert b"".join(each[12:] for each in back) == WORDS.astype(">i2").tobytes()
    assert {(parse_packet(b).timestamp - parse_packet(a).timestamp) % 2**32 for a, b in pairwise(back)} == {160}
    wire.board.hang_up(wire.streams()[0])
    wire.send(packets(WORDS)[5:])
    assert wire.events()[-2:] == [CallEnd("hung up"), Closed()]


def test_another_codec_is_named(wire):
    wire.send(packet(n, n * 160, bytes(20), kind=18) for n in range(5))
    assert "payload type 18" in wire.wait(Fault).message
    assert not wire.events(Audio)


def test_extensions_and_padding_are_not_audio():
    data = b"\xb1" + packet(1, 2, b"csrc" + b"\0\0\0\1extn" + b"audio" + b"\0\0\3")[1:]
    assert parse_packet(data).payload == b"audio"


def test_damaged_packets_do_not_disturb_another_call(wire):
    chance = random.Random(1)
    for good in packets(WORDS):
        for _ in range(40):
            bad = bytearray(chance.choice(packets(WORDS[:1600], source=0x22222222)))
            for _ in range(chance.randint(1, 3)):
                bad[chance.randrange(16)] = chance.randrange(256)
            wire.peer.send(bad[: chance.choice([None, chance.randrange(30)])])
        wire.peer.send(good)
        wire.poll()
    wire.run(0.2)
    assert any(np.array_equal(wire.audio(stream), WORDS) for stream in wire.streams())
