"""The network of the second look: layers of Whisper base on a short window. native/scorers/encoder.c does the same."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from appliance.speech.phones import ENGLISH
from appliance.training.neural import whisper
from appliance.training.neural.head import PhoneHead
from appliance.training.neural.student import MEL_BINS, soft_relu
from appliance.training.neural.teacher import STATE_SIZE
from appliance.training.neural.whisper_layer import HEAD_SIZE
from native._decoder import lib

SOURCE, WIDTH = "openai/whisper-base", 512
HEADS = WIDTH // HEAD_SIZE
LAYERS = 5  # the sixth is further from the teacher's states than the fifth
PEAK, RANGE = 1.2, 2.0  # Whisper's features of ordinary speech peak about there, and it floors them 80 dB lower


class LookLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.feed_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, rows: Tensor) -> Tensor:
        normed = self.attention_norm(rows)
        queries, keys, values = (
            part(normed).unflatten(2, (HEADS, -1)).transpose(1, 2) for part in (self.query, self.key, self.value)
        )
        attended = (queries @ keys.mT * HEAD_SIZE**-0.5).softmax(-1) @ values
        rows = rows + self.out(attended.transpose(1, 2).flatten(2))
        fed: Tensor = rows + self.down(soft_relu(self.up(self.feed_norm(rows))))
        return fed


class Readers(nn.Module):
    """The layers on top of Whisper's, which start from nothing."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.phones, self.imitation = PhoneHead(2 * WIDTH, outputs), nn.Linear(2 * WIDTH, STATE_SIZE)


class LookNetwork(nn.Module):
    def __init__(self, outputs: int = ENGLISH.outputs) -> None:
        super().__init__()
        self.smooth, self.halve = nn.Linear(3 * MEL_BINS, WIDTH), nn.Linear(3 * WIDTH, WIDTH)
        self.positions = nn.Buffer(torch.zeros(2 * lib.TR_LOOK_FRAMES, WIDTH))
        self.layers = nn.ModuleList(LookLayer() for _ in range(LAYERS))
        self.readers = Readers(outputs)

    def each_layer(self) -> list[LookLayer]:
        return [layer for layer in self.layers if isinstance(layer, LookLayer)]

    def forward(self, mel: Tensor) -> Tensor:
        """States for the readers, as [windows, frames, 2 * WIDTH], from four rows of features a frame."""
        rows = (mel - mel.amax((1, 2), keepdim=True)).clamp_min(-RANGE) + PEAK
        for linear, stride in ((self.smooth, 1), (self.halve, 2)):
            padded = functional.pad(rows, (0, 0, 1, 1))
            rows = soft_relu(linear(torch.cat([padded[:, at : at + rows.shape[1] : stride] for at in range(3)], 2)))
        rows = rows + self.positions[: rows.shape[1]]
        for layer in self.layers:
            rows = layer(rows)
        return functional.layer_norm(rows, (WIDTH,)).view(len(rows), -1, 2 * WIDTH)


def from_whisper(outputs: int = ENGLISH.outputs) -> LookNetwork:
    source, network = whisper.encoder_weights(SOURCE), LookNetwork(outputs)
    weights, first = network.state_dict(), source["conv1.weight"]
    empty_bins = (PEAK - RANGE) * first[:, MEL_BINS:].sum((1, 2))  # those above 4 kHz
    weights["smooth.weight"], weights["smooth.bias"] = (
        first[:, :MEL_BINS].mT.flatten(1),
        source["conv1.bias"] + empty_bins,
    )
    weights["halve.weight"], weights["halve.bias"] = source["conv2.weight"].mT.flatten(1), source["conv2.bias"]
    weights["positions"] = source["embed_positions.weight"][: len(network.positions)]
    network.load_state_dict(weights | whisper.layer_weights(source, LAYERS))
    return network
