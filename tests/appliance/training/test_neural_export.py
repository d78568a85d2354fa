import numpy as np
import pytest
import torch

from appliance.speech.c_objects import usable_kernels
from appliance.speech.model import model_from
from appliance.speech.phones import ENGLISH
from appliance.speech.score_table import score_table
from appliance.training.neural import cutting, student
from appliance.training.neural.batches import Batch
from appliance.training.neural.export import export, imported
from tests.rig.speech import prompt


@pytest.fixture(scope="module")
def network():
    """Random weights, large enough that attention, its bias and the value filter all shape the result."""
    torch.manual_seed(0)
    made = student.Student()
    with torch.no_grad():
        for name, weights in made.named_parameters():
            if name.endswith(("taps", "distance_bias", "norm.weight", "norm.bias")):
                weights += 0.2 * torch.randn_like(weights)
            elif name.endswith(("smooth.weight", "stack.weight", "query.weight", "key.weight", "phones.weight")):
                weights *= 4
    return made


def mel_of(samples):
    return student.log_mel(torch.from_numpy(samples / np.float32(32768)), student.narrowband_filters())


@torch.no_grad()
def logits_of(network, mel):
    return network(mel, network.attention_biases())[0]


@pytest.mark.parametrize("kernels", usable_kernels())
def test_the_c_scorer_follows_pytorch(network, kernels):
    frames, late = 3 * student.BLOCK, sum(student.DELAYS)
    samples = prompt("demo-congrats")[: frames * 320]
    file = export(network, [np.arange(100)])
    logits = logits_of(imported(file), mel_of(samples))[late:].numpy()
    file.settings.update(place_weight=1.0, gate={})

    scores = score_table(model_from(file, kernels), samples)[: frames - late, : ENGLISH.outputs]

    difference = scores - logits
    difference -= difference.mean(1, keepdims=True)
    assert logits.std(0).mean() > 1
    assert difference.std() < 0.04 * logits.std(0).mean()
    assert np.abs(difference).max() < 0.3 * logits.std(0).mean()
    assert np.array_equal(scores.max(1), np.zeros(len(scores)))


def test_training_can_go_on_from_a_model_file(network):
    mel = mel_of(prompt("demo-congrats")[: 3 * student.BLOCK * 320])
    before, after = logits_of(network, mel), logits_of(imported(export(network, [np.arange(100)])), mel)
    assert (after - before).std() < 0.1 * before.std(0).mean()  # the rounding of the weights


def test_cutting_units_that_repeat_others_loses_nothing():
    torch.manual_seed(0)
    network = student.Student(cutting.SMOOTHED + 64, cutting.HIDDEN + 64)
    with torch.no_grad():
        for making in (network.smooth, *(layer.up for layer in network.each_layer())):
            for weights in making.parameters():
                weights[:64] = weights[-64:]
    training, unseen = (mel_of(prompt(name)[: 20 * student.BLOCK * 320]) for name in ("demo-instruct", "demo-congrats"))
    before = logits_of(network, unseen)

    cutting.cut(network, [Batch(training, None, None, []), Batch(torch.randn(4 * 1440, 64), None, None, [])])

    assert (network.smooth.out_features, network.each_layer()[0].up.out_features) == (cutting.SMOOTHED, cutting.HIDDEN)
    assert (logits_of(network, unseen) - before).std() < 0.02 * before.std(0).mean()
