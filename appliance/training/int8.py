"""A layer's weights in eight bits, laid out as a tr_matrix."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_PAIR_LIMIT = 128  # see tr_matrix


def packed_matrix(name: str, weights: NDArray[Any], biases: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """From weights[outputs][inputs]; the outputs are padded with zeros."""
    padding = 0, -len(weights) % 64
    weights, biases = np.pad(weights.astype(np.float32), (padding, (0, 0))), np.pad(biases.astype(np.float32), padding)
    # Rounding can add 1 to a pair's sum.
    scales = abs(weights).reshape(len(weights), -1, 2).sum(2).max(1).clip(1e-8) / (_PAIR_LIMIT - 1)
    codes = (weights / scales[:, None]).round().astype(np.int8)
    return {
        f"{name}.weights": codes.reshape(len(codes) // 16, 16, -1, 4).transpose(0, 2, 1, 3).copy(),
        f"{name}.sums": codes.sum(1, dtype=np.int32),
        f"{name}.scales": scales,
        f"{name}.biases": biases,
    }


def unpacked_matrix(name: str, arrays: dict[str, NDArray[Any]]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Its weights[outputs][inputs] and its biases, with the padding."""
    scales = arrays[f"{name}.scales"]
    codes = arrays[f"{name}.weights"].transpose(0, 2, 1, 3).reshape(len(scales), -1)
    return codes * scales[:, None], arrays[f"{name}.biases"].copy()
