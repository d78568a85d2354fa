"""The streaming network that ships: Whisper tiny's encoder at 40 ms, with attention over a short window.

Each layer answers for frames that lie `delay` behind the newest that it has seen. So every frame has look-ahead,
even the last of a chunk, and nothing is computed twice. native/scorers/neural.c does the same, a chunk at a time.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from appliance.speech.phones import ENGLISH
from appliance.training.neural import whisper
from appliance.training.neural.teacher import STATE_SIZE
from appliance.training.neural.whisper_layer import HEAD_SIZE

SOURCE = "openai/whisper-tiny"
MEL_BINS, MEL_FLOOR = 64, 1e-8
STACKED = 4  # 10 ms rows in a frame
WIDTH, HEADS = 384, 6
CHUNK, WINDOW, TAPS = 6, 32, 7  # frames: scored together; attended to; mixed by the value filter
DELAYS = (1, 2, 2, 1)
BLOCK = 36  # frames that training attends for at once; a stream's length is a multiple
_BLOCK_HISTORY = 28
BIAS_GAIN = 10.0  # the distance bias must move much faster than the other weights


def narrowband_filters(warp: float = 1.0) -> Tensor:
    """Whisper's lower mel filters for a 200-point transform at 8 kHz, which has a quarter of the power."""
    return 4 * whisper.mel_filters(warp)[:MEL_BINS, :101]


def log_mel(samples: Tensor, filters: Tensor, hop: int = 80) -> Tensor:
    """A row for each hop of the samples, from the 25 ms that end with it."""
    windows = functional.pad(samples, (200 - hop, 0)).unfold(0, 200, hop) * torch.hann_window(200)
    spectrum = torch.fft.rfft(windows)
    power: Tensor = spectrum.real.square() + spectrum.imag.square()
    return (power @ filters.T + MEL_FLOOR).log10() / 4 + 1


def soft_relu(rows: Tensor) -> Tensor:
    """Close to GELU, but a polynomial: cheap on any processor."""
    ramp = (rows * 0.4).clamp(-1, 1)
    square = ramp * ramp
    return rows * (0.5 + ramp * (15 / 16 + square * (-10 / 16 + square * (3 / 16))))


def _later(rows: Tensor, frames: int) -> Tensor:
    return functional.pad(rows, (0, 0, frames, 0))[: len(rows)]


class Layer(nn.Module):
    def __init__(self, delay: int, hidden: int) -> None:
        super().__init__()
        self.delay = delay
        self.attention_norm, self.feed_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, hidden), nn.Linear(hidden, WIDTH)
        self.distance_bias = nn.Parameter(-0.01 * (torch.arange(WINDOW + CHUNK) - CHUNK - delay).abs().repeat(HEADS, 1))
        self.taps = nn.Parameter(torch.zeros(TAPS, WIDTH))

    def attention_bias(self, rows: int, history: int) -> Tensor:
        """For each head, row and key; the first `history` keys precede the rows. Keys out of the window get none."""
        row = torch.arange(rows, device=self.taps.device)[:, None]
        key = torch.arange(-history, rows, device=self.taps.device)
        chunk_end = (row // CHUNK + 1) * CHUNK
        bias = BIAS_GAIN * self.distance_bias[:, (row - key + CHUNK).clamp(0, WINDOW + CHUNK - 1)]
        return bias.masked_fill((key >= chunk_end) | (key < chunk_end - WINDOW), -1e4)

    def forward(self, rows: Tensor, bias: Tensor) -> Tensor:
        normed = self.attention_norm(rows)
        queries, keys, values = _later(self.query(normed), self.delay), self.key(normed), self.value(normed)
        weights = (_by_head(queries) @ _with_history(keys).mT * HEAD_SIZE**-0.5 + bias).softmax(-1)
        attended = (weights @ _with_history(values)).transpose(1, 2).reshape(-1, WIDTH)
        filtered = sum(self.taps[age] * _later(values, age) for age in range(TAPS))
        rows = _later(rows, self.delay) + self.out(attended + filtered)
        fed: Tensor = rows + self.down(soft_relu(self.up(self.feed_norm(rows))))
        return fed


def _by_head(rows: Tensor) -> Tensor:
    return rows.view(-1, BLOCK, HEADS, HEAD_SIZE).transpose(1, 2)


def _with_history(rows: Tensor) -> Tensor:
    return torch.cat([_by_head(_later(rows, _BLOCK_HISTORY))[:, :, :_BLOCK_HISTORY], _by_head(rows)], 2)


class Student(nn.Module):
    def __init__(self, smoothed: int = WIDTH, hidden: int = 4 * WIDTH, outputs: int = ENGLISH.outputs) -> None:
        """The units of the stem and of each feed-forward layer are Whisper's, unless they have been cut."""
        super().__init__()
        self.smooth, self.stack = nn.Linear(3 * MEL_BINS, smoothed), nn.Linear(STACKED * smoothed, WIDTH)
        self.layers = nn.ModuleList(Layer(delay, hidden) for delay in DELAYS)
        self.norm = nn.LayerNorm(WIDTH)
        self.phones, self.imitation = nn.Linear(WIDTH, outputs), nn.Linear(WIDTH, STATE_SIZE)

    def each_layer(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]

    def attention_biases(self) -> list[Tensor]:
        return [layer.attention_bias(BLOCK, _BLOCK_HISTORY) for layer in self.each_layer()]

    def forward(self, mel: Tensor, biases: list[Tensor], positions: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Phone logits and a guess at the teacher's states, a row a frame, sum(DELAYS) frames late."""
        smoothed = soft_relu(self.smooth(torch.cat([_later(mel, 2), _later(mel, 1), mel], 1)))
        rows = soft_relu(self.stack(smoothed.view(-1, self.stack.in_features))).float()
        if positions is not None:
            rows = rows + positions
        for layer, bias in zip(self.layers, biases, strict=True):
            rows = layer(rows, bias)
        rows = self.norm(rows)
        return self.phones(rows), self.imitation(rows)


def from_whisper(outputs: int = ENGLISH.outputs) -> tuple[Student, Tensor]:
    """The student at the start of training, and Whisper's position vectors at its frame rate."""
    source, student = whisper.encoder_weights(SOURCE), Student(outputs=outputs)
    weights = student.state_dict()
    first, second = source["conv1.weight"], source["conv2.weight"].unbind(2)
    silent_band = -0.7  # what Whisper's front end gives for the empty bins above 4 kHz
    weights["smooth.weight"] = first[:, :MEL_BINS].transpose(1, 2).flatten(1)
    weights["smooth.bias"] = source["conv1.bias"] + silent_band * first[:, MEL_BINS:].sum((1, 2))
    weights["stack.weight"] = torch.cat([second[0], second[1], second[2] + second[0], second[1] + second[2]], 1) / 2
    weights["stack.bias"] = source["conv2.bias"]
    student.load_state_dict(weights | whisper.layer_weights(source, len(DELAYS)))
    return student, source["embed_positions.weight"].unflatten(0, (-1, 2)).mean(1)
