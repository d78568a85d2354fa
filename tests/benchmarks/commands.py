"""CPU time and peak memory of the commands that take lists, folders and labels, and of the Python interface.

`python -m tests.benchmarks.commands`
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from firmware_iface.recording import read_mono
from tests.benchmarks.features import phrases
from tests.benchmarks.timing import cost_of
from tests.rig.command import TIPRING
from tests.rig.speech import PROMPTS

CALLS = Path(__file__).parents[2] / "examples/calls"
IN_PYTHON = "import soundfile, sys, tipring; audio, rate = soundfile.read(sys.argv[1], dtype='int16'); "
WHOLE = IN_PYTHON + "tipring.spot(audio, rate, ['password', 'pound key'])"
STREAMED = IN_PYTHON + (
    "stream = tipring.Spotter(['password', 'pound key']).stream(rate)\n"
    "for first in range(0, len(audio), 160): stream.feed(audio[first : first + 160])"
)


def show(title, *command):
    cost = cost_of(list(map(str, command)))
    print(f"{title:52} {cost.cpu:6.2f} s of CPU {cost.megabytes:5.0f} MB", flush=True)


def main(folder):
    speech = np.concatenate([read_mono(path) for path in sorted(PROMPTS.glob("*.wav"))])
    (listed := folder / "phrases.txt").write_text("\n".join(["password", "pound key", *phrases(8)]))
    for seconds in (3, 1800):
        soundfile.write(path := folder / f"{seconds}.wav", np.resize(speech, 8000 * seconds), 8000)
        show(f"spot --list scam, {seconds} s", TIPRING, "spot", "--list", "scam", path)
        show(f"tipring.spot, {seconds} s", sys.executable, "-c", WHOLE, path)
        show(f"a stream in Python, {seconds} s in pieces of 20 ms", sys.executable, "-c", STREAMED, path)
    for count in (1, 400):
        (calls := folder / f"{count} calls").mkdir()
        for number, piece in enumerate(np.resize(speech, (count, 3 * 8000))):
            soundfile.write(calls / f"{number}.wav", piece, 8000)
        (labels := calls / "labels.csv").write_text("file,text\n" + "".join(f"{n}.wav,hello\n" for n in range(count)))
        spot = ["spot", "--phrases", listed, "--csv", "--clips", folder / "clips", calls]
        show(f"spot --csv --clips, {count} files of 3 s", TIPRING, *spot)
        show(f"evaluate, {count} files of 3 s", TIPRING, "evaluate", labels, "--phrases", listed)
        show(f"recognize, {count} files of 3 s", TIPRING, "recognize", "--grammar", "builtin:date", calls)
    transcripts = [CALLS / "cancellation-02.jsonl", "--label", "cancelling"]
    show("evaluate --list cancellation, transcripts", TIPRING, "evaluate", *transcripts, "--list", "cancellation")
    show("learn, those transcripts", TIPRING, "learn", *transcripts, "--out", folder / "learned.toml")
    line = 'state_dir = "state"\n[[line]]\nname = "home"\nsource = "file:3.wav"\nphrases = ["operator"]\n'
    for title, more in (("a phrase", ""), ("scam", 'lists = ["scam"]\n[list.scam]\nalert = 4\n')):
        (config := folder / "tipring.toml").write_text(line + more)
        for command in ("check", "doctor"):
            show(f"{command} --config, {title}", TIPRING, command, "--config", config)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
