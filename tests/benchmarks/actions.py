"""How soon a warning follows an alert: `python -m tests.benchmarks.actions`."""

import statistics
import tempfile
import threading
import time
from datetime import datetime
from pathlib import Path

import numpy as np

from tests.rig.audiosocket_client import AudioSocketCall
from tests.rig.boards import unused_port
from tests.rig.daemon import Daemon
from tests.rig.speech import silence, synthetic
from tests.rig.waiting import wait_until

CALLS = 10


def delays(folder):
    """Seconds to the warning's first sound at the peer: from the alert's time, and from the end of the phrase."""
    port, speech = unused_port(), np.concatenate([synthetic("buy a gift card"), silence(3)])
    config = {
        "list": {"watch": {"phrases": ["gift card"], "alert": 1}},
        "line": [{"name": "a", "source": f"audiosocket:{port}", "lists": ["watch"]}],
        "action": [{"list": "watch", "say": "This may be a scam."}],
    }
    with Daemon(folder, config) as daemon:
        daemon.ready()
        for number in range(CALLS):
            with AudioSocketCall(port) as call:
                began, said = time.time(), np.pad(speech, (200 * number, 0))
                (talking := threading.Thread(target=call.say, args=(said, True))).start()
                wait_until(lambda call=call: call.heard.any(), pause=0.002)
                warned = time.time()
                call.hang_up()
                talking.join()
            (alert,) = daemon.wait_for("alert", call=str(call.id))
            yield warned - datetime.fromisoformat(alert["time"]).timestamp(), warned - began - alert["end"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for since, seconds in zip(("the alert", "the phrase"), zip(*delays(Path(name)), strict=True), strict=True):
            print(f"from {since}: median {statistics.median(seconds):.3f} s, most {max(seconds):.3f} s")
