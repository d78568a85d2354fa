"""How fast captures are read: `python -m tests.benchmarks.captures [CAPTURE...]`.

It makes one of many calls at once, and lists what is found in any others.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from firmware_iface.capture.recorded import CaptureFile
from tests.rig.captures import call_datagrams, frames, pcap
from tests.rig.speech import prompt

CALLS, SECONDS = 60, 20


def main():
    speech = np.resize(prompt("demo-instruct"), SECONDS * 8000)
    calls = (call_datagrams(speech, speech, f"192.0.2.{n}", f"198.51.100.{n}", call=str(n)) for n in range(CALLS))
    timed = frames(sorted((each for call in calls for each in call), key=lambda each: each[0]))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "calls.pcap")).write_bytes(pcap(timed))
        began = time.process_time()
        samples = sum(len(block) for call in CaptureFile(str(path)).calls() for block in call.blocks())
        seconds = time.process_time() - began
    print(f"{samples / 8000:.0f} s of calls in {seconds:.2f} s of CPU; {1e6 * seconds / len(timed):.1f} µs a packet")
    found = Counter(call.unheard or "heard" for name in sys.argv[1:] for call in CaptureFile(name).calls())
    print(*(f"{count:6} {what}" for what, count in found.most_common()), sep="\n")


if __name__ == "__main__":
    main()
