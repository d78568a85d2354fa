import random
import socket
import uuid
from contextlib import ExitStack, suppress

import numpy as np
import pytest
import soxr

from firmware_iface.errors import SourceError
from firmware_iface.events import Audio, CallEnd, CallStart, Closed, Key, Opened, Played
from firmware_iface.network.audiosocket import AudioSocketReader
from firmware_iface.settings import LineSettings
from tests.rig.audiosocket_client import AudioSocketCall, message
from tests.rig.boards import Bench, Fault, likeness, speech, unused_port

WORDS = speech()[:8000]
ID = uuid.UUID(int=7)
CALL = message(1, ID.bytes) + message(0x10, b"abcd") + message(0x42, b"?") + message(3, b"#") + message(0x10, b"efg")


@pytest.fixture
def port():
    return unused_port()


def test_a_call_reads_the_same_byte_by_byte():
    reader = AudioSocketReader()
    messages = [each for byte in CALL + message(0) + CALL for each in reader.feed(bytes([byte]), 0)]
    start = CallStart("audiosocket", call=str(ID))
    assert messages == [start, Audio(b"abcd", 0), Key("#"), Audio(b"ef", 0), CallEnd("hang-up")]


@pytest.mark.parametrize(("kind", "rate"), [(0x12, 16000), (0x15, 44100), (0x16, 48000)])
def test_higher_rates_come_down_to_8_khz(kind, rate):
    pcm = soxr.resample(WORDS, 8000, rate).tobytes()
    _, audio = AudioSocketReader().feed(b"".join(message(kind, pcm[n : n + 640]) for n in range(0, len(pcm), 640)), 0)
    assert likeness(np.frombuffer(audio.pcm, np.int16), WORDS[:-100]) > 0.99


def test_damaged_bytes_raise_nothing_unexpected():
    chance = random.Random(1)
    for _ in range(3000):
        data, reader = bytearray(CALL * 3), AudioSocketReader()
        for _ in range(chance.randint(1, 6)):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 3, 0x10, 0x12, 0xFF, chance.randrange(256)])
        with suppress(SourceError):
            messages = reader.feed(bytes(data[:20]), 0) + reader.feed(bytes(data[20:]), 0)
            assert all(len(each.pcm) % 2 == 0 for each in messages if isinstance(each, Audio))
            assert CallEnd not in map(type, messages[:-1])


def test_many_calls_at_once_keep_their_own_audio_and_ids(port):
    with Bench(f"audiosocket:{port}") as bench, ExitStack() as calls:
        said = {}
        for number in range(120):
            call = calls.enter_context(AudioSocketCall(port))
            call.say(said.setdefault(str(call.id), WORDS[number * 10 :][:4000]))
            call.hang_up()
        bench.wait(Closed, 120)
    for stream in bench.streams():
        assert [type(event) for event in bench.signals(stream)] == [Opened, CallStart, CallEnd, Closed]
        assert np.array_equal(bench.audio(stream), said.pop(bench.wait(CallStart, of=stream).call))


def test_nothing_is_inserted_for_a_slow_peer_and_a_broken_one_costs_only_itself(port):
    with Bench(f"audiosocket:{port}", step=0.05) as bench, AudioSocketCall(port) as call:
        call.send(message(0x10, b"abcd")[:4])
        with (
            socket.create_connection(("127.0.0.1", port)) as broken,
            socket.create_connection(("127.0.0.1", port)) as mute,
        ):
            broken.sendall(b"GET / HTTP/1.1\r\n")
            assert "does not speak AudioSocket" in bench.wait(Fault).message
            bench.run(15)
            assert mute.recv(10) == message(0)
        call.send(b"bcd")
        bench.wait(Audio)
    assert bench.audio().tobytes() == b"abcd"
    assert len(bench.streams()) == 1


def test_prompts_play_stop_and_the_box_hangs_up(port):
    with Bench(f"audiosocket:{port}", LineSettings("a", dtmf=True), step=0.01) as bench, AudioSocketCall(port) as call:
        call.press("5")
        assert bench.wait(Key) == Key("5")
        (stream,), start = bench.streams(), bench.now
        bench.board.play(stream, WORDS)
        bench.wait(Played)
        assert bench.now - start == pytest.approx(1, abs=0.03)
        bench.board.play(stream, WORDS)
        bench.run(0.2)
        bench.board.stop(stream)
        bench.run(1.5)
        bench.board.hang_up(stream)
        assert call.ended.wait(30)
    assert np.array_equal(call.heard[:8000], WORDS)
    assert 8000 + 1600 <= len(call.heard) <= 8000 + 2400
    assert bench.signals()[-3:] == [Played(), CallEnd("hung up"), Closed()]


def test_calls_past_the_limit_are_refused(port):
    with Bench(f"audiosocket:{port}", max_calls=1) as bench, AudioSocketCall(port) as first:
        bench.wait(CallStart)
        with AudioSocketCall(port) as second:
            assert bench.wait(Fault).kind == "call_limit"
            assert second.ended.wait(30)
        assert not first.ended.is_set()
        first.hang_up()
        assert bench.wait(Fault, 2).cleared


def test_only_the_given_peers_may_call(port):
    with Bench(f"audiosocket:{port}", peers=["127.0.0.2"]) as bench, AudioSocketCall(port):
        assert "not among the line's peers" in bench.wait(Fault).message
    assert not bench.streams()


def test_a_port_in_use_is_taken_once_it_is_free(port):
    other = socket.create_server(("127.0.0.1", port))
    with Bench(f"audiosocket:{port}", step=0.05) as bench:
        assert "already in use" in bench.wait(Fault).message
        other.close()
        assert bench.wait(Fault, 2).cleared
