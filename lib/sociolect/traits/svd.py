"""A truncated SVD of centred user vectors, computed from their dot products."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.sparse import csc_array

from sociolect.traits.linear import Block, Input, LinearMap

_NOISE_FLOOR = 1e-5  # Eigenvalues below this share of the largest are rounding error in float32.


@dataclass(frozen=True)
class Basis:
    """The leading singular directions of some users' vectors, each as a mixture of those users."""

    users: np.ndarray
    """Positions of the users that it was fitted on."""
    mixtures: np.ndarray
    """users x rank: the left singular vectors, divided by the singular values."""
    variances: np.ndarray
    """The squared singular values."""
    coordinates: np.ndarray
    """Every user's projection, held-out users' too."""
    origin: np.ndarray
    """The projection of the mean user, which `coordinates` have had taken off."""
    unit: float
    """The mean squared distance from the mean user, by which to scale a penalty."""

    def fold(self, inputs: Sequence[tuple[Input, csc_array | np.ndarray]], slopes: np.ndarray) -> LinearMap:
        """Projection and then `slopes` (rank x scores) as one map. `inputs` has every user's vectors."""
        shares = np.zeros((len(self.coordinates), slopes.shape[1]), np.float32)
        shares[self.users] = self.mixtures[:, : len(slopes)] @ slopes
        blocks = tuple(Block(source, vectors.T @ shares) for source, vectors in inputs)
        return LinearMap(blocks, -self.origin[: len(slopes)] @ slopes)


def fit_basis(products: np.ndarray, users: np.ndarray, rank: int) -> Basis:
    """The SVD of `users`, given the dot products between all users."""
    toward = products.take(users, axis=1)
    centred = toward[users]
    means = centred.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred -= means
    centred -= (means - means.mean())[:, None]
    unit = float(centred.trace()) / len(users)
    if len(users) > 3 * rank:
        variances, vectors = leading_eigenpairs(centred.__matmul__, len(users), rank)
    else:
        variances, vectors = _strongest(centred, rank)
    real = variances > rounding_error(len(users), means.mean())
    variances, vectors = variances[real], vectors[:, real]
    mixtures = (vectors - vectors.mean(axis=0)) / np.sqrt(variances)
    origin = means @ mixtures
    return Basis(users, mixtures, variances, toward @ mixtures - origin, origin, unit)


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
    values, vectors = _strongest(span.T @ multiply(span), rank)
    return values, span @ vectors


def _strongest(symmetric: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = scipy.linalg.eigh(symmetric, driver="evd", check_finite=False)
    order = np.argsort(-values)[:rank]
    order = order[values[order] > _NOISE_FLOOR * max(values.max(), 0)]
    return values[order], vectors[:, order]
