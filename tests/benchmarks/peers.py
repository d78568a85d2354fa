"""CPU time beside the peers, in one run: `python -m tests.benchmarks.peers EVAL_DIR`. Needs the `peers` extra.

tipring is timed as a whole process, start-up and file reading included; the peers' drivers time their decoding alone.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import soundfile

from appliance.speech.c_objects import usable_kernels
from tests.benchmarks.timing import cost_of
from tests.rig.command import TIPRING
from tests.rig.speech import idle_line

RUNS = 3


def peer_cost(*command):
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    return json.loads(done.stderr.splitlines()[-1])


def main(sets):
    sets = Path(sets)
    calls, phrases = sets / "calls", sets / "calls" / "phrases.txt"
    spot = [TIPRING, "spot", "--json", "--phrases", phrases, *sorted((calls / "audio").iterdir())]
    kernels = [name for name in usable_kernels() if name != "scalar"]
    ours = {f"tipring {model}, {name}": (["--model", model], name) for model in ("en", "en-large") for name in kernels}
    ours["tipring en-gaussian"] = (["--model", "en-gaussian"], "")
    peers = {
        "PocketSphinx": [sets / "peer_pocketsphinx.py", phrases, calls, "--hmm", sets / "sphinx-8k"],
        "Porcupine": [sets / "peer_porcupine.py", sets / "wake" / "phrases.txt", calls],
    }
    seconds = {name: [] for name in peers | ours}
    for _ in range(RUNS):
        costs = {name: peer_cost(*command) for name, command in peers.items()}
        for name, cost in costs.items():
            seconds[name].append(cost["cpu_seconds"])
        for name, (more, chosen) in ours.items():
            seconds[name].append(cost_of([*spot, *more], env=os.environ | {"TIPRING_KERNELS": chosen}).cpu)
    median = {name: sorted(times)[RUNS // 2] for name, times in seconds.items()}
    for name, cpu in median.items():
        ratios = ", ".join(f"{cpu / median[peer]:.2f} of {peer}" for peer in peers)
        print(f"{name:30} {cpu:6.2f} s  {100 * cpu / costs['PocketSphinx']['audio_seconds']:.3f}% of a core  {ratios}")
    with tempfile.NamedTemporaryFile(suffix=".wav") as idle:
        soundfile.write(idle.name, idle_line(round(8000 * costs["PocketSphinx"]["audio_seconds"]), -50), 8000, "ULAW")
        for name in kernels:
            cpu = cost_of([*spot[:5], idle.name], env=os.environ | {"TIPRING_KERNELS": name}).cpu
            print(
                f"as long of hiss and hum, {name}: {cpu:.2f} s, {cpu / median[f'tipring en, {name}']:.2f} of the calls"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
