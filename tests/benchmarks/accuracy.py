"""Every accuracy figure, through the installed command: `python -m tests.benchmarks.accuracy EVAL_DIR [MODEL]`.

EVAL_DIR holds the evaluation sets, which are not part of the project; docs/measurements.md says how they are made.
"""

import json
import random
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from appliance.measuring.accuracy import Tally
from tests.rig.command import json_lines


def truth_of(folder):
    return {row["file"]: row for row in map(json.loads, (folder / "truth.jsonl").read_text().splitlines())}


def results_by_file(folder, *command):
    found = defaultdict(list)
    for result in json_lines(*command, *sorted((folder / "audio").iterdir())):
        found[Path(result["file"]).name].append(SimpleNamespace(**result))
    return found


def judged(row, hits):
    """Without the hits that the labels cannot judge."""
    hits = sorted((hit for hit in hits if hit.phrase not in row.get("unsure", ())), key=lambda hit: hit.confidence)
    repeats = set(row["phrases"]) if row.get("may_repeat") else set()
    surest = {hit.phrase: hit for hit in hits}
    return [hit for hit in hits if hit.phrase not in repeats or hit is surest[hit.phrase]]


def spotting(sets, model, *names):
    phrases, tally = (sets / names[0] / "phrases.txt").read_text().splitlines(), Tally()
    for name in names:
        command = ["spot", "--model", model, "--threshold", "0", "--phrases", sets / names[0] / "phrases.txt"]
        hits = results_by_file(sets / name, *command)
        for file, row in truth_of(sets / name).items():
            if name == "background":
                row["phrases"] = [each for each in phrases for _ in re.findall(rf"(?<!\S){each}(?!\S)", row["text"])]
            tally.add(Counter(row["phrases"]), judged(row, hits[file]), row["seconds"])
        curve, title = tally.curve(), " with ".join(names[: names.index(name) + 1])
        missed, rate = curve.misses / curve.misses[0], curve.false_alarms / (len(phrases) * tally.seconds / 3600)
        default = np.flatnonzero(curve.thresholds >= 0.5)[-1]
        print(
            f"{title}: equal error {curve.equal_errors() / curve.misses[0]:.1%}; by default {missed[default]:.1%} "
            f"missed at {rate[default]:.2f} false alarms a phrase-hour; at 0.1, {missed[rate <= 0.1].min():.1%}",
            flush=True,
        )


def five(folder, model):
    hits = results_by_file(folder, "spot", "--model", model, "--threshold", "0", "--phrases", folder / "phrases.txt")
    surest = {file: max(own, key=lambda hit: hit.confidence).phrase for file, own in hits.items()}
    print(
        f"five: {np.mean([[surest.get(file)] == row['phrases'] for file, row in truth_of(folder).items()]):.1%} right"
    )


def near_misses(folder, model):
    """Five words of a recording's own text, as they stand or changed at the third."""
    rng, fired = random.Random(1), defaultdict(list)
    for file, row in sorted(truth_of(folder).items(), key=lambda item: abs(item[1]["seconds"] - 150))[:30]:
        words = row["text"].split()
        runs = [words[first : first + 5] for first in range(0, len(words) - 5, 7) if len(words[first + 2]) > 3]
        kinds = {}
        for number, (*before, middle, fourth, fifth) in enumerate(runs):
            other = rng.choice([word for word in words if len(word) > 3 and word != middle])
            ways = {"as said": [middle], "a word more said": [], "a word less": ["not", middle], "another": [other]}
            kind = list(ways)[number % len(ways)]
            kinds[" ".join([*before, *ways[kind], fourth, fifth])] = kind
        hits = json_lines("spot", "--model", model, *(f"-p{phrase}" for phrase in kinds), folder / "audio" / file)
        for phrase, kind in kinds.items():
            fired[kind].append(any(hit["phrase"] == phrase for hit in hits))
    print("five words fire:", ", ".join(f"{kind} {np.mean(each):.1%} of {len(each)}" for kind, each in fired.items()))


def sentences(folder, model, size):
    truth = truth_of(folder)
    inside, outside = (
        [heard[file][0] for file in truth]
        for side in ("in", "out")
        for heard in [
            results_by_file(folder, "recognize", "--model", model, "--grammar", folder / f"{side}-{size}.abnf")
        ]
    )
    said = [row["text"].split() for row in truth.values()]
    heard = [[*each.text.lower().split(), "", ""][:2] for each in inside]  # every sentence has two words
    sure_inside, sure_outside = (np.array([each.confidence for each in side]) for side in (inside, outside))
    equal_error = min(max(np.mean(sure_inside < bar), np.mean(sure_outside >= bar)) for bar in sure_inside)
    print(
        f"sentences, {size}: {np.mean(np.array(said) != np.array(heard)):.1%} word errors; rejection's equal error "
        f"{equal_error:.1%}; by default {np.mean([each.rejected for each in inside]):.1%} falsely rejected and "
        f"{np.mean([not each.rejected for each in outside]):.1%} falsely accepted"
    )


def main(sets, model="en"):
    sets = Path(sets)
    for names in (["conversation"], ["calls"], ["orders", "background"], ["wake", "background"]):
        spotting(sets, model, *names)
    five(sets / "five", model)
    near_misses(sets / "background", model)
    for size in (716, 2864):
        sentences(sets / "sentences", model, size)


if __name__ == "__main__":
    main(*sys.argv[1:])
