"""What a stack may learn beyond a weighted sum: a link for a number, and the variation of posts for classes.

Either would only add noise to most targets, so each is kept only where a test shows that it helps.
"""

from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.sparse import csr_array

from sociolect.tables import Target
from sociolect.traits.assess.blending import fit_blend
from sociolect.traits.labels import TargetLabels
from sociolect.traits.link import Link

_FALSE_ALARMS = 0.001
_LINK_PENALTY = 1.0  # On standardised scores.
_VARIATION_PENALTY = 40.0  # On standardised measures.


def fit_link(scores: np.ndarray, users: np.ndarray, labels: TargetLabels, folds: np.ndarray) -> Link:
    """A link from the `scores` of labelled `users`. Its share is chosen by cross-validation over `folds`."""
    linear, expected = scores[:, 0], scores[:, 0].copy()
    for fold in np.unique(folds[users]):
        if not (held := folds[users] == fold).all():
            expected[held] = _fit_bins(scores[~held], users[~held], labels).apply(scores[held])[:, 0]
    moves, errors = expected - linear, labels.values[users] - linear
    agreements = moves * errors
    helps = agreements.sum() > stats.norm.isf(_FALSE_ALARMS) * np.linalg.norm(agreements)
    share = min(agreements.sum() / (moves @ moves), 1.0) if helps else 0.0
    return replace(_fit_bins(scores, users, labels), share=float(share))


def _fit_bins(scores: np.ndarray, users: np.ndarray, labels: TargetLabels) -> Link:
    n_bins, bin_of = len(labels.cuts) + 1, np.searchsorted(labels.cuts, labels.values)
    bins = TargetLabels(Target("bin", "ordered", tuple(map(str, range(n_bins)))), bin_of)
    centre, spread, baseline = scores.mean(axis=0), scores.std(axis=0), bins.baseline(users)
    scales = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    _, fitted = fit_blend(
        np.zeros((len(users), n_bins, 0)),
        np.column_stack([np.ones(len(users)), (scores - centre) * scales]),
        bins,
        users,
        np.zeros((0, 0)),
        _LINK_PENALTY * np.eye(1 + len(centre)),
        baseline=baseline,
    )
    weights = fitted[1:] * scales[:, None]
    members = bins.matrix[users]
    sizes, edges = members.sum(axis=0), np.append(labels.cuts, labels.cuts[-1])
    means = np.where(sizes > 0, labels.values[users] @ members / sizes.clip(1), edges)
    return Link(weights, baseline + fitted[0] - centre @ weights, means, 1.0)


def variation_helps(
    variation: np.ndarray, scores: np.ndarray, users: np.ndarray, labels: TargetLabels, groups: np.ndarray
) -> bool:
    """Whether `variation` explains what `scores` get wrong: Rao's score test, robust to groups.

    Both have a row for each of the labelled `users`.
    """
    errors = labels.matrix[users] - labels.predictions(scores)
    group_of = np.unique(groups[users], return_inverse=True)[1]
    statistics = []
    for class_errors in errors.T:
        by_group = csr_array((class_errors, (group_of, np.arange(len(users))))) @ variation
        total = by_group.sum(axis=0)
        statistics.append(total @ np.linalg.pinv(by_group.T @ by_group, hermitian=True) @ total)
    free_classes = len(statistics) - 1
    statistic, degrees = np.mean(statistics) * free_classes, variation.shape[1] * free_classes
    return bool(stats.chi2.sf(statistic, degrees) < _FALSE_ALARMS)


def fit_variation(
    variation: np.ndarray, departures: np.ndarray, users: np.ndarray, labels: TargetLabels
) -> tuple[float, np.ndarray, np.ndarray]:
    """A gain on the scores' `departures` from the baseline, offsets, and measures x classes weights."""
    gains, fitted = fit_blend(
        departures[:, :, None],
        np.column_stack([np.ones(len(users)), variation]),
        labels,
        users,
        np.eye(1),
        np.diag([1.0, *[_VARIATION_PENALTY] * variation.shape[1]]),
        baseline=labels.baseline(users),
        expected_gain=1.0,
    )
    return float(gains[0]), fitted[0], fitted[1:]
