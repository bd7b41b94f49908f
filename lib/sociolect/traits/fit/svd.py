"""A truncated SVD of centred user vectors, computed from their dot products."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from sociolect.traits.linear import Block, Input, LinearMap
from sociolect.vectors.eigen import largest_eigenpairs, leading_eigenpairs, rounding_error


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
        variances, vectors = largest_eigenpairs(centred, rank)
    real = variances > rounding_error(len(users), means.mean())
    variances, vectors = variances[real], vectors[:, real]
    mixtures = (vectors - vectors.mean(axis=0)) / np.sqrt(variances)
    origin = means @ mixtures
    return Basis(users, mixtures, variances, toward @ mixtures - origin, origin, unit)
