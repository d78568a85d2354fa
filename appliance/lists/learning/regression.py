"""Logistic regression on sparse rows, drawn towards given weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_STEPS = 200

Weights = NDArray[np.float64]


class Sample(NamedTuple):
    shares: Sequence[tuple[int, float]]  # of the weights, by number
    wanted: bool
    importance: float


def fit(samples: Sequence[Sample], start: Weights, pull: Weights) -> Weights:
    """Each weight keeps its sign, and costs half its `pull` times its squared distance from its `start`."""
    rows = np.repeat(np.arange(len(samples)), [len(sample.shares) for sample in samples])
    numbers, shares = np.array([pair for sample in samples for pair in sample.shares]).reshape(-1, 2).T
    columns = numbers.astype(np.int64)
    truths, importances = np.array([sample[1:] for sample in samples], float).T

    def sums(weights: Weights) -> Weights:
        return np.bincount(rows, shares * weights[columns], len(samples)).astype(float)

    def back(errors: Weights) -> Weights:
        return np.bincount(columns, shares * errors[rows], len(start)).astype(float)

    # These bound the curvature, so that no step can overshoot.
    bounds = importances * (sums(np.ones(len(start))) + 1) / 4
    steps, level_step = 1 / (back(bounds) + pull), 1 / bounds.sum()
    signs = np.sign(start)
    weights = ahead = start
    level = level_ahead = float(np.median(sums(start)))
    for step in range(_STEPS):  # Nesterov's method
        errors = importances * (0.5 + np.tanh((sums(ahead) - level_ahead) / 2) / 2 - truths)
        moved = signs * np.maximum(signs * (ahead - steps * (back(errors) + pull * (ahead - start))), 0)
        level_moved, momentum = level_ahead + level_step * errors.sum(), step / (step + 3)
        ahead, level_ahead = moved + momentum * (moved - weights), level_moved + momentum * (level_moved - level)
        weights, level = moved, level_moved
    return weights
