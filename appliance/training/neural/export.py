"""Turns the trained student into a model file with int8 weights, and back again to train on."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray

from appliance.errors import UserError
from appliance.speech.confidence import UNCALIBRATED
from appliance.speech.model_file import ModelFile
from appliance.speech.neural_model import NEURAL_KINDS, phone_set_of
from appliance.speech.phones import ENGLISH, PhoneSet, Place
from appliance.training.neural import student
from appliance.training.neural.stored_parts import Arrays, Parts, arrays_of, layer_parts, load_arrays

_SPOTTING = {
    "beam": 14,
    "phone_bonus": 2.1,
    "rival_slack": 1,
    "onward_slack": 4,
    "hold_seconds": 0,
    "own_wait_seconds": 0.16,
}
_SPOTTING |= {"border_seconds": 0.12, "start_shift_seconds": 0.0, "end_shift_seconds": -0.08}
# See tr_gate_spec. Hiss stays within 7 dB of its background, and no held-out phone within 10. -0.7 is white noise at
# -75 dBFS. The scores of a last sound come out of the network in the second chunk after it.
_GATE = {"rise": 8 / 40, "least_level": -0.7, "open_chunks": 2}
_RECOGNITION = {
    "speech_margin": 0.5,
    "least_speech_seconds": 0.12,
    "beam": 28,
    "most_active": 650,
    "phone_bonus": 2,
    "word_penalty": 2.5,  # more than the bonus, or a long "oh" would count as two
}


def export(network: student.Student, said: list[NDArray[np.int64]], phones: PhoneSet = ENGLISH) -> ModelFile:
    """The model, as yet uncalibrated. `said` holds the tagged phones of each utterance that it was trained on."""
    settings = {
        "phones": phones.phones,
        "heads": student.HEADS,
        "chunk": student.CHUNK,
        "window": student.WINDOW,
        "taps": student.TAPS,
        "delays": student.DELAYS,
        "floor": student.MEL_FLOOR,
        "gate": _GATE,
        "place_weight": 0.7,
        "doubt_weight": 0.45,
        "border_weight": 2.5,
        "spotting": _SPOTTING,
        "recognition": _RECOGNITION | {"silence": [phones.blank]},
        "mumble_penalty": 0,
        "mumble_spread": True,
    }
    arrays = network_arrays(network) | {"calibration": UNCALIBRATED, "rarity": _rarity(said, phones)}
    return ModelFile("neural", settings, arrays)


@torch.no_grad()
def network_arrays(network: student.Student) -> Arrays:
    tensors = {"window": torch.hann_window(200), "filters": student.narrowband_filters().T}
    for index, layer in enumerate(network.each_layer()):
        tensors[f"{index}.bias"] = layer.attention_bias(student.CHUNK, student.WINDOW - student.CHUNK)
        tensors[f"{index}.taps"] = layer.taps
    return arrays_of(_parts(network) | tensors)


@torch.no_grad()
def imported(file: ModelFile) -> student.Student:
    """All but the layer that imitates the teacher, which no model file holds."""
    if file.kind not in NEURAL_KINDS or tuple(file.settings["delays"]) != student.DELAYS:
        raise UserError("training can only go on from a model that `tipring train neural` made, such as en")
    sizes = len(file.arrays["smooth.scales"]), len(file.arrays["0.up.scales"]), phone_set_of(file).outputs
    network = student.Student(*sizes)
    load_arrays(_parts(network), file.arrays)
    ages = torch.arange(student.CHUNK)[:, None] + torch.arange(student.WINDOW, 0, -1)
    for index, layer in enumerate(network.each_layer()):
        layer.distance_bias[:, ages] = torch.tensor(file.arrays[f"{index}.bias"]) / student.BIAS_GAIN
        layer.taps.copy_(torch.tensor(file.arrays[f"{index}.taps"]))
    return network


def _parts(network: student.Student) -> Parts:
    ends: Parts = {"smooth": network.smooth, "stack": network.stack, "classify": network.phones, "norm": network.norm}
    return ends | layer_parts(network.layers)


def _rarity(said: list[NDArray[np.int64]], phones: PhoneSet) -> NDArray[np.float32]:
    """How surprising each tagged phone is after each other one in a word, scaled to an average of 1."""
    outputs = np.concatenate(list({each.tobytes(): each for each in said}.values()))
    before = np.where(outputs // len(phones) & Place.FIRST, phones.blank, np.roll(outputs, 1))
    counts = np.zeros((phones.outputs, phones.blank))
    np.add.at(counts, (before, outputs), 1)
    overall = counts.sum(0) + 1
    smoothed = counts + 100 * overall / overall.sum()
    surprise = np.log(smoothed.sum(1, keepdims=True) / smoothed)
    return np.asarray(surprise / surprise[before, outputs].mean(), np.float32)
