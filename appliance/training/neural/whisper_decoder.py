"""Whisper's decoder, greedy, for many short English recordings at once.

The usual libraries pad each recording to 30 s, which for a sentence is five times the work.
"""

from __future__ import annotations

import json

import torch
from torch import Tensor
from torch.nn import functional

from appliance.training.neural import whisper
from appliance.training.neural.whisper_layer import HEAD_SIZE

_PROMPT = (50258, 50259, 50359, 50363)  # start, English, transcribe, no times
_END = 50257  # and all tokens after it are special
_FRAMES_A_TOKEN = 7  # nobody says more; a decoder that goes on is repeating itself
_UNSEEN = -1e4


class TextDecoder(whisper.Half):
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(name, "decoder", device, dtype)
        vocabulary = json.loads(whisper.published_file(name, "vocab.json").read_bytes())
        self._texts = {token: text.replace("Ġ", " ") for text, token in vocabulary.items()}

    @torch.inference_mode()
    def __call__(self, recordings: list[Tensor]) -> list[str | None]:
        """From the encoder's states. None for a text that does not end, or has letters that English has not."""
        states = torch.nn.utils.rnn.pad_sequence(recordings, batch_first=True)
        count, frames, _ = states.shape
        padding = torch.tensor([len(each) for each in recordings])[:, None] <= torch.arange(frames)
        unseen = (_UNSEEN * padding).to(states)[:, None, None]
        heard = [self._keys_and_values(states, f"{layer}.encoder_attn") for layer in self._layer_names]
        written = [each[..., :0, :] for each in heard]
        texts: list[str | None] = [None] * count
        going, tokens = torch.arange(count), torch.tensor([_PROMPT] * count)
        while len(going) and tokens.shape[1] < frames // _FRAMES_A_TOKEN:
            tokens = torch.cat([tokens, self._next_tokens(tokens, written, heard, unseen)], 1)
            ended = (tokens == _END).any(1)
            for index, row in zip(going[ended].tolist(), tokens[ended].tolist(), strict=True):
                text = "".join(self._texts[token] for token in row[len(_PROMPT) : row.index(_END)]).strip()
                texts[index] = text if text.isascii() else None
            if ended.float().mean() > 0.4:  # dropping rows copies the rest, so it waits until it pays
                going, tokens, unseen = going[~ended], tokens[~ended], unseen[~ended]
                heard, written = ([each[:, ~ended] for each in kind] for kind in (heard, written))
        return texts

    def _next_tokens(self, tokens: Tensor, written: list[Tensor], heard: list[Tensor], unseen: Tensor) -> Tensor:
        """Adds to `written` the keys and values of the tokens that it lacks."""
        embeddings, known, total = self._weights["embed_tokens.weight"], written[0].shape[-2], tokens.shape[1]
        rows = embeddings[tokens[:, known:]] + self._weights["embed_positions.weight"][known:total]
        future = torch.full((total, total), _UNSEEN).triu(1)[known:].to(rows)
        for index, layer in enumerate(self._layer_names):
            normed = self._norm(rows, f"{layer}.self_attn_layer_norm")
            written[index] = torch.cat([written[index], self._keys_and_values(normed, f"{layer}.self_attn")], -2)
            rows += self._attended(normed, f"{layer}.self_attn", written[index], future)
            normed = self._norm(rows, f"{layer}.encoder_attn_layer_norm")
            rows += self._attended(normed, f"{layer}.encoder_attn", heard[index], unseen)
            hidden = self._linear(self._norm(rows, f"{layer}.final_layer_norm"), f"{layer}.fc1")
            rows += self._linear(functional.gelu(hidden), f"{layer}.fc2")
        logits = functional.linear(self._norm(rows[:, -1], "layer_norm"), embeddings[: _END + 1])
        return logits.argmax(1, keepdim=True).cpu()

    def _keys_and_values(self, rows: Tensor, name: str) -> Tensor:
        return torch.stack([_by_head(self._linear(rows, f"{name}.{part}_proj")) for part in "kv"])

    def _attended(self, rows: Tensor, name: str, keys_and_values: Tensor, bias: Tensor) -> Tensor:
        keys, values = keys_and_values
        queries = _by_head(self._linear(rows, f"{name}.q_proj")) * HEAD_SIZE**-0.5
        attended = (queries @ keys.mT + bias).softmax(-1) @ values
        return self._linear(attended.transpose(1, 2).flatten(2), f"{name}.out_proj")


def _by_head(rows: Tensor) -> Tensor:
    return torch.unflatten(rows, -1, (-1, HEAD_SIZE)).transpose(1, 2)
