"""From hashed counts to the vectors that models see: pruned, weighted and normalised."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from sociolect.runtime.compiled import count_ones, kernel

Counting = Literal["absolute", "log", "binary"]
Norm = Literal["none", "sum", "length"]
_TABULATED = 256  # Counts below this have their logarithm looked up.
_LOGS = (1 + np.log(np.arange(_TABULATED).clip(1))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Weighting:
    """How the counts in columns `start` to `end` become a vector with an entry for each of `columns`."""

    start: int
    end: int
    columns: np.ndarray
    """The columns that pruning kept."""
    scales: np.ndarray
    """A factor for each kept column, and last the one with which all others count toward the norm."""
    counting: Counting
    norm: Norm

    def apply(self, counts: csr_array) -> csr_array:
        """Weigh `counts`, in whose rows the entries from `start` to `end` must be adjacent."""
        flags = (self.counting == "log", self.counting == "binary", self.norm == "sum", self.norm == "length")
        span = (self.start, self.end)
        rows = _weigh(counts.indptr, counts.indices, counts.data, *span, *self._lookup, self.scales, *flags)
        return sparse_rows(*rows, len(self.columns))

    @cached_property
    def _lookup(self) -> tuple[np.ndarray, np.ndarray]:
        """Finds a column's place in the vector with a sixteenth of a table's memory, and so from the cache.

        For each 32 columns, a number has a bit for each that is kept, and above those the count of the kept
        columns before. That gives a kept column's rank. The second array has each rank's place.
        """
        words, bits = np.divmod(self.columns - self.start, 32)
        n_words = (self.end - self.start) // 32 + 1
        kept, sizes = np.bincount(words, 2.0**bits, n_words), np.bincount(words, minlength=n_words)
        ranks = (np.cumsum(sizes) - sizes).astype(np.uint64) << np.uint64(32) | kept.astype(np.uint64)
        return ranks, np.append(np.argsort(self.columns), len(self.columns)).astype(np.int32)


def fit_tfidf(
    users_with: np.ndarray, n_users: int, blocks: Sequence[range], min_users: int, most: int | None = None
) -> list[Weighting]:
    """For each block of columns: log tf-idf of the `most` commonest, at unit length.

    `users_with` has each column's document frequency. A block's kept columns come commonest first.
    """
    weightings = []
    for block in blocks:
        kept = (
            np.flatnonzero(users_with[block.start : block.stop] >= min_users).astype(np.int32) + block.start
        )
        kept = kept[np.argsort(-users_with[kept], kind="stable")[:most]]  # The commonest share cache lines.
        scales = 1 + np.log((n_users + 1) / (np.append(users_with[kept], 1) + 1))
        weightings.append(
            Weighting(block.start, block.stop, kept, scales.astype(np.float32), "log", "length")
        )
    return weightings


def presence(vectors: csr_array) -> csr_array:
    """Which entries each row has, at unit length."""
    sizes = np.diff(vectors.indptr)
    values = np.repeat(sizes.clip(1).astype(np.float32) ** -0.5, sizes)
    return sparse_rows(vectors.indptr, vectors.indices, values, vectors.shape[1])


def sparse_rows(indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, n_columns: int) -> csr_array:
    """A sparse matrix on these very arrays. SciPy's constructor would copy those that are slices."""
    matrix = csr_array((len(indptr) - 1, n_columns), dtype=np.float32)
    kind = np.int32 if indptr[-1] < 2**31 else np.int64
    matrix.indptr, matrix.indices = indptr.astype(kind), indices.astype(kind, copy=False)
    matrix.data = values
    return matrix


@kernel
def _rank(ranks: np.ndarray, column: np.uint64, pruned: int) -> int:
    """How many kept columns come before this one, or `pruned` if it is not kept: see `Weighting._lookup`."""
    word = ranks[min(column >> np.uint64(5), np.uint64(len(ranks) - 1))]
    bit = np.uint64(1) << (column & np.uint64(31))
    rank = np.int64((word >> np.uint64(32)) + count_ones(word & (bit - np.uint64(1))))
    return pruned + (rank - pruned) * ((word & bit) != 0)


@kernel
def _weigh(
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    start: int,
    end: int,
    ranks: np.ndarray,
    slots: np.ndarray,
    scales: np.ndarray,
    log: bool,
    binary: bool,
    unit_sum: bool,
    unit_length: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ends = np.zeros(len(indptr), np.int64)
    kept, values = np.empty(len(indices) + 1, np.int32), np.empty(len(indices) + 1, np.float32)
    n, pruned = 0, len(scales) - 1
    for row in range(len(indptr) - 1):
        columns = indices[indptr[row] : indptr[row + 1]]
        first, last = np.searchsorted(columns, start), np.searchsorted(columns, end)
        columns, row_counts = columns[first:last], counts[indptr[row] + first : indptr[row] + last]
        row_slots, row_values = kept[n : n + len(columns)], values[n : n + len(columns)]
        # Each lookup has a loop to itself, so that the processor can wait for many cache misses at once.
        for k in range(len(columns)):
            row_slots[k] = _rank(ranks, np.uint64(columns[k] - start), pruned)
        for k in range(len(columns)):
            row_slots[k] = slots[np.uint32(row_slots[k])]
        for k in range(len(columns)):
            row_values[k] = scales[np.uint32(row_slots[k])]
        total = 0.0
        for k in range(len(columns)):
            slot, value, count = row_slots[k], row_values[k], row_counts[k]
            if log:
                value *= _LOGS[np.uint32(count)] if count < _TABULATED else np.float32(1) + np.log(count)
            elif not binary:
                value *= count
            total += value * value if unit_length else value
            kept[np.uint64(n)], values[np.uint64(n)] = slot, value
            n += slot != pruned
        if (unit_sum or unit_length) and total > 0:
            factor = np.float32(1 / (np.sqrt(total) if unit_length else total))
            for k in range(n - ends[row]):
                row_values[k] *= factor
        ends[row + 1] = n
    return ends, kept[:n], values[:n]
