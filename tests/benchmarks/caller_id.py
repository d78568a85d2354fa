"""Reads real recordings of caller ID beside minimodem: python -m tests.benchmarks.caller_id RECORDING...

A burst's truth is the message whose checksum is right. It prints counts only, as the numbers are real people's.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

from firmware_iface.events import CallerId, Ring
from firmware_iface.recording import read_mono
from tests.rig.line_sounds import with_noise
from tests.rig.tap import faults_after_each, hear

SILENT_DB = -200
TRIALS = {
    "delayed by 0 to 9 samples": [(shift, 1, SILENT_DB) for shift in range(10)],
    "10, 20, 30 and 40 dB fainter": [(41 * step, 10 ** (-step / 2), SILENT_DB) for step in range(1, 5)],
    "with noise at -36 dBFS": [(80 * step, 1, -36) for step in range(5)],
}


def by_minimodem(samples):
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        soundfile.write(file.name, samples, 8000)
        printed = subprocess.run(["minimodem", "--rx", "-q", "-f", file.name, "callerid"], capture_output=True).stdout
    lines = printed.decode("latin-1").splitlines()
    return [line.removeprefix("Phone: ").replace("-", "") for line in lines if line.startswith("Phone: ")]


def by_tipring(samples):
    return [caller.number for caller in hear(CallerId, samples, noise=SILENT_DB)]


def main(paths):
    totals = {name: Counter() for name in TRIALS}
    for path in paths:
        samples = read_mono(path)
        truth = Counter(by_tipring(samples))
        rings = [len(hear(Ring, samples * gain, noise=SILENT_DB)) for gain in (1, 0.1)]
        print(
            f"{Path(path).name}: {truth.total()} bursts ({len(by_minimodem(samples))} by minimodem), "
            f"{rings[0]} rings ({rings[1]} when 20 dB fainter), faults {next(faults_after_each(samples))}"
        )
        for name, trials in TRIALS.items():
            for shift, gain, noise in trials:
                changed = with_noise(np.pad(samples, (shift, 0)) * float(gain), noise, shift)
                totals[name]["sent"] += truth.total()
                for reader in (by_tipring, by_minimodem):
                    read = Counter(reader(changed))
                    totals[name][f"right {reader.__name__}"] += (read & truth).total()
                    totals[name][f"wrong {reader.__name__}"] += (read - truth).total()
    for name, counts in totals.items():
        print(f"{name}: {dict(counts)}")


if __name__ == "__main__":
    main(sys.argv[1:])
