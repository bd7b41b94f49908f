"""The XRCE system's learner: a frequency threshold, a truncated SVD, and bagged SVMs or linear regressions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.linear_model import LinearRegression, SGDClassifier

from sociolect.settings.traits import XrceChoice
from sociolect.tables import Target
from sociolect.vectors.eigen import leading_eigenpairs, rounding_error
from sociolect.vectors.gram import gram
from sociolect.vectors.product import times

MOST_ROWS = 50_000  # That a post-level model learns from.
_SVM_STEPS = 20_000
_ABSENT_SCORE = -10.0  # Of a class that no training row has.


@dataclass(frozen=True)
class Projection:
    """An SVD of the centred training rows, on the vocabulary that those rows give."""

    rows: np.ndarray
    vocabulary: np.ndarray
    mixtures: np.ndarray
    """Rows x rank: each direction as a mixture of the rows."""
    coordinates: np.ndarray

    def collapse(
        self, vectors: csr_array, slopes: np.ndarray, bias: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Projection and then `slopes` (rank x scores), as weights on the features and a bias."""
        shares = np.zeros((vectors.shape[0], slopes.shape[1]), np.float32)
        shares[self.rows] = self.mixtures @ slopes
        weights = vectors.T @ shares * self.vocabulary[:, None]
        return weights, bias - (vectors @ weights)[self.rows].mean(axis=0)


def fit_projection(
    vectors: csr_array,
    counts: csr_array,
    rows: np.ndarray,
    threshold: int,
    rank: int,
    per_post: bool,
    seed: int,
) -> Projection:
    """The SVD of some `rows` of `vectors`, on the features whose `counts` in those rows reach the threshold."""
    vocabulary = counts[rows].sum(axis=0) >= threshold
    if len(rows) > MOST_ROWS:
        rows = np.sort(np.random.default_rng(seed).choice(rows, MOST_ROWS, replace=False))
    matrix = vectors[rows][:, vocabulary]
    products, transposed = (None, matrix.T.tocsr()) if per_post else (gram(matrix), None)

    def multiply(span: np.ndarray) -> np.ndarray:
        span = span - span.mean(axis=0)
        product = times(matrix, times(transposed, span)) if products is None else products @ span
        return product - product.mean(axis=0)

    variances, left = leading_eigenpairs(multiply, len(rows), rank, seed, passes=2)
    real = variances > rounding_error(len(rows), np.square(matrix.data).sum() / len(rows))
    variances, left = variances[real], left[:, real]
    # Rows get unit length on average, so that the SVM's C means the same for every kind of counts.
    mixtures = (left - left.mean(axis=0)) / np.sqrt(variances * variances.sum() / len(rows))
    return Projection(rows, vocabulary, mixtures, multiply(mixtures))


def fit_ensemble(
    coordinates: np.ndarray, values: np.ndarray, target: Target, choice: XrceChoice, bags: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes (rank x scores) and bias of the ensemble's mean. `values` are numbers or class positions."""
    places = np.arange(len(target.classes))
    if choice.learner == "regression":
        labels = values[:, None] == places if target.kind == "categorical" else values
        ensemble = BaggingRegressor(LinearRegression(), bags, random_state=seed)
        slopes, bias = _mean_member(ensemble.fit(coordinates.astype(float), labels.astype(float)).estimators_)
        if target.kind != "ordered":
            return slopes, bias
        # The class nearest to a value v has the highest 2kv - k^2: rounding, as a linear map.
        return 2 * slopes * places, 2 * bias * places - places**2
    # A linear SVM with C = 1. Averaged stochastic gradient descent fits it in a tenth of liblinear's time.
    epochs = max(_SVM_STEPS // len(values), 10)
    svm = SGDClassifier("hinge", alpha=1 / len(values), max_iter=epochs, tol=None, average=len(values))
    slopes, bias = _mean_member(
        BaggingClassifier(svm, bags, random_state=seed).fit(coordinates, values).estimators_
    )
    present = np.unique(values)
    placing = np.eye(len(places))[present.astype(int)]
    if len(present) == 2:
        placing = placing[1:] - placing[:1]
    return slopes @ placing, bias @ placing + _ABSENT_SCORE * ~np.isin(places, present)


def _mean_member(members: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The slopes (inputs x scores) and intercepts of the mean of scikit-learn's linear models."""
    slopes = np.mean([np.atleast_2d(member.coef_).T for member in members], axis=0)
    return slopes, np.mean([np.atleast_1d(member.intercept_) for member in members], axis=0)
