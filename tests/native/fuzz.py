"""Fuzzes the model loader and the decoder's entry points; test_sanitized.py runs it under the sanitizers."""

import json
import os
import random
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from appliance.errors import UserError
from appliance.speech.decoder import Decoder, Finished
from appliance.speech.grammars.grammar import phrase_rule, read_grammar
from appliance.speech.grammars.rules import Origin, Repeat
from appliance.speech.model import BUILT_IN, load_model, model_from
from appliance.speech.model_file import read_model, write_model
from appliance.speech.recognition import compile_grammar
from appliance.speech.spotting import compile_phrases
from tests.rig.speech import prompt

ODD_SETTINGS = [
    None,
    "x",
    [],
    {},
    -1,
    0,
    1,
    3,
    64,
    2**31,
    1e30,
    float("nan"),
    float("inf"),
    [99] * 4,
    [0] * 5,
    [-1] * 4,
]
PHRASES = ["password", "pass", "pound key", "please enter", "911"]


def with_one_change(rng, settings):
    name = rng.choice(list(settings))
    if isinstance(settings[name], dict) and settings[name] and rng.random() < 0.8:
        return settings | {name: with_one_change(rng, settings[name])}
    return settings | {name: rng.choice(ODD_SETTINGS)}


def with_odd_values(rng, array):
    odd = array.copy()
    for _ in range(rng.choice([1, 5]) if odd.size else 0):
        value = rng.choice([-1, 0, 1, 127, rng.randrange(3000), 2**31 - 1, -(2**31)])
        odd.flat[rng.randrange(odd.size)] = np.array(value).astype(odd.dtype) * (1e28 if odd.dtype.kind == "f" else 1)
    return odd


def odd_model(rng, file, scratch):
    """With a good checksum, so that the damage reaches the checks behind it."""
    name = rng.choice(list(file.arrays))
    array = file.arrays[name]
    odd = rng.choice([array[1:], array[..., 1:], array.ravel(), array[:0], array[::-1], with_odd_values(rng, array)])
    if rng.random() < 0.5:
        write_model(scratch, replace(file, arrays=file.arrays | {name: odd}))
    else:
        write_model(scratch, replace(file, settings=with_one_change(rng, file.settings)))
    if rng.random() < 0.2:
        with scratch.open("r+b") as damaged:
            damaged.seek(rng.randrange(2000))
            damaged.write(rng.choice([b"9", b"-", b'"', b"\xff"]))
    load_model(scratch)
    read = read_model(scratch)  # copied to the heap, as the sanitizer does not watch a mapped file
    return model_from(replace(read, arrays={name: array.copy() for name, array in read.arrays.items()}))


def with_odd_network(rng, plan):
    network = plan.network
    if rng.random() < 0.5:
        return replace(plan, network=replace(network, states=with_odd_values(rng, network.states)))
    arcs = with_odd_values(rng, network.arcs.view(np.int32)).view(network.arcs.dtype)
    return replace(plan, network=replace(network, arcs=arcs))


def random_calls(rng, model, plans, speech, count):
    decoder, streams = Decoder(model), []
    for _ in range(count):
        if len(streams) < 2:
            streams.append(decoder.open(rng.choice(plans)))
        stream, start = rng.choice(streams), rng.randrange(len(speech))
        audio = rng.choice([speech[start:][: rng.choice([1, 160, 4001, 9000])], rng.randbytes(500), b"\xff\x7f" * 900])
        call = rng.choices(["feed", "skip", "listen", "finish", "close"], [12, 1, 1, 1, 1])[0]
        if call == "feed":
            for ended, result in decoder.step([(stream, audio)] * rng.choice([1, 1, 1, 5]), rng.choice([None, 0, 0])):
                assert 0 <= getattr(result, "confidence", 0) <= 1
                if result == Finished() and ended in streams:
                    streams.remove(ended)
        elif call == "skip":
            stream.skip(rng.choice([-5, 1, 3000, 2**40, 2**63 - 1]))
        elif call == "listen":
            stream.listen(rng.randrange(2), rng.choice([None, *plans]), fresh=rng.random() < 0.5)
        elif call == "finish":
            stream.finish()
        else:
            stream.close()
            streams.remove(stream)


def plans_for(model):
    model = model.in_language("es") if model.language_code != "en" else model
    rule = phrase_rule(dict.fromkeys(PHRASES, "value"), Origin("fuzz"), among_other_words=True)
    grammar = read_grammar(model, [], rules=[rule, replace(rule, body=Repeat(rule.body.items[1], 1, None))])
    return [
        compile_phrases(model, [*PHRASES, "(your|the)? (pound|password) (key)?"], 0),
        *(compile_grammar(model, grammar, live=live) for live in (False, True)),
    ]


def fuzz(rounds, seed):
    rng, speech, outcomes = random.Random(seed), prompt("agent-pass").tobytes(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted(BUILT_IN.glob("*.model")):
            file, model = read_model(path), load_model(path)
            plans = plans_for(model)
            random_calls(rng, model, plans, speech, 5 * rounds)
            for _ in range(rounds):
                try:
                    random_calls(rng, model, [with_odd_network(rng, rng.choice(plans))], speech, 4)
                    outcomes["networks run"] += 1
                except ValueError:
                    outcomes["networks refused"] += 1
                try:
                    odd = odd_model(rng, file, Path(folder) / "odd.model")
                    random_calls(rng, odd, plans_for(odd), speech, 4)
                    outcomes["models run"] += 1
                except UserError:
                    outcomes["models refused"] += 1
    print(json.dumps(outcomes))


if __name__ == "__main__":
    os.environ.pop("LD_PRELOAD", None)  # espeak-ng hangs under the sanitizer
    fuzz(int(sys.argv[1]), int(sys.argv[2]))
