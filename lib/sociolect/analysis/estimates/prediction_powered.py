"""Prediction-powered inference: a random sample's labels, made more precise by everyone's predictions.

This is the regression estimator of survey sampling, which PPI++ equals. It assumes nothing of the model.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from sociolect.analysis.estimates.intervals import Estimates, Z, accepted


@dataclass(frozen=True)
class LabelledSample:
    """The labelled users of one group. Each array has an entry for each class, or one for a number."""

    size: float
    predicted: np.ndarray
    observed: np.ndarray
    """Like `predicted`, a mean."""
    predicted_variance: np.ndarray
    observed_variance: np.ndarray
    covariance: np.ndarray


def labelled_terms(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Users x 5 x classes: the terms whose sums describe a sample."""
    return np.stack([predicted, observed, predicted**2, observed**2, predicted * observed], axis=1)


def labelled_sample(size: float, sums: np.ndarray) -> LabelledSample:
    """From the sums of `labelled_terms`."""
    x, y, xx, yy, xy = sums / size
    return LabelledSample(size, x, y, (xx - x**2).clip(0), (yy - y**2).clip(0), xy - x * y)


def estimate_with_labels(
    sample: LabelledSample, n_users: float, predicted: np.ndarray, limits: np.ndarray | None = None
) -> Estimates:
    """Shares, or given `limits` a mean, among `n_users` whose mean prediction is `predicted`."""
    size, spread = sample.size, np.maximum(sample.predicted_variance, 1e-12 * (1 + sample.predicted**2))
    explained = sample.covariance.clip(0) ** 2 / (spread * sample.observed_variance.clip(1e-300))
    unexplained = (1 - explained.clip(max=1)) * (size - 1) / (size - 3)  # The slope costs degrees of freedom.
    if limits is None:
        # A few users of a class may all happen to be predicted well: allow for one who is not.
        unexplained += explained / np.maximum(size * np.minimum(sample.observed, 1 - sample.observed), 1)
    slope = np.where(unexplained < 1, sample.covariance / spread, 0)
    value = sample.observed + slope * (predicted - sample.predicted)
    design_effect = unexplained.clip(max=1) * (1 - size / n_users)

    if limits is not None:
        margin = stdtrit(size - 2, 0.975) * np.sqrt(design_effect * sample.observed_variance / (size - 1))
        value = value.clip(*limits)
        return accepted(value, (value - margin).clip(*limits), (value + margin).clip(*limits))
    value = value.clip(0, 1)
    value /= value.sum()
    low, high = _wilson(value, design_effect / size)
    return accepted(value, low.clip(0, 1), high.clip(0, 1))


def _wilson(share: np.ndarray, inverse_size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's score interval, at one over the effective number of users."""
    pull = Z**2 * inverse_size
    margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - margin) / (1 + pull), (share + pull / 2 + margin) / (1 + pull)
