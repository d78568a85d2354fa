"""A `sip:` board, called by SIPp and baresip."""

import socket
import subprocess
from contextlib import ExitStack
from glob import glob

import numpy as np
import pytest

from firmware_iface.events import (
    CallEnd,
    CallerId,
    CallStart,
    Gap,
    Inquiry,
    Key,
    Played,
    Ring,
    Standing,
    Unheard,
)
from firmware_iface.settings import LineSettings
from firmware_iface.sip import agent_board, extension_board
from tests.rig.baresip import Baresip
from tests.rig.boards import Bench, Fault, likeness, unused_port
from tests.rig.line_sounds import key_presses
from tests.rig.rtp_packets import key_packet, packets
from tests.rig.sipp import (
    ANSWERED,
    BYE,
    HUNG_UP_ON,
    Sipp,
    answered,
    expect,
    invite,
    pause,
    play,
    refused,
    reply,
    request,
    sdp,
)
from tests.rig.siprec import RECORDING_HEADERS, recording_offer
from tests.rig.speech import prompt, silence

pytestmark = pytest.mark.live

WORDS = prompt("auth-thankyou")
TRANSFER = CallEnd("box hung up", result={"TRANSFER": "*21#@elsewhere"})


@pytest.fixture
def port():
    return unused_port()


@pytest.fixture
def line(port):
    with ExitStack() as stack:

        def start(answer=1, screens=False, address="127.0.0.1", **options):
            settings = LineSettings("line", answer=answer, dtmf=True, screens=screens)
            bench = stack.enter_context(Bench(f"sip:{address}:{port}", settings, **options))
            bench.until(lambda: not bench.board.is_starting)
            return bench

        yield start


@pytest.fixture
def call(tmp_path, port):
    def to_its_end(bench, steps, *options, **more):
        with Sipp(tmp_path, port, steps, *options, **more) as phone:
            bench.until(phone.has_passed)
        bench.run(0.1)
        return phone

    return to_its_end


@pytest.mark.parametrize(("transport", "address"), [("u1", "127.0.0.1"), ("t1", "127.0.0.1"), ("u1", "[::1]")])
def test_a_call_is_heard(tmp_path, line, call, transport, address):
    bench, steps = line(address=address), [invite(), *ANSWERED, play(tmp_path, WORDS), *BYE]
    call(bench, steps, "-t", transport, host=address.strip("[]"), to=address)
    (start,), (end,) = bench.events(CallStart), bench.events(CallEnd)
    assert (start.caller, start.called, end.cause) == (CallerId("5550123", "Ann"), "100", "far end hung up")
    assert likeness(bench.audio(), WORDS[:-160]) > 0.99
    assert bench.events(Fault) == bench.events(Gap) == []


def test_sipps_own_scenario(line, call):
    call(bench := line(), "uac", calls=3)
    assert len(bench.events(CallEnd)) == 3


@pytest.mark.parametrize(
    ("codec", "account"), [("g711", ";mediaenc=srtp-mand"), ("g722", ""), ("opus", ""), ("opus", ";mediaenc=srtp")]
)
def test_each_codec_is_heard_and_spoken(tmp_path, port, line, codec, account):
    bench, said = line(), prompt("vm-goodbye")
    with Baresip(
        tmp_path, f"sip:100@127.0.0.1:{port}", np.r_[silence(0.3), WORDS, silence(9)], codec, account
    ) as phone:
        assert bench.wait(CallStart).caller == CallerId("5550177", "Bea")
        bench.run(0.3)
        bench.board.play(stream := bench.streams()[0], np.r_[said, silence(0.3)])
        bench.wait(Played)
        bench.run(0.3)
        bench.board.hang_up(stream)
        bench.run(0.2)
    assert likeness(phone.heard(), said) > 0.8
    assert likeness(bench.audio(), WORDS) > 0.8
    assert bench.events(Fault) == []


def test_it_rings_without_answering_and_then_on_the_ring_that_is_set(line, call, monkeypatch):
    monkeypatch.setattr(extension_board, "RING_SECONDS", 0.5)
    ringing = [invite(), expect(100), expect(180)]
    cancel = [request("CANCEL", first=True, branch="[branch-4]"), expect(200), expect(487)]
    call(bench := line(answer=0), [*ringing, pause(0.7), *cancel, request("ACK", branch="[branch-7]")])
    rings = len(bench.events(Ring))
    bench.run(0.6)
    assert [(ring.count, ring.of.caller.number) for ring in bench.events(Ring)][:2] == [(1, "5550123"), (2, "5550123")]
    assert (len(bench.events(Ring)), bench.streams()) == (rings, [])
    bench.board.set_line(LineSettings("line", answer=2))
    call(bench, [*ringing, *ANSWERED[2:], *BYE])
    assert [type(event) for event in bench.signals()[rings:] if type(event) in (Ring, CallStart)] == [
        Ring,
        Ring,
        CallStart,
    ]


@pytest.mark.parametrize(
    ("standing", "steps"),
    [
        (Standing.BLOCKED, refused(603)),
        (Standing.KNOWN, [expect(100), expect(180), pause(0.5)]),
        (None, [*ANSWERED, *BYE]),
    ],
)
def test_a_callers_standing_decides(tmp_path, port, line, standing, steps):
    bench = line(screens=True)
    with Sipp(tmp_path, port, [invite(), *steps]) as phone:
        bench.board.tell_standing(bench.wait(Inquiry).number, standing)
        bench.until(phone.has_passed)
    assert (len(bench.events(Ring)), len(bench.streams())) == (1, standing is None)


def test_keys_come_once_each_way(tmp_path, port, line, call):
    def info(body, kind="application/dtmf-relay"):
        return [request("INFO", body, kind=kind), expect(200)]

    bench = line()
    infos = [*info("Signal=5\nDuration=160"), *info("Signal= 11\nDuration=160"), *info("*", "application/dtmf")]
    call(bench, [invite(), *ANSWERED, *infos, *BYE])
    call(
        bench, [invite(sdp("0")), *ANSWERED, play(tmp_path, np.r_[silence(0.2), key_presses("47"), silence(0.2)]), *BYE]
    )
    with (
        Sipp(tmp_path, port, [invite(), *ANSWERED, pause(1), *info("Signal=9"), *BYE]) as phone,
        socket.socket(type=socket.SOCK_DGRAM) as rtp,
    ):
        for step in range(4):
            rtp.sendto(
                key_packet(step, 9, 0, 160 * (step + 1), step > 1, step == 0),
                ("127.0.0.1", *bench.until(phone.audio_ports)),
            )
        bench.until(phone.has_passed)
    assert ["".join(key.key for key in bench.events(Key, stream)) for stream in bench.streams()] == ["5#*", "47", "9"]


def test_a_call_survives_hold_a_fax_offer_and_refreshes(tmp_path, line, call):
    fax = sdp().partition("m=")[0] + "m=image 4000 udptl t38"
    steps = [
        *(invite(headers="Supported: timer\nSession-Expires: 90"), *answered("Session-Expires: 90;refresher=uac")),
        *(request("INVITE", sdp(more="a=sendonly")), *answered("a=recvonly")),
        *(request("INVITE", sdp(address="0.0.0.0", more="a=inactive")), *answered("a=inactive")),
        *(request("INVITE"), *answered("a=sendrecv", ack=sdp())),
        *(request("INVITE", fax), *refused(488)),
        *(request("UPDATE"), expect(200), request("UPDATE", sdp("8 0")), expect(200, "RTP/AVP 8")),
        *(play(tmp_path, WORDS), *BYE),
    ]
    call(bench := line(), steps)
    assert (len(bench.streams()), bench.events(Fault)) == (1, [])
    assert likeness(bench.audio(), WORDS[:-160]) > 0.99


@pytest.mark.parametrize("way", ["UPDATE", "INVITE"])
def test_it_refreshes_a_session_when_it_is_asked_to(line, call, monkeypatch, way):
    monkeypatch.setenv("LD_PRELOAD", glob("/usr/lib/*/faketime/libfaketime.so.1")[0])
    monkeypatch.setenv("FAKETIME", "+0 x20")
    bench = line()
    monkeypatch.undo()
    timer = "Supported: timer\nSession-Expires: 90;refresher=uas"
    refresh = [expect("UPDATE"), reply()]
    if way == "INVITE":
        refresh = [
            expect("INVITE"),
            reply(body=sdp(), headers="Contact: <sip:[local_ip]:[local_port]>"),
            expect("ACK", "m=audio"),
        ]
    call(bench, [invite(headers=f"{timer}\nAllow: BYE, {way}"), *ANSWERED, *refresh, *BYE])
    assert [end.cause for end in bench.events(CallEnd)] == ["far end hung up"]


def test_a_caller_that_makes_no_offer_gets_one(tmp_path, line, call):
    call(bench := line(), [invite(""), *answered("PCMU", "G722", "opus", ack=sdp()), play(tmp_path, WORDS), *BYE])
    assert likeness(bench.audio(), WORDS[:-160]) > 0.99


@pytest.mark.parametrize(
    ("offer", "cause"),
    [(sdp("18 101"), "its codec is G729"), (sdp(protocol="UDP/TLS/RTP/SAVPF"), "it is encrypted")],
    ids=["codec", "dtls"],
)
def test_a_call_that_could_not_be_heard_is_refused_with_the_cause(line, call, offer, cause):
    call(bench := line(), [invite(offer), *refused(488)])
    (unheard,) = bench.events(Unheard)
    assert unheard.cause.startswith(cause)
    assert unheard.start.caller.number == "5550123"
    assert cause in bench.faults["line"]["peer"]


def test_a_caller_behind_nat_is_answered_where_it_sends_from(tmp_path, port, line):
    bench, steps = (
        line(peers=["127.0.0.1"]),
        [invite(sdp(address="127.0.0.9"), contact="127.0.0.9:9"), *ANSWERED, *HUNG_UP_ON],
    )
    with (
        Sipp(tmp_path, port, steps) as phone,
        socket.socket(type=socket.SOCK_DGRAM) as rtp,
        socket.socket(type=socket.SOCK_DGRAM) as stranger,
    ):
        target = ("127.0.0.1", *bench.until(phone.audio_ports))
        stranger.bind(("127.0.0.2", 0))
        for theirs, ours in zip(packets(-WORDS, source=2, kind=0), packets(WORDS, kind=0), strict=True):
            stranger.sendto(theirs, target)
            rtp.sendto(ours, target)
        bench.run(0.4)
        bench.board.play(stream := bench.streams()[0], WORDS[:800])
        bench.wait(Played)
        assert len(rtp.recv(999, socket.MSG_DONTWAIT)) == 172
        with pytest.raises(BlockingIOError):
            stranger.recv(999, socket.MSG_DONTWAIT)
        bench.board.hang_up(stream)
        bench.until(phone.has_passed)
    assert likeness(bench.audio(), WORDS[:-160]) > 0.99


def test_only_peers_may_call_and_only_so_many(tmp_path, port, line, call):
    call(bench := line(peers=["127.0.0.2"], max_calls=1), [invite(), *refused(403)])
    assert "refused 127.0.0.1" in bench.faults["line"]["peer"]
    with Sipp(tmp_path, port, [invite(), *ANSWERED, *HUNG_UP_ON], host="127.0.0.2") as first:
        bench.wait(CallStart)
        call(bench, [invite(), *refused(486)], host="127.0.0.2")
        assert "max_calls is 1" in bench.faults["line"]["call_limit"]
        bench.board.remove_line("line")
        bench.until(first.has_passed)
    assert len(bench.streams()) == 1


def test_it_places_no_call_for_a_caller(line, call):
    refer = request("REFER", headers="Refer-To: <sip:900@127.0.0.1:[local_port]>")
    call(line(), [invite(), *ANSWERED, refer, expect(405), pause(0.3), *BYE])


@pytest.mark.parametrize(
    ("steps", "cause", "fault"),
    [
        ([reply(202), "200 OK"], "transferred", None),
        ([reply(202), "486 Busy"], "transfer unanswered", None),
        ([reply(202), "404 Not Found"], "transfer failed", "status 404"),
        ([reply(405)], "transfer failed", "does not take REFER"),
    ],
)
def test_a_transfer_tells_how_it_went(tmp_path, port, line, steps, cause, fault):
    def notify(status):
        headers = "Event: refer\nSubscription-State: terminated"
        return request("NOTIFY", f"SIP/2.0 {status}", headers, "message/sipfrag") + expect(200)

    steps = [step if step.startswith("<") else notify(step) for step in steps]
    bench, refer = line(), expect("REFER", r"sip:\*21%23%40elsewhere@127.0.0.1")
    with Sipp(tmp_path, port, [invite(), *ANSWERED, refer, *steps, *HUNG_UP_ON]) as phone:
        bench.wait(CallStart)
        bench.board.hang_up(bench.streams()[0], TRANSFER)
        bench.until(phone.has_passed)
    assert bench.wait(CallEnd).cause == cause
    assert [fault in each.message for each in bench.events(Fault)] == [True] * bool(fault)


def test_a_recording_session_is_taken_without_ringing(line, call):
    offer = invite(recording_offer(), RECORDING_HEADERS, kind="multipart/mixed;boundary=part")
    call(bench := line(answer=5), [offer, *answered("a=recvonly"), *BYE])
    assert [start.overheard for start in bench.events(CallStart)] == [True, True]
    assert ([stream.side for stream in bench.streams()], bench.events(Ring)) == (["callee", "caller"], [])


def test_a_caller_that_has_vanished_is_hung_up_on(line, call, monkeypatch):
    monkeypatch.setattr(agent_board, "SILENT_SECONDS", 1.5)
    monkeypatch.setattr(agent_board, "_MUTE_SECONDS", 0.0)
    call(bench := line(), [invite(), *ANSWERED, *HUNG_UP_ON])
    assert bench.wait(CallEnd).cause == "timeout"
    assert [each.cause[:14] for each in bench.events(Unheard)] == ["no audio comes"]


def test_a_peer_may_connect_by_tls(tmp_path, port, line):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout box.key -out box.pem -subj /CN=box"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    bench = line(transport="tls", cert_file=tmp_path / "box.pem", key_file=tmp_path / "box.key")
    uri, speech = f"sip:100@127.0.0.1:{port};transport=tls", np.r_[silence(0.3), WORDS, silence(30)]
    with Baresip(tmp_path, uri, speech, account=";mediaenc=srtp-mand") as phone:
        bench.until(lambda: len(bench.audio()) > 12000)
        bench.board.hang_up(bench.streams()[0])
        bench.until(lambda: "terminated" in phone.log)
    assert likeness(bench.audio(), WORDS) > 0.8


def test_a_port_that_is_taken_is_a_fault_until_it_is_free(port, line, call):
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", port))
        bench = line()
        assert "in use" in bench.faults["line"]["device"]
    bench.until(lambda: not bench.faults["line"])
    call(bench, "uac")
