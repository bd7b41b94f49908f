"""Users' vectors times a dense matrix, where SciPy would wait for each of its rows to come from memory."""

import numpy as np
from scipy.sparse import csr_array

from sociolect.runtime.compiled import kernel, prefetch
from sociolect.vectors.registers import MOST_LANES, add_row_product, lanes

_STRIPS = (MOST_LANES, 32, 16, 8, 4, 1)


def times(vectors: csr_array | np.ndarray, dense: np.ndarray) -> np.ndarray:
    """`vectors @ dense`. Sparse vectors are multiplied in float32, a strip of columns at a time."""
    if isinstance(vectors, np.ndarray):
        return vectors @ dense
    table = np.ascontiguousarray(dense, np.int16 if dense.dtype == np.int16 else np.float32)
    arrays = (vectors.indptr, vectors.indices, vectors.data.astype(np.float32, copy=False))
    width = table.shape[1]
    product, strip = (
        np.empty((vectors.shape[0], width), np.float32),
        next((n for n in _STRIPS if n <= width), 1),
    )
    for start in range(0, width, strip):
        first = min(start, width - strip)  # The last strip overlaps the one before.
        product[:, first : first + strip] = _times_strip(*arrays, table, first, lanes(strip))
    return product


def add_transposed(vectors: csr_array | np.ndarray, dense: np.ndarray, sums: np.ndarray) -> None:
    """Add `vectors.T @ dense` to `sums`, without making a matrix of that size."""
    if isinstance(vectors, np.ndarray):
        sums += vectors.T @ dense
    else:
        _add_transposed(
            vectors.indptr, vectors.indices, vectors.data, np.ascontiguousarray(dense, np.float32), sums
        )


@kernel
def add_moments(indices: np.ndarray, values: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    """Add the entries of a sparse matrix, and their squares, to those of their columns."""
    for k in range(len(indices)):
        sums[np.uint32(indices[k])] += values[k]
        squares[np.uint32(indices[k])] += values[k] * values[k]


@kernel
def _add_transposed(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, dense: np.ndarray, sums: np.ndarray
) -> None:
    width = sums.shape[1]
    for row in range(len(dense)):
        factors = dense[row].copy()  # Now the compiler knows that it is no part of `sums`.
        for k in range(indptr[row], indptr[row + 1]):
            ahead = indices[np.uint64(min(k + 8, len(indices) - 1))]
            for column in range(0, width, 16):
                prefetch(sums, ahead * width + column)
            value, target = values[k], sums[np.uint32(indices[k])]
            for column in range(width):
                target[column] += value * factors[column]


@kernel
def _times_strip(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, table: np.ndarray, first: int, strip: tuple
) -> np.ndarray:
    product = np.zeros((len(indptr) - 1, len(strip)), np.float32)
    for row in range(len(product)):
        add_row_product(indptr, indices, values, row, table, first, product, strip)
    return product
