"""The Gram matrix of sparse rows, from which an SVD follows."""

from functools import reduce

import numpy as np
from scipy.linalg.blas import ssyrk
from scipy.sparse import csr_array

from sociolect.runtime.compiled import kernel

_DENSE_SHARE = 0.15  # A column that more users than this share is cheaper in a dense product.
_DENSE_CHUNK = 4096


def gram(*blocks: csr_array) -> np.ndarray:
    """The dot products between the rows of the blocks side by side. A row must not repeat an index."""
    upper = reduce(np.add, map(_upper_products, blocks))
    return upper + np.triu(upper, 1).T


def _upper_products(matrix: csr_array) -> np.ndarray:
    n = matrix.shape[0]
    columns = matrix.tocsc()
    frequent = np.diff(columns.indptr) > max(_DENSE_SHARE * n, 8)
    upper = _sparse_products(
        matrix.indptr, matrix.indices, matrix.data, columns.indptr, columns.indices, columns.data, frequent
    )
    chosen = np.flatnonzero(frequent)
    for start in range(0, len(chosen), _DENSE_CHUNK):
        dense = columns[:, chosen[start : start + _DENSE_CHUNK]].toarray(order="F")
        ssyrk(1.0, dense, beta=1.0, c=upper.T, lower=True, overwrite_c=True)
    return upper


@kernel
def _sparse_products(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    column_starts: np.ndarray,
    column_rows: np.ndarray,
    column_values: np.ndarray,
    skipped: np.ndarray,
) -> np.ndarray:
    """The upper triangle's sum over the columns that are not `skipped`."""
    n = len(indptr) - 1
    upper = np.zeros((n, n), np.float32)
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
    return upper
