"""Patterns, lists, grammars, other languages and taught words through their commands, small and large.

`python -m tests.benchmarks.listening FOLDER [WORD...]` keeps its inputs there, and runs the rows with such words.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr

from firmware_iface.recording import read_mono
from tests.benchmarks.timing import cost_of
from tests.rig.command import TIPRING
from tests.rig.speech import PROMPTS

EXAMPLES = Path(__file__).parents[2] / "examples" / "calls"
ROWS = [
    "check --list scam",
    "check --phrases patterns-2000.txt",
    "check --language cs --phrases words-10.txt",
    "check --language cs --phrases words-10000.txt",
    "check --grammar names-10000.csv",
    "spot --phrases words-10.txt 3.wav",
    "spot --phrases words-1000.txt 3.wav",
    "spot --phrases patterns-10.txt 600.wav",
    "spot --phrases patterns-2000.txt 600.wav",
    "spot --list scam 3.wav",
    "spot --list scam 600.wav",
    "spot --language cs --phrases words-10.txt 3.wav",
    "spot --language cs --phrases words-1000.txt 600.wav",
    "recognize --grammar builtin:date 3.wav",
    "recognize --grammar builtin:currency 3.wav",
    "recognize --grammar names-10000.csv 3.wav",
    "evaluate calls-200.jsonl --list scam",
    "evaluate calls-10000.jsonl --list scam",
    "learn calls-200.jsonl --out learned.toml",
    "learn calls-10000.jsonl --out learned.toml",
    "enroll taught-3 --out taught.model",
    "enroll taught-50 --out taught.model",
]


def write_texts(folder, rng):
    calls = [
        json.loads(line) for path in sorted(EXAMPLES.glob("scam-*.jsonl")) for line in path.read_text().splitlines()
    ]
    calls = [call for call in calls if "turns" in call]
    words = [word for word in Path("/usr/share/dict/american-english-large").read_text().split() if word.isalpha()]
    words = [word for word in words if word.isascii() and 3 < len(word) < 10]

    def write(name, lines):
        (folder / name).write_text("\n".join(lines))

    def pattern():
        return "({}|{}) (my|the)? ({}|{} {})".format(*rng.sample(words, 5))

    def call(number):
        """Three scripts of one kind, joined."""
        wanted = number % 2 == 0
        parts = rng.sample(of_kind[wanted], 3)
        return json.dumps(
            {"wanted": wanted, "group": number, "turns": [turn for each in parts for turn in each["turns"]]}
        )

    of_kind = {wanted: [each for each in calls if each["scam"] == wanted] for wanted in (True, False)}
    for count in (10, 1000, 10_000):
        write(f"words-{count}.txt", rng.sample(words, count))
    for count in (10, 2000):
        write(f"patterns-{count}.txt", (pattern() for _ in range(count)))
    for count in (200, 10_000):
        write(f"calls-{count}.jsonl", map(call, range(count)))
    write("names-10000.csv", (f"{rng.choice(words[:500])} {rng.choice(words)},{number}" for number in range(10_000)))


def write_sounds(folder, rng):
    speech = np.concatenate([read_mono(path) for path in sorted(PROMPTS.glob("*.wav"))])
    for seconds in (3, 600):
        soundfile.write(folder / f"{seconds}.wav", np.resize(speech, 8000 * seconds), 8000, "ULAW")
    for count in (3, 50):
        for number, path in enumerate(sorted(PROMPTS.glob("digits/*.wav"))[:count]):
            (takes := folder / f"taught-{count}" / f"word {number}").mkdir(parents=True)
            for take in range(5):
                word = soxr.resample(read_mono(path), 8000 * rng.uniform(0.92, 1.08), 8000)
                soundfile.write(takes / f"{take}.wav", np.pad(word, 2000), 8000)


def main(folder, *wanted):
    if not (folder := Path(folder)).exists():
        folder.mkdir()
        write_texts(folder, random.Random(0))
        write_sounds(folder, random.Random(0))
    for row in (row for row in ROWS if not wanted or any(word in row for word in wanted)):
        cost = cost_of([TIPRING, *row.split()], cwd=folder, stderr=subprocess.DEVNULL)
        print(f"{row:56} {cost.cpu:6.2f} s of CPU {cost.megabytes:5.0f} MB", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
