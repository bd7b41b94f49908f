"""The character branch: its first weights, its optimisers, and training it after a network that stays frozen."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.optim import Optimizer

from sociolect.encoder.after_pooling import apply_branch, sum_bags
from sociolect.encoder.characters import Bags, character_bags
from sociolect.encoder.folder import CHARACTER_PARTS, TABLE
from sociolect.encoder.network import half_type
from sociolect.encoder.training.examples import draw_posts
from sociolect.encoder.training.losses import contrastive_loss
from sociolect.encoder.training.schedule import update
from sociolect.runtime.compiled import kernel

# All of these were chosen on authors held out from the training sets of tweets and Reddit posts.
_TABLE_SHAPE, _HIDDEN_UNITS = (32_768, 128), 256
_TABLE_SPREAD, _OUTPUT_SPREAD, _HEAD_GAIN = 0.05, 0.2, 0.6
_TABLE_RATE, _LAYER_RATE, _BETAS = 1e-2, 2e-3, (0.9, 0.99)
_BATCH_AUTHORS, _BATCH_POSTS = 64, 8
_FEWEST_KEPT, _MOST_KEPT, _TIMES_SEEN = 0.35, 0.7, 1.2
# After more passes over its posts, the branch learns their authors by heart.
_MOST_PASSES = 4


def new_branch(head_width: int, dimensions: int, seed: int) -> dict[str, np.ndarray]:
    """Random weights, under which the output is mostly the head's own."""
    random, joined = np.random.default_rng(seed), head_width + _TABLE_SHAPE[1]
    weights = {TABLE: random.standard_normal(_TABLE_SHAPE, np.float32) * np.float32(_TABLE_SPREAD)}
    layers = {"hidden": (_HIDDEN_UNITS, joined), "output": (dimensions, joined + _HIDDEN_UNITS)}
    for name, (outputs, inputs) in layers.items():
        uniform = random.uniform(-1, 1, (outputs, inputs)) / np.sqrt(inputs)
        weights[f"characters.{name}.weight"] = uniform.astype(np.float32)
        weights[f"characters.{name}.bias"] = np.zeros(outputs, np.float32)
    weights["characters.output.weight"] *= _OUTPUT_SPREAD
    weights["characters.output.weight"][:, :head_width] = _HEAD_GAIN * np.eye(dimensions, head_width)
    return weights


def branch_optimisers(weights: Mapping[str, Tensor]) -> list[Optimizer]:
    layers = [weights[name] for name in CHARACTER_PARTS if name != TABLE]
    return [
        torch.optim.Adam([weights[TABLE]], _TABLE_RATE, _BETAS, fused=True),
        torch.optim.Adam(layers, _LAYER_RATE, _BETAS, fused=True),
    ]


def kept_share(passes: float) -> float:
    """The share of a post's n-grams that dropout keeps: fewer, the more `passes` training makes over the posts."""
    return min(max(_TIMES_SEEN / passes, _FEWEST_KEPT), _MOST_KEPT)


def branch_outputs(
    weights: Mapping[str, Tensor],
    projected: Tensor,
    texts: pa.Array,
    max_tokens: int,
    kept: float,
    random: np.random.Generator,
) -> Tensor:
    """The branch as it is trained, with only a random share of the texts' n-grams `kept`."""
    table = weights[TABLE]
    bags = character_bags(texts, len(table), max_tokens)
    # LayerNorm follows the sum, so the rest need no scaling up.
    bags = Bags(
        *_drop(bags.rows, bags.weights, bags.starts, random.random(len(bags.rows), np.float32) < kept)
    )
    sums = _CpuBags.apply(table, bags) if table.is_cpu else sum_bags(table, bags)
    with torch.autocast(table.device.type, torch.bfloat16, half_type(table.device) == torch.bfloat16):
        return apply_branch(weights, projected, sums).float()


def fit_branch(
    projected: np.ndarray,
    texts: pa.Array,
    sizes: np.ndarray,
    *,
    dimensions: int,
    max_tokens: int,
    most_steps: int,
    seed: int,
    device: str,
) -> dict[str, np.ndarray]:
    """The branch's weights, by the contrastive loss, for authors who have `sizes` consecutive `texts` each.

    `projected` has the head's vector for each text. Few texts get few steps.
    """
    start = new_branch(projected.shape[1], dimensions, seed)
    weights = {name: torch.tensor(array, device=device, requires_grad=True) for name, array in start.items()}
    optimisers, random = branch_optimisers(weights), np.random.default_rng(seed)
    steps_a_pass = len(texts) / (_BATCH_AUTHORS * _BATCH_POSTS)
    steps = min(most_steps, math.ceil(_MOST_PASSES * steps_a_pass))
    kept = kept_share(steps / steps_a_pass)
    with _one_thread():
        for step in range(steps):
            rows, drawn = draw_posts(sizes, _BATCH_AUTHORS, _BATCH_POSTS, random)
            batch = torch.from_numpy(projected[rows]).to(device).float()
            vectors = branch_outputs(weights, batch, texts.take(rows), max_tokens, kept, random)
            contrastive_loss(vectors, drawn).backward()
            update(optimisers, step, steps)
    return {name: weight.detach().cpu().numpy() for name, weight in weights.items()}


@contextmanager
def _one_thread() -> Iterator[None]:
    """More threads would round differently, and so change the encoder's id."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class _CpuBags(torch.autograd.Function):
    """`sum_bags`, with a gradient that does not sort the n-grams first as torch's does."""

    @staticmethod
    def forward(context: Any, table: Tensor, bags: Bags) -> Tensor:
        context.bags, context.shape = bags, table.shape
        return sum_bags(table.detach(), bags)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None]:
        bags, gradient = context.bags, torch.zeros(context.shape)
        _scatter(bags.rows, bags.weights, bags.starts, upstream.contiguous().numpy(), gradient.numpy())
        return gradient, None


@kernel
def _scatter(
    rows: np.ndarray, weights: np.ndarray, starts: np.ndarray, upstream: np.ndarray, gradient: np.ndarray
) -> None:
    """Add each text's `upstream` gradient to the rows of its n-grams, times their weights."""
    for text in range(len(upstream)):
        for at in range(starts[text], starts[text + 1]):
            row, weight = rows[at], weights[at]
            for j in range(upstream.shape[1]):
                gradient[row, j] += weight * upstream[text, j]


@kernel
def _drop(
    rows: np.ndarray, weights: np.ndarray, starts: np.ndarray, is_kept: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bags with only the n-grams that `is_kept` marks. Overwrites `rows` and `weights`."""
    kept_starts, end = np.zeros_like(starts), 0
    for text in range(len(starts) - 1):
        for at in range(starts[text], starts[text + 1]):
            rows[end], weights[end] = rows[at], weights[at]
            end += is_kept[at]
        kept_starts[text + 1] = end
    return rows[:end], weights[:end], kept_starts
