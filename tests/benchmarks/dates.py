"""The dates of birth in AN4, as its speakers chose to say them: python -m tests.benchmarks.dates AN4_FOLDER [MODEL]

A date's right value is that of its transcript, typed into the grammar.
"""

import sys
from collections import Counter
from pathlib import Path

from appliance.speech.decoder import Decoder
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.model import load_model
from appliance.speech.recognition import compile_grammar, interpreted
from appliance.training.corpora import read_corpus
from firmware_iface.recording import read_mono
from tests.rig.grammars import typed


def main(folder, *model_name):
    model, counts = load_model(*model_name), {True: Counter(), False: Counter()}
    grammar = read_grammar(model, ["builtin:date"])
    plan = compile_grammar(model, grammar)
    for each in (each for each in read_corpus(Path(folder)) if each.path.name.startswith("cen8-")):
        value = typed(grammar, each.text.lower())
        ((_, heard),) = Decoder(model).decode(plan, [read_mono(each.path)[:, None]])
        heard = interpreted(heard)
        outcome = "rejected" if heard.rejected else "right" if heard.value == value else "accepted but wrong"
        if outcome != "right":
            print(f"{outcome}: {each.text.lower()!r} as {heard.text!r} ({heard.confidence:.2f})")
        counts[each.held_out or "an4test_clstk" in each.path.parts][outcome + ", not in the grammar" * (not value)] += 1
    print(f"test speakers: {dict(counts[True])}\nthe others: {dict(counts[False])}")


if __name__ == "__main__":
    main(*sys.argv[1:])
