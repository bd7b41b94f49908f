"""One target's labels as numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from sociolect.tables import Target

_FEWEST_TO_CUT = 1000  # Labelled users. With fewer, a non-linear link is mostly noise.
_BINS, _LEAST_BIN_SHARE = 6, 0.02


@dataclass(frozen=True)
class TargetLabels:
    """`values` are numbers, or positions in `target.classes`; NaN where a user has no label."""

    target: Target
    values: np.ndarray

    @property
    def is_numeric(self) -> bool:
        return self.target.kind == "numeric"

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.values))

    @cached_property
    def matrix(self) -> np.ndarray:
        """What a perfect prediction would be: users x 1 values, or users x classes indicators."""
        if self.is_numeric:
            return self.values[:, None]
        return (self.values[:, None] == np.arange(len(self.target.classes))).astype(np.float64)

    @cached_property
    def unit(self) -> float:
        """The size of a typical difference between scores."""
        return float(np.nanstd(self.values)) or 1.0 if self.is_numeric else 1.0

    @cached_property
    def cuts(self) -> np.ndarray:
        """Values that part a number's labels into bins of about one size, each of which ends at its cut."""
        if not self.is_numeric or len(self.labelled) < _FEWEST_TO_CUT:
            return np.zeros(0)
        known = self.values[self.labelled]
        cuts = np.unique(np.quantile(known, np.arange(1, _BINS) / _BINS, method="lower"))
        return cuts[(known[:, None] > cuts).mean(axis=0) >= _LEAST_BIN_SHARE]

    def baseline(self, users: np.ndarray) -> np.ndarray:
        """The scores that ignore the text: the mean of `users`, or the logarithms of their classes' shares."""
        if self.is_numeric:
            return self.matrix[users if len(users) else self.labelled].mean(axis=0)
        counts = self.matrix[users].sum(axis=0).clip(0.01)  # A class that they lack has next to no share.
        return np.log(counts / counts.sum())

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """Scores as values, or as probabilities."""
        return scores if self.is_numeric else softmax(scores, axis=1)

    def present(self) -> TargetLabels:
        """The same labels, without the classes that nobody has."""
        if self.is_numeric:
            return self
        codes = np.unique(self.values[self.labelled])
        target = Target(self.target.name, self.target.kind, tuple(self.target.classes[int(c)] for c in codes))
        return TargetLabels(
            target, np.where(np.isnan(self.values), np.nan, np.searchsorted(codes, self.values))
        )
