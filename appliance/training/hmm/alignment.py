"""Viterbi segmentation, through the decoder's own search."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from appliance.speech.c_objects import pointer
from appliance.speech.network import JUNCTION, UNLIMITED, Network
from appliance.speech.word_graph import NO_LABEL
from native._decoder import ffi, lib

Indices = NDArray[np.int64]
Floats = NDArray[np.float32]
_SECOND_TRY = 8  # times the beam


def align(
    network: Network, start: int, end: int, scores_of: Callable[[Indices], Floats], beam: float
) -> tuple[Indices, Floats] | None:
    """The output of each frame on the best path between two junctions, and its score; None where no path fits.

    `scores_of` is asked once, for the outputs that the network uses, and gives a column for each.
    """
    arcs = network.arcs.copy()
    emitting = arcs["output"] != JUNCTION
    outputs, arcs["output"][emitting] = np.unique(arcs["output"][emitting], return_inverse=True)
    arcs["label"] = np.where(arcs["target"] == network.arc_sources(), NO_LABEL, arcs["output"])
    table = np.ascontiguousarray(scores_of(outputs.astype(np.int64)), np.float32)
    columns = np.empty(len(table), np.int32)
    for width in (beam, _SECOND_TRY * beam):
        fields = replace(network, arcs=arcs).c_fields(len(outputs), start, width, UNLIMITED)
        score = lib.tr_align(ffi.new("tr_network *", fields), end, pointer(table), *table.shape, pointer(columns))
        if score > -math.inf:
            return outputs[columns].astype(np.int64), table[np.arange(len(table)), columns]
    return None


def evenly(states: Indices, frames: int) -> Indices:
    """The flat start: each state gets an equal share of the frames."""
    return states[np.arange(frames) * len(states) // frames]


def members(labels: NDArray[np.integer], count: int) -> list[Indices]:
    """For each label below `count`, the places that hold it."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels, minlength=count))[:-1])[:count]
