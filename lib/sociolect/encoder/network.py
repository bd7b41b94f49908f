"""DistilBERT on packed posts, in torch alone: the form that is trained, and that runs on CUDA."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sociolect.encoder.folder import POSITIONS, WORDS
from sociolect.encoder.tokens import TokenIds
from sociolect.settings.encoder import Pooling

EPSILON = 1e-12


@dataclass(frozen=True, eq=False)
class Network:
    """Weights under `DistilBertModel`'s names. Products are in `dtype`; the rest is in the weights' type."""

    weights: Mapping[str, Tensor]
    layers: int
    heads: int
    pooling: Pooling
    dtype: torch.dtype = torch.float32

    def __call__(self, tokens: TokenIds) -> Tensor:
        """One float32 vector a post. Quickest when posts of one length are adjacent."""
        words = self.weights[WORDS]
        ids, positions, starts, lengths = (
            torch.from_numpy(array).to(words.device, non_blocking=True)
            for array in (tokens.ids, tokens.positions, tokens.starts[:-1], tokens.lengths)
        )
        states = F.embedding(ids, words, sparse=True)
        states = self.norm("embeddings.LayerNorm", states, F.embedding(positions, self.weights[POSITIONS]))
        for layer in range(self.layers):
            only_cls = self.pooling == "cls" and layer == self.layers - 1
            states = self._layer(f"transformer.layer.{layer}", states, tokens, starts if only_cls else None)
        if self.pooling == "cls":
            return states.float()
        sums = [posts.sum(1, dtype=torch.float32) for posts in _dense(states, tokens.lengths)]
        return torch.cat(sums) / lengths[:, None]

    def _layer(self, name: str, states: Tensor, tokens: TokenIds, kept: Tensor | None) -> Tensor:
        """With `kept`, only those rows, one of each post, go on."""
        keys, values = (self.linear(f"{name}.attention.{part}_lin", states) for part in "kv")
        if kept is not None:
            states = states[kept]
        mixed = self.attend(self.linear(f"{name}.attention.q_lin", states), keys, values, tokens)
        states = self.norm(f"{name}.sa_layer_norm", states, self.linear(f"{name}.attention.out_lin", mixed))
        hidden = self.linear(f"{name}.ffn.lin1", states, gelu=True)
        return self.norm(f"{name}.output_layer_norm", states, self.linear(f"{name}.ffn.lin2", hidden))

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, tokens: TokenIds) -> Tensor:
        """Attention within each post, for a query from each token or from each post."""
        mixed = []
        for parts in zip(
            _dense(queries, tokens.lengths, one_row=len(queries) < len(keys)),
            _dense(keys, tokens.lengths),
            _dense(values, tokens.lengths),
            strict=True,
        ):
            query, key, value = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
            mixed.append(F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(0, 1))
        return torch.cat(mixed).flatten(1)

    def linear(self, name: str, rows: Tensor, gelu: bool = False) -> Tensor:
        weight, bias = (self.weights[f"{name}.{kind}"].to(self.dtype) for kind in ("weight", "bias"))
        product = F.linear(rows.to(self.dtype), weight, bias)
        return F.gelu(product) if gelu else product

    def norm(self, name: str, states: Tensor, update: Tensor) -> Tensor:
        """LayerNorm of the sum, which may overwrite `states`."""
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return F.layer_norm(states + update, weight.shape, weight, bias, EPSILON)


def half_type(device: torch.device) -> torch.dtype:
    """The 16-bit type that the device multiplies natively; float32 if it has none."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def _dense(rows: Tensor, lengths: np.ndarray, one_row: bool = False) -> list[Tensor]:
    """Each run of posts of one length as a [posts, length, width] view, which needs no mask."""
    firsts = np.flatnonzero(np.diff(lengths, prepend=0))
    counts = np.diff(firsts, append=len(lengths))
    parts = rows.split((counts if one_row else counts * lengths[firsts]).tolist())
    return [part.unflatten(0, (count, -1)) for part, count in zip(parts, counts.tolist(), strict=True)]
