"""A neural model file's arrays as the C scorer wants them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from appliance.speech.c_objects import Pointer, owned, pointer
from appliance.speech.model_file import ModelFile
from native._decoder import ffi, lib

Floats = NDArray[np.float32]
LOOK = "look"  # the settings of the encoder for second looks, and what the names of its arrays begin with


def network_scorer(file: ModelFile, kernels: Pointer, phones: int) -> Pointer:
    """With no phones, its outputs are features."""
    sizes = {name: file.settings[name] for name in ("heads", "chunk", "window", "taps")}
    stack, filters = _matrix(file, "stack"), file.array("filters", np.float32, 101, None)
    width = stack["outputs"]
    layers = [
        {
            **_layer(file, str(index), width),
            "bias": _floats(file, f"{index}.bias", sizes["heads"], sizes["chunk"], sizes["window"]),
            "taps": _floats(file, f"{index}.taps", sizes["taps"], width),
            "delay": delay,
        }
        for index, delay in enumerate(file.settings["delays"])
    ]
    c_layers = ffi.new("tr_layer[]", layers)
    encoder, *encoder_parts = _encoder(file) if LOOK in file.settings else [ffi.NULL]
    spec = {
        "filterbank": (_floats(file, "window", 200), pointer(filters), filters.shape[1], file.settings["floor"]),
        "gate": file.settings.get("gate", {}),
        "encoder": encoder,
        "smooth": _matrix(file, "smooth"),
        "stack": stack,
        "layers": c_layers,
        "layer_count": len(layers),
        "norm": _floats(file, "norm", 2, width),
        "classify": _matrix(file, "classify"),
        "phones": phones,
        **{name: file.settings[name] for name in ("place_weight", "doubt_weight", "border_weight")},
    }
    made = lib.tr_neural_new(ffi.new("tr_neural_spec *", spec | sizes), kernels)
    return owned(made, lib.tr_scorer_free, file, c_layers, encoder, encoder_parts)


def encoded(scorer: Pointer, features: Floats, frames: int) -> Floats:
    """The larger encoder's scores for each window of so many frames, from four rows of features a frame."""
    windows = len(features) // (4 * frames)
    scores = np.empty((windows, frames, lib.tr_scorer_outputs(scorer)), np.float32)
    if not lib.tr_scorer_encode(scorer, pointer(features), windows, frames, pointer(scores)):
        raise ValueError("the encoder refused the windows")
    return scores


def _encoder(file: ModelFile) -> list[Pointer]:
    """Its spec, and what that points to."""
    settings = file.settings[LOOK]
    spec: dict[str, Any] = {name: _matrix(file, f"{LOOK}.{name}") for name in ("smooth", "halve", "join", "classify")}
    spec |= {name: settings[name] for name in ("layer_count", "heads", "block_count", "peak", "range")}
    width = spec["smooth"]["outputs"]
    spec["positions"] = _floats(file, f"{LOOK}.positions", 2 * lib.TR_LOOK_FRAMES, width)
    spec["norm"] = _floats(file, f"{LOOK}.norm", 2, width)
    spec["head_norm"] = _floats(file, f"{LOOK}.head_norm", 2, spec["join"]["outputs"])
    spec["layers"] = ffi.new("tr_layer[]", [_layer(file, f"{LOOK}.{n}", width) for n in range(spec["layer_count"])])
    spec["blocks"] = ffi.new("tr_matrix[]", [_matrix(file, f"{LOOK}.block{n}") for n in range(spec["block_count"])])
    return [ffi.new("tr_encoder_spec *", spec), spec["layers"], spec["blocks"]]


def _floats(file: ModelFile, name: str, *shape: int) -> Pointer:
    return pointer(file.array(name, np.float32, *shape))


def _matrix(file: ModelFile, name: str) -> dict[str, Any]:
    weights = file.array(f"{name}.weights", np.int8, None, None, 16, 4)
    outputs = 16 * len(weights)
    return {
        "weights": pointer(weights),
        "sums": pointer(file.array(f"{name}.sums", np.int32, outputs)),
        "scales": _floats(file, f"{name}.scales", outputs),
        "biases": _floats(file, f"{name}.biases", outputs),
        "inputs": 4 * weights.shape[1],
        "outputs": outputs,
        "narrow": lib.tr_weights_are_narrow(pointer(weights), weights.size),
    }


def _layer(file: ModelFile, name: str, width: int) -> dict[str, Any]:
    matrices = {part: _matrix(file, f"{name}.{part}") for part in ("attend", "out", "up", "down")}
    return matrices | {part: _floats(file, f"{name}.{part}", 2, width) for part in ("attention_norm", "feed_norm")}
