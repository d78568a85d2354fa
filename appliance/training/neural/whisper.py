"""Whisper's published encoder weights, its mel filters, and its forward pass as the teacher needs it."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from appliance.training.neural.whisper_layer import EncoderLayer

RATE = 16000
LONGEST = 30 * RATE
MEL_BINS = 80
_REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}


def published_file(name: str, file: str) -> Path:
    return Path(hf_hub_download(name, file, revision=_REVISIONS[name]))


def encoder_weights(name: str) -> dict[str, Tensor]:
    return _weights(name, "model.encoder.")


def _weights(name: str, prefix: str) -> dict[str, Tensor]:
    with safe_open(published_file(name, "model.safetensors"), "pt") as file:
        names = file.keys()
        return {key.removeprefix(prefix): file.get_tensor(key).float() for key in names if key.startswith(prefix)}


def layer_weights(source: dict[str, Tensor], count: int) -> dict[str, Tensor]:
    """Those of the first layers, by the names in our networks."""
    names = {"attention_norm": "self_attn_layer_norm", "feed_norm": "final_layer_norm", "up": "fc1", "down": "fc2"}
    names |= {ours: f"self_attn.{ours[0]}_proj" for ours in ("query", "key", "value")} | {"out": "self_attn.out_proj"}
    parts = {}
    for layer in (f"layers.{index}" for index in range(count)):
        for ours, theirs in names.items():
            parts[f"{layer}.{ours}.weight"] = weights = source[f"{layer}.{theirs}.weight"]
            parts[f"{layer}.{ours}.bias"] = source.get(f"{layer}.{theirs}.bias", torch.zeros(len(weights)))
    return parts


def mel_filters(warp: float = 1.0) -> Tensor:
    """Slaney's triangles over 201 bins of 40 Hz: linear to 1 kHz, logarithmic above, each of unit area."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / log_step, MEL_BINS + 2)
    edges = warp * np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(log_step * (mels - 15)))
    low, peak, high = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    hertz = np.arange(201) * 40.0
    triangles = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)).clip(0)
    return torch.from_numpy(triangles * 2 / (high - low)).float()


class Half:
    """The encoder's or the decoder's weights."""

    def __init__(self, name: str, half: str, device: torch.device, dtype: torch.dtype) -> None:
        self._weights = {key: value.to(device, dtype) for key, value in _weights(name, f"model.{half}.").items()}
        count = sum(key.endswith(".fc1.weight") for key in self._weights)
        self._layer_names = [f"layers.{index}" for index in range(count)]

    def _linear(self, rows: Tensor, name: str) -> Tensor:
        return functional.linear(rows, self._weights[f"{name}.weight"].flatten(1), self._weights.get(f"{name}.bias"))

    def _norm(self, rows: Tensor, name: str) -> Tensor:
        return functional.layer_norm(
            rows, rows.shape[-1:], self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        )


class Encoder(Half):
    """A Whisper encoder, over whole utterances of any length up to 30 s."""

    def __init__(self, name: str, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(name, "encoder", device, dtype)
        self._filters = mel_filters().to(device)
        self._dtype = dtype
        self._layers = [EncoderLayer(self._weights, layer) for layer in self._layer_names]

    def __call__(self, utterances: list[Tensor], layers: slice) -> list[Tensor]:
        """Hidden states every 20 ms, after the first `layers`."""
        return self.of_features([self._features(each.to(self._filters.device)) for each in utterances], layers)

    def of_features(self, features: list[Tensor], layers: slice) -> list[Tensor]:
        return self.further([self._stem(rows.to(self._dtype)) for rows in features], layers)

    @torch.no_grad()
    def further(self, utterances: list[Tensor], layers: slice) -> list[Tensor]:
        """From the states before `layers`. All utterances share each matrix product, so nothing is padded."""
        states, lengths = torch.cat(utterances).float(), [len(each) for each in utterances]
        for layer in self._layers[layers]:
            states = layer(states, lengths)
        return list(states.split(lengths))

    def for_decoder(self, states: Tensor) -> Tensor:
        """Of the last layer's states."""
        return self._norm(states.to(self._dtype), "layer_norm")

    def _features(self, samples: Tensor) -> Tensor:
        window = torch.hann_window(400, device=samples.device)
        spectrum = torch.view_as_real(torch.stft(samples, 400, 160, window=window, return_complex=True))
        power = spectrum[:, :-1, 0].square() + spectrum[:, :-1, 1].square()
        mel = (self._filters @ power).clamp_min(1e-10).log10()
        return ((mel.clamp_min(mel.max() - 8) + 4) / 4).T

    def _stem(self, rows: Tensor) -> Tensor:
        for name, stride in (("conv1", 1), ("conv2", 2)):
            # As a matrix product, because oneDNN compiles a convolution anew for every length.
            taps = functional.pad(rows, (0, 0, 1, 1)).unfold(0, 3, stride).flatten(1)
            rows = functional.gelu(self._linear(taps, name))
        return rows + self._weights["embed_positions.weight"][: len(rows)]
