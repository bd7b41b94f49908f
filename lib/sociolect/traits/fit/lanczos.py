"""Ridge regression on a partial SVD of a matrix that is known only by its products.

Lanczos iteration, started from the labels, finds the singular directions that matter for those labels. A
dozen serve where a randomised SVD needs hundreds. The solution in their span is that of LSQR with damping
(Paige and Saunders 1982), and one iteration gives it for every penalty.
"""

from dataclasses import dataclass

import numpy as np

from sociolect.runtime.progress import tracked
from sociolect.traits.fit.solvers import Kernel

_BREAKDOWN = 1e-4  # A new direction this much shorter than its product is rounding error in float32.
_TOLERANCE = 1e-4  # A regression has converged once its residual is this share of its labels' length.


@dataclass(frozen=True)
class Regressions:
    """Independent regressions, side by side. Both arrays are users x regressions."""

    labels: np.ndarray
    """Centred on the training users, and zero for all others."""
    trains: np.ndarray
    """Marks each regression's training users."""

    def __len__(self) -> int:
        return self.labels.shape[1]

    def __getitem__(self, columns: slice | np.ndarray) -> Regressions:
        return Regressions(self.labels[:, columns], self.trains[:, columns])

    def training_mean(self, values: np.ndarray) -> np.ndarray:
        """Each column's mean over its training users."""
        return values.sum(axis=0, where=self.trains, dtype=np.float64) / self.trains.sum(axis=0).clip(1)


@dataclass(frozen=True)
class Solutions:
    """For each regression, the solution at each of some penalties."""

    values: np.ndarray
    """Penalties x users x regressions: a training user's dual coefficient, and any other user's score."""
    biases: np.ndarray
    """Penalties x regressions."""

    def __getitem__(self, columns: slice | np.ndarray) -> Solutions:
        return Solutions(self.values[:, :, columns], self.biases[:, columns])


class _Residuals:
    """The relative residual of conjugate gradients, from the LDLᵀ factors of the Lanczos matrix plus a penalty."""

    def __init__(self, penalties: np.ndarray) -> None:
        self._penalties = penalties
        self._residuals, self._eliminated = np.ones(len(penalties)), np.zeros(len(penalties))

    def after(self, diagonal: np.ndarray, below: np.ndarray) -> np.ndarray:
        """Each regression's residual, given the next step's entries on the `diagonal` and `below` it."""
        pivots = diagonal + self._penalties - self._eliminated
        factors = np.divide(below, pivots, out=np.ones_like(pivots), where=pivots > 0)
        self._residuals, self._eliminated = self._residuals * factors, below * factors
        return self._residuals


def regressions_on(labels: np.ndarray, trains: np.ndarray) -> Regressions:
    """A regression for each column of `labels`, all on the users that `trains` marks."""
    centred = np.zeros(labels.shape, np.float32)
    if trains.any():
        centred[trains] = labels[trains] - labels[trains].mean(axis=0)
    return Regressions(centred, np.repeat(trains[:, None], labels.shape[1], axis=1))


def joined(parts: list[Regressions]) -> Regressions:
    return Regressions(np.hstack([each.labels for each in parts]), np.hstack([each.trains for each in parts]))


def solve_ridge(kernel: Kernel, regressions: Regressions, penalties: np.ndarray, rank: int) -> Solutions:
    """Kernel ridge regressions with an intercept, in at most `rank` directions.

    `penalties` is any x regressions. Each regression stops once it has converged at its lowest penalty.
    """
    trains, n_columns = regressions.trains, len(regressions)
    # A direction is zero for held-out users, so their rows hold their product with it instead.
    basis = np.zeros((rank, *trains.shape), np.float32)
    reduced, means = np.zeros((n_columns, rank + 1, rank)), np.zeros((rank, n_columns))
    lengths = np.linalg.norm(regressions.labels, axis=0)
    direction = regressions.labels / lengths.clip(1e-30)
    residuals = _Residuals(penalties.min(axis=0))
    for step in tracked(range(rank), "solving", rank):
        product = kernel(direction)
        size = np.linalg.norm(product * trains, axis=0)
        means[step] = regressions.training_mean(product)
        product -= means[step].astype(np.float32)
        basis[step] = np.where(trains, direction, product)
        product *= trains
        for _ in range(2):  # Once leaves rounding error that grows.
            overlaps = np.einsum("suc,uc->sc", basis[: step + 1], product)
            product -= np.einsum("suc,sc->uc", basis[: step + 1], overlaps) * trains
            product -= regressions.training_mean(product).astype(np.float32) * trains
            reduced[:, : step + 1, step] += overlaps.T
        remainder = np.linalg.norm(product, axis=0)
        remainder[remainder <= _BREAKDOWN * size] = 0
        remainder[residuals.after(reduced[:, step, step], remainder) < _TOLERANCE] = 0
        if not remainder.any():
            break
        reduced[:, step + 1, step] = remainder
        direction = product * np.divide(1, remainder, out=np.zeros_like(remainder), where=remainder > 0)

    coefficients = np.stack([_coefficients(reduced, lengths, penalty) for penalty in penalties])
    values = np.einsum("suc,pcs->puc", basis, coefficients.astype(np.float32))
    return Solutions(values, -np.einsum("sc,pcs->pc", means, coefficients))


def _coefficients(reduced: np.ndarray, lengths: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """The weights on the directions that minimise squared error plus the penalty, regressions x rank."""
    square = reduced[:, :-1]
    symmetric = (square + square.transpose(0, 2, 1)) / 2
    normal = reduced.transpose(0, 2, 1) @ reduced + penalties[:, None, None] * symmetric
    inverse = np.linalg.pinv(normal, rcond=1e-9, hermitian=True)
    return np.einsum("cij,cj->ci", inverse, lengths[:, None] * reduced[:, 0])
