"""The sums over users that training at scale needs. Each function sees a shard of the users, on an executor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array

from sociolect.traits.features.users import UserFeatures
from sociolect.traits.fit.views import presence
from sociolect.traits.linear import CountInput, Input
from sociolect.vectors.product import times

Sums = list[np.ndarray]


@dataclass(frozen=True)
class Shard:
    evidence: UserFeatures
    users: np.ndarray
    """Positions among all of the language's labelled users."""


class Passes(Protocol):
    def __call__(self, function: Callable[[Shard, Any, Any], Sums], fixed: Any, varying: Any = None) -> Sums:
        """The sum of `function` over all shards. `fixed` is sent once for as long as it is the same object."""


@dataclass(frozen=True)
class Problem:
    """Regressions on the vectors of `sources`, side by side. Each column learns from the users in its mask."""

    sources: Sequence[Input]
    labels: np.ndarray
    masks: np.ndarray


@dataclass(frozen=True)
class Lookalikes:
    """How to tell that a user looks like one of those held out for testing."""

    source: CountInput
    held: csr_array
    """Features x held-out users."""
    least: np.ndarray
    """For each held-out user, the dot product above which another is taken for the same person."""
    n_users: int


def count_users(shard: Shard, lookalikes: Lookalikes, _: None) -> Sums:
    """How many users have each feature, and who looks like a held-out user."""
    counts, alike = shard.evidence.counts, np.zeros(lookalikes.n_users, np.int32)
    products = (lookalikes.source.vectors(shard.evidence) @ lookalikes.held).tocoo()
    alike[shard.users[products.row[products.data > lookalikes.least[products.col]]]] = 1
    return [np.bincount(counts.indices, minlength=counts.shape[1]).astype(np.int32), alike]


def count_members(shard: Shard, problem: Problem, _: None) -> Sums:
    """For each source's features: the users above each label's mean, then those in each mask; and its sum."""
    masks, sums = problem.masks[shard.users], []
    members = np.hstack([masks & (problem.labels[shard.users] > 0), masks]).astype(np.float32)
    for source in problem.sources:
        vectors = source.vectors(shard.evidence)
        sums += [presence(vectors).T @ members, vectors.sum(axis=0)]
    return sums


def sum_labels(shard: Shard, problems: Sequence[Problem], _: None) -> Sums:
    """For each problem, the vectors' sums weighted by the labels, and beside them by the masks."""
    sums = []
    for problem in problems:
        weights = np.hstack([problem.labels[shard.users], problem.masks[shard.users]]).astype(np.float32)
        sums.append(np.vstack([source.vectors(shard.evidence).T @ weights for source in problem.sources]))
    return sums


def multiply(shard: Shard, problems: Sequence[Problem], directions: Sequence[np.ndarray]) -> Sums:
    """For each problem, the masked users' uncentred scatter matrix times its `directions`."""
    sums = []
    for problem, columns in zip(problems, directions, strict=True):
        blocks = [source.vectors(shard.evidence) for source in problem.sources]
        scores = project(blocks, columns) * problem.masks[shard.users]
        sums.append(np.vstack([block.T @ scores for block in blocks]))
    return sums


def project(blocks: Sequence[csr_array | np.ndarray], columns: np.ndarray) -> np.ndarray:
    """The blocks, side by side, times `columns`."""
    parts = np.split(columns, np.cumsum([block.shape[1] for block in blocks[:-1]]))
    products = (times(block, part) for block, part in zip(blocks, parts, strict=True))
    return sum(products, np.zeros((blocks[0].shape[0], columns.shape[1]), np.float32))
