from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from appliance.speech.c_objects import usable_kernels
from appliance.speech.decoder import Decoder
from appliance.speech.mfcc import Mfcc, front_end
from appliance.speech.model import model_from, model_path
from appliance.speech.model_file import read_model
from appliance.speech.network import JUNCTION, Mumble, NetworkBuilder
from appliance.speech.score_table import score_table
from appliance.speech.spotting import compile_phrases
from appliance.speech.word_graph import Word, WordArc, WordGraph
from appliance.training.hmm.transform import stacked
from tests.rig.command import json_lines
from tests.rig.speech import PROMPTS, at_level, prompt, silence

FILE = read_model(model_path("en-gaussian"))
MODEL = model_from(FILE)
EXACT = replace(FILE, settings=FILE.settings | {"shortlist": None})
SPEECH = prompt("agent-pass")  # "Please enter your password followed by the pound key."
STATES = 2510


def test_it_has_the_papers_size_and_evaluates_under_a_tenth_of_it():
    assert FILE.arrays["mixtures"].shape == (STATES, 2, 40, 8)
    assert FILE.settings["shortlist"]["size"] == 150
    assert 150 + len(FILE.arrays["cells"]) < STATES / 10


@pytest.mark.parametrize("kernels", usable_kernels())
def test_exact_scores_are_the_mixtures_log_densities(kernels):
    speech, places = SPEECH[:6000], np.arange(20, 60, 8)
    same_floor = replace(EXACT, settings=EXACT.settings | front_end().settings)
    values = np.pad(stacked(score_table(Mfcc(), speech), places) @ FILE.arrays["transform"][:, :39], ((0, 0), (0, 1)))
    scales, shifts = FILE.arrays["mixtures"].swapaxes(0, 1)
    densities = logsumexp(-((values[:, None, :, None] * scales + shifts) ** 2).sum(axis=2), axis=2)
    expected = (FILE.settings["scale"] * (densities - densities.max(1, keepdims=True))).clip(
        FILE.settings["score_floor"]
    )
    np.testing.assert_allclose(
        score_table(model_from(same_floor, kernels), speech)[places, :STATES], expected, atol=2e-3
    )


def test_a_mumble_state_is_the_best_of_its_triphones():
    table, tying = score_table(MODEL, SPEECH), MODEL.triphones.tying
    for phone, chain in enumerate(MODEL.mumble.chains[:-1]):
        for position, output in enumerate(chain):
            assert (table[:, output] == table[:, np.unique(tying[:, phone, :, position])].max(axis=1)).all()


def test_a_spread_penalty_pays_a_phrase_nothing_for_a_pause():
    def score(pause_frames):
        pause = np.full((pause_frames, table.shape[1]), -3, np.float32)
        pause[:, MODEL.triphones.silence_output] = 0
        hits = Decoder(spread).search_table(plan, np.concatenate([table[:cut], pause, table[cut:]]))
        return max(hit.score for hit in hits)

    spread = model_from(replace(FILE, settings=FILE.settings | {"mumble_penalty": 0.5, "mumble_spread": True}))
    first, second = (np.r_[silence(0.1), prompt(f"digits/{digit}"), silence(0.1)] for digit in (7, 9))
    table, cut = score_table(MODEL, np.r_[first[:-1600], second[800:]]), (len(first) - 1600) // 80
    plan = compile_phrases(spread, ["seven nine"], 0)
    assert score(15) == pytest.approx(score(5), abs=0.5)


def test_the_shortlist_nearly_always_finds_the_best_state():
    exact, quick = (score_table(model, SPEECH)[:, :STATES] for model in (model_from(EXACT), MODEL))
    assert (quick[np.arange(len(exact)), exact.argmax(axis=1)] == 0).mean() > 0.85


def paths_through(graph, longest_pause):
    """The outputs along each path from the first node to the last, without its pauses."""
    builder = NetworkBuilder(Mumble([]))
    junctions = MODEL.expand(graph, builder, phone_bonus=0, longest_pause=longest_pause)
    network, found, seen = builder.build(), set(), set()
    waiting = [(junctions[0], ())]
    while waiting:
        state, outputs = place = waiting.pop()
        if place in seen:
            continue
        seen.add(place)
        if state == junctions[-1]:
            found.add(outputs)
        for target, output, _, _ in network.arcs[network.states[state, 0] : network.states[state + 1, 0]].tolist():
            if target != state:
                waiting.append(
                    (target, outputs + (output,) * (output not in (JUNCTION, MODEL.triphones.silence_output)))
                )
    return found


def states_of(*stretches):
    """Of stretches of phones with silence around each."""
    states = []
    for phones in stretches:
        numbers = [39, *map(MODEL.phones.index, phones), 39]
        states += [MODEL.triphones.tying[triphone] for triphone in zip(numbers, numbers[1:], numbers[2:], strict=False)]
    return tuple(np.concatenate(states).tolist())


pronunciations = st.lists(st.sampled_from(MODEL.phones), min_size=1, max_size=3).map(tuple)


@settings(max_examples=40)
@given(pronunciations, pronunciations, pronunciations)
def test_context_crosses_word_boundaries_and_empty_arcs(one, other, last):
    arcs = [WordArc(0, 1, Word("a", (one,))), WordArc(0, 1, Word("b", (other,))), WordArc(1, 2, None)]
    graph = WordGraph([*arcs, WordArc(2, 3, Word("c", (last,)))], 4)
    expected = {states for first in (one, other) for states in (states_of(first + last), states_of(first, last))}
    assert paths_through(graph, None) == expected


@pytest.mark.parametrize("pause", [0, 0.3])
def test_a_phrase_is_spotted_across_a_pause(pause):
    speech = np.concatenate(
        [silence(0.3), prompt("digits/17"), silence(pause), prompt("digits/thousand"), silence(0.5)]
    )
    speech, plan = at_level(speech, -36), compile_phrases(MODEL, ["17000", "calling card", "operator"], threshold=0.1)
    assert [hit.phrase for _, hit in Decoder(MODEL).decode(plan, [speech[:, None]])] == ["17000"]


def test_hits_do_not_depend_on_how_the_audio_is_cut():
    plan, decoder = compile_phrases(MODEL, ["password", "pound key"], threshold=0), Decoder(MODEL)
    whole, pieces = (list(decoder.decode(plan, np.array_split(SPEECH[:, None], count))) for count in (1, 377))
    assert whole == pieces != []


def test_spot_takes_it_by_name():
    phrases = "-p", "password", "-p", "operator", "-p", "calling card"
    (hit,) = json_lines("spot", "--model", "en-gaussian", *phrases, PROMPTS / "agent-pass.wav")
    assert (hit["phrase"], hit["start"], hit["end"]) == (
        "password",
        pytest.approx(0.72, abs=0.15),
        pytest.approx(1.4, abs=0.15),
    )


def test_a_word_is_recognised_after_digital_silence(tmp_path):
    names = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    (grammar := tmp_path / "digit.abnf").write_text(f"#ABNF 1.0;\nlanguage en;\nroot $a;\n$a = {' | '.join(names)};")
    digits = (PROMPTS / f"digits/{digit}.wav" for digit in range(10))
    heard = json_lines("recognize", "--model", "en-gaussian", "--grammar", grammar, *digits)
    assert sum(each["text"] == name for each, name in zip(heard, names, strict=True)) >= 8
