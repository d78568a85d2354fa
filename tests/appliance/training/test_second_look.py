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
from appliance.training.neural import second_look, student, whisper
from appliance.training.neural.head import PhoneHead
from tests.rig.speech import prompt

FRAMES = 42


@pytest.fixture(scope="module")
def head():
    torch.manual_seed(0)
    return PhoneHead(2 * second_look.WIDTH)


@pytest.fixture(scope="module")
def file(head):
    made = second_look.with_encoder(read_model(BUILT_IN / "en.model"), head)
    made.settings["place_weight"] = 1.0
    return made


@pytest.mark.parametrize("kernels", usable_kernels())
def test_the_c_encoder_follows_whisper_and_the_head(file, head, kernels):
    samples = torch.from_numpy(prompt("demo-congrats")[: 2 * FRAMES * 320] / np.float32(32768))
    mel = student.log_mel(samples, student.narrowband_filters())

    states, scores = map(torch.from_numpy, encoded(model_from(file, kernels).scorer, mel.numpy(), FRAMES))

    window = mel[4 * FRAMES :]
    wideband = functional.pad((window - window.max()).clamp_min(-2), (0, 16), value=-2) + 1.2
    encoder = whisper.Encoder(second_look.SOURCE, file.settings["look"]["layer_count"], "cpu", torch.float32)
    expected = functional.layer_norm(encoder.of_features([wideband])[0], [second_look.WIDTH]).view(FRAMES, -1)
    assert torch.cosine_similarity(states[1] - states[1].mean(0), expected - expected.mean(0)).mean() > 0.9
    with torch.no_grad():
        posteriors = head(states)
    difference = scores[..., : ENGLISH.outputs] - posteriors
    assert (difference - difference.mean(-1, keepdims=True)).std() < 0.1 * posteriors.std(1).mean()
