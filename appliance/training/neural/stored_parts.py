"""The parts of a network as a model file's arrays, with int8 matrices, and back again."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from appliance.training.int8 import packed_matrix, unpacked_matrix
from appliance.training.neural.whisper_layer import HEAD_SIZE


class Attending(NamedTuple):
    """Stored as one matrix, in which the queries take on attention's scale."""

    query: nn.Module
    key: nn.Module
    value: nn.Module


Arrays = dict[str, NDArray[Any]]
Parts = dict[str, nn.Module | Attending | Tensor]  # by their names in the file

_ATTENDING_SCALES = HEAD_SIZE**-0.5, 1, 1


def layer_parts(layers: nn.ModuleList) -> Parts:
    parts: Parts = {}
    for index, layer in enumerate(layers):
        parts[f"{index}.attend"] = Attending(*map(layer.get_submodule, Attending._fields))
        parts |= {
            f"{index}.{name}": layer.get_submodule(name)
            for name in ("out", "up", "down", "attention_norm", "feed_norm")
        }
    return parts


@torch.no_grad()
def arrays_of(parts: Mapping[str, nn.Module | Attending | Tensor]) -> Arrays:
    arrays: Arrays = {}
    for name, part in parts.items():
        if isinstance(part, Tensor):
            arrays[name] = part.detach().contiguous().numpy()
        elif isinstance(part, nn.LayerNorm):
            arrays[name] = torch.stack([part.weight, part.bias]).numpy()
        else:
            weights, biases = (
                torch.cat([linear.get_parameter(kind) * scale for linear, scale in _scaled(part)]).numpy()
                for kind in ("weight", "bias")
            )
            arrays |= packed_matrix(name, weights, biases)
    return arrays


@torch.no_grad()
def load_arrays(parts: Parts, arrays: Arrays) -> None:
    for name, part in parts.items():
        if isinstance(part, Tensor):
            part.copy_(torch.tensor(arrays[name]))
        elif isinstance(part, nn.LayerNorm):
            part.load_state_dict(dict(zip(("weight", "bias"), torch.tensor(arrays[name]), strict=True)))
        else:
            linears = _scaled(part)
            size = len(linears[0][0].get_parameter("bias"))
            weights, biases = (torch.from_numpy(array).split(size) for array in unpacked_matrix(name, arrays))
            for (linear, scale), weight, bias in zip(linears, weights, biases, strict=False):  # the rest is padding
                linear.load_state_dict({"weight": weight / scale, "bias": bias / scale})


def _scaled(part: nn.Module | Attending) -> list[tuple[nn.Module, float]]:
    return list(zip(part, _ATTENDING_SCALES, strict=True)) if isinstance(part, Attending) else [(part, 1)]
