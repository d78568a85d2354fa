"""The daemon with SIPp: many calls, floods, a recording session, and a tap with its capture file."""

import csv
import os
import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import soundfile

from firmware_iface.capture import board as capture_board
from firmware_iface.events import CallStart
from tests.rig.baresip import Baresip
from tests.rig.boards import Bench
from tests.rig.command import json_lines, tipring
from tests.rig.daemon import Daemon, peak_megabytes
from tests.rig.own_network import own_network
from tests.rig.rtp_packets import packets
from tests.rig.sipp import ANSWERED, BYE, HUNG_UP_ON, Sipp, answered, expect, invite, pause, play, reply, request, sdp
from tests.rig.siprec import RECORDING_HEADERS, recording_offer
from tests.rig.speech import prompt, silence, synthetic
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.live

PHRASES = ["only person", "calling card"]


@pytest.fixture
def words():
    return np.r_[prompt("conf-onlyperson"), silence(0.5)]


def test_calls_at_once_give_the_hits_that_spot_finds(tmp_path, port, words):
    soundfile.write(tmp_path / "call.wav", words, 8000, "ULAW")
    (wanted,) = json_lines("spot", "-p", PHRASES[0], tmp_path / "call.wav")
    line = {"name": "a", "source": f"sip:127.0.0.1:{port}", "answer": 1, "phrases": PHRASES[:1]}
    with Daemon(tmp_path, {"line": [line]}) as daemon:
        daemon.ready()
        with Sipp(tmp_path, port, [invite(), *ANSWERED, play(tmp_path, words), *BYE], "-r", 40, calls=20) as phones:
            wait_until(phones.has_passed)
        daemon.wait_for("call_end", 20)
        assert daemon.stop() == 0
    hits = daemon.events("phrase", caller="5550123")
    assert len({hit["call"] for hit in hits}) == len(hits) == 20
    assert all(hit["end"] - hit["start"] == pytest.approx(wanted["end"] - wanted["start"], abs=0.1) for hit in hits)
    assert (daemon.events("status")[-1]["lost_frames"], daemon.events("fault")) == (0, [])


def test_a_box_without_sip_loads_none_of_it(tmp_path, pbx):
    with Daemon(tmp_path, {"line": [pbx]}) as daemon:
        loaded = "".join(
            Path(f"/proc/{pid}/maps").read_text() for pid in (daemon.ready().process.pid, *daemon.workers())
        )
        assert daemon.helpers() == []
    assert [name for name in ("_spandsp", "sofia", "pcap", "opus", "srtp") if name in loaded] == ["_spandsp"]


def flood(port, host, numbers, method="INVITE"):
    """Every other one is damaged."""
    chance = random.Random(1)
    with socket.socket(type=socket.SOCK_DGRAM) as flooder:
        flooder.bind((host, 0))
        here = f"{host}:{flooder.getsockname()[1]}"
        for number in numbers:
            head = f"{method} sip:1@127.0.0.1 SIP/2.0\r\nVia: SIP/2.0/UDP {here};rport;branch=z9hG4bK{number}\r\n"
            rest = f"From: <sip:2@a>;tag=1\r\nTo: <sip:1@b>\r\nCall-ID: {number}\r\n"
            rest += f"CSeq: 1 {method}\r\nContact: <sip:{here}>\r\n\r\n"
            damaged = bytearray(rest.encode())
            for _ in range(number % 2 * 3):
                damaged[chance.randrange(len(damaged))] = chance.randrange(256)
            flooder.sendto(head.encode() + damaged, ("127.0.0.1", port))
            if number % 20 == 0:
                time.sleep(0.002)


def test_neither_a_flood_nor_a_dead_agent_costs_a_call_a_frame(tmp_path, port, words):
    line = {"name": "a", "source": f"sip:{port}", "answer": 1, "phrases": PHRASES[:1], "peers": ["127.0.0.1"]}
    steps = [invite(), *ANSWERED, play(tmp_path, words), *BYE]
    with Daemon(tmp_path, {"line": [line]}) as daemon:
        (agent,) = daemon.ready().helpers()
        with Sipp(tmp_path, port, steps) as phone:
            daemon.wait_for("call_start")
            with socket.socket(type=socket.SOCK_DGRAM) as noise:
                noise.bind(("127.0.0.2", 0))
                for _ in range(20):
                    noise.sendto(b"\x80" * 172, ("127.0.0.1", *wait_until(phone.audio_ports)))
            flood(port, "127.0.0.2", range(20_000))
            wait_until(phone.has_passed)
        assert peak_megabytes(agent) < 70
        daemon.wait_for("phrase")
        with Sipp(tmp_path, port, steps[:-2]) as phone:
            daemon.wait_for("call_start", 2)
            wait_until(lambda: "ACK sip" in phone.messages)
            os.kill(agent, signal.SIGKILL)
            daemon.wait_for("phrase", 2)
        daemon.wait_for("fault", fault="device", active=False)
        with Sipp(tmp_path, port, "uac") as phone:
            wait_until(phone.has_passed)
        daemon.wait_for("call_end", cause="timeout")
        assert daemon.stop() == 0
    assert (len(daemon.events("call_end")), daemon.events("status")[-1]["lost_frames"]) == (3, 0)
    assert len(daemon.events("fault", fault="peer", active=True)) == 1


def test_a_peers_own_flood_takes_bounded_memory(tmp_path, port):
    with Daemon(tmp_path, {"line": [{"name": "a", "source": f"sip:{port}", "max_calls": 5}]}) as daemon:
        (agent,) = daemon.ready().helpers()
        for first in range(0, 200_000, 5000):
            flood(port, "127.0.0.1", range(first, first + 5000), "OPTIONS")
            if daemon.events("fault"):
                break
        assert "flooded" in daemon.wait_for("fault")[0]["message"]
        assert peak_megabytes(agent) < 170


def test_a_recording_session_gives_both_sides_and_the_parties(tmp_path, port, words):
    line = {"name": "a", "source": f"siprec:{port}", "phrases": PHRASES}
    offer = invite(recording_offer(), RECORDING_HEADERS, kind="multipart/mixed;boundary=part", caller="<sip:sbc@sbc>")
    steps = [offer, *answered("sip.srs", "a=label:b.*a=recvonly.*a=label:a.*a=recvonly"), play(tmp_path, words), *BYE]
    soundfile.write(tmp_path / "second.wav", np.r_[synthetic("my calling card please"), silence(0.3)], 8000)
    with Daemon(tmp_path, {"line": [line]}) as daemon:
        daemon.ready()
        with Sipp(tmp_path, port, steps) as controller:
            second = f"rtp://127.0.0.1:{wait_until(controller.audio_ports)[1]}?pkt_size=172&localaddr=127.0.0.1"
            sender = ["ffmpeg", "-re", "-i", tmp_path / "second.wav", "-c:a", "pcm_alaw", "-f", "rtp", second]
            subprocess.run(sender, check=True, capture_output=True)
            wait_until(controller.has_passed)
        daemon.wait_for("call_end", 2)
    assert {(hit["phrase"], hit["side"]) for hit in daemon.events("phrase")} == {
        (PHRASES[0], "callee"),
        (PHRASES[1], "caller"),
    }
    facts = {
        (each["call"], each["caller"], each["caller_name"], each["called"]) for each in daemon.events("call_start")
    }
    assert [each[1:] for each in facts] == [("+15550123", "Ann", "200")]


def test_a_tap_and_its_capture_file_hear_the_same_calls(tmp_path, words):
    capture, box = tmp_path / "calls.pcap", {"name": "box", "source": "sip:5060", "answer": 1}
    tap = {"name": "tap", "source": "capture:lo", "phrases": PHRASES}
    steps = [invite(), *ANSWERED, play(tmp_path, words), *BYE]
    long_invite = invite(headers=f"X-Padding: {'x' * 3000}", caller="<sip:5550666@phones>")
    with (
        own_network(),
        Daemon(tmp_path, {"line": [box, box | {"name": "six", "source": "sip:[::1]:5060"}, tap]}) as daemon,
        ExitStack() as peers,
    ):
        subprocess.run(["ip", "link", "set", "lo", "mtu", "1280"], check=True)
        tcpdump = peers.enter_context(
            subprocess.Popen(
                ["tcpdump", "-Z", "root", "--immediate-mode", "-i", "any", "-w", capture], stderr=subprocess.PIPE
            )
        )
        peers.callback(tcpdump.terminate)
        wait_until(lambda: b"listening" in tcpdump.stderr.readline())
        daemon.ready()
        for peer in (
            Sipp(tmp_path, 5060, steps, "-t", "t1"),
            Sipp(tmp_path, 5060, [long_invite, *steps[1:]], host="::1", to="[::1]"),
            Baresip(tmp_path, "sip:opus@127.0.0.1", words, "opus"),
            Baresip(tmp_path, "sip:srtp@127.0.0.1", words, account=";mediaenc=srtp-mand"),
        ):
            peers.enter_context(peer)
        daemon.wait_for("call_end", 6, line="tap")
        daemon.wait_for("call_end", 3, line="box")
    live = sorted(
        (hit["caller"], hit["called"], hit["side"], hit["phrase"], hit["call"]) for hit in daemon.events("phrase")
    )
    assert [hit[:4] for hit in live] == [
        (caller, called, "caller", PHRASES[0])
        for caller, called in (("5550123", "100"), ("5550177", "opus"), ("5550666", "100"))
    ]
    assert [(each["called"], each["cause"]) for each in daemon.events("unheard")] == [("srtp", "it is encrypted")]
    done = tipring("spot", "-p", PHRASES[0], "--csv", tmp_path / "calls.pcap")
    rows = list(csv.DictReader(done.stdout.lstrip("\ufeff").splitlines()))
    assert (
        sorted(
            tuple(row[name] for name in ("caller", "called", "side", "phrase", "call")) for row in rows if row["phrase"]
        )
        == live
    )
    assert [row["called"] for row in rows if "it is encrypted" in row["problem"]] == ["srtp"]
    assert (done.returncode, done.stderr.count("is unheard")) == (1, 1)


def test_a_tap_hears_early_media_and_expects_nothing_before_the_answer(tmp_path, words):
    tap = {"name": "tap", "source": "capture:lo", "phrases": PHRASES, "lists": ["notice"]}
    config = {"line": [tap], "list": {"notice": {"phrases": ["this call is being recorded"], "expect_within": 1}}}
    announcing = [expect("INVITE"), reply(183, sdp()), play(tmp_path, words)]
    calls = {
        "5550486": ([expect(486), request("ACK")], [reply(486), expect("ACK")]),
        "5550200": ([expect(200), request("ACK"), pause(1.5), *BYE], [reply(200, sdp()), expect("ACK"), *HUNG_UP_ON]),
    }
    with own_network(), Daemon(tmp_path, config) as daemon, ExitStack() as peers:
        daemon.ready()
        for number, (calling, called) in calls.items():
            callee = peers.enter_context(Sipp(tmp_path, 9, [*announcing, *called]))
            steps = [invite(caller=f"<sip:{number}@phones>"), expect(183), *calling]
            peers.enter_context(Sipp(tmp_path, callee.port, steps))
        daemon.wait_for("call_end", 4)
    assert sorted((hit["caller"], hit["side"]) for hit in daemon.events("phrase")) == [
        (number, "callee") for number in sorted(calls)
    ]
    assert [end["cause"] for end in daemon.events("call_end", caller="5550486")] == ["unanswered"] * 2
    (alert,) = daemon.events("alert", caller="5550200")
    assert (daemon.events("alert"), alert["start"] > 3) == ([alert], True)


def test_the_taps_helper_needs_one_capability_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(capture_board, "CAPTURE_SOCKET", path := str(tmp_path / "s"))

    def helper(capabilities):
        """As systemd would start it."""
        limited = ["setpriv", f"--bounding-set=-all{capabilities}", sys.executable, "-m", "firmware_iface.capture"]
        activator = ["systemd-socket-activate", "--seqpacket", "--accept", "--inetd", "-l", path, *limited]
        process = stack.enter_context(subprocess.Popen(activator, stderr=subprocess.PIPE))
        stack.callback(process.kill)
        process.stderr.readline()
        bench = stack.enter_context(Bench("capture:lo"))
        bench.until(lambda: not bench.board.is_starting)
        return bench

    with own_network():
        with ExitStack() as stack:
            assert "CAP_NET_RAW" in helper("").faults["line"]["device"]
        with ExitStack() as stack, socket.socket(type=socket.SOCK_DGRAM) as peer:
            bench = helper(",+net_raw")
            for each in packets(prompt("beep"), kind=0):
                peer.sendto(each, ("127.0.0.1", 4000))
            assert bench.wait(CallStart).inferred
