"""How far new posts have moved from the training posts, by the shares of the commonest words."""

from dataclasses import dataclass

import numpy as np

from sociolect.traits.features.users import UserFeatures
from sociolect.vectors.weighting import Weighting

_MARKERS = 100


@dataclass(frozen=True)
class Markers:
    """The commonest features of one family, and their mean shares among the training users."""

    weighting: Weighting
    expected: np.ndarray

    def total(self, features: UserFeatures) -> np.ndarray:
        """The users' shares, summed."""
        return self.weighting.apply(features.user_counts).sum(axis=0, dtype=np.float64)

    def drift(self, shares: np.ndarray) -> float:
        """Total variation distance: the share of all words that would have to change to match training."""
        differences = shares - self.expected
        return float((np.abs(differences).sum() + abs(differences.sum())) / 2)


def fit_markers(features: UserFeatures, family: range) -> Markers:
    def shares(columns: np.ndarray) -> Markers:
        scales = np.ones(len(columns) + 1, np.float32)
        weighting = Weighting(family.start, family.stop, columns.astype(np.int32), scales, "absolute", "sum")
        return Markers(weighting, Markers(weighting, scales).total(features) / len(features))

    every = shares(np.arange(family.start, family.stop)).expected
    return shares(np.sort(np.argsort(-every, kind="stable")[:_MARKERS]) + family.start)
