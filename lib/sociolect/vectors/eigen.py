"""The leading eigenpairs of a symmetric matrix."""

from collections.abc import Callable

import numpy as np
import scipy.linalg

_NOISE_FLOOR = 1e-5  # Eigenvalues below this share of the largest are rounding error in float32.


def rounding_error(n_rows: int, squared_length: float) -> float:
    """The variance that float32 arithmetic can find among identical rows."""
    return max(2e-6 * n_rows * squared_length, 1e-20)


def leading_eigenpairs(
    multiply: Callable[[np.ndarray], np.ndarray], size: int, rank: int, seed: int = 0, passes: int = 3
) -> tuple[np.ndarray, np.ndarray]:
    """Randomised subspace iteration on a symmetric matrix that is known by its products."""
    span = np.random.default_rng(seed).standard_normal((size, min(rank + rank // 8, size)), np.float32)
    for _ in range(passes - 1):
        span = scipy.linalg.lu(multiply(span), permute_l=True, check_finite=False)[0]
    span = scipy.linalg.qr(multiply(span), mode="economic", check_finite=False)[0]
    values, vectors = largest_eigenpairs(span.T @ multiply(span), rank)
    return values, span @ vectors


def largest_eigenpairs(symmetric: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = scipy.linalg.eigh(symmetric, driver="evd", check_finite=False)
    order = np.argsort(-values)[:rank]
    order = order[values[order] > _NOISE_FLOOR * max(values.max(), 0)]
    return values[order], vectors[:, order]
