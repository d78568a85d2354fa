"""Every accuracy figure, through the installed command: `python -m tests.benchmarks.accuracy EVAL_DIR [MODEL]`.

EVAL_DIR holds the evaluation sets and their scoring programs (docs/measurements.md); they are not part of the project.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.rig.command import TIPRING


def main(sets, model="en"):
    sets, scratch = Path(sets), tempfile.TemporaryDirectory()

    def results(name, *command):
        with tempfile.NamedTemporaryFile(dir=scratch.name, delete=False) as out:
            audio = sorted((sets / name / "audio").iterdir())
            subprocess.run([TIPRING, *command, "--model", model, "--json", *audio], stdout=out, check=True)
        return out.name

    def show(title, program, *arguments):
        print(title, json.loads(subprocess.check_output([sys.executable, sets / program, *arguments])), flush=True)

    def spot(name, threshold, background=False):
        command = ["spot", "--threshold", threshold, "--phrases", sets / name / "phrases.txt"]
        more = ["--background", sets / "background", results("background", *command)] if background else []
        title = f"{name}{' with background' * background}, threshold {threshold}:"
        show(title, "score.py", sets / name, results(name, *command), *more)

    for name in ("orders", "calls", "five"):
        spot(name, "0")
    spot("calls", "0.5")
    spot("wake", "0", background=True)
    spot("orders", "0.5", background=True)
    for size in (716, 2864):
        grammars = (sets / "sentences" / f"{side}-{size}.abnf" for side in ("in", "out"))
        runs = [results("sentences", "recognize", "--grammar", grammar) for grammar in grammars]
        show(f"sentences, {size}:", "score_sentences.py", sets / "sentences", *runs)


if __name__ == "__main__":
    main(*sys.argv[1:])
