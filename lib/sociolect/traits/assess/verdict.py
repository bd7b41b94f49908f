"""Whether out-of-fold scores order users better than chance."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from sociolect.traits.labels import TargetLabels

FALSE_ALARMS = 0.025
"""The level of the one-sided test."""
# Each pair of users meets twice in cross-validation, each in the other's training set. That doubles the
# variance of the statistic, as for any symmetric U-statistic.
_VARIANCE_INFLATION = 2.0
_KEPT = (0.05, 0.9)  # Of a prediction's departure from a baseline that it does not beat.


@dataclass(frozen=True)
class Verdict:
    p_value: float
    kept_share: float
    """How much of its departure from the baseline a prediction keeps."""

    @property
    def beats_baseline(self) -> bool:
        return self.p_value < FALSE_ALARMS


def judge(scores: np.ndarray, labels: TargetLabels, users: np.ndarray, groups: np.ndarray) -> Verdict:
    """A rank test of the `users`' scores against their labels, with a variance that is robust to groups.

    It is Spearman's for a number, and for classes Mann and Whitney's, summed over the classes.
    """
    truth = labels.matrix[users]
    if labels.is_numeric:
        truth = stats.rankdata(truth, axis=0)
    else:
        scores = scores - scores.mean(axis=1, keepdims=True)
    ranks = stats.rankdata(scores, axis=0)
    agreements = ((ranks - ranks.mean(axis=0)) * (truth - truth.mean(axis=0))).sum(axis=1)
    by_group = np.bincount(groups[users], agreements)
    z = by_group.sum() / np.sqrt(_VARIANCE_INFLATION * np.square(by_group).sum()).clip(1e-12)
    evidence = z / stats.norm.isf(FALSE_ALARMS)
    return Verdict(float(stats.norm.sf(z)), 1.0 if evidence > 1 else float(np.clip(evidence, *_KEPT)))
