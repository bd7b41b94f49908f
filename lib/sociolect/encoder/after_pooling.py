"""What turns a pooled vector into a post's: the head and the character branch, or a model's dense layers."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

from sociolect.encoder.characters import Bags
from sociolect.encoder.folder import HEAD_PARTS, TABLE, EncoderManifest


def post_vectors(
    manifest: EncoderManifest, weights: Mapping[str, Tensor], pooled: Tensor, bags: Bags | None
) -> Tensor:
    """`pooled` through all that the manifest names. `weights` are the encoder's `head_weights`."""
    vectors = apply_head(weights, pooled) if manifest.head else pooled
    if bags:
        vectors = apply_branch(weights, vectors, sum_bags(weights[TABLE], bags))
    for layer, activation in enumerate(manifest.dense):
        vectors = _linear(weights, f"dense.{layer}", vectors)
        vectors = vectors.tanh() if activation == "Tanh" else vectors
    return F.normalize(vectors) if manifest.is_unit else vectors


def apply_head(weights: Mapping[str, Tensor], pooled: Tensor) -> Tensor:
    centre, projection = (weights[name] for name in HEAD_PARTS)
    return (pooled - centre) @ projection


def sum_bags(table: Tensor, bags: Bags) -> Tensor:
    """Each text's weighted sum of rows of the branch's table: [texts, the table's width]."""
    rows, weights, starts = (
        torch.from_numpy(array).to(table.device, non_blocking=True)
        for array in (bags.rows, bags.weights, bags.starts)
    )
    return F.embedding_bag(
        rows, table, starts, mode="sum", per_sample_weights=weights, include_last_offset=True
    )


def apply_branch(weights: Mapping[str, Tensor], projected: Tensor, sums: Tensor) -> Tensor:
    """The head's `projected` vectors and the n-grams' `sums`, through a hidden layer with a skip connection."""
    joined = torch.cat(
        [F.normalize(projected) * projected.shape[1] ** 0.5, F.layer_norm(sums, sums.shape[1:])], 1
    )
    hidden = F.gelu(_linear(weights, "characters.hidden", joined))
    return _linear(weights, "characters.output", torch.cat([joined, hidden], 1))


def _linear(weights: Mapping[str, Tensor], name: str, rows: Tensor) -> Tensor:
    return F.linear(rows, weights[f"{name}.weight"], weights[f"{name}.bias"])
