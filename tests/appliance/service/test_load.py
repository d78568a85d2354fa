"""More work than a box is given time for."""

import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tests.rig.audiosocket_client import AudioSocketCall, short_call
from tests.rig.boards import unused_port
from tests.rig.daemon import Daemon, peak_megabytes
from tests.rig.rtp_packets import packets


def test_a_flood_of_short_calls_takes_bounded_memory_and_spares_a_call_beside_it(tmp_path, port, pbx, sentence):
    with Daemon(tmp_path, {"line": [pbx | {"max_calls": 20}]}) as daemon, ThreadPoolExecutor(17) as callers:
        (worker,) = daemon.ready().workers()
        with AudioSocketCall(port) as call:
            daemon.wait_for("call_start")
            before = peak_megabytes(worker)
            speaking = callers.submit(call.say, sentence, paced=True)
            list(callers.map(short_call, [port] * 3000))
            speaking.result()
            daemon.wait_for("phrase", call=str(call.id))
        assert peak_megabytes(worker) - before < 40
        assert daemon.stop() == 0
    open_calls = np.cumsum([{"call_start": 1, "call_end": -1}.get(event["type"], 0) for event in daemon.events()])
    assert open_calls[-1] == 0 < open_calls.max() <= 20
    assert daemon.events("status")[-1]["lost_frames"] == 0
    assert len(daemon.events("fault", fault="call_limit", active=True)) < 5


def test_silence_that_was_left_out_does_not_overload_a_slow_decoder(tmp_path, sentence):
    port = unused_port(socket.SOCK_DGRAM)
    line = {"name": "a", "source": f"rtp:{port}", "phrases": ["only person"]}
    spurts = {0: packets(sentence[:4000]), 4.5: packets(sentence[:20000], sequence=5, timestamp=-4800 + 5 * 8000)}
    with (
        Daemon(tmp_path, {"line": [line]}, os.environ | {"TIPRING_KERNELS": "scalar"}) as daemon,
        socket.socket(type=socket.SOCK_DGRAM) as peer,
    ):
        start = daemon.ready() and time.monotonic()
        for second, spurt in spurts.items():
            time.sleep(max(start + second - time.monotonic(), 0))
            for each in spurt:
                peer.sendto(each, ("127.0.0.1", port))
        (hit,) = daemon.wait_for("phrase")
        assert daemon.stop() == 0
    assert 6 < hit["start"] < 6.6
    assert daemon.events("gap") == daemon.events("fault") == []
