"""Users' vectors times a dense matrix, where SciPy would wait for each of its rows to come from memory."""

import numpy as np
from scipy.sparse import csr_array

from sociolect.runtime.compiled import AHEAD, kernel, prefetch

_NARROW, _STRIP = 24, 128
_RUN = 1024  # Entries whose rows of the weights stay in the cache while all their columns are summed.


def times(vectors: csr_array | np.ndarray, dense: np.ndarray) -> np.ndarray:
    """`vectors @ dense`. Sparse vectors are multiplied in float32, a strip of columns at a time."""
    if isinstance(vectors, np.ndarray):
        return vectors @ dense
    product = np.empty((vectors.shape[0], dense.shape[1]), np.float32)
    kind = np.int16 if dense.dtype == np.int16 else np.float32
    multiply = _times_narrow if dense.shape[1] <= _NARROW else _times_strip
    for start in range(0, dense.shape[1], _STRIP):
        strip = np.ascontiguousarray(dense[:, start : start + _STRIP], kind)
        product[:, start : start + _STRIP] = multiply(vectors.indptr, vectors.indices, vectors.data, strip)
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
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, strip: np.ndarray
) -> np.ndarray:
    product = np.zeros((len(indptr) - 1, strip.shape[1]), np.float32)
    for row in range(len(product)):
        for k in range(indptr[row], indptr[row + 1]):
            value, other = values[k], np.uint32(indices[k])
            for column in range(strip.shape[1]):
                product[row, column] += value * np.float32(strip[other, column])
    return product


@kernel
def _times_narrow(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    out = np.zeros((len(indptr) - 1, weights.shape[1]), np.float32)
    for row in range(len(out)):
        for first in range(indptr[row], indptr[row + 1], _RUN):
            run = slice(first, min(first + _RUN, indptr[row + 1]))
            for column in range(0, out.shape[1], 4):
                sums = _four_sums(indices[run], values[run], weights, column)
                for k in range(min(4, out.shape[1] - column)):
                    out[row, column + k] += sums[k]
    return out


@kernel
def _four_sums(
    indices: np.ndarray, values: np.ndarray, weights: np.ndarray, first: int
) -> tuple[np.float32, ...]:
    """The products with four columns, summed in registers. Past the last column, it is repeated."""
    width = weights.shape[1]
    second, third = np.uint32(min(first + 1, width - 1)), np.uint32(min(first + 2, width - 1))
    fourth = np.uint32(min(first + 3, width - 1))
    a = b = c = d = np.float32(0)
    for k in range(len(indices)):
        prefetch(weights, indices[np.uint64(min(k + AHEAD, len(indices) - 1))] * width + first)
        row = np.uint32(indices[k])
        a += values[k] * np.float32(weights[row, np.uint32(first)])
        b += values[k] * np.float32(weights[row, second])
        c += values[k] * np.float32(weights[row, third])
        d += values[k] * np.float32(weights[row, fourth])
    return a, b, c, d
