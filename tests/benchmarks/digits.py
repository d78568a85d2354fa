"""How often a real digit string is accepted with a wrong value.

python -m tests.benchmarks.digits AN4_FOLDER [--model MODEL] [--speakers held-out|test|all]
"""

from argparse import ArgumentParser
from pathlib import Path

from appliance.speech.decoder import Decoder
from appliance.speech.grammars.built_in.values import computed_value
from appliance.speech.grammars.built_in.vocabulary import BELOW_100
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.model import DEFAULT_MODEL, load_model
from appliance.speech.recognition import compile_grammar
from appliance.speech.score_table import score_table
from appliance.training.corpora import read_corpus
from firmware_iface.recording import read_mono

DIGIT_WORDS = {*BELOW_100, "oh"}
SPEAKERS = {
    "held-out": lambda each: each.held_out,
    "test": lambda each: each.held_out or "an4test_clstk" in each.path.parts,
    "all": lambda each: True,
}


def main():
    parser = ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--speakers", choices=SPEAKERS, default="held-out")
    arguments = parser.parse_args()
    model, strings = load_model(arguments.model), []
    for each in filter(SPEAKERS[arguments.speakers], read_corpus(arguments.folder)):
        if len(words := (each.text or "").lower().split()) > 2 and set(words) <= DIGIT_WORDS:
            strings.append((each, computed_value("digits 1", {"": words}), score_table(model, read_mono(each.path))))
    print(f"{len(strings)} strings of {len({each.speaker for each, _, _ in strings})} speakers")
    for title, name in (("any length", "builtin:digits"), ("known length", "builtin:digits?length={}")):
        plans, right, wrong = {}, 0, 0
        for each, value, table in strings:
            if (grammar := name.format(len(value))) not in plans:
                plans[grammar] = compile_grammar(model, read_grammar(model, [grammar]))
            (heard,) = Decoder(model).search_table(plans[grammar], table)
            right += not heard.rejected and heard.value == value
            if not heard.rejected and heard.value != value:
                wrong += 1
                print(f"  {each.path.stem}: {each.text.lower()!r} as {heard.text!r} ({heard.confidence:.2f})")
        counts = {"right": right, "accepted but wrong": wrong, "rejected": len(strings) - right - wrong}
        print(f"{title}: " + ", ".join(f"{what} {n} ({n / len(strings):.1%})" for what, n in counts.items()))


if __name__ == "__main__":
    main()
