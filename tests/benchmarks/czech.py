"""Trains Czech and tests it on a held-out voice: `python -m tests.benchmarks.czech /usr/share/games/fillets-ng`.

The speech is Debian's fillets-ng-data-cs, and its text is in fillets-ng-data. Both are GPL, so no model is shipped.
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

from appliance.training.noises import Noises
from appliance.training.phrase_trials import on_a_line
from firmware_iface.recording import read_mono
from tests.benchmarks.timing import cost_of
from tests.rig.command import TIPRING, json_lines

HELD_OUT = "v"  # the big fish, one of the two main voices
LINE = re.compile(r'dialogId\("([^"]+)".*?dialogStr\(\s*"(.*?)"\)', re.DOTALL)


def spoken_lines(game):
    for script in sorted(game.glob("script/*/dialogs_cs.lua")):
        for name, text in LINE.findall(script.read_text()):
            if (sound := game / "sound" / script.parent.name / "cs" / f"{name}.ogg").exists():
                yield "v" if "v" in name.split("-") else "m" if "m" in name.split("-") else "others", sound, text


def main(game, scratch):
    rng, said = np.random.default_rng(0), {}
    noises = Noises([], rng)
    for number, (voice, sound, text) in enumerate(spoken_lines(game)):
        if voice != HELD_OUT:
            (folder := scratch / "corpus" / voice).mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.ogg").symlink_to(sound)
            (folder / f"{number}.txt").write_text(text)
        elif len(said) < 300 and re.fullmatch(r"[a-záčďéěíňóřšťúůýž ,.?!]+", text.lower()):
            soundfile.write(path := scratch / f"{number}.wav", on_a_line(rng, read_mono(sound), noises), 8000)
            said[str(path)] = " ".join(re.findall(r"\w+", text.lower()))
    model, grammar = scratch / "cs.model", scratch / "lines.abnf"
    print(cost_of([TIPRING, "train", "gaussian", scratch / "corpus", "--language", "cs", "--out", model]))

    grammar.write_text(f"#ABNF 1.0 UTF-8;\nlanguage cs;\nroot $line;\n$line = {' | '.join(set(said.values()))};")
    heard = json_lines("recognize", "--model", model, "--grammar", grammar, *said)
    print(f"{np.mean([each['text'] == said[each['file']] for each in heard]):.1%} of {len(said)} sentences right")

    long_words = Counter(word for text in said.values() for word in text.split() if len(word) >= 6)
    keywords = [word for word, _ in long_words.most_common(30)]
    unfound = Counter((path, word) for path, text in said.items() for word in text.split() if word in keywords)
    hits = json_lines("spot", "--model", model, "--threshold", "0", *(f"-p{word}" for word in keywords), *said)
    spoken, right = unfound.total(), []
    for hit in sorted(hits, key=lambda hit: -hit["confidence"]):
        right.append(unfound[hit["file"], hit["phrase"]] > 0)
        unfound[hit["file"], hit["phrase"]] -= 1
    errors = np.maximum(spoken - np.cumsum(right), np.cumsum(~np.array(right))).min()
    print(f"{errors / spoken:.1%} equal error on {len(keywords)} keywords, said {spoken} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(temporary))
