"""Makes the student smaller: drops the units whose loss a least-squares refit of the next matrix best makes up."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from appliance.training.neural import student
from appliance.training.neural.batches import Batch

SMOOTHED, HIDDEN = 256, 512  # units in the stem and in each feed-forward layer: 114 million products a second
_PHONE_EPOCHS = 8
_RIDGE = 1e-4  # of the inputs' mean variance


@torch.no_grad()
def cut(network: student.Student, batches: list[Batch]) -> None:
    """From the input on, so that each refit sees what the earlier cuts have changed."""
    pairs = [
        (network.smooth, network.stack, SMOOTHED),
        *((each.up, each.down, HIDDEN) for each in network.each_layer()),
    ]
    for making, taking, size in pairs:
        if making.out_features > size:
            _drop_units(making, taking, size, _inputs_of(taking, network, batches))


@torch.no_grad()
def fit_imitation(network: student.Student, batches: list[Batch]) -> None:
    """Gives the imitating layer a start from which its errors do not upset the trained layers."""
    late = sum(student.DELAYS)
    rows = _inputs_of(network.imitation, network, batches).unflatten(0, (len(batches), -1))[:, late:].flatten(0, 1)
    states = torch.cat([torch.from_numpy(each.states[:-late]) for each in batches])
    centred = rows - rows.mean(0)
    weights = torch.linalg.solve(_covariance(centred), (centred.T @ states).double() / len(rows)).T.float()
    _put(network.imitation, weights, states.mean(0) - weights @ rows.mean(0))


def fit_phones(network: student.Student, batches: list[Batch]) -> None:
    """Gives the network an output layer for the batches' phones, which its trained layers already go far to tell."""
    late = sum(student.DELAYS)
    with torch.no_grad():
        rows = _inputs_of(network.phones, network, batches).unflatten(0, (len(batches), -1))[:, late:]
    network.phones = nn.Linear(student.WIDTH, batches[0].posteriors.shape[1])
    optimiser = torch.optim.AdamW(network.phones.parameters(), 4e-3, weight_decay=0.1)
    for _ in range(_PHONE_EPOCHS):
        for own, batch in zip(rows, batches, strict=True):
            scores = network.phones(own).log_softmax(1)
            optimiser.zero_grad()
            (batch.ctc_loss(scores) - (torch.from_numpy(batch.posteriors[:-late]) * scores).sum(1).mean()).backward()
            optimiser.step()
    optimiser.zero_grad()


def _inputs_of(linear: nn.Linear, network: student.Student, batches: list[Batch]) -> Tensor:
    seen: list[Tensor] = []
    with linear.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        for batch in batches:
            network(batch.mel, network.attention_biases())
    return torch.cat(seen)


def _covariance(centred: Tensor) -> Tensor:
    plain = (centred.T @ centred).double() / len(centred)
    return plain + _RIDGE * plain.diagonal().mean() * torch.eye(len(plain))


def _drop_units(making: nn.Linear, taking: nn.Linear, size: int, inputs: Tensor) -> None:
    """`taking` may read each unit several times, as the stem does for the rows of a frame."""
    mean = inputs.mean(0)
    inverse, weights = torch.linalg.inv(_covariance(inputs - mean)), taking.weight.double()
    readings = torch.arange(taking.in_features).view(-1, making.out_features)
    while readings.shape[1] > size:  # one by one: of two units that repeat each other, either can go, but not both
        unit = (weights.square().sum(0) / inverse.diagonal())[readings].sum(0).argmin()
        for column in readings[:, unit]:
            stand_ins = inverse[column] / inverse[column, column]
            for matrix in (weights, inverse):
                matrix.addr_(matrix[:, column].clone(), stand_ins, alpha=-1)
        readings = readings[:, torch.arange(readings.shape[1]) != unit]
    kept = weights[:, readings.flatten()].float()
    _put(making, making.weight[readings[0]], making.bias[readings[0]])
    _put(taking, kept, taking(mean) - kept @ mean[readings.flatten()])


def _put(linear: nn.Linear, weights: Tensor, biases: Tensor) -> None:
    linear.weight, linear.bias = nn.Parameter(weights.contiguous()), nn.Parameter(biases)
    linear.out_features, linear.in_features = weights.shape
