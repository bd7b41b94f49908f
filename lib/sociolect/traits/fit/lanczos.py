"""Ridge regression on a partial SVD of a matrix that is known only by passes over its rows.

Lanczos iteration, started from a label's correlation with the features, finds the singular directions that
matter for that label. A few of them serve where a randomised SVD needs hundreds, so each pass is cheap.
"""

import tempfile

import numpy as np


class Lanczos:
    """One iteration for each column of `start` (features x columns), all advanced by the same passes."""

    def __init__(self, start: np.ndarray, steps: int) -> None:
        n_features, n_columns = start.shape
        with tempfile.TemporaryFile() as file:  # With many classes the directions outgrow memory.
            self.directions = np.memmap(file, np.float32, "w+", shape=(n_columns, steps, n_features + 1))[
                ..., 1:
            ]
        self.reduced = np.zeros((n_columns, steps, steps))
        self.lengths = np.linalg.norm(start, axis=0)
        self.directions[:, 0] = (start / self.lengths.clip(1e-30)).T
        self.step = 0

    def latest(self) -> np.ndarray:
        """The directions to multiply next, features x columns."""
        return np.ascontiguousarray(self.directions[:, self.step].T)

    def advance(self, products: np.ndarray) -> None:
        """Take the features' scatter matrix times `latest()`."""
        known = self.step + 1
        for column, product in enumerate(np.ascontiguousarray(products.T, np.float32)):
            earlier, before = self.directions[column, :known], np.linalg.norm(product)
            overlaps = earlier @ product
            self.reduced[column, self.step, :known] = self.reduced[column, :known, self.step] = overlaps
            product -= overlaps @ earlier
            product -= (earlier @ product) @ earlier  # Twice, since once leaves rounding error that grows.
            if known < self.directions.shape[1] and (length := np.linalg.norm(product)) > 1e-5 * before:
                self.directions[column, known] = product / length
        self.step = known

    def slopes(self, columns: slice, rank: int, penalty: float) -> np.ndarray:
        """Each column's ridge solution, as weights on its first `rank` directions."""
        variances, rotations = np.linalg.eigh(self.reduced[columns, :rank, :rank])
        shrunk = rotations[:, 0] / (variances.clip(0) + penalty)
        return (np.einsum("cij,cj->ci", rotations, shrunk) * self.lengths[columns, None]).astype(np.float32)
