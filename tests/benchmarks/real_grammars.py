"""Which grammars below a folder load: python -m tests.benchmarks.real_grammars FOLDER...

A file of the W3C SRGS suite says in its meta tags which sentences it holds, and is checked against them.
"""

import html
import re
import sys
from collections import Counter
from pathlib import Path

from appliance.errors import UserError
from appliance.speech.grammars.grammar import read_grammar
from appliance.speech.grammars.typed import TypedGrammar
from appliance.speech.model import load_model

SUFFIXES = (".gram", ".grxml", ".srgs", ".jsgf")
META = re.compile(r"""["'](in|out)\.(\d+)["']\s*(?:is|content\s*=)\s*(["'])(.*?)\3""", re.DOTALL)


def verdict(model, path):
    data = path.read_bytes().replace(b"\0", b"").decode(errors="replace")
    meta = {(side, number): html.unescape(text) for side, number, _, text in META.findall(data)}
    cases = [(text, meta.get(("out", number)) != "REJECT") for (side, number), text in meta.items() if side == "in"]
    illegal = cases and not any(held for _, held in cases)
    try:
        grammar = read_grammar(
            model, [str(path), *[f"{path}#parallel"] * ("rule 'parallel' must be" in data)], needs_language=True
        )
    except UserError as error:
        foreign = re.search("the language .* is not supported", str(error))
        return "right" if illegal else "not English" if foreign else "refused", str(error)
    typed = grammar.keyed or TypedGrammar(grammar.edges)
    missed = [text for text, held in cases if bool(typed.follow(text.split()).marks) != held]
    return ("WRONG", f"{path}: {missed}") if missed else ("right", "")


def main(*folders):
    model, counts = load_model(), Counter()
    paths = (path for folder in folders for path in Path(folder).rglob("*") if path.suffix in SUFFIXES)
    for path in sorted(filter(Path.is_file, paths)):
        outcome, why = verdict(model, path)
        counts[outcome] += 1
        if outcome not in ("right", "not English"):
            print(f"{outcome}: {why}")
    print(dict(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
