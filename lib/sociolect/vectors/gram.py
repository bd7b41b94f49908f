"""The Gram matrix of sparse rows.

A band of rows is made dense, a few columns at a time so that it stays in the cache, and all the later rows
are multiplied by it. On n-grams that is quicker than a dense product, and than a sparse one.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from sociolect.runtime.compiled import kernel
from sociolect.runtime.shards import in_threads
from sociolect.vectors.registers import WIDEST_STRIP, gather_row, registers_for
from sociolect.vectors.weighting import sparse_rows

_NARROWEST_PART, _WIDEST_PART = 96, 1920  # Columns of a band that fit the first-level cache, and the second.
_ENTRIES_A_ROW = 20  # In a part. With fewer, loading and storing the row's sums would cost the most.
_CACHE_LINE = 64
_BAND, _REGISTERS = WIDEST_STRIP, registers_for(WIDEST_STRIP)


def gram(matrix: csr_array) -> np.ndarray:
    """The dot products between the rows. A row must not repeat an index."""
    upper = np.zeros((matrix.shape[0],) * 2, np.float32)
    add_products(matrix, upper)
    return np.triu(upper) + np.triu(upper, 1).T


def add_products(matrix: csr_array, upper: np.ndarray) -> None:
    """Add the dot products between the rows to the upper triangle of a float32 matrix. Ignore the lower one."""
    add_band = partial(_add_band, *_stacked_parts(matrix, _part_bounds(matrix)), upper)
    list(in_threads(add_band, range(0, len(upper), _BAND)))


def split_columns(matrix: csr_array, bounds: np.ndarray) -> list[csr_array]:
    """The columns between each two of `bounds`, which run from the first column to past the last."""
    ends, indices, values = _stacked_parts(matrix, bounds)
    n_rows, parts = matrix.shape[0], []
    for part, width in enumerate(np.diff(bounds).tolist()):
        indptr = ends[part * n_rows : (part + 1) * n_rows + 1]
        entries = slice(indptr[0], indptr[-1])
        parts.append(sparse_rows(indptr - indptr[0], indices[entries], values[entries], width))
    return parts


def _part_bounds(matrix: csr_array) -> np.ndarray:
    """The bounds of the runs of columns that are made dense together: narrow where the matrix is full."""
    starts = np.arange(0, matrix.shape[1], _NARROWEST_PART)
    entries = _entries_by_run(matrix.indices, len(starts))
    filled = (np.cumsum(entries) - entries) // (_ENTRIES_A_ROW * max(matrix.shape[0], 1))
    is_bound = (np.diff(filled, prepend=-1) > 0) | (starts % _WIDEST_PART == 0)
    return np.append(starts[is_bound], matrix.shape[1])


@kernel
def _entries_by_run(indices: np.ndarray, n_runs: int) -> np.ndarray:
    entries = np.zeros(n_runs, np.int64)
    for index in indices:
        entries[np.uint32(index) // np.uint32(_NARROWEST_PART)] += 1
    return entries


def _stacked_parts(matrix: csr_array, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The three arrays of a sparse matrix that has the columns between each two `bounds` one below another."""
    part_of = np.repeat(np.arange(len(bounds) - 1, dtype=np.uint32), np.diff(bounds))
    values = matrix.data.astype(np.float32, copy=False)
    return _sort_by_part(matrix.indptr, matrix.indices, values, part_of, bounds)


@kernel
def _sort_by_part(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, part_of: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_rows = len(indptr) - 1
    sizes = np.zeros((n_rows, len(bounds) - 1), np.int64)
    for row in range(n_rows):
        for index in indices[indptr[row] : indptr[row + 1]]:
            sizes[row, part_of[np.uint32(index)]] += 1
    ends = np.append(0, np.cumsum(sizes.T.copy()))
    moved_indices, moved_values = np.empty_like(indices), np.empty_like(values)
    cursors = ends[: -1 : max(n_rows, 1)].astype(np.uint64)  # Rows follow each other within a part.
    for k in range(np.uint64(indptr[-1])):
        part = part_of[np.uint32(indices[k])]
        at = cursors[part]
        moved_indices[at], moved_values[at] = indices[k] - bounds[part], values[k]
        cursors[part] = at + np.uint64(1)
    return ends, moved_indices, moved_values


@kernel
def _aligned_zeros(n_rows: int) -> np.ndarray:
    """A matrix as wide as a band, whose rows start on cache lines."""
    room = np.zeros((n_rows + 1) * _BAND, np.float32)
    first = (_CACHE_LINE - np.int64(room.ctypes.data) % _CACHE_LINE) // room.itemsize
    return room[first : first + n_rows * _BAND].reshape(n_rows, _BAND)


@kernel
def _add_band(
    ends: np.ndarray, indices: np.ndarray, values: np.ndarray, upper: np.ndarray, first: int
) -> None:
    """Add the products of the band of rows from `first` on with itself and with all later rows."""
    n_rows = len(upper)
    height = min(_BAND, n_rows - first)
    band, sums = _aligned_zeros(_WIDEST_PART), _aligned_zeros(n_rows - first)
    for top in range(first, len(ends) - 1, n_rows):
        indptr = ends[top : top + len(sums) + 1]
        for lane in range(height):
            for k in range(indptr[lane], indptr[lane + 1]):
                band[indices[k], lane] = values[k]
        for row in range(len(sums)):
            if indptr[row + 1] > indptr[row]:
                gather_row((indptr, indices, values), row, band, sums, 0, _BAND, _REGISTERS)
        for lane in range(height):
            for k in range(indptr[lane], indptr[lane + 1]):
                band[indices[k], lane] = 0
    for start in range(0, len(sums), _BAND):
        for lane in range(height):
            for row in range(start, min(start + _BAND, len(sums))):
                upper[first + lane, first + row] += sums[row, lane]
