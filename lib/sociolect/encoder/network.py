"""A BERT-like network on packed posts, in torch alone: the form that is trained, and that runs on CUDA."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend

from sociolect.encoder.architectures import POSITIONS, WORDS, Architecture
from sociolect.encoder.tokens import TokenIds

CUDA_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""Not cuDNN's, which builds a plan for every new shape."""
# CUDA's attention copies a mask whose rows are not a multiple of this.
_MASK_STEP = 8


@dataclass(frozen=True, eq=False)
class Batch:
    """Posts' tokens, with the tensors that every layer needs to tell the posts apart."""

    tokens: TokenIds
    device: torch.device

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    @cached_property
    def padding(self) -> tuple[Tensor, Tensor, Tensor]:
        """The posts as a [posts, places] grid: each place's row, whether it is real, and each row's place."""
        lengths, starts = self.tokens.lengths, self.tokens.starts[:-1]
        places = torch.arange(-(-lengths.max() // _MASK_STEP) * _MASK_STEP, device=self.device)
        is_real = places < self.tensor(lengths)[:, None]
        flat_places = np.repeat(np.arange(len(lengths)) * len(places), lengths) + self.tokens.positions
        return self.tensor(starts)[:, None] + places * is_real, is_real, self.tensor(flat_places)


@dataclass(frozen=True, eq=False)
class Network:
    """Weights under `DistilBertModel`'s names. Products are in `dtype`; sums and LayerNorm are in float32."""

    weights: Mapping[str, Tensor]
    shape: Architecture
    pooling: str
    dtype: torch.dtype = torch.float32

    def __call__(self, tokens: TokenIds) -> Tensor:
        """One float32 vector a post. Quickest when posts of one length are adjacent."""
        batch = Batch(tokens, self.weights[WORDS].device)
        states = F.embedding(batch.tensor(tokens.ids), self.weights[WORDS], sparse=True)
        positions = F.embedding(batch.tensor(tokens.positions), self.weights[POSITIONS])
        states = self.norm("embeddings.LayerNorm", states, positions)
        for layer in range(self.shape.layers):
            only_cls = self.pooling == "cls" and layer == self.shape.layers - 1
            kept = batch.tensor(tokens.starts[:-1]) if only_cls else None
            states = self._layer(f"transformer.layer.{layer}", states, batch, kept)
        if self.pooling == "cls":
            return states
        return self.sum_posts(states, batch) / batch.tensor(tokens.lengths)[:, None]

    def sum_posts(self, states: Tensor, batch: Batch) -> Tensor:
        return torch.cat([posts.sum(1) for posts in _dense(states, batch.tokens.lengths)])

    def _layer(self, name: str, states: Tensor, batch: Batch, kept: Tensor | None) -> Tensor:
        """With `kept`, only those rows, one of each post, go on."""
        mixed = self.attend(*self.attention_inputs(name, states, batch, kept), batch)
        states = states if kept is None else states[kept]
        states = self.norm(f"{name}.sa_layer_norm", states, self.linear(f"{name}.attention.out_lin", mixed))
        hidden = self.linear(f"{name}.ffn.lin1", states, gelu=True)
        return self.norm(f"{name}.output_layer_norm", states, self.linear(f"{name}.ffn.lin2", hidden))

    def attention_inputs(
        self, name: str, states: Tensor, batch: Batch, kept: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """A layer's queries, of the `kept` rows or of all, and its keys and values."""
        keys, values = (self.linear(f"{name}.attention.{part}_lin", states) for part in "kv")
        return self.linear(f"{name}.attention.q_lin", states if kept is None else states[kept]), keys, values

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, batch: Batch) -> Tensor:
        """Attention within each post, for a query from each token or from each post."""
        mixed, lengths = [], batch.tokens.lengths
        for parts in zip(
            _dense(queries, lengths, one_row=len(queries) < len(keys)),
            _dense(keys, lengths),
            _dense(values, lengths),
            strict=True,
        ):
            mixed.append(self._attention(*parts))
        return torch.cat(mixed)

    def _attention(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
        """From [posts, places, width] to a row for each query."""
        query, key, value = (
            part.unflatten(2, (self.shape.heads, -1)).transpose(1, 2) for part in (queries, keys, values)
        )
        mixed = F.scaled_dot_product_attention(query, key, value, mask)
        return mixed.transpose(1, 2).flatten(0, 1).flatten(1)

    def linear(self, name: str, rows: Tensor, gelu: bool = False) -> Tensor:
        weight, bias = (self.weights[f"{name}.{kind}"].to(self.dtype) for kind in ("weight", "bias"))
        product = F.linear(rows.to(self.dtype), weight, bias)
        return F.gelu(product) if gelu else product

    def norm(self, name: str, states: Tensor, update: Tensor) -> Tensor:
        """LayerNorm of the sum, which may overwrite `states`."""
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return F.layer_norm(states + update, weight.shape, weight, bias, self.shape.epsilon)


class GpuNetwork(Network):
    """Pads posts for attention alone, so that a layer makes one call and not one for each length."""

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, batch: Batch) -> Tensor:
        rows, is_real, places = batch.padding
        mask = is_real[:, None, None]
        if len(queries) < len(keys):
            return self._attention(queries[:, None], keys[rows], values[rows], mask)
        return self._attention(queries[rows], keys[rows], values[rows], mask)[places]

    def sum_posts(self, states: Tensor, batch: Batch) -> Tensor:
        rows = torch.arange(len(states), device=batch.device)
        return F.embedding_bag(rows, states, batch.tensor(batch.tokens.starts[:-1]), mode="sum")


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
