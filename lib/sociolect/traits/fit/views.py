"""The base models of the default recipe. Each fits many regressions at once, and is linear in its inputs."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from sociolect.traits.fit.lanczos import Regressions, Solutions, solve_ridge
from sociolect.traits.fit.solvers import Kernel, Vectors

_BASIS_NUMBERS = 100_000_000  # In the Lanczos basis of one strip of regressions.
_WIDEST_GRAM_STRIP = 512
_ATTRIBUTE_SMOOTHING = 2.0
_LEAST_VARIANCE = 1e-5  # Of vectors of about unit length: less is rounding error in float32.


@dataclass(frozen=True)
class Prior:
    """What the stack believes of one base model's weight, on its standardised scores."""

    l2_penalty: float
    minimum_weight: float = 0.0


@dataclass(frozen=True)
class Keywords:
    """Scales each feature by a power of its log odds ratio, after Wang and Manning (2012)."""

    power: float
    smoothing: float
    most: int | None = None
    """A regression keeps only this many features, those with the largest ratios."""

    def squared_scales(self, vectors: Vectors, regressions: Regressions) -> np.ndarray:
        """Features x regressions."""
        ratios = log_odds_ratios(vectors, regressions, self.smoothing)
        squares = np.square(ratios, out=ratios)
        if self.most and self.most < len(squares):
            by_regression = np.ascontiguousarray(squares.T)
            by_regression.partition(-self.most, axis=1)
            squares *= squares >= by_regression[:, -self.most]
        squares **= self.power
        return squares


class View(Protocol):
    """One or more base models on the same vectors, with a prior for each."""

    @property
    def name(self) -> str: ...

    @property
    def vectors(self) -> Vectors: ...

    @property
    def priors(self) -> tuple[Prior, ...]: ...

    @property
    def strip_width(self) -> int:
        """How many regressions to fit at once."""

    def fit(self, regressions: Regressions) -> Solutions: ...

    def weights(self, regressions: Regressions, solutions: Solutions, gains: np.ndarray) -> np.ndarray:
        """Features x regressions: the base models' weights, summed by `gains` (models x regressions)."""


@dataclass(frozen=True)
class RidgeView:
    """Ridge regressions at several penalties, which are in units of the vectors' total variance."""

    name: str
    vectors: Vectors
    models: dict[float, Prior]
    rank: int
    gram: Kernel | None = None
    keywords: Keywords | None = None

    @property
    def priors(self) -> tuple[Prior, ...]:
        return tuple(self.models.values())

    @property
    def strip_width(self) -> int:
        widest = _WIDEST_GRAM_STRIP if self.gram else self.vectors.strip_width
        return int(np.clip(_BASIS_NUMBERS // (self.rank * self.vectors.n_users), 1, widest))

    def fit(self, regressions: Regressions) -> Solutions:
        vectors, kernel = self.vectors, self.gram or self.vectors.passes
        if self.keywords:
            squared_scales = self.keywords.squared_scales(vectors, regressions)
            if self.keywords.most:  # Keywords are few and rare, so passes over them alone are quick.
                kept = np.flatnonzero(squared_scales.any(axis=1))
                vectors, squared_scales = vectors.take_columns(kept), squared_scales[kept]
            kernel = partial(vectors.passes, squared_scales=squared_scales)
            variance = vectors.variances @ squared_scales
        else:
            variance = np.full(len(regressions), vectors.variances.sum())
        if vectors.variances.sum() < _LEAST_VARIANCE:  # All users are alike in this view.
            regressions = Regressions(np.zeros_like(regressions.labels), regressions.trains)
        return solve_ridge(kernel, regressions, np.outer(list(self.models), variance), self.rank)

    def weights(self, regressions: Regressions, solutions: Solutions, gains: np.ndarray) -> np.ndarray:
        duals = np.einsum("muc,mc->uc", solutions.values, gains) * regressions.trains
        weights = self.vectors.transposed_times(duals)
        if self.keywords:
            weights *= self.keywords.squared_scales(self.vectors, regressions)
        return weights


@dataclass(frozen=True)
class AttributeView:
    """Second-order attributes: a user's score is the weighted sum of their features' log odds ratios."""

    name: str
    vectors: Vectors
    priors: tuple[Prior, ...]

    @property
    def strip_width(self) -> int:
        return self.vectors.strip_width

    def fit(self, regressions: Regressions) -> Solutions:
        scores = self.vectors.times(log_odds_ratios(self.vectors, regressions, _ATTRIBUTE_SMOOTHING))
        biases = -regressions.training_mean(scores)
        return Solutions((scores + biases)[None], biases[None])

    def weights(self, regressions: Regressions, solutions: Solutions, gains: np.ndarray) -> np.ndarray:
        return log_odds_ratios(self.vectors, regressions, _ATTRIBUTE_SMOOTHING) * gains[0].astype(np.float32)


def log_odds_ratios(vectors: Vectors, regressions: Regressions, smoothing: float) -> np.ndarray:
    """Features x regressions: how much likelier a feature's users are to be in the class than others.

    A number counts as a class, that of the users above its mean. `smoothing` is the number of imagined users
    on each side who have every feature.
    """
    trains = regressions.trains
    starts_split = np.append(True, (trains[:, 1:] != trains[:, :-1]).any(axis=0))
    users = np.hstack([regressions.labels > 0, trains[:, starts_split]])
    inside, of_splits = np.hsplit(vectors.transposed_times(users, presence=True), [len(regressions)])
    outside = of_splits.take(np.cumsum(starts_split) - 1, axis=1)
    outside -= inside
    totals = [counts.sum(axis=0, dtype=np.float64) + 1 for counts in (inside, outside)]
    for counts, total in zip((inside, outside), totals, strict=True):
        counts *= (sum(totals) / total).astype(np.float32)
        counts += smoothing
    return np.log(np.divide(inside, outside, out=outside), out=outside)
