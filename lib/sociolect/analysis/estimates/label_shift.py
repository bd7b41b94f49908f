"""Class shares or a mean under label shift, by the generalised method of moments.

If people with a given label write as the training users with that label did, then a group's mean moments are
a mixture of the reference's. Weighted at a first estimate, the solution is as precise as maximum likelihood
(Saerens' EM), but it needs only sums over the users and does not depend on the calibration being exact.

In the shapes, K counts strata, F moments, and J the quantities estimated: K shares, or one mean.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import chdtri

from sociolect.analysis.estimates.intervals import Estimates, EstimateStatus, Z, accepted, declined
from sociolect.traits.assess.reference import Reference

_RIDGE = 0.01  # On the moments' variances, since they are nearly collinear.
_WEAKEST_SLOPE = 2.5  # Standard errors by which predictions must follow the label.
_OUT_OF_RANGE = 3.7  # Standard errors outside the range at which no true value explains the predictions.
_FALSE_ALARMS = 1e-4
_STRAY_SHARE = 0.001
_MISFIT_TOLERANCE = 0.06  # In standard deviations of the moments: with many users, any reference misfits.
# Two users in different folds each help to predict the other, which up to doubles the slope's variance.
_CROSS_VALIDATION_VARIANCE = 0.5
# The mean of the fold models separates classes a little better than one does: 0 to 2.5% on real corpora.
_SLOPE_DOUBT = 0.015
_SHIFT_SIZES = np.geomspace(0.001, 10, 17)  # Variances of the relative change in a stratum's share.
_UNSEEN_SHIFT_OF_VALUES = 0.4  # Values shift mostly as a whole, and only this much in other ways.


@dataclass(frozen=True)
class Sample:
    """One group's users."""

    by_band: np.ndarray
    """Their number in each of the reference's bands of words."""
    moments: np.ndarray
    """F means."""


@dataclass(frozen=True)
class _Matched:
    """The reference, had its users written as much as the group's did."""

    means: np.ndarray
    smoothed: np.ndarray
    sampling: np.ndarray
    """K factors on the covariances: the variance of the group's mean, if it were all of that stratum."""
    training: np.ndarray
    """K factors on the covariances: the variance of each stratum's measured mean."""


@dataclass(frozen=True)
class _Solution:
    """J unbounded estimates. Should the truth be t, the variance is a polynomial in t - `baseline`."""

    value: np.ndarray
    baseline: np.ndarray
    variance: np.ndarray
    """3 x J coefficients, the constant first."""
    leakage: np.ndarray
    """The variance that other shifts give an estimate, over the variance that its own shifts give it."""

    def variance_at(self, truth: np.ndarray) -> np.ndarray:
        shift = truth - self.baseline
        return (self.variance[0] + shift * self.variance[1] + shift**2 * self.variance[2]).clip(1e-18)


def estimate_shift(reference: Reference, sample: Sample) -> Estimates:
    """The share of each stratum among these very users, or their mean label."""
    prior = reference.users / reference.users.sum()
    shares = _likely_shares(reference, _solve(reference, sample, _match(reference, sample, prior), prior))
    matched = _match(reference, sample, shares)
    solution = _solve(reference, sample, matched, shares)

    value = solution.value.clip(*reference.limits)
    variance = solution.variance_at(value)
    weak = (solution.variance[2] > _WEAKEST_SLOPE**-2) | (solution.leakage > 1)
    if weak.all():
        return declined(len(value), EstimateStatus.WEAK_MODEL)
    impossible = ~weak & (np.square(solution.value - value) > _OUT_OF_RANGE**2 * variance)
    if impossible.any() or _fits_no_mixture(reference, sample, matched, shares):
        return declined(len(value), EstimateStatus.UNLIKE_TRAINING)
    low, high = _fieller(solution, value).clip(*reference.limits)
    return accepted(_point_estimate(reference, solution, variance), low, high, weak)


def _point_estimate(reference: Reference, solution: _Solution, variance: np.ndarray) -> np.ndarray:
    """With Fuller's correction, since dividing by a noisy slope overshoots, and within the range."""
    shift, slope_variance = solution.value - solution.baseline, solution.variance[2]
    if len(reference.values):
        return (solution.baseline + shift / (1 + slope_variance)).clip(*reference.limits)
    # Of what seems to be one class's shift, a part belongs to the classes that it is taken for.
    return _onto_simplex(solution.baseline + shift / (1 + slope_variance + solution.leakage), variance)


def _match(reference: Reference, sample: Sample, shares: np.ndarray) -> _Matched:
    """Spread each stratum over the bands by raking, which keeps any link between label and wordiness."""
    cells = reference.counts
    for _ in range(4):
        cells = cells * (shares / cells.sum(axis=0))
        cells = cells * (sample.by_band / cells.sum(axis=1).clip(1e-300))[:, None]
    cells = cells / cells.sum(axis=0)
    return _Matched(
        np.einsum("bk,bkf->kf", cells, reference.means),
        np.einsum("bk,bkf->kf", cells, reference.smoothed),
        reference.spreads @ cells / sample.by_band.sum(),
        reference.design_effect * reference.spreads @ (cells**2 / reference.counts),
    )


def _noise(reference: Reference, matched: _Matched, shares: np.ndarray) -> np.ndarray:
    """F x F: the covariance of the group's mean moments around the measured mixture."""
    factors = shares * matched.sampling + shares**2 * matched.training
    noise = np.einsum("k,kfg->fg", factors, reference.covariances[:, :-1, :-1])
    return noise + np.diag(_RIDGE * noise.diagonal() + 1e-12)


def _solve(reference: Reference, sample: Sample, matched: _Matched, shares: np.ndarray) -> _Solution:
    """The linear estimator of least error near `shares` that is unbiased as its own quantity shifts."""
    is_numeric = bool(len(reference.values))
    prior = reference.users / reference.users.sum()
    quantities = reference.values[:, None] if is_numeric else np.eye(len(prior))
    baseline = prior @ quantities
    centred = quantities - baseline
    # K x J: how the strata's shares move when a quantity rises by one and nothing else changes.
    directions = prior[:, None] * centred / (prior @ centred**2)

    noise = _noise(reference, matched, shares)
    contrasts = matched.smoothed - prior @ matched.smoothed
    between = contrasts.T @ (prior[:, None] * contrasts)
    departure = sample.moments - prior @ matched.means
    posterior = _shift_posterior(departure, noise, between)
    # Any class may surge unseen, so the large shifts that remain possible count in full.
    shift = posterior @ _SHIFT_SIZES
    if is_numeric:
        shift = _UNSEEN_SHIFT_OF_VALUES * np.exp(posterior @ np.log(_SHIFT_SIZES))
    weights = np.linalg.solve(noise + shift * between, contrasts.T @ directions)
    slopes = (weights * (matched.means.T @ directions)).sum(axis=0)
    weights = weights / slopes.clip(1e-12)

    # K x J: the variance of one user's weighted moments around their label.
    with_label = np.vstack([weights, np.full(len(baseline), -1.0)])
    variances = (with_label * (reference.covariances @ with_label)).sum(axis=1)
    sampling, training = matched.sampling[:, None] * variances, matched.training[:, None] * variances
    # Shares may also move in ways that the moments barely show: one rare class for another, 30 for 40.
    leaks = contrasts @ weights
    leaks -= centred * (leaks * directions).sum(axis=0)
    leverages = prior[:, None] + directions * centred
    leakage = prior @ (leaks**2 + (1 - leverages) * training)

    sampling_slope = (directions * sampling).sum(axis=0)
    constant = shares @ sampling - (shares @ centred) * sampling_slope + prior**2 @ training + shift * leakage
    linear = sampling_slope + 2 * prior @ (directions * training)
    quadratic = (1 + _CROSS_VALIDATION_VARIANCE) * (directions**2 * training).sum(axis=0) + _SLOPE_DOUBT**2
    variance = np.array([constant, linear, np.where(slopes > 1e-12, quadratic, 1e12)])
    return _Solution(baseline + departure @ weights, baseline, variance, leakage / (prior @ centred**2))


def _shift_posterior(departure: np.ndarray, noise: np.ndarray, between: np.ndarray) -> np.ndarray:
    """Empirical Bayes: how probable each of `_SHIFT_SIZES` is, given the moments' departure from training."""
    whiten = np.linalg.inv(np.linalg.cholesky(noise))
    strengths, axes = np.linalg.eigh(whiten @ between @ whiten.T)
    variances = 1 + np.outer(_SHIFT_SIZES, strengths.clip(0))
    deviances = (np.log(variances) + np.square(axes.T @ whiten @ departure) / variances).sum(axis=1)
    likelihoods = np.exp((deviances.min() - deviances) / 2)
    return likelihoods / likelihoods.sum()


def _likely_shares(reference: Reference, first: _Solution) -> np.ndarray:
    """The strata's shares by a first solution, pulled toward training's as far as it is uncertain."""
    prior = reference.users / reference.users.sum()
    value = first.value.clip(*reference.limits)
    shift = value - first.baseline
    shift *= shift**2 / (shift**2 + first.variance_at(value))
    if len(reference.values):
        centred = reference.values - first.baseline
        shares = prior * (1 + centred * shift / (prior @ centred**2))
    else:
        shares = prior + shift
    shares = np.maximum(shares, 0.05 * prior)
    return shares / shares.sum()


def _fits_no_mixture(reference: Reference, sample: Sample, matched: _Matched, shares: np.ndarray) -> bool:
    """Hansen's test of overidentifying restrictions, at the nearest mixture with no negative share."""
    n_users = sample.by_band.sum()
    blend = (shares + 1 / len(shares)) / 2
    contrasts = matched.means - blend @ matched.means
    total = np.einsum("k,kfg->fg", blend * matched.sampling * n_users, reference.covariances[:, :-1, :-1])
    total += contrasts.T @ (blend[:, None] * contrasts)
    allowed = _noise(reference, matched, shares) + (_MISFIT_TOLERANCE**2 + 0.5 / n_users) * total
    # A few extreme users, such as the reference never met, may move any moment by a few over their number.
    allowed += np.eye(len(allowed)) * (_STRAY_SHARE + 0.5 / n_users) ** 2
    misses = np.linalg.solve(np.linalg.cholesky(allowed), (matched.means - sample.moments).T)
    # With a last row of ones, the solution is the nearest mixture, scaled.
    mixture = nnls(np.vstack([misses, np.ones(len(shares))]), np.eye(len(misses) + 1)[-1], maxiter=10_000)[0]
    return bool(np.square(misses @ mixture / mixture.sum()).sum() > chdtri(len(misses), _FALSE_ALARMS))


def _fieller(solution: _Solution, value: np.ndarray) -> np.ndarray:
    """2 x J: the truths from which `value` lies Z standard errors away, by each truth's own variance."""
    _, linear, quadratic = solution.variance
    curvature = (1 - Z**2 * quadratic).clip(1e-3)
    lean = Z**2 * (linear / 2 + quadratic * (value - solution.baseline))
    reach = np.sqrt(lean**2 + curvature * Z**2 * solution.variance_at(value))
    return value + np.array([lean - reach, lean + reach]) / curvature


def _onto_simplex(values: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The nearest shares that are not negative and add up to one. The least certain move most."""
    free = np.ones(len(values), bool)
    while True:
        moved = np.where(free, values + variances * (1 - values[free].sum()) / variances[free].sum(), 0)
        if (moved >= 0).all():
            return moved.clip(max=1)
        free &= moved > 0
