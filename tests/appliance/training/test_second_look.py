"""It downloads Whisper base."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from appliance.speech.c_objects import usable_kernels
from appliance.speech.model import BUILT_IN, model_from
from appliance.speech.model_file import read_model
from appliance.speech.neural_scorer import encoded
from appliance.speech.phones import ENGLISH
from appliance.training.neural import look_network, second_look, student, whisper
from tests.rig.speech import prompt

FRAMES = 42


@pytest.fixture(scope="module")
def windows():
    samples = torch.from_numpy(prompt("demo-congrats")[: 2 * FRAMES * 320] / np.float32(32768))
    return student.log_mel(samples, student.narrowband_filters()).view(2, 4 * FRAMES, -1)


@torch.no_grad()
def test_the_network_starts_as_whisper(windows):
    states = look_network.from_whisper()(windows)[1]

    wideband = functional.pad((windows[1] - windows[1].max()).clamp_min(-2), (0, 16), value=-2) + 1.2
    encoder = whisper.Encoder(look_network.SOURCE, "cpu", torch.float32)
    layered = encoder.of_features([wideband], slice(look_network.LAYERS))[0]
    expected = functional.layer_norm(layered, [look_network.WIDTH]).view(FRAMES, -1)
    assert torch.cosine_similarity(states - states.mean(0), expected - expected.mean(0)).mean() > 0.9


@torch.no_grad()
@pytest.mark.parametrize("kernels", usable_kernels())
def test_the_c_encoder_follows_the_network_read_back_from_en_large(windows, kernels):
    network = second_look.imported_look(read_model(BUILT_IN / "en-large.model"))
    file = second_look.with_look(read_model(BUILT_IN / "en.model"), network)
    file.settings["place_weight"] = 1.0

    scores = torch.from_numpy(encoded(model_from(file, kernels).scorer, windows.flatten(0, 1).numpy(), FRAMES))

    posteriors = network.readers.phones(network(windows))
    difference = scores[..., : ENGLISH.outputs] - posteriors
    assert (difference - difference.mean(-1, keepdim=True)).std() < 0.15 * posteriors.std(1).mean()
