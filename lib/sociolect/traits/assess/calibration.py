"""Probabilities and intervals that allow for how little a user wrote, and for what is predicted."""

from dataclasses import dataclass, field, replace

import numpy as np

from sociolect.traits.assess.blending import fit_blend
from sociolect.traits.labels import TargetLabels
from sociolect.traits.link import Link

COVERAGE = 0.9
_KNOTS = 4
_TRUST, _SMOOTHNESS = 1.0, 2.0  # Pull toward the scores as they are, and toward the neighbouring knots.
_LEAST_FIXED_GAIN = 0.02
_GROUPS_A_KNOT, _MOST_PREDICTION_KNOTS = 150, 9
_BORROWED_TRIALS = 100  # How much all the trials count toward the quantile at one knot.


@dataclass(frozen=True)
class Trials:
    """Out-of-fold scores of whole users and of excerpts."""

    users: np.ndarray
    words: np.ndarray
    scores: np.ndarray
    is_whole: np.ndarray

    def where(self, chosen: np.ndarray) -> Trials:
        return Trials(self.users[chosen], self.words[chosen], self.scores[chosen], self.is_whole[chosen])


@dataclass(frozen=True)
class Calibration:
    """Gains, offsets and an interval's half-width, each interpolated between knots in the number of words."""

    log_words: np.ndarray
    origin: np.ndarray
    gains: np.ndarray
    """Knots x 2: on the scores' departure from `origin`, and on that departure cut to its square root."""
    offsets: np.ndarray
    half_widths: np.ndarray
    limits: np.ndarray
    """The least and greatest score; for a numeric target, the range of the training labels."""
    predictions: np.ndarray = field(default_factory=lambda: np.zeros(1))
    width_factors: np.ndarray = field(default_factory=lambda: np.ones(1))
    """By which the half-width is multiplied, interpolated between knots at `predictions`."""
    link: Link | None = None
    """Comes first, and makes one score of several."""

    @property
    def n_scores(self) -> int:
        return self.link.n_scores if self.link else len(self.origin)

    def apply(self, scores: np.ndarray, words: np.ndarray) -> np.ndarray:
        if self.link:
            scores = self.link.apply(scores)
        bands = _bands(self.log_words, words)
        moved = np.einsum("ukt,ut->uk", _terms(scores - self.origin), bands @ self.gains)
        return (moved + bands @ self.offsets).clip(*self.limits)

    def half_width(self, predictions: np.ndarray, words: np.ndarray) -> np.ndarray:
        by_words = _bands(self.log_words, words) @ self.half_widths
        return by_words * np.interp(predictions, self.predictions, self.width_factors)


def calibrate(
    trials: Trials,
    labels: TargetLabels,
    n_groups: int,
    *,
    limits: np.ndarray,
    keep: float = 1.0,
    fixed_rule: bool = False,
) -> Calibration:
    """Fit a calibration to `trials`, and `keep` that share of its departure from the baseline.

    With `fixed_rule`, it leaves the predicted class or value as it is. The baseline is that of all labelled
    users, even if the trials are of only some: see `fit_stack`.
    """
    baseline = labels.baseline(labels.labelled)
    low, high = np.log(np.quantile(trials.words.clip(2), [0.03, 0.85]))
    knots = np.linspace(low, max(high, low + 0.1), _KNOTS)
    origin = np.zeros_like(baseline) if fixed_rule else baseline
    gains, offsets = _fit_knots(trials, labels, _bands(knots, trials.words), origin, fixed_rule)
    # A first knot says that one word tells nothing, however long the training posts were.
    least = (1.0 if labels.is_numeric else _LEAST_FIXED_GAIN) * fixed_rule
    calibration = Calibration(
        np.append(0.0, knots),
        origin,
        keep * np.vstack([least * gains[0], gains]),
        baseline + keep * (np.vstack([origin, origin + offsets]) - baseline),
        np.zeros(_KNOTS + 1),
        limits,
    )
    return _with_intervals(calibration, trials, labels, n_groups) if labels.is_numeric else calibration


def _fit_knots(
    trials: Trials, labels: TargetLabels, bands: np.ndarray, origin: np.ndarray, fixed_rule: bool
) -> tuple[np.ndarray, np.ndarray]:
    gains, offsets = np.tile([1.0, 0.0], (_KNOTS, 1)), np.zeros((_KNOTS, len(origin)))
    if fixed_rule and labels.is_numeric:
        return gains, offsets
    n_terms, n_offsets = 1 if fixed_rule or labels.is_numeric else 2, 0 if fixed_rule else _KNOTS
    terms = _terms(trials.scores - origin)[:, :, None, :n_terms] * bands[:, None, :, None]
    steps = np.diff(np.eye(_KNOTS), axis=0)
    penalty = _TRUST * np.eye(_KNOTS) + _SMOOTHNESS * steps.T @ steps
    found, offsets[:n_offsets] = fit_blend(
        terms.reshape(*trials.scores.shape, -1),
        bands[:, :n_offsets],
        labels,
        trials.users,
        np.kron(penalty, np.eye(n_terms)),
        penalty[:n_offsets, :n_offsets],
        baseline=origin if fixed_rule else labels.baseline(np.unique(trials.users)),
        expected_gain=gains[:, :n_terms].ravel(),
        least_gain=_LEAST_FIXED_GAIN * fixed_rule,
    )
    gains[:, :n_terms] = found.reshape(_KNOTS, n_terms)
    return gains, offsets


def _terms(departures: np.ndarray) -> np.ndarray:
    """Users x scores x 2. The second term tempers the extreme scores that one telling word gives a short text."""
    if departures.shape[1] > 1:
        departures = departures - departures.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(departures, axis=1, keepdims=True).clip(1e-2)
    return np.stack([departures, departures / np.sqrt(sizes)], axis=2)


def _with_intervals(
    calibration: Calibration, trials: Trials, labels: TargetLabels, n_groups: int
) -> Calibration:
    """Normalised conformal intervals: a quantile of the errors, found anew near each knot."""
    truth, whole = labels.values[trials.users], trials.is_whole
    predicted = calibration.apply(trials.scores, trials.words)[:, 0]
    errors, bands = np.abs(predicted - truth), _bands(calibration.log_words[1:], trials.words)
    level = min(COVERAGE + 2 / n_groups, 1)  # Few groups need a higher quantile.

    by_words = _local_quantiles(errors, bands, level)
    if (n_knots := min(n_groups // _GROUPS_A_KNOT, _MOST_PREDICTION_KNOTS)) > 1:
        knots = np.unique(np.quantile(predicted[whole], np.linspace(0.03, 0.97, n_knots)))
        relative = errors / (bands @ by_words)
        factors = _local_quantiles(relative[whole], _interpolation(knots, predicted[whole]), level)
        by_words = _local_quantiles(errors / np.interp(predicted, knots, factors), bands, level)
        calibration = replace(calibration, predictions=knots, width_factors=factors)

    # With one word the prediction is the mean, and less text never narrows an interval.
    mean = labels.baseline(labels.labelled)[0]
    factor = np.interp(mean, calibration.predictions, calibration.width_factors)
    widths = np.append(np.quantile(np.abs(truth - mean), COVERAGE) / factor, by_words)
    return replace(calibration, half_widths=np.maximum.accumulate(widths[::-1])[::-1])


def _local_quantiles(errors: np.ndarray, weights: np.ndarray, level: float) -> np.ndarray:
    """A quantile of `errors` near each knot. A knot with few trials borrows the others' shape, not their scale."""
    typical = (errors @ weights + errors.mean()) / (weights.sum(axis=0) + 1)
    relative = errors / (weights @ typical).clip(1e-12)
    order = np.argsort(relative, kind="stable")
    cumulative = np.cumsum(weights[order] + _BORROWED_TRIALS / len(errors), axis=0)
    return (typical * relative[order][(cumulative >= level * cumulative[-1]).argmax(axis=0)]).clip(1e-12)


def _bands(log_words: np.ndarray, words: np.ndarray) -> np.ndarray:
    return _interpolation(log_words, np.log(np.maximum(words, 1)))


def _interpolation(knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values x knots: the weights of linear interpolation."""
    return np.column_stack([np.interp(values, knots, unit) for unit in np.eye(len(knots))])
