"""The Gram matrix of sparse rows."""

import numpy as np
from scipy.linalg.blas import ssyrk
from scipy.sparse import csr_array

from sociolect.runtime.compiled import kernel

_DENSE_SHARE = 0.15  # A column that more users than this share is cheaper in a dense product.
_DENSE_CHUNK = 4096


def gram(matrix: csr_array) -> np.ndarray:
    """The dot products between the rows. A row must not repeat an index."""
    upper = np.zeros((matrix.shape[0],) * 2, np.float32)
    add_products(matrix, upper)
    return upper + np.triu(upper, 1).T


def is_dense(n_entries: np.ndarray, n_rows: int) -> np.ndarray:
    """Whether columns with so many entries are best multiplied as a dense matrix."""
    return n_entries > max(_DENSE_SHARE * n_rows, 8)


def add_products(matrix: csr_array | np.ndarray, upper: np.ndarray) -> None:
    """Add the dot products between the rows to the upper triangle of a float32 matrix."""
    if isinstance(matrix, np.ndarray):
        ssyrk(1.0, matrix.T, beta=1.0, c=upper.T, trans=True, lower=True, overwrite_c=True)
        return
    columns = matrix.tocsc()
    dense = is_dense(np.diff(columns.indptr), len(upper))
    _add_sparse_products(
        matrix.indptr,
        matrix.indices,
        matrix.data,
        columns.indptr,
        columns.indices,
        columns.data,
        dense,
        upper,
    )
    chosen = np.flatnonzero(dense)
    for start in range(0, len(chosen), _DENSE_CHUNK):
        add_products(columns[:, chosen[start : start + _DENSE_CHUNK]].toarray(order="C"), upper)


@kernel
def _add_sparse_products(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    column_starts: np.ndarray,
    column_rows: np.ndarray,
    column_values: np.ndarray,
    skipped: np.ndarray,
    upper: np.ndarray,
) -> None:
    """Add to the upper triangle the sum over the columns that are not `skipped`."""
    n = len(indptr) - 1
    cursors = column_starts[:-1].copy()  # Where the current row stands in each column.
    for row in range(n):
        sums = upper[row]
        for k in range(indptr[row], indptr[row + 1]):
            column = indices[k]
            if skipped[column]:
                continue
            value = values[k]
            for other in range(np.uint64(cursors[column]), np.uint64(column_starts[column + 1])):
                sums[np.uint32(column_rows[other])] += value * column_values[other]
            cursors[column] += 1
