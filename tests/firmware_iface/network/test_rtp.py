import random
import socket
import subprocess
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import pytest

from firmware_iface.events import CallEnd, CallStart, Closed, Gap, Key, Played, Rewind
from firmware_iface.network.rtp import parse_packet
from firmware_iface.settings import LineSettings
from tests.rig.boards import SOUNDS, Bench, Fault, likeness, speech, unused_port
from tests.rig.rtp_packets import MARKER, key_packet, packet, packets
from tests.rig.speech import silence

WORDS = speech()[:8000]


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


def press(code, start, steps=(0,) * 6, updates=3, marker=True):
    """Its packets as (code, timestamp, duration, is the end, has the marker); the timestamp moves on by `steps`."""
    return [
        (code, start + moved, 160 * min(n + 1, updates + 1), n >= updates, marker and n == 0)
        for n, moved in enumerate(accumulate(steps))
    ]


@pytest.mark.parametrize(
    "sender",
    [
        pytest.param(press, id="by the standard"),
        pytest.param(partial(press, steps=(0, 0, 0, 0, 160, 160)), id="repeats of the end move on"),
        pytest.param(partial(press, steps=(0, 0, 0, 0, 640, 160)), id="repeats of the end jump to the present"),
        pytest.param(partial(press, steps=(160,) * 6), id="every packet moves on"),
        pytest.param(partial(press, steps=(160,) * 6, marker=False), id="every packet moves on, with no marker"),
        pytest.param(lambda code, _: press(code, 12800), id="one timestamp for all"),
        pytest.param(lambda code, _: press(code, 12800, marker=False), id="one timestamp and no marker"),
        pytest.param(lambda *key: press(*key, marker=False)[:3], id="no end"),
        pytest.param(lambda *key: press(*key)[3:], id="only the end"),
        pytest.param(lambda *key: press(*key)[:1] * 2 + press(*key), id="the start three times"),
        pytest.param(lambda *key: [press(*key)[n] for n in (0, 1, 3, 2, 4, 5)], id="an update after the end"),
    ],
)
@pytest.mark.parametrize("source", [1, 2], ids=["", "own source"])
def test_each_press_is_one_key(wire, sender, source):
    wire.send(packets(WORDS)[:5])
    reports = [report for n, code in enumerate([1, 1, 11, 16, 1]) for report in sender(code, 1600 * n)]
    wire.send(key_packet(n - 15, *report, source) for n, report in enumerate(reports))
    assert "".join(event.key for event in wire.events(Key)) == "11#1"
    assert len(wire.streams()) == 1


def test_a_key_that_is_held_for_long_is_one(wire):
    reports = [(5, 0, 65000, False, True), (5, 0, 65535, False, False), (5, 65535, 160, True, False)]
    wire.send(key_packet(n, *report) for n, report in enumerate(reports))
    assert wire.events(Key) == [Key("5")]


def test_comfort_noise_is_no_gap_and_no_end(wire):
    first, second = packets(WORDS), packets(WORDS, sequence=31, timestamp=-4800 + 11 * 8000)
    wire.send([*first, packet(30, 3200, b"\x40", kind=13)])
    wire.run(9.8)
    wire.send(second)
    assert np.array_equal(wire.audio()[: 12 * 8000], np.concatenate([WORDS, silence(10), WORDS]))
    assert not wire.events(Gap | CallEnd | Rewind)


def test_only_the_lost_packet_of_a_long_silence_is_a_gap(wire):
    wire.send(packets(WORDS))
    wire.run(2.8)
    wire.send(packets(WORDS, sequence=31, timestamp=-4800 + 4 * 8000))
    assert wire.events(Gap) == [Gap(160, "packet loss")]
    assert len(wire.audio()) == 5 * 8000 - 160


@pytest.mark.parametrize("seconds", [3, 30, 86400, -30])
def test_a_jump_of_the_timestamp_takes_no_time(wire, seconds):
    wire.send(packets(WORDS) + packets(WORDS, sequence=30, timestamp=3200 + seconds * 8000))
    assert np.array_equal(wire.audio(), np.tile(WORDS, 2))
    assert not wire.events(Gap)


def test_a_sender_whose_clock_stops_on_hold_keeps_the_time_of_the_call(wire):
    wire.send(packets(WORDS))
    wire.run(2.8)
    wire.send(packets(WORDS, sequence=30, timestamp=3200, kind=97 | MARKER))
    assert len(wire.audio()) / 8000 == pytest.approx(5, abs=0.12)


def test_a_sender_that_gains_minutes_on_the_clock_is_heard_on(wire):
    sent = packets(np.zeros(8000 * 150, np.int16), kind=0) + packets(WORDS, sequence=7480, timestamp=1195200, kind=0)
    for at in range(0, len(sent), 10):
        for each in sent[at : at + 10]:
            wire.peer.send(each)
        wire.poll()
    assert likeness(wire.audio()[150 * 8000 :], WORDS) > 0.99
    assert not wire.events(Gap | Fault | CallEnd)


def test_what_the_reader_has_no_room_for_is_one_gap(wire):
    sent = packets(WORDS)
    wire.send(sent[:10])
    for backlog, part in ((99, sent[10:30]), (0, sent[30:])):
        wire.streams()[0].backlog = backlog
        wire.send(part)
    assert wire.events(Gap) == [Gap(20 * 160, "overload")]


@pytest.mark.parametrize("kind", [200, 201, 205, 206, 207, 192, 223])
def test_rtcp_on_the_same_port_is_no_call(wire, kind):
    wire.send(packet(n, n * 160, bytes(40), kind=kind) for n in range(5))
    assert wire.events() == []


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
    assert wire.events()[-2:] == [CallEnd("box hung up"), Closed()]


@pytest.mark.parametrize(
    ("kind", "step", "payloads", "cure"),
    [
        (18, 160, [bytes(20)] * 9, "G.729; make the sender use G.711"),
        (10, 160, [bytes(320)] * 9, "rate = 8000"),
        (111, 960, [random.Random(1).randbytes(80)] * 9, "payload type 111 is not 16-bit linear"),
        (97, 160, [bytes(160)] * 9, "payload type 97 is not 16-bit linear"),
    ],
)
def test_another_coding_is_a_fault_and_no_audio(wire, kind, step, payloads, cure):
    wire.send(packet(n, n * step, payload, kind=kind) for n, payload in enumerate(payloads))
    assert cure in wire.faults["a"]["peer"]
    assert not wire.audio().any()


@pytest.mark.parametrize(
    ("kind", "samples", "cure"),
    [(97, speech().byteswap(), "big-endian"), (97, speech().repeat(2), "rate = 16000"), (11, speech(), "rate = 8000")],
)
def test_linear_audio_that_is_not_as_guessed_is_a_fault(wire, kind, samples, cure):
    wire.send(packets(samples, kind=kind, size=160 * len(samples) // len(speech())))
    assert cure in wire.faults["a"]["peer"]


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
