"""What the training users' out-of-fold predictions look like, given their labels and how much they wrote.

Estimates for a population compare its predictions with these. Only means and covariances over at least ten
users are kept, so the same reference serves a model that is handed on.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sociolect.tables import SMALLEST_GROUP

_TILTS = (0.2, 1.0, 5.0)
_MOST_TILTED_STRATA = 16  # Covariances grow with the cube of the classes.
_FEWEST_IN_BAND = 60
_BORROWED_USERS = 10  # A stratum's covariance is mixed with that many users' worth of the pooled one.


@dataclass(frozen=True)
class Basis:
    """The functions of a prediction whose means are compared."""

    kind: Literal["odds", "hinges", "winner"]
    matrix: np.ndarray
    """For classes, classes x strata: each class's weight in its stratum. For `hinges`, the two knots."""

    def apply(self, predictions: np.ndarray) -> np.ndarray:
        """Users x moments, from users x classes probabilities, or users x 1 values."""
        if self.kind == "hinges":
            centre, spread = self.matrix.mean(), np.ptp(self.matrix)
            return np.hstack([predictions - centre, (predictions - self.matrix).clip(0)]) / spread
        if self.kind == "winner":
            return self.matrix[predictions.argmax(axis=1)]
        balanced = (predictions @ self.matrix).clip(1e-12)
        balanced /= balanced.sum(axis=1, keepdims=True)
        n_strata = balanced.shape[1]
        if n_strata > _MOST_TILTED_STRATA:
            return balanced
        # Each class's probability, were it rarer or commoner. The likelihood's score at any class shares is
        # close to a combination of these, so that their means lose little of what the users' scores say.
        shown = balanced[:, 1:] if n_strata == 2 else balanced
        return np.hstack([tilt * shown / (tilt * shown + 1 - shown) for tilt in _TILTS])


@dataclass(frozen=True)
class Reference:
    """Moments by band of words and by stratum: a class, the rare classes together, or a range of values."""

    basis: Basis
    from_words: np.ndarray
    """Bands: where each starts."""
    users: np.ndarray
    """Strata: their training users."""
    counts: np.ndarray
    """Bands x strata: users, or for a small cell the number that its margins lead one to expect."""
    means: np.ndarray
    """Bands x strata x moments, as measured."""
    smoothed: np.ndarray
    """The same, shrunk toward what calibration implies. Weights fitted to these do not chase noise."""
    covariances: np.ndarray
    """Strata x (moments + 1) x (moments + 1), within cells. The last variable is a numeric label."""
    spreads: np.ndarray
    """Bands: the factor on the moments' variances."""
    design_effect: float
    """The factor on the variance of a mean, from users who come in groups."""
    values: np.ndarray
    """Strata: a numeric target's mean label. Empty for classes."""
    limits: np.ndarray
    """The range of an estimate."""

    def bands(self, words: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.from_words, words, side="right") - 1


@dataclass(frozen=True)
class Predictions:
    """Calibrated out-of-fold predictions, a row for each user or excerpt."""

    predicted: np.ndarray
    """Rows x classes probabilities, or rows x 1 values."""
    words: np.ndarray
    labels: np.ndarray
    """Values, or the positions of classes."""
    groups: np.ndarray

    def take(self, rows: np.ndarray) -> Predictions:
        return Predictions(self.predicted[rows], self.words[rows], self.labels[rows], self.groups[rows])


def fit_reference(whole: Predictions, excerpts: Predictions | None = None) -> Reference | None:
    """Summarise one target's predictions. None if the labels do not fill two strata of ten users."""
    is_numeric = whole.predicted.shape[1] == 1
    rows = _with_short_excerpts(whole, excerpts) if excerpts else whole
    if is_numeric:
        strata = np.searchsorted(_value_edges(whole.labels), rows.labels, side="right")
    else:
        stratum_of = class_strata(np.bincount(whole.labels.astype(int), minlength=whole.predicted.shape[1]))
        strata = stratum_of[rows.labels.astype(int)]
    own = strata[: len(whole.labels)]
    users = np.bincount(own[own >= 0]).astype(np.float64)
    if len(users) < 2 or not np.ptp(whole.predicted, axis=0).any():
        return None
    rows, strata = rows.take(strata >= 0), strata[strata >= 0]
    from_words = _band_edges(rows.words)
    bands = np.searchsorted(from_words, rows.words, side="right") - 1

    if is_numeric:
        basis = Basis("hinges", whole.predicted.mean() + whole.predicted.std() * np.array([-0.5, 0.5]))
        values, ordered = np.bincount(own, whole.labels) / users, np.sort(whole.labels)
        limits = np.array([ordered[:SMALLEST_GROUP].mean(), ordered[-SMALLEST_GROUP:].mean()])
        affinities = _linear_affinities(rows.labels, bands, values)
        label_errors = rows.labels - values[strata]
    else:
        membership = stratum_of[:, None] == np.arange(len(users))
        basis, values, limits = Basis("odds", membership / users), np.empty(0), np.array([0.0, 1.0])
        affinities, label_errors = (rows.predicted @ membership).clip(1e-12), np.zeros(len(strata))

    moments = basis.apply(rows.predicted)
    by_band = [bands == band for band in range(len(from_words))]
    implied = np.array([(affinities[at] / affinities[at].sum(axis=0)).T @ moments[at] for at in by_band])
    departures = moments - implied[bands, strata]
    squares = np.square(departures).sum(axis=1)
    spreads = (np.bincount(bands, squares) / np.bincount(bands) / max(squares.mean(), 1e-12)).clip(1e-3)
    counts, offsets = _cell_means(departures, bands, strata, np.sqrt(spreads))
    errors = (departures - offsets[bands, strata]) / np.sqrt(spreads[bands, None])
    covariances = _covariances(np.column_stack([errors, label_errors]), bands, strata)
    trust = 1.0 if is_numeric else _trust_in_offsets(offsets, counts, covariances[:, :-1, :-1], spreads)
    return Reference(
        basis=basis,
        from_words=from_words,
        users=users,
        counts=counts,
        means=implied + offsets,
        smoothed=implied + trust * offsets,
        covariances=covariances,
        spreads=spreads,
        design_effect=_design_effect(errors, rows.groups * len(from_words) + bands),
        values=values,
        limits=limits,
    )


def class_strata(users: np.ndarray) -> np.ndarray:
    """Each class's stratum. Small classes share the last, or have -1 if they are few even together."""
    large = users >= SMALLEST_GROUP
    pooled = large.sum() if users[~large].sum() >= SMALLEST_GROUP else -1
    return np.where(large, np.cumsum(large) - 1, pooled)


def _with_short_excerpts(whole: Predictions, excerpts: Predictions) -> Predictions:
    """Excerpts stand in for users who wrote less than nearly all of the training users did."""
    short = excerpts.take(excerpts.words < np.quantile(whole.words, 0.02))
    return Predictions(
        np.vstack([whole.predicted, short.predicted]),
        np.append(whole.words, short.words),
        np.append(whole.labels, short.labels),
        np.append(whole.groups, short.groups),
    )


def _spaced_edges(values: np.ndarray, candidates: np.ndarray, fewest: int) -> np.ndarray:
    """Those of the ascending `candidates` that leave at least `fewest` values in every range."""
    edges, taken = [], 0
    for edge, below in zip(candidates, np.searchsorted(np.sort(values), candidates), strict=True):
        if below - taken >= fewest and len(values) - below >= fewest:
            edges.append(edge)
            taken = below
    return np.array(edges)


def _band_edges(words: np.ndarray) -> np.ndarray:
    return np.append(0.0, _spaced_edges(words, 2 ** np.arange(1, 24, 0.5), _FEWEST_IN_BAND))


def _value_edges(labels: np.ndarray) -> np.ndarray:
    """Steps of equal size resolve a long tail, and quantiles the bulk."""
    steps = np.linspace(0, 1, 9)[1:-1]
    candidates = np.union1d(np.quantile(labels, steps), labels.min() + np.ptp(labels) * steps)
    return _spaced_edges(labels, candidates, max(SMALLEST_GROUP, min(len(labels) // 30, 100)))


def _linear_affinities(labels: np.ndarray, bands: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Rows x strata: the weights whose means are a band's regression on the label, at each of `values`."""
    sizes = np.bincount(bands)
    centres = (np.bincount(bands, labels) / sizes)[bands]
    variances = (np.bincount(bands, np.square(labels - centres)) / sizes)[bands] + 1e-3 * labels.var()
    return 1 + ((labels - centres) / variances)[:, None] * (values - centres[:, None])


def _cell_means(
    departures: np.ndarray, bands: np.ndarray, strata: np.ndarray, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Bands x strata counts, and means of `departures`. A stratum's small cells share one scaled mean."""
    counts = np.zeros((len(scales), strata.max() + 1))
    sums = np.zeros((*counts.shape, departures.shape[1]))
    np.add.at(counts, (bands, strata), 1)
    np.add.at(sums, (bands, strata), departures)
    small = counts < SMALLEST_GROUP
    lenders = np.where((counts * small).sum(axis=0) >= SMALLEST_GROUP, small, ~small)
    shared = (sums * lenders[..., None]).sum(axis=0) / (scales @ (counts * lenders))[:, None]
    means = np.where(small[..., None], scales[:, None, None] * shared, sums / counts.clip(1)[..., None])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return np.where(small, expected.clip(max=SMALLEST_GROUP / 2), counts), means


def _covariances(errors: np.ndarray, bands: np.ndarray, strata: np.ndarray) -> np.ndarray:
    members = [strata == stratum for stratum in range(strata.max() + 1)]
    scatter = np.array([errors[at].T @ errors[at] for at in members])
    fitted_means = np.maximum([(np.bincount(bands[at]) >= SMALLEST_GROUP).sum() for at in members], 1)
    freedom = np.bincount(strata) - fitted_means
    pooled = scatter.sum(axis=0) / freedom.sum()
    return (scatter + _BORROWED_USERS * pooled) / (freedom + _BORROWED_USERS)[:, None, None]


def _trust_in_offsets(
    offsets: np.ndarray, counts: np.ndarray, covariances: np.ndarray, spreads: np.ndarray
) -> float:
    """James-Stein: the share of the strata's departures from calibration that is more than noise."""
    users = counts.sum(axis=0)
    overall = np.einsum("bk,bkf->kf", counts / users, offsets)
    variances = np.einsum("kff->kf", covariances) * (spreads @ counts / users**2)[:, None]
    return 1 - 1 / max(float(np.mean(np.square(overall) / variances.clip(1e-18))), 1.0)


def _design_effect(errors: np.ndarray, clusters: np.ndarray) -> float:
    cluster_of = np.unique(clusters, return_inverse=True)[1]
    totals = np.zeros((cluster_of.max() + 1, errors.shape[1]))
    np.add.at(totals, cluster_of, errors)
    return max(float(np.square(totals).sum() / max(np.square(errors).sum(), 1e-18)), 1.0)
