"""A population's make-up from its predictions, corrected for the model's measured errors.

Counting predicted classes is biased toward the training data's make-up. The correction assumes that people
with a given label write as the training users with that label did.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import nnls

_DRAWS = 1000


@dataclass(frozen=True)
class Estimate:
    """Values with their 95% intervals."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def corrected_shares(predicted: np.ndarray, curve: list[dict[str, Any]]) -> Estimate:
    """Adjusted classify-and-count. `predicted` counts users by band of the `curve` and by predicted class."""
    confusions = np.array([band["confusion"] for band in curve], float)
    # A class that is rare in one band borrows one user's worth of its rates over all bands.
    pooled = confusions.sum(axis=0) + 0.5
    confusions += pooled / pooled.sum(axis=1, keepdims=True)
    bands, counts = predicted.sum(axis=1) / predicted.sum(), predicted.sum(axis=0)

    def solve(confusions: np.ndarray, counts: np.ndarray) -> np.ndarray:
        rates = np.tensordot(bands, confusions / confusions.sum(axis=2, keepdims=True), 1)
        # The heavy last equation makes the shares add up to one.
        shares = nnls(np.vstack([rates.T, np.full(len(counts), 100)]), np.append(counts / counts.sum(), 100))[
            0
        ]
        return shares / shares.sum()

    random = np.random.default_rng(0)
    draws = [solve(random.gamma(confusions) + 1e-9, random.gamma(counts + 0.5)) for _ in range(_DRAWS)]
    return _with_interval(solve(confusions, counts), np.array(draws))


def corrected_mean(users: np.ndarray, mean: float, sd: float, figures: dict[str, Any]) -> Estimate:
    """Undo regression to the training mean. `users` counts them by band; `mean` and `sd` are of predictions."""
    curve, labels = figures["curve"], figures["labels"]
    explained = (
        users @ [1 - (band["value"] / max(band["baseline"], 1e-12)) ** 2 for band in curve] / users.sum()
    )
    random = np.random.default_rng(0)
    low, high = figures["interval"]
    misses = random.normal(1, (high - low) / 4 / max(figures["value"], 1e-12), _DRAWS)
    slopes = np.append(explained, 1 - (1 - explained) * misses**2).clip(0.01)
    noise = np.append(0, random.normal(0, sd * np.sqrt(1 / users.sum() + 1 / figures["groups"]), _DRAWS))
    means = labels["mean"] + (mean - labels["mean"] + noise) / slopes
    return _with_interval(means[:1], means[1:, None])


def _with_interval(value: np.ndarray, draws: np.ndarray) -> Estimate:
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return Estimate(value, np.minimum(low, value), np.maximum(high, value))
