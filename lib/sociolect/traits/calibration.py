"""Probabilities and intervals that allow for how little a user wrote."""

from dataclasses import dataclass, replace

import numpy as np

from sociolect.traits.blending import fit_blend
from sociolect.traits.outcomes import Outcomes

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
    """`gain * score + offset`, and an interval's half-width, each interpolated between knots."""

    log_words: np.ndarray
    gains: np.ndarray
    offsets: np.ndarray
    half_widths: np.ndarray
    limits: np.ndarray
    """The least and greatest score; for a numeric target, the range of the training labels."""

    def apply(self, scores: np.ndarray, words: np.ndarray) -> np.ndarray:
        bands = _bands(self.log_words, words)
        return ((bands @ self.gains)[:, None] * scores + bands @ self.offsets).clip(*self.limits)

    def half_width(self, words: np.ndarray) -> np.ndarray:
        return _bands(self.log_words, words) @ self.half_widths


def calibrate(
    trials: Trials, outcomes: Outcomes, n_groups: int, *, keep: float = 1.0, fixed_rule: bool = False
) -> Calibration:
    """Fit a calibration to `trials`, and `keep` that share of its departure from the baseline."""
    baseline = outcomes.baseline(np.unique(trials.users))
    low, high = np.log(np.quantile(trials.words.clip(2), [0.03, 0.85]))
    knots = np.linspace(low, max(high, low + 0.1), _KNOTS)
    gains, offsets = _fit_knots(trials, outcomes, _bands(knots, trials.words), baseline, fixed_rule)
    # A first knot says that one word tells nothing, however long the training posts were.
    first = (gains[0] * _LEAST_FIXED_GAIN, offsets[0]) if fixed_rule else (0.0, baseline)
    if fixed_rule and outcomes.is_numeric:
        first = (gains[0], offsets[0])
    known = outcomes.values[trials.users]
    calibration = Calibration(
        np.append(0.0, knots),
        keep * np.append(first[0], gains),
        baseline + keep * (np.vstack([first[1], offsets]) - baseline),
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
    trials: Trials, outcomes: Outcomes, bands: np.ndarray, baseline: np.ndarray, fixed_rule: bool
) -> tuple[np.ndarray, np.ndarray]:
    steps = np.diff(np.eye(_KNOTS), axis=0)
    penalty = _TRUST * np.eye(_KNOTS) + _SMOOTHNESS * steps.T @ steps
    no_offsets = np.zeros((_KNOTS, len(baseline)))
    if fixed_rule and outcomes.is_numeric:
        return np.ones(_KNOTS), no_offsets
    origin, n_offsets = (np.zeros_like(baseline), 0) if fixed_rule else (baseline, _KNOTS)
    gains, offsets = fit_blend(
        (trials.scores - origin)[:, :, None] * bands[:, None, :],
        bands[:, :n_offsets],
        outcomes,
        trials.users,
        penalty,
        penalty[:n_offsets, :n_offsets],
        baseline=origin,
        expected_gain=1.0,
        least_gain=_LEAST_FIXED_GAIN * fixed_rule,
    )
    return gains, no_offsets if fixed_rule else offsets + np.outer(1 - gains, baseline)


def _half_widths(misses: np.ndarray, bands: np.ndarray, n_groups: int) -> np.ndarray:
    """Split conformal intervals, scaled by the typical miss at each knot. Less text never narrows them."""
    typical = (misses @ bands + 5 * misses.mean()) / (bands.sum(axis=0) + 5)
    typical = np.maximum.accumulate(typical[::-1])[::-1].clip(1e-12)
    return typical * np.quantile(misses / (bands @ typical), min(COVERAGE * (1 + 1 / n_groups), 1))


def _bands(log_words: np.ndarray, words: np.ndarray) -> np.ndarray:
    """users x knots: the weights of linear interpolation."""
    logs = np.log(np.maximum(words, 1))
    return np.column_stack([np.interp(logs, log_words, unit) for unit in np.eye(len(log_words))])
