import random
import select
import socket
import uuid
from contextlib import ExitStack, suppress

import numpy as np
import pytest
import soxr

from firmware_iface.codings import CODINGS
from firmware_iface.errors import SourceError
from firmware_iface.events import CallEnd, CallerId, CallStart, Closed, Key, Opened, Played
from firmware_iface.network.audiosocket import AudioSocketReader
from firmware_iface.settings import LineSettings
from tests.rig.audiosocket_client import AudioSocketCall, message
from tests.rig.boards import Bench, Fault, likeness, speech, unused_port
from tests.rig.line_sounds import caller_id, key_presses
from tests.rig.speech import at_level, silence
from tests.rig.tap import identity
from tests.rig.waiting import wait_until

WORDS = speech()[:8000]
ID = uuid.UUID(int=7)
CALL = message(1, ID.bytes) + message(0x10, b"abcd") + message(0x42, b"?") + message(3, b"#") + message(0x10, b"efg")


@pytest.fixture
def port():
    return unused_port()


def test_a_call_reads_the_same_byte_by_byte():
    reader = AudioSocketReader()
    messages = [each for byte in CALL + message(0) + CALL for each in reader.feed(bytes([byte]))]
    start = CallStart("audiosocket", call=str(ID))
    assert messages == [start, b"abcd", Key("#"), b"ef", CallEnd("far end hung up")]


@pytest.mark.parametrize(("kind", "rate"), [(0x12, 16000), (0x15, 44100), (0x16, 48000)])
def test_higher_rates_come_down_to_8_khz(kind, rate):
    pcm = soxr.resample(WORDS, 8000, rate).tobytes()
    _, audio = AudioSocketReader().feed(b"".join(message(kind, pcm[n : n + 640]) for n in range(0, len(pcm), 640)))
    assert likeness(np.frombuffer(audio, np.int16), WORDS[:-100]) > 0.99


def test_damaged_bytes_raise_nothing_unexpected():
    chance = random.Random(1)
    for _ in range(3000):
        data, reader = bytearray(CALL * 3), AudioSocketReader()
        for _ in range(chance.randint(1, 6)):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 3, 0x10, 0x12, 0xFF, chance.randrange(256)])
        with suppress(SourceError):
            messages = reader.feed(bytes(data[:20])) + reader.feed(bytes(data[20:]))
            assert all(len(each) % 2 == 0 for each in messages if isinstance(each, bytes))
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


def test_a_peer_that_pauses_is_kept_alive_and_a_broken_one_costs_only_itself(port):
    with Bench(f"audiosocket:{port}", step=0.05) as bench, AudioSocketCall(port) as call:
        call.send(message(0x10, b"abcd")[:4])
        began = bench.wait(CallStart) and bench.now
        with (
            socket.create_connection(("127.0.0.1", port)) as broken,
            socket.create_connection(("127.0.0.1", port)) as mute,
        ):
            broken.sendall(b"GET / HTTP/1.1\r\n")
            assert "does not speak AudioSocket" in bench.wait(Fault).message
            bench.run(15)
            assert mute.recv(10) == message(0)
        call.send(b"bcd")
        bench.until(lambda: bench.audio().any())
        wait_until(lambda: len(call.heard) >= 15 * 160)
    assert bench.audio().tobytes().strip(b"\0") == b"abcd"
    assert len(bench.audio()) / 8000 == pytest.approx(bench.now - began, abs=0.5)
    assert not call.heard.any()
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
    assert 8000 + 1600 <= len(np.trim_zeros(call.heard, "b")) <= 8000 + 2400
    assert bench.signals()[-3:] == [Played(), CallEnd("box hung up"), Closed()]


def test_calls_past_the_limit_are_refused(port):
    with Bench(f"audiosocket:{port}", max_calls=1, step=0.01) as bench, AudioSocketCall(port) as first:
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


def test_a_call_waits_for_the_decoder_of_one_that_is_over(port):
    with Bench(f"audiosocket:{port}", max_calls=1, step=0.01) as bench:
        with AudioSocketCall(port):
            bench.wait(Opened)
            bench.streams()[0].in_use = True
        bench.wait(Closed)
        with AudioSocketCall(port) as call:
            call.say(WORDS)
            bench.run(1)
            assert len(bench.streams()) == 1
            bench.streams()[0].in_use = False
            bench.until(lambda: len(bench.audio()) >= len(WORDS))
    assert np.array_equal(bench.audio()[: len(WORDS)], WORDS)
    assert not bench.events(Fault)


@pytest.mark.parametrize("coding", ["MU_LAW", "A_LAW"])
def test_g711_is_told_from_linear_audio_in_packets_of_the_same_size(coding):
    def is_coded(data):
        reader = AudioSocketReader()
        reader.feed(b"".join(message(0x10, data[at : at + 160]) for at in range(0, len(data), 160)))
        return reader.is_coded

    for level in (-45, -30, -12):
        samples = np.concatenate([silence(3), at_level(speech(), level)])
        assert is_coded(CODINGS[coding].encode(samples))
        assert not is_coded(samples.tobytes())


def ask(bench, port, script, *arguments):
    lines = ["agi_network: yes", f"agi_network_script: {script}", "agi_calleridname: Zo\xeb"]
    lines += [f"agi_arg_{number}: {argument}" for number, argument in enumerate(arguments, 1)]
    with socket.create_connection(("127.0.0.1", port)) as peer:
        for byte in "\n".join([*lines, "\n"]).encode("latin-1"):
            peer.send(bytes([byte]))
            bench.poll()
        bench.until(lambda: select.select([peer], [], [], 0)[0])
        return peer.recv(99).decode().removeprefix("SET VARIABLE TIPRING_STATUS ").strip()


def test_the_dialplan_names_a_call_and_learns_who_ended_it(port):
    expect = "expect", str(ID).upper(), "call-1", "callee", "100.5", "103"
    with Bench(f"audiosocket:{port}", max_calls=1, step=0.001) as bench:
        assert ask(bench, port, *expect) == "ready"
        with AudioSocketCall(port, ID):
            start = bench.wait(CallStart)
            assert (start.call, start.samples_ago, start.caller.name) == ("call-1", 20000, "Zo\ufffd")
            assert [ask(bench, port, *expect), ask(bench, port, "result", ID)] == ["busy", "unknown"]
            (stream,) = bench.streams()
            bench.board.hang_up(stream)
        assert [ask(bench, port, *expect), ask(bench, port, "result", ID), stream.side] == ["done", "done", "callee"]
        for wrong in (["other"], ["result", "no uuid"], [*expect[:4], "nan", "0"], [*expect[:2], "a/#", *expect[3:]]):
            assert ask(bench, port, *wrong) == ""
        assert "copy the example dialplan" in bench.faults["line"]["peer"]


@pytest.mark.parametrize(("pbx_id", "callers"), [("", ["2025550123"] * 2), ("1700000000.1", [])])
def test_a_caller_whom_the_pbx_has_named_cannot_play_another_caller_id(port, pbx_id, callers):
    said = np.r_[silence(0.2), caller_id(identity("2025550123")), silence(0.6), key_presses("A2025550123C")]
    with Bench(f"audiosocket:{port}", LineSettings("a", dtmf=True), step=0.01) as bench:
        assert ask(bench, port, "expect", ID, "call-1", "caller", "0", "0", pbx_id) == "ready"
        with AudioSocketCall(port, ID) as call:
            call.say(said)
        bench.wait(Closed)
    assert [each.number for each in bench.events(CallerId)] == callers
    assert "".join(each.key for each in bench.events(Key)) == "A2025550123C"


def test_calls_that_begin_and_talk_together_share_out_the_periods(port):
    said = np.r_[silence(0.1), key_presses("7"), silence(0.3)].astype("<i2").tobytes()
    with Bench(f"audiosocket:{port}", LineSettings("a", dtmf=True), step=0.01) as bench, ExitStack() as calls:
        for _ in range(40):
            calls.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(message(0x10, said))
        periods = []
        for _ in range(60):
            before = len(bench.reports)
            bench.poll()
            periods.append([type(event) for _, event in bench.reports[before:]])
    assert (len(bench.events(Key)), max(kinds.count(Opened) for kinds in periods)) == (40, 4)
    assert max(kinds.count(Key) for kinds in periods) <= 8
