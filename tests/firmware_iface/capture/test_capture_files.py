"""The tap's code, on capture files. tests/appliance/service/test_sip_calls.py has those that real peers make."""

import random
import struct
import subprocess
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
import soundfile

from firmware_iface.capture import shelf
from firmware_iface.capture.layers import Datagram
from firmware_iface.capture.pairing import Pairing
from firmware_iface.capture.recorded import CaptureFile
from firmware_iface.capture.tcp import TcpMessages
from firmware_iface.codings import CODINGS
from firmware_iface.errors import SourceError
from firmware_iface.sip.notices import CannotHear, LegOpened, Pressed
from tests.rig.boards import likeness
from tests.rig.captures import CALLEE, CALLER, call_datagrams, ethernet, frames, ip_packets, pcap, sip, tcp, udp
from tests.rig.command import json_lines, tipring
from tests.rig.speech import prompt

SIPPS_CAPTURE = "/usr/share/sip-tester/g711a.pcap"
SAID, ANSWERED = (
    CODINGS["MU_LAW"].decode(CODINGS["MU_LAW"].encode(prompt(name)[:24000])) for name in ("conf-onlyperson", "vm-intro")
)
CALL = call_datagrams(SAID, ANSWERED)


@pytest.fixture
def read(tmp_path):
    def calls(data):
        (tmp_path / "capture").write_bytes(data)
        return list(CaptureFile(str(tmp_path / "capture")).calls())

    return calls


def audio(call):
    return np.concatenate(list(call.blocks())).T


def is_the_call(calls):
    (call,) = calls
    assert (call.start.caller.number, call.start.called, call.sides) == ("5550123", "100", ["caller", "callee"])
    assert call.unheard is None
    return np.array_equal(audio(call), [SAID, ANSWERED])


def swapped(timed):
    """Neighbours change places, but not times."""
    order = [frame for _, frame in timed]
    for at in range(10, len(order) - 10, 7):
        order[at], order[at + 2] = order[at + 2], order[at]
    return [(time, frame) for (time, _), frame in zip(timed, order, strict=True)]


SIX = call_datagrams(SAID, ANSWERED, "2001:db8::1", "2001:db8::2")
INVITE = CALL[0][4][8:]
BY_TCP = [(0, CALLER, CALLEE, *tcp(INVITE[at : at + 50], at - 70)) for at in (0, 100, 50, 50, 150, 200)] + CALL[1:]
NAT = [
    (time, *("192.0.2.9" if host == CALLER else host for host in ends), *rest)
    for time, *ends, a, b in CALL
    for rest in [(a, b)]
]
RELAYED = [(time + 0.001, "192.0.2.7", "192.0.2.8", *rest) for time, _, _, *rest in CALL[2:-1]]
FORMS = {
    "plain": pcap(frames(CALL)),
    "big-endian nanoseconds": pcap(frames(CALL), order=">", magic=0xA1B23C4D),
    "Fritz!Box, PPPoE": pcap(
        frames(CALL, lambda packet: bytes(12) + b"\x88\x64" + bytes(7) + b"\x21" + packet), magic=0xA1B2CD34
    ),
    "two VLANs": pcap(frames(CALL, lambda packet: ethernet(packet, (0x88A8, 0x8100)))),
    "any": pcap(frames(CALL, lambda packet: bytes(14) + b"\x08\x00" + packet), 113),
    "bare": pcap(frames(SIX, bytes), 101),
    "DS-Lite": pcap(frames(CALL, lambda packet: ethernet(*ip_packets("2001:db8::1", "2001:db8::2", 4, packet)))),
    "fragments out of order": pcap(swapped(frames(CALL, most=64))),
    "IPv6 fragments, twice": pcap(each for each in frames(SIX, most=64) for _ in range(2)),
    "twice and out of order": pcap(swapped([each for each in frames(CALL) for _ in range(2)])),
    "TCP": pcap(frames(BY_TCP)),
    "NAT": pcap(frames(NAT)),
    "a media proxy": pcap(frames(sorted(CALL + RELAYED, key=lambda item: item[0]))),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_samples(read, form):
    assert is_the_call(read(FORMS[form]))


def test_pcapng_as_wireshark_merges_it_from_unlike_interfaces(tmp_path, read):
    (tmp_path / "a").write_bytes(pcap(frames(CALL[::2])))
    (tmp_path / "b").write_bytes(pcap(frames(CALL[1::2], bytes), 101, magic=0xA1B23C4D))
    subprocess.run(["mergecap", "-w", "both", "a", "b"], cwd=tmp_path, check=True)
    assert is_the_call(read((tmp_path / "both").read_bytes()))


def test_rtp_without_its_sip_is_heard_as_libsndfile_decodes_it(tmp_path):
    (call,) = CaptureFile(SIPPS_CAPTURE).calls()
    with open(SIPPS_CAPTURE, "rb") as file:
        data = file.read()[24:]
    (tmp_path / "said.raw").write_bytes(b"".join(data[at + 70 : at + 310] for at in range(0, len(data), 310)))
    wanted, _ = soundfile.read(tmp_path / "said.raw", dtype="int16", samplerate=8000, channels=1, subtype="ALAW")
    assert call.sides == ["10.1.3.143:5000"]
    assert np.array_equal(audio(call), [wanted])


def test_loss_and_a_hold_keep_the_times(read):
    kept = [item for item in CALL if not (1.5 < item[0] < 1.6 or 2 < item[0] < 3.5)]
    said, _ = audio(*read(pcap(frames(kept))))
    assert (len(said), said[8400:19600].any()) == (len(SAID), False)
    assert np.array_equal(said[20400:], SAID[20400:])


@pytest.mark.parametrize("early", [4, 10, 16])
def test_a_timestamp_that_is_a_little_early_is_no_sign_of_encryption(read, early):
    def moved(data):
        timestamp = int.from_bytes(data[4:8]) - early * (int.from_bytes(data[2:4]) in range(20, 999))
        return data[:4] + (timestamp % 2**32).to_bytes(4) + data[8:]

    assert is_the_call(read(pcap(frames(CALL[:2] + with_rtp(moved) + CALL[-1:]))))


def test_calls_that_use_the_same_ports_are_kept_apart(read):
    later = [(time + 5, *rest) for time, *rest in call_datagrams(ANSWERED, SAID, call="two")]
    calls = {call.start.call: audio(call) for call in read(pcap(frames(CALL[:-1] + later)))}
    assert np.array_equal(calls["one"], [SAID, ANSWERED])
    assert np.array_equal(calls["two"], [ANSWERED, SAID])


def test_calls_that_share_their_ports_at_once_go_by_their_sources(read):
    later = [(time + 0.5, *rest) for time, *rest in call_datagrams(ANSWERED, SAID, call="two", first_source=2)]
    calls = {call.start.call: audio(call) for call in read(pcap(frames(sorted(CALL + later))))}
    assert np.array_equal([calls["one"], calls["two"]], [[SAID, ANSWERED], [ANSWERED, SAID]])


def ringing_until(seconds, status):
    """The call, with early media up to a final status."""
    progress, final = (
        (CALLEE, CALLER, *udp(sip(f"SIP/2.0 {each} Status", "INVITE", CALLEE), 5060, 5060)) for each in (183, status)
    )
    return sorted([CALL[0], (1, *progress), (1 + seconds, *final), *CALL[2:]])


def test_early_media_is_the_start_of_the_call(read):
    (call,) = read(pcap(frames(ringing_until(2, 200))))
    said, answered = audio(call)
    assert np.array_equal(answered[: len(ANSWERED)], ANSWERED)
    assert likeness(said, SAID[160:]) > 0.999  # Its first packet came before any of the callee's.
    assert call.answered_at == pytest.approx(2, abs=0.02)


def test_early_media_ends_with_a_refusal(read):
    (call,) = read(pcap(frames(ringing_until(2, 486))))
    assert np.array_equal(audio(call)[1], ANSWERED[:16000])
    assert (call.answered_at, call.unheard) == (float("inf"), None)


def test_a_phone_that_sends_while_it_rings_makes_no_call(read):
    assert read(pcap(frames([each for each in ringing_until(2, 486) if each[1] == CALLER or b"SIP" in each[4]]))) == []


def test_a_call_whose_early_media_alone_passed_is_unheard(read):
    kept = [each for each in ringing_until(0.5, 200) if each[0] < 1.5 or b"SIP" in each[4]]
    assert [(call.unheard or "")[:17] for call in read(pcap(frames(kept)))] == ["none of its audio", ""]


@pytest.mark.parametrize(("seconds", "status", "alerts"), [(0.5, 200, [1.5]), (2.5, 200, []), (2.5, 486, [])])
def test_what_is_expected_is_waited_for_from_the_answer(tmp_path, seconds, status, alerts):
    (tmp_path / "a.pcap").write_bytes(pcap(frames(ringing_until(seconds, status))))
    (tmp_path / "notice.toml").write_text('phrases = ["this call is being recorded"]\nexpect_within = 1')
    found = json_lines("spot", "--list", tmp_path / "notice.toml", tmp_path / "a.pcap")
    assert [each["end"] for each in found] == pytest.approx(alerts, abs=0.02)


def test_long_calls_wait_for_their_ends_outside_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(shelf, "_MOST_IN_MEMORY", 100_000)
    said = np.tile(SAID, 30)
    (tmp_path / "a").write_bytes(pcap(frames(call_datagrams(said, said[::-1]))))
    tracemalloc.start()
    (call,) = CaptureFile(str(tmp_path / "a")).calls()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < said.nbytes / 2
    assert np.array_equal(audio(call), [said, said[::-1]])


def test_captures_that_were_joined_give_each_call(read):
    assert [is_the_call([call]) for call in read(pcap(frames(CALL) * 2))] == [True, True]


def test_keys_by_info_count_once():
    info = sip("INFO sip:100@b SIP/2.0", "INFO", number=2).replace(b"sdp\r\nl: 0", b"dtmf\r\nl: 1") + b"7"
    pairing = Pairing()
    for time, frame in frames([*CALL[:9], *[(1.1, CALLER, CALLEE, *udp(info, 5060, 5060))] * 2]):
        pairing.feed(1, frame, time)
    assert [each for each in pairing.take() if isinstance(each, Pressed)] == [Pressed(0, "7")]


@pytest.mark.parametrize(("peers", "legs"), [(["192.0.2.0/30"], 2), (["192.0.2.8/30", "::1/128"], 0)])
def test_peers_choose_the_calls(peers, legs):
    pairing = Pairing()
    pairing.watch(peers)
    for time, frame in frames(CALL):
        pairing.feed(1, frame, time)
    assert sum(isinstance(each, LegOpened | CannotHear) for each in pairing.take()) == legs


def with_rtp(change):
    return [(*item[:3], *udp(change(item[4][8:]), 4000, 4000)) for item in CALL[2:-1]]


@pytest.mark.parametrize(
    ("datagrams", "cause"),
    [
        (CALL[:2] + with_rtp(lambda data: b"\x80\x12" + data[2:32]) + CALL[-1:], "its codec is G729"),
        (with_rtp(lambda data: data + bytes(10)), "it is encrypted"),
        (CALL[:2] + with_rtp(lambda data: data + bytes(4)) + CALL[-1:], "it is encrypted"),
        (with_rtp(lambda data: b"\x80\x60" + data[2:50]), "its SIP was not seen"),
        (CALL[:2] + CALL[-1:], "none of its audio passed"),
    ],
    ids=["codec", "SRTP by TLS", "ZRTP", "unknown type", "no audio"],
)
def test_what_cannot_be_heard_has_its_cause(read, datagrams, cause):
    (call,) = read(pcap(frames(datagrams)))
    assert call.unheard.startswith(cause)


def test_other_traffic_makes_no_call(read):
    chance = random.Random(1)
    noise = [
        (n / 100, CALLER, CALLEE, *udp(b"\x80" + chance.randbytes(7) + bytes(99), 4500, 4500)) for n in range(3000)
    ]
    assert read(pcap(frames(noise))) == []


def test_spot_hears_a_capture_as_it_does_a_recording(tmp_path):
    (tmp_path / "calls.pcap").write_bytes(FORMS["plain"])
    soundfile.write(tmp_path / "same.wav", np.c_[SAID, ANSWERED], 8000)
    captured, recorded = json_lines("spot", "-p", "only person", "--clips", tmp_path / ".clips", tmp_path)
    facts = {"call": "one", "caller": "5550123", "called": "100", "side": "caller"}
    assert captured == recorded | facts | {"file": str(tmp_path / "calls.pcap"), "clip": captured["clip"]}


@pytest.mark.parametrize(
    ("data", "hits", "complaint"),
    [
        (FORMS["plain"][:-9], 1, "could read only part of"),
        (b"RIFF", 0, "neither pcap nor pcapng"),
        (pcap((time, frame[:96]) for time, frame in frames(CALL)), 0, "cut short"),
        (pcap(frames(CALL), 127), 0, "link type is 127"),
    ],
    ids=["cut", "wrong", "snapped", "radio"],
)
def test_spot_says_what_is_wrong_with_a_capture(tmp_path, data, hits, complaint):
    (tmp_path / "a.pcap").write_bytes(data)
    done = tipring("spot", "-p", "only person", tmp_path / "a.pcap")
    assert (done.returncode, len(done.stdout.splitlines()), complaint in done.stderr) == (1, hits, True)


def test_tcp_gives_each_message_however_it_is_cut():
    stream = INVITE + b"\r\n\r\n" + sip("BYE sip:100@b SIP/2.0", "BYE") + INVITE
    for size in range(1, len(stream), 3):
        reader, ends = TcpMessages(), ((b"a", 1), (b"b", 2))
        cuts = (Datagram(*ends, stream[at : at + size], (at - 99) % 2**32) for at in range(0, len(stream), size))
        assert [each.method for cut in cuts for each in reader.feed(cut)] == ["INVITE", "BYE", "INVITE"], size


def test_no_damage_gives_more_than_a_message(tmp_path, read):
    short = [item for item in BY_TCP if not 1.15 < item[0] < 4]
    samples = [pcap(frames(short)), pcap(frames([*SIX[:12], SIX[-1]], most=64))]
    (tmp_path / "a").write_bytes(samples[0])
    samples.append(subprocess.check_output(["editcap", "-F", "pcapng", tmp_path / "a", "-"]))
    chance, heard = random.Random(2), 0
    for _ in range(700):
        data = bytearray(chance.choice(samples))
        for _ in range(chance.choice((1, 3, 20))):
            at = chance.randrange(len(data))
            data[at : at + 4] = chance.choice(
                (struct.pack("<i", -1), bytes(4), chance.randbytes(1) + data[at + 1 : at + 4])
            )
        with suppress(SourceError):
            heard += sum(next(call.blocks(), None) is not None for call in read(data))
    assert heard > 200
