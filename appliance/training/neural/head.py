"""A small network that reads phones from the states of an encoder."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from appliance.speech.phones import ENGLISH
from appliance.training.neural import hardware
from appliance.training.neural.student import soft_relu

_WIDTH, _BLOCKS = 320, 3


class PhoneHead(nn.Module):
    def __init__(self, inputs: int, outputs: int = ENGLISH.outputs) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(inputs, _WIDTH), nn.Linear(_WIDTH, outputs)
        self.blocks = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in range(_BLOCKS))

    def forward(self, states: Tensor) -> Tensor:
        """Log posteriors, from [..., frames, inputs]. Block n joins each frame with those n before and after it."""
        with hardware.autocast():
            rows = self.first(states)
            for reach, block in enumerate(self.blocks, 1):
                padded = functional.pad(functional.layer_norm(rows, (_WIDTH,)), (0, 0, reach, reach))
                joined = torch.cat([padded.narrow(-2, step * reach, rows.shape[-2]) for step in range(3)], -1)
                rows = rows + soft_relu(block(joined))
            logits: Tensor = self.last(functional.layer_norm(rows, (_WIDTH,)))
        return logits.float().log_softmax(-1)
