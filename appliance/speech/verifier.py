"""A model's verifier of candidates, as the C spotter wants it; native/include/verifier.h explains it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.speech.c_objects import pointer
from appliance.speech.model_file import ModelFile
from native._decoder import lib

PREFIX = "verifier."
LEAST_LOGIT = -8.0  # by the score alone; below it, hardly one candidate in 3,000 is right


@dataclass(frozen=True, eq=False)
class Verifier:
    outputs: int
    arrays: dict[str, NDArray[np.float32]]

    def c_fields(self) -> dict[str, Any]:
        weights = {name: pointer(array) for name, array in self.arrays.items()}
        return weights | {"outputs": self.outputs, "least_logit": LEAST_LOGIT}


def read_verifier(file: ModelFile, outputs: int) -> Verifier | None:
    if f"{PREFIX}verdict" not in file.arrays:
        return None
    width = lib.TR_VERIFIER_WIDTH
    shapes = {
        "by_output": (outputs, width),
        "recurrent": (lib.TR_PHONE_CLUES + width, width),
        "pooled": (2 * width + lib.TR_PATH_CLUES + 1, width),
        "verdict": (width + 1,),
    }
    return Verifier(outputs, {name: file.array(PREFIX + name, np.float32, *shape) for name, shape in shapes.items()})
