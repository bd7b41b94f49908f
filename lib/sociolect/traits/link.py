"""The non-linear link from a numeric target's scores to its value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

_STEPS = 64


@dataclass(frozen=True)
class Link:
    """Moves a linear prediction toward the expected value over bins of the labels.

    The first score is the linear prediction. Each further one tells whether the value is above one cut.
    """

    weights: np.ndarray
    """Scores x bins: with `offsets`, a multinomial logistic regression."""
    offsets: np.ndarray
    means: np.ndarray
    """Each bin's mean label."""
    share: float
    """How far the prediction moves, from 0 to 1."""

    @property
    def n_scores(self) -> int:
        return len(self.weights)

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """Users x 1 values, from users x scores."""
        expected = self._probabilities(scores) @ self.means
        return (1 - self.share) * scores[:, :1] + self.share * expected[:, None]

    def slopes(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """The value's mean slope in each score, on the line between two points (integrated gradients)."""
        line = start + np.outer((np.arange(_STEPS) + 0.5) / _STEPS, end - start)
        probabilities = self._probabilities(line)
        by_bin = probabilities * (self.means - (probabilities @ self.means)[:, None])
        return (1 - self.share) * np.eye(self.n_scores)[0] + self.share * self.weights @ by_bin.mean(axis=0)

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores @ self.weights + self.offsets, axis=1)


def mean_link(links: Sequence[Link]) -> Link:
    """The link for the mean of the models that have these, on the same bins."""
    return Link(
        np.mean([link.weights for link in links], axis=0),
        np.mean([link.offsets for link in links], axis=0),
        np.mean([link.means for link in links], axis=0),
        float(np.mean([link.share for link in links])),
    )
