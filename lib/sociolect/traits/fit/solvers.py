"""The two forms of the solver. Both multiply by X Xᵀ, where X has a row for each training user.

One makes passes over the shards of X. The other sums the Gram matrix X Xᵀ once, and keeps it in memory.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise, starmap
from typing import Any, Protocol

import numpy as np
from scipy.linalg.blas import ssymm
from scipy.sparse import csr_array, vstack

from sociolect.runtime.progress import tracked
from sociolect.runtime.shards import LocalShards, Shards, write_shards
from sociolect.traits.fit.corpus import Corpus, CorpusPart
from sociolect.traits.linear import CountInput, Input
from sociolect.vectors.gram import add_products, split_columns
from sociolect.vectors.product import add_moments, add_transposed, times
from sociolect.vectors.weighting import presence, sparse_rows

_STRIP_NUMBERS = 24_000_000  # In a matrix of features x columns, which each task and thread holds.
_WIDEST_STRIP, _SLAB_WIDTH = 128, 16
_BLOCK_NUMBERS = 24_000_000  # In a block of X's columns, while the Gram matrix is summed.

type Matrix = csr_array | np.ndarray


class Kernel(Protocol):
    def __call__(self, duals: np.ndarray) -> np.ndarray:
        """X Xᵀ `duals`, both users x columns."""


@dataclass(frozen=True)
class PresenceOf:
    """Stands for the `presence` of another block, and takes no space beside it."""

    block: csr_array


@dataclass(frozen=True)
class VectorShard:
    """Some users' rows of X, as a block for each input."""

    positions: np.ndarray
    blocks: dict[int, Matrix | PresenceOf]

    def __getitem__(self, number: int) -> Matrix:
        block = self.blocks[number]
        return presence(block.block) if isinstance(block, PresenceOf) else block

    def pattern(self, number: int) -> Matrix:
        """The block with ones for its positive entries."""
        block = self.blocks[number]
        if isinstance(block, np.ndarray):
            return (block > 0).astype(np.float32)
        block = block.block if isinstance(block, PresenceOf) else block
        return sparse_rows(block.indptr, block.indices, np.ones_like(block.data), block.shape[1])


@dataclass(frozen=True)
class Columns:
    """Stands where an input would, for a block that is some of another's columns."""

    width: int


@dataclass(frozen=True)
class Vectors:
    """X: the users' weighted vectors for some inputs, side by side. `inputs` are numbered as the blocks are."""

    shards: Shards[VectorShard]
    inputs: Mapping[int, Any]
    """Each an `Input`, or `Columns`."""
    n_users: int

    @cached_property
    def spans(self) -> dict[int, slice]:
        """Each input's columns of X."""
        return dict(zip(self.inputs, runs([source.width for source in self.inputs.values()]), strict=True))

    @property
    def width(self) -> int:
        return sum(source.width for source in self.inputs.values())

    @property
    def strip_width(self) -> int:
        """How many columns one pass should multiply."""
        return int(np.clip(_STRIP_NUMBERS // max(self.width, 1), 1, _WIDEST_STRIP))

    @cached_property
    def variances(self) -> np.ndarray:
        """Each feature's variance among the users."""
        means, squares = self.shards.total(partial(_add_moments, self.spans), (2, self.width)) / self.n_users
        return (squares - means**2).clip(0)

    def select(self, numbers: Sequence[int], *, copy: bool = False) -> Vectors:
        """Some of the inputs. With `copy` they get shards of their own, which are quicker to read."""
        shards = self.shards.transform(partial(_only, numbers)) if copy else self.shards
        return Vectors(shards, {number: self.inputs[number] for number in numbers}, self.n_users)

    def take_columns(self, columns: np.ndarray) -> Vectors:
        """A copy of these ascending columns of X."""
        chosen = {
            number: columns[(columns >= span.start) & (columns < span.stop)] - span.start
            for number, span in self.spans.items()
        }
        shards = self.shards.transform(partial(_with_columns, chosen))
        return Vectors(shards, {number: Columns(len(some)) for number, some in chosen.items()}, self.n_users)

    def to_array(self) -> np.ndarray:
        """X itself, for a few columns."""
        return self.times(np.eye(self.width, dtype=np.float32))

    def times(self, weights: np.ndarray) -> np.ndarray:
        """X `weights`, users x columns."""
        scores = np.zeros((self.n_users, weights.shape[1]), np.float32)
        for strip in strips(weights.shape[1], self.strip_width):
            multiply = partial(_times, self.spans, _as_slabs(weights[:, strip]))
            for positions, products in self.shards.map(multiply):
                scores[positions, strip] = products[:, : strip.stop - strip.start]
        return scores

    def transposed_times(self, duals: np.ndarray, *, presence: bool = False) -> np.ndarray:
        """Xᵀ `duals`, features x columns. With `presence`, each positive entry of X counts as one."""
        sums = []
        for strip in strips(duals.shape[1], self.strip_width):
            slabs = _as_slabs(duals[:, strip])
            add = partial(_add_transposed, self.spans, slabs, presence)
            total = self.shards.total(add, (len(slabs), self.width, slabs.shape[2]))
            sums.append(np.hstack(list(total))[:, : strip.stop - strip.start])
        return np.hstack(sums)

    def passes(self, duals: np.ndarray, squared_scales: np.ndarray | None = None) -> np.ndarray:
        """The kernel, by two passes. `squared_scales` (features x columns) weighs the features first."""
        weights = self.transposed_times(duals)
        if squared_scales is not None:
            weights *= squared_scales
        return self.times(weights)


def weigh(corpus: Corpus, inputs: Sequence[Input], *, on_driver: bool) -> Vectors:
    """Weigh every user's counts once, and keep the vectors."""
    shards = corpus.transform(partial(_weighed, inputs))
    return Vectors(shards.on_driver() if on_driver else shards, dict(enumerate(inputs)), len(corpus))


class GramKernel:
    """The kernel, from the Gram matrix. It is summed from blocks of columns, so words do not limit it."""

    def __init__(self, vectors: Vectors, frequencies: np.ndarray) -> None:
        self._order = np.concatenate(list(vectors.shards.map(lambda shard: shard.positions)))
        self._upper = np.zeros((vectors.n_users, vectors.n_users), np.float32)
        bounds = {
            number: _block_bounds(frequencies[source.weighting.columns])
            for number, source in vectors.inputs.items()
        }
        blocks: list[LocalShards[csr_array]] = [LocalShards() for each in bounds.values() for _ in each[1:]]
        for number, pieces in enumerate(vectors.shards.map(partial(_split, bounds))):
            for block, piece in zip(blocks, pieces, strict=True):
                write_shards([piece], block.folder, number)
        for _ in tracked(range(len(blocks)), "comparing the users", len(blocks)):
            add_products(vstack(list(blocks.pop()), format="csr"), self._upper)

    def __call__(self, duals: np.ndarray) -> np.ndarray:
        products = np.empty_like(duals)
        products[self._order] = ssymm(1.0, self._upper.T, duals[self._order], lower=True)
        return products


def runs(widths: Sequence[int]) -> list[slice]:
    """Runs of these widths, one after another."""
    return list(starmap(slice, pairwise(accumulate(widths, initial=0))))


def strips(n_columns: int, widest: int) -> list[slice]:
    """The fewest runs of columns that are at most `widest`, all of about one width."""
    bounds = np.linspace(0, n_columns, -(-n_columns // widest) + 1).astype(int)
    return runs(np.diff(bounds).tolist())


def _block_bounds(frequencies: np.ndarray) -> np.ndarray:
    """The bounds of runs of columns that fit in memory, given how many users have each column."""
    numbers = np.cumsum(frequencies, dtype=np.int64) // _BLOCK_NUMBERS
    return np.append(np.unique(numbers, return_index=True)[1], len(frequencies))


def _split(bounds: dict[int, np.ndarray], shard: VectorShard) -> list[csr_array]:
    return [piece for number, each in bounds.items() for piece in split_columns(shard[number], each)]


def _weighed(inputs: Sequence[Input], part: CorpusPart) -> VectorShard:
    features = part.whole()
    blocks: dict[int, Matrix | PresenceOf] = {}
    for number, source in enumerate(inputs):
        if isinstance(source, CountInput) and source.presence:
            blocks[number] = PresenceOf(features.weighted(source.weighting))
        else:
            blocks[number] = source.vectors(features)
    return VectorShard(part.positions, blocks)


def _with_columns(chosen: dict[int, np.ndarray], shard: VectorShard) -> VectorShard:
    return VectorShard(shard.positions, {number: shard[number][:, some] for number, some in chosen.items()})


def _only(numbers: Sequence[int], shard: VectorShard) -> VectorShard:
    return VectorShard(shard.positions, {number: shard.blocks[number] for number in numbers})


def _as_slabs(matrix: np.ndarray) -> np.ndarray:
    """Slabs x rows x columns: the matrix in narrow parts, of which one fits in the cache. Zeros fill the last."""
    n_slabs = -(-matrix.shape[1] // _SLAB_WIDTH)
    padded = np.pad(matrix.astype(np.float32, copy=False), [(0, 0), (0, -matrix.shape[1] % n_slabs)])
    return np.ascontiguousarray(np.hsplit(padded, n_slabs))


def _times(spans: dict[int, slice], slabs: np.ndarray, shard: VectorShard) -> tuple[np.ndarray, np.ndarray]:
    blocks = [(shard[number], span) for number, span in spans.items()]
    products = [np.hstack([times(block, slab[span]) for slab in slabs]) for block, span in blocks]
    return shard.positions, np.sum(products, axis=0)


def _add_transposed(
    spans: dict[int, slice], slabs: np.ndarray, presence: bool, shard: VectorShard, sums: np.ndarray
) -> None:
    for number, span in spans.items():
        block = shard.pattern(number) if presence else shard[number]
        for duals, slab_sums in zip(slabs, sums, strict=True):
            add_transposed(block, duals[shard.positions], slab_sums[span])


def _add_moments(spans: dict[int, slice], shard: VectorShard, sums: np.ndarray) -> None:
    for number, span in spans.items():
        block = shard[number]
        if isinstance(block, np.ndarray):
            sums[:, span] += [block.sum(axis=0), np.square(block).sum(axis=0)]
        else:
            add_moments(block.indices, block.data, sums[0, span], sums[1, span])
