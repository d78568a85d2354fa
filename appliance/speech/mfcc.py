"""The RASTA-MFCC front end's constants, which a model carries with it, and its features."""

from __future__ import annotations

from typing import Any

import numpy as np

from appliance.speech.c_objects import Pointer, kernels_named, owned, pointer
from appliance.speech.model import RATE
from appliance.speech.model_file import ModelFile
from native._decoder import ffi, lib

FEATURES: int = lib.TR_FEATURES
BANDS, LOWEST_HERTZ, HIGHEST_HERTZ = 22, 150, 3700
_WINDOW, _BINS, _COLUMNS = 200, 101, 32
_SETTINGS = {"emphasis": 0.97, "pole": 0.98, "energy_floor": 1e-7}


def front_end() -> ModelFile:
    """Triangular mel filters and an orthonormal cosine transform, padded as C wants them."""
    low, high = np.log1p(np.array([LOWEST_HERTZ, HIGHEST_HERTZ]) / 700)
    corners = 700 * np.expm1(np.linspace(low, high, BANDS + 2))
    filters, cosines = np.zeros((_BINS, _COLUMNS), np.float32), np.zeros((_COLUMNS, _COLUMNS), np.float32)
    for band in range(BANDS):
        filters[:, band] = np.interp(np.arange(_BINS) * RATE / _WINDOW, corners[band : band + 3], [0, 1, 0])
    orders = np.arange(lib.TR_CEPSTRA)
    angles = np.pi / BANDS * np.outer(np.arange(BANDS) + 0.5, orders)
    cosines[:BANDS, orders] = np.cos(angles) * np.sqrt(np.where(orders, 2, 1) / BANDS)
    arrays = {"window": np.hamming(_WINDOW).astype(np.float32), "filters": filters, "cosines": cosines}
    return ModelFile("mfcc", dict(_SETTINGS), arrays)


def c_fields(file: ModelFile) -> dict[str, Any]:
    """A tr_mfcc_spec, which borrows the file's arrays."""
    window, filters = file.array("window", np.float32, _WINDOW), file.array("filters", np.float32, _BINS, _COLUMNS)
    return {
        "filterbank": (pointer(window), pointer(filters), _COLUMNS, file.settings["energy_floor"]),
        "cosines": pointer(file.array("cosines", np.float32, _COLUMNS, _COLUMNS)),
        "emphasis": file.settings["emphasis"],
        "pole": file.settings["pole"],
    }


class Mfcc:
    """Given to score_table in place of a model, it makes a table of features."""

    def __init__(self, kernels: str | None = None) -> None:
        file = front_end()
        made = lib.tr_mfcc_new(ffi.new("tr_mfcc_spec *", c_fields(file)), kernels_named(kernels))
        self.scorer: Pointer = owned(made, lib.tr_scorer_free, file)
