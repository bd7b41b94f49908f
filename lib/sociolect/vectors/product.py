"""Users' vectors times a dense matrix, several times as fast as SciPy multiplies them."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from sociolect.runtime.compiled import kernel
from sociolect.vectors.registers import WIDEST_STRIP, Registers, gather_row, registers_for, scatter_row


def times(vectors: csr_array | np.ndarray, dense: np.ndarray) -> np.ndarray:
    """`vectors @ dense`. Sparse vectors are multiplied in float32."""
    if isinstance(vectors, np.ndarray):
        return vectors @ dense
    table = np.ascontiguousarray(dense, np.int16 if dense.dtype == np.int16 else np.float32)
    product = np.zeros((vectors.shape[0], dense.shape[1]), np.float32)
    for strip in _strips(dense.shape[1]):
        _gather(_arrays(vectors), table, product, *strip)
    return product


def add_transposed(vectors: csr_array | np.ndarray, dense: np.ndarray, sums: np.ndarray) -> None:
    """Add `vectors.T @ dense` to the contiguous float32 `sums`, without making a matrix of that size."""
    if isinstance(vectors, np.ndarray):
        sums += vectors.T @ dense
        return
    assert (sums.flags.c_contiguous, sums.dtype) == (True, np.float32)
    factors = np.ascontiguousarray(dense, np.float32)
    for strip in _strips(dense.shape[1]):
        _scatter(_arrays(vectors), sums, factors, *strip)


@kernel
def add_moments(indices: np.ndarray, values: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    """Add the entries of a sparse matrix, and their squares, to those of their columns."""
    for k in range(len(indices)):
        sums[np.uint32(indices[k])] += values[k]
        squares[np.uint32(indices[k])] += values[k] * values[k]


def _arrays(vectors: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return vectors.indptr, vectors.indices, np.ascontiguousarray(vectors.data, np.float32)


def _strips(n_columns: int) -> Iterator[tuple[int, int, Registers]]:
    for first in range(0, n_columns, WIDEST_STRIP):
        width = min(WIDEST_STRIP, n_columns - first)
        yield first, width, registers_for(width)


@kernel
def _gather(
    sparse: tuple, table: np.ndarray, dense: np.ndarray, first: int, width: int, registers: Registers
) -> None:
    for row in range(len(dense)):
        gather_row(sparse, row, table, dense, first, width, registers)


@kernel
def _scatter(
    sparse: tuple, table: np.ndarray, dense: np.ndarray, first: int, width: int, registers: Registers
) -> None:
    for row in range(len(dense)):
        scatter_row(sparse, row, table, dense, first, width, registers)
