"""Probabilities and intervals that allow for how little a user wrote."""

from dataclasses import dataclass, replace

import numpy as np

from sociolect.traits.fit.blending import fit_blend
from sociolect.traits.labels import TargetLabels

COVERAGE = 0.9
_KNOTS = 4
_TRUST, _SMOOTHNESS = 1.0, 2.0  # Pull toward the scores as they are, and toward the neighbouring knots.
_LEAST_FIXED_GAIN = 0.02


@dataclass(frozen=True)
class Trials:
    """Out-of-fold scores of whole users and of excerpts."""

    users: np.ndarray
    words: np.ndarray
    scores: np.ndarray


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

    def apply(self, scores: np.ndarray, words: np.ndarray) -> np.ndarray:
        bands = _bands(self.log_words, words)
        moved = np.einsum("ukt,ut->uk", _terms(scores - self.origin), bands @ self.gains)
        return (moved + bands @ self.offsets).clip(*self.limits)

    def half_width(self, words: np.ndarray) -> np.ndarray:
        return _bands(self.log_words, words) @ self.half_widths


def calibrate(
    trials: Trials, outcomes: TargetLabels, n_groups: int, *, keep: float = 1.0, fixed_rule: bool = False
) -> Calibration:
    """Fit a calibration to `trials`, and `keep` that share of its departure from the baseline."""
    baseline = outcomes.baseline(np.unique(trials.users))
    low, high = np.log(np.quantile(trials.words.clip(2), [0.03, 0.85]))
    knots = np.linspace(low, max(high, low + 0.1), _KNOTS)
    origin = np.zeros_like(baseline) if fixed_rule else baseline
    gains, offsets = _fit_knots(trials, outcomes, _bands(knots, trials.words), origin, fixed_rule)
    # A first knot says that one word tells nothing, however long the training posts were.
    least = (1.0 if outcomes.is_numeric else _LEAST_FIXED_GAIN) * fixed_rule
    known = outcomes.values[trials.users]
    calibration = Calibration(
        np.append(0.0, knots),
        origin,
        keep * np.vstack([least * gains[0], gains]),
        baseline + keep * (np.vstack([origin, origin + offsets]) - baseline),
        np.zeros(_KNOTS + 1),
        np.array([known.min(), known.max()] if outcomes.is_numeric else [-1e6, 1e6]),
    )
    if not outcomes.is_numeric:
        return calibration
    misses = np.abs(calibration.apply(trials.scores, trials.words)[:, 0] - known)
    widths = _half_widths(misses, _bands(knots, trials.words), n_groups)
    widest = max(widths[0], np.quantile(np.abs(known - baseline), COVERAGE))
    return replace(calibration, half_widths=np.append(widest, widths))


def _fit_knots(
    trials: Trials, outcomes: TargetLabels, bands: np.ndarray, origin: np.ndarray, fixed_rule: bool
) -> tuple[np.ndarray, np.ndarray]:
    gains, offsets = np.tile([1.0, 0.0], (_KNOTS, 1)), np.zeros((_KNOTS, len(origin)))
    if fixed_rule and outcomes.is_numeric:
        return gains, offsets
    n_terms, n_offsets = 1 if fixed_rule or outcomes.is_numeric else 2, 0 if fixed_rule else _KNOTS
    terms = _terms(trials.scores - origin)[:, :, None, :n_terms] * bands[:, None, :, None]
    steps = np.diff(np.eye(_KNOTS), axis=0)
    penalty = _TRUST * np.eye(_KNOTS) + _SMOOTHNESS * steps.T @ steps
    found, offsets[:n_offsets] = fit_blend(
        terms.reshape(*trials.scores.shape, -1),
        bands[:, :n_offsets],
        outcomes,
        trials.users,
        np.kron(penalty, np.eye(n_terms)),
        penalty[:n_offsets, :n_offsets],
        baseline=origin,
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


def _half_widths(misses: np.ndarray, bands: np.ndarray, n_groups: int) -> np.ndarray:
    """Split conformal intervals, scaled by the typical miss at each knot. Less text never narrows them."""
    typical = (misses @ bands + 5 * misses.mean()) / (bands.sum(axis=0) + 5)
    typical = np.maximum.accumulate(typical[::-1])[::-1].clip(1e-12)
    # Few groups need a higher quantile, and more so because intervals stop at the labels' range.
    return typical * np.quantile(misses / (bands @ typical), min(COVERAGE + 2 / n_groups, 1))


def _bands(log_words: np.ndarray, words: np.ndarray) -> np.ndarray:
    """users x knots: the weights of linear interpolation."""
    logs = np.log(np.maximum(words, 1))
    return np.column_stack([np.interp(logs, log_words, unit) for unit in np.eye(len(log_words))])
