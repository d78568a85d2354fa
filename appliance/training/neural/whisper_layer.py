"""A layer of Whisper's encoder, frozen and made quick: it is most of the work before training can begin."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

HEAD_SIZE = 64
_PADDING = 32  # oneDNN compiles a product anew for every size


class Product(NamedTuple):
    weights: Tensor
    scales: Tensor | None  # with these, the weights are int8
    biases: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        if self.scales is None:
            return functional.linear(rows.to(self.biases), self.weights, self.biases)
        codes, scales = _in_eight_bits(rows)
        return torch._int_mm(codes, self.weights.T) * scales * self.scales + self.biases


def _in_eight_bits(rows: Tensor) -> tuple[Tensor, Tensor]:
    scales = rows.float().abs().amax(1, keepdim=True).clamp_min(1e-8) / 127
    return (rows * scales.reciprocal()).round().to(torch.int8), scales


def _product(weights: Tensor, biases: Tensor) -> Product:
    """A processor with bfloat16 also has int8 products, at twice the speed."""
    if weights.is_cuda or weights.dtype != torch.bfloat16:
        return Product(weights, None, biases)
    codes, scales = _in_eight_bits(weights)
    return Product(codes, scales[:, 0], biases)


class EncoderLayer:
    def __init__(self, weights: dict[str, Tensor], name: str) -> None:
        def part(*names: str) -> tuple[Tensor, Tensor]:
            matrices = [weights[f"{name}.{each}.weight"] for each in names]
            zeros = matrices[0].new_zeros(len(matrices[0]))  # the keys have no bias
            return torch.cat(matrices), torch.cat([weights.get(f"{name}.{each}.bias", zeros) for each in names])

        self._attention_norm, self._feed_norm = part("self_attn_layer_norm"), part("final_layer_norm")
        self._attending = _product(*part(*(f"self_attn.{kind}_proj" for kind in "qkv")))
        self._out, self._up, self._down = (_product(*part(each)) for each in ("self_attn.out_proj", "fc1", "fc2"))

    def __call__(self, states: Tensor, lengths: list[int]) -> Tensor:
        """Of utterances of those lengths, end to end."""
        attending = _before_attention(states, self._attention_norm, self._attending)
        attended = torch.cat([_attend(each) for each in attending.split(lengths)])
        fed: Tensor = _after_attention(states, attended, self._out, self._feed_norm, self._up, self._down)
        return fed


def _normed(states: Tensor, norm: tuple[Tensor, Tensor]) -> Tensor:
    return functional.layer_norm(states, states.shape[1:]) * norm[0] + norm[1]


@torch.compile(dynamic=True)
def _before_attention(states: Tensor, norm: tuple[Tensor, Tensor], attending: Product) -> Tensor:
    return attending(_normed(states, norm)).to(attending.biases)


@torch.compile(dynamic=True)
def _after_attention(
    states: Tensor, attended: Tensor, out: Product, norm: tuple[Tensor, Tensor], up: Product, down: Product
) -> Tensor:
    states = states + out(attended)
    return states + down(functional.gelu(up(_normed(states, norm))).to(up.biases))


def _attend(attending: Tensor) -> Tensor:
    """Plain products: PyTorch's fused attention has no fast bfloat16 path on AMD processors."""
    length = len(attending)
    padded = functional.pad(attending, (0, 0, 0, -length % _PADDING))
    queries, keys, values = padded.unflatten(1, (3, -1, HEAD_SIZE)).permute(1, 2, 0, 3).contiguous()
    logits = (queries * HEAD_SIZE**-0.5) @ keys.mT
    logits[:, :, length:] = -1e4
    attended: Tensor = logits.softmax(-1) @ values
    return attended[:, :length].transpose(0, 1).flatten(1)
