"""References for models of format 1, which kept only confusion matrices by band of words."""

import numpy as np

from sociolect.traits.assess.figures import TargetFigures
from sociolect.traits.assess.reference import Basis, Reference, class_strata

_COARSENESS = 1.4  # On the variance: few counts make a rate's error skewed, and its spread a guess.


def reference_from_confusions(figures: TargetFigures) -> Reference | None:
    """A reference on the predicted class alone. None for a number, whose errors say too little of its bias."""
    if figures.kind == "numeric":
        return None
    users = np.array(figures.confusion).sum(axis=1)
    stratum_of = class_strata(users)
    membership = (stratum_of[:, None] == np.arange(stratum_of.max() + 1)).astype(np.float64)
    if membership.shape[1] < 2:
        return None
    confusions = membership.T @ np.array([band.confusion for band in figures.curve])
    # A class that is rare in one band borrows one user's worth of its rates over all bands.
    overall = confusions.sum(axis=0) + 0.5
    overall /= overall.sum(axis=1, keepdims=True)
    counts = confusions.sum(axis=2) + 1
    pooled, rates = overall @ membership, (confusions + overall) @ membership / counts[..., None]
    covariances = [np.pad(np.diag(row) - np.outer(row, row), (0, 1)) for row in pooled]
    return Reference(
        basis=Basis("winner", membership),
        from_words=np.array([band.from_words for band in figures.curve], np.float64),
        users=users @ membership,
        counts=counts,
        means=rates,
        smoothed=rates,
        covariances=np.array(covariances),
        spreads=(rates * (1 - rates)).sum(axis=(1, 2)).clip(1e-6) / (pooled * (1 - pooled)).sum(),
        design_effect=_COARSENESS * figures.n / figures.groups,
        values=np.empty(0),
        limits=np.array([0.0, 1.0]),
    )


def usual_confidence(figures: TargetFigures) -> float:
    """The mean probability of the most probable class, out of fold."""
    bins = figures.reliability
    return float(np.average([each.predicted for each in bins], weights=[each.n for each in bins]))


def looks_memorised(confidence: float, usual: float, n_users: float) -> bool:
    """Whether predictions are as sure as only those of training users are, whom format 1 scores in sample."""
    return confidence > usual + (1 - usual) / 4 + 0.4 / np.sqrt(n_users)
