"""From hashed counts to the vectors that models see: pruned, weighted and normalised."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sociolect.runtime.compiled import AHEAD, count_ones, inner_kernel, kernel, prefetch

Counting = Literal["absolute", "log", "binary"]
Norm = Literal["none", "sum", "length"]
_TABULATED = 256  # Counts below this have their logarithm looked up.
_ENTRY = np.dtype([("place", np.int32), ("scale", np.float32)], align=True)
_LOGS = (1 + np.log(np.arange(_TABULATED).clip(1))).astype(np.float32)


class _Flags(NamedTuple):
    """A weighting's counting and norm, as kernels can read them."""

    log: bool
    binary: bool
    unit_sum: bool
    unit_length: bool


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
        flags = _Flags(
            self.counting == "log", self.counting == "binary", self.norm == "sum", self.norm == "length"
        )
        span = (self.start, self.end)
        rows = _weigh(counts.indptr, counts.indices, counts.data, *span, *self._lookup, flags)
        return sparse_rows(*rows, len(self.columns))

    @cached_property
    def _lookup(self) -> tuple[np.ndarray, np.ndarray]:
        """Finds a column's place in the vector with a sixteenth of a table's memory, and so from the cache.

        For each 32 columns, a number has a bit for each that is kept, and above those the count of the kept
        columns before. That gives a kept column's rank. The second array has each rank's place and scale.
        """
        words, bits = np.divmod(self.columns - self.start, 32)
        n_words = (self.end - self.start) // 32 + 1
        kept, sizes = np.bincount(words, 2.0**bits, n_words), np.bincount(words, minlength=n_words)
        ranks = (np.cumsum(sizes) - sizes).astype(np.uint64) << np.uint64(32) | kept.astype(np.uint64)
        places = np.append(np.argsort(self.columns), len(self.columns))
        entries = np.empty(len(places), _ENTRY)
        entries["place"], entries["scale"] = places, self.scales[places]
        return ranks, entries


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
    return sparse_rows(vectors.indptr, vectors.indices, _unit_ones(vectors.indptr), vectors.shape[1])


def sparse_rows(indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, n_columns: int) -> csr_array:
    """A sparse matrix on these very arrays. SciPy's constructor would copy those that are slices."""
    matrix = csr_array((len(indptr) - 1, n_columns), dtype=np.float32)
    kind = np.int32 if indptr[-1] < 2**31 else np.int64
    matrix.indptr, matrix.indices = indptr.astype(kind), indices.astype(kind, copy=False)
    matrix.data = values
    return matrix


@kernel
def _unit_ones(indptr: np.ndarray) -> np.ndarray:
    """The values of a sparse matrix whose rows have equal entries and unit length."""
    values = np.empty(indptr[-1], np.float32)
    for row in range(len(indptr) - 1):
        values[indptr[row] : indptr[row + 1]] = 1 / np.sqrt(indptr[row + 1] - indptr[row])
    return values


@inner_kernel
def _rank_kept(
    columns: np.ndarray,
    counts: np.ndarray,
    start: int,
    ranks: np.ndarray,
    flags: _Flags,
    kept: np.ndarray,
    values: np.ndarray,
) -> tuple[int, float]:
    """Write the rank and the term frequency of each kept column: see `Weighting._lookup`.

    Returns how many there are, and the sum of the others' frequencies, or of their squares for unit length.
    """
    n, others = 0, 0.0
    for k in range(len(columns)):
        prefetch(ranks, (columns[np.uint64(min(k + AHEAD, len(columns) - 1))] - start) >> 5)
        column, value = np.uint64(columns[k] - start), counts[k]
        if flags.log:
            value = _LOGS[np.uint32(value)] if value < _TABULATED else np.float32(1) + np.log(value)
        elif flags.binary:
            value = np.float32(1)
        word = ranks[min(column >> np.uint64(5), np.uint64(len(ranks) - 1))]
        bit = column & np.uint64(31)
        is_kept = bool((word >> bit) & np.uint64(1))
        below = word & ((np.uint64(1) << bit) - np.uint64(1))
        kept[np.uint64(n)], values[np.uint64(n)] = (word >> np.uint64(32)) + count_ones(below), value
        others += (value * value if flags.unit_length else value) * np.float32(1 - is_kept)
        n += is_kept
    return n, others


@kernel
def _weigh(
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    start: int,
    end: int,
    ranks: np.ndarray,
    entries: np.ndarray,
    flags: _Flags,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ends, n = np.zeros(len(indptr), np.int64), 0
    kept, values = np.empty(len(indices) + 1, np.int32), np.empty(len(indices) + 1, np.float32)
    for row in range(len(indptr) - 1):
        columns = indices[indptr[row] : indptr[row + 1]]
        first, last = np.searchsorted(columns, start), np.searchsorted(columns, end)
        row_counts = counts[indptr[row] + first : indptr[row] + last]
        size, total = _rank_kept(columns[first:last], row_counts, start, ranks, flags, kept[n:], values[n:])
        total *= entries[-1].scale ** (2 if flags.unit_length else 1)
        row_places, row_values = kept[n : n + size], values[n : n + size]
        for k in range(size):
            entry = entries[np.uint32(row_places[k])]
            value = row_values[k] * entry.scale
            row_places[k], row_values[k] = entry.place, value
            total += value * value if flags.unit_length else value
        if (flags.unit_sum or flags.unit_length) and total > 0:
            factor = np.float32(1 / (np.sqrt(total) if flags.unit_length else total))
            for k in range(size):
                row_values[k] *= factor
        n += size
        ends[row + 1] = n
    return ends, kept[:n], values[:n]
