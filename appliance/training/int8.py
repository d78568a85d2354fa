"""A layer's weights in eight bits, laid out as a tr_matrix."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from native._decoder import lib

_LIMIT = 128  # of two neighbours' sizes together, and of a sum of one sign in half a run: see tr_matrix


def packed_matrix(name: str, weights: NDArray[Any], biases: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Narrow, from weights[outputs][inputs]; the outputs are padded with zeros."""
    padding = 0, -len(weights) % 64
    weights, biases = np.pad(weights.astype(np.float32), (padding, (0, 0))), np.pad(biases.astype(np.float32), padding)
    scales = _largest_sums(weights).clip(1e-8) / (_LIMIT - 1)
    while (rounded_over := _largest_sums(rounded := (weights / scales[:, None]).round()) > _LIMIT).any():
        scales[rounded_over] *= 1.005
    codes = rounded.astype(np.int8)
    return {
        f"{name}.weights": codes.reshape(len(codes) // 16, 16, -1, 4).transpose(0, 2, 1, 3).copy(),
        f"{name}.sums": codes.sum(1, dtype=np.int32),
        f"{name}.scales": scales,
        f"{name}.biases": biases,
    }


def _largest_sums(weights: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each output, the largest of the sums that the limit is on."""
    runs = weights.reshape(len(weights), -1, lib.TR_RUN // 4, 2, 2)
    of_one_sign = (abs(runs).sum((2, 4)) + abs(runs.sum((2, 4)))) / 2
    return np.asarray(np.maximum(of_one_sign.max((1, 2)), abs(runs).sum(4).max((1, 2, 3))))


def unpacked_matrix(name: str, arrays: dict[str, NDArray[Any]]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Its weights[outputs][inputs] and its biases, with the padding."""
    scales = arrays[f"{name}.scales"]
    codes = arrays[f"{name}.weights"].transpose(0, 2, 1, 3).reshape(len(scales), -1)
    return codes * scales[:, None], arrays[f"{name}.biases"].copy()
