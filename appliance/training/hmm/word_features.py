"""The features of whole words: a neural model's hidden rows, less what tells speakers and lines apart.

A neural model brings the projection that makes them, and stock states for other speech and for background, as arrays
whose names start with "words.".
"""

from __future__ import annotations

import numpy as np

from appliance.errors import UserError
from appliance.speech.c_objects import Pointer, kernels_named
from appliance.speech.model import RATE
from appliance.speech.model_file import ModelFile
from appliance.speech.neural_model import NEURAL_KINDS
from appliance.speech.neural_scorer import LOOK, network_scorer
from appliance.speech.score_table import score_table
from appliance.speech.verifier import PREFIX as VERIFIER_PREFIX
from appliance.training.hmm.alignment import Floats
from appliance.training.hmm.features import Arrays
from appliance.training.hmm.recordings import Samples
from native._decoder import lib

STOCK_PREFIX = "words."


class WordFeatures:
    def __init__(self, network: ModelFile) -> None:
        self.network = network
        self.scorer: Pointer = network_scorer(network, kernels_named(), phones=0)
        self.frame_samples: int = lib.tr_scorer_frame_samples(self.scorer)
        self.frame_seconds = self.frame_samples / RATE

    def rows(self, audio: Samples) -> Floats:
        return score_table(self, audio)[: -(-len(audio) // self.frame_samples)].copy()

    def of(self, audio: Samples) -> Floats:
        return unit(self.rows(audio))


def unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + np.float32(1e-9)))


def clustered(frames: Floats, most: int) -> Floats:
    """Directions that stand for the frames, by k-means; each stands for several."""
    count = min(most, len(frames) // 10)
    centres = frames[np.random.default_rng(0).choice(len(frames), count, replace=False)]
    for _ in range(6 if count else 0):
        sums = 1e-3 * centres
        np.add.at(sums, (frames @ centres.T).argmax(axis=1), frames)
        centres = unit(sums)
    return centres


def stock_of(neural: ModelFile) -> tuple[WordFeatures, Arrays]:
    """The features, and the stock: "other" and "background" states, and the "level" at which speech fits them."""
    stock = {
        name.removeprefix(STOCK_PREFIX): array for name, array in neural.arrays.items() if name.startswith(STOCK_PREFIX)
    }
    if neural.kind not in NEURAL_KINDS or not stock:
        raise UserError("words can only be taught on a model from `tipring train neural`, such as en")
    projection = {name: array for name, array in stock.items() if name.startswith("classify.")}
    return WordFeatures(shortened(neural, projection)), stock


def shortened(neural: ModelFile, projection: Arrays) -> ModelFile:
    """Without its last layer, which has already decided on English phones, and with `projection` for its output."""
    delays = neural.settings["delays"][:-1] or neural.settings["delays"]
    dropped = (STOCK_PREFIX, f"{len(delays)}.", "calibration", VERIFIER_PREFIX, LOOK)
    arrays = {name: array for name, array in neural.arrays.items() if not name.startswith(dropped)}
    plain_norm = np.zeros_like(arrays["norm"])
    plain_norm[0] = 1
    settings = {name: value for name, value in neural.settings.items() if name != LOOK} | {"delays": delays}
    return ModelFile(neural.kind, settings, arrays | projection | {"norm": plain_norm})
