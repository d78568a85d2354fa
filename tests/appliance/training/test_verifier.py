from dataclasses import replace

import numpy as np
import pytest
import torch

from appliance.speech.decoder import Decoder
from appliance.speech.model import BUILT_IN, model_from
from appliance.speech.model_file import read_model
from appliance.speech.phones import ENGLISH
from appliance.speech.score_table import score_table
from appliance.speech.spotting import compile_phrases
from appliance.training.neural.verifier import Candidate, Tracer, VerifierNetwork, fitted_network
from native._decoder import lib
from tests.rig.speech import prompt


def test_the_c_verifier_follows_pytorch():
    torch.manual_seed(0)
    network, file = VerifierNetwork(), read_model(BUILT_IN / "en.model")
    with torch.no_grad():
        network.by_phone.normal_()
        network.verdict.weight *= 4
    model = model_from(replace(file, arrays=file.arrays | network.arrays()))
    table = score_table(model, prompt("demo-congrats"))
    phrases = ["congratulations", "you have successfully installed", "open source", "configuration"]
    judged = Decoder(model).search_table(compile_phrases(model, phrases, 0.01), table)
    model.verifier = tracer = Tracer(ENGLISH.blank, {}, np.empty((10_000, lib.TR_TRACE_WIDTH), np.float32))
    Decoder(model).search_table(plan := compile_phrases(model, phrases, 0.01), table)

    traced = tracer.candidates(plan)
    expected = [network(torch.from_numpy(traced[hit.phrase, hit.score])[None]).item() for hit in judged]

    assert len(judged) >= 4
    assert np.std(expected) > 0.02
    assert [hit.logit for hit in judged] == pytest.approx(expected, abs=1e-4)


def test_it_learns_that_one_bad_phone_is_worse_than_many_weak_ones():
    """Both kinds lose the same in all, so their scores tell nothing."""
    rng = np.random.default_rng(0)

    def example(right):
        rows = np.zeros((1 + (phones := int(rng.integers(8, 12))), lib.TR_TRACE_WIDTH), np.float32)
        rows[1:, 0] = rng.integers(ENGLISH.blank, size=phones)
        rows[1:, 1] = -3 * rng.dirichlet(np.full(phones, 20 if right else 0.05))
        return Candidate(rows, right, 1.0)

    network = fitted_network([example(index % 2 == 0) for index in range(6000)], rng)
    tests = [example(index % 2 == 0) for index in range(200)]
    assert np.mean([(network(torch.from_numpy(each.rows)[None]).item() > 0) == each.right for each in tests]) > 0.95
