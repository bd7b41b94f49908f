"""Stacking: how much each base model counts for one target, learnt from held-out users' scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sociolect.traits.assess.blending import fit_blend
from sociolect.traits.fit.views import Prior
from sociolect.traits.labels import TargetLabels

_NUMERIC_PENALTY = 10  # Weights on a standardised number are about a third of those on log odds.
_LEAST_SPREAD = 1e-6


@dataclass(frozen=True)
class Stack:
    """Scores are `bias`, plus for each pattern: the base models' scores, summed by gains, times the pattern."""

    gains: np.ndarray
    """Patterns x base models x regressions."""
    patterns: np.ndarray
    """Patterns x regressions x the target's scores."""
    bias: np.ndarray
    importances: np.ndarray
    """The size of each base model's weight, on its standardised scores."""

    def scores(self, base_scores: np.ndarray) -> np.ndarray:
        """Users x the target's scores, from base models x users x regressions."""
        summed = np.einsum("muc,pmc->puc", base_scores, self.gains)
        return self.bias + (summed @ self.patterns).sum(axis=0)


def regression_labels(labels: TargetLabels) -> np.ndarray:
    """Users x regressions: a standardised number, the second of two classes, or each class against the rest."""
    if labels.is_numeric:
        return labels.matrix / labels.unit
    return labels.matrix[:, 1:] if len(labels.target.classes) == 2 else labels.matrix


def fit_stack(
    base_scores: np.ndarray, users: np.ndarray, labels: TargetLabels, priors: Sequence[Prior]
) -> Stack:
    """A penalised regression of the labels of `users` on their scores, base models x users x regressions.

    Its intercept is that of all labelled users. That of `users` alone would be lower for a fold that has
    more than its share of a class, and so tell against the truth.
    """
    patterns = _patterns(labels)
    spreads = base_scores.std(axis=1) if len(users) else np.zeros(base_scores.shape[::2])
    scales = np.divide(labels.unit, spreads, out=np.zeros_like(spreads), where=spreads > _LEAST_SPREAD)
    known = ~np.isnan(labels.values[users])
    standardised = base_scores[:, known] * scales[:, None]
    terms = (standardised @ patterns[:, None]).transpose(2, 3, 0, 1)  # Users x scores x patterns x models.
    strength = _NUMERIC_PENALTY if labels.is_numeric else 1
    minimums = np.tile([prior.minimum_weight for prior in priors], len(patterns))
    weights, offsets = fit_blend(
        terms.reshape(*terms.shape[:2], len(minimums)),
        np.ones((known.sum(), 1)),
        labels,
        users[known],
        strength * np.diag(np.tile([prior.l2_penalty for prior in priors], len(patterns))),
        np.eye(1),
        baseline=labels.baseline(users[known]),
        least_gain=minimums / np.sqrt(strength),
    )
    weights = weights.reshape(len(patterns), len(priors))
    bias = labels.baseline(labels.labelled) + offsets[0]
    return Stack(weights[:, :, None] * scales, patterns, bias, np.abs(weights).sum(axis=0))


def _patterns(labels: TargetLabels) -> np.ndarray:
    """How regressions become scores: as they are, and for ordered classes also by their trend."""
    n_scores = labels.matrix.shape[1]
    if n_scores == 2:
        return np.array([[[-1.0, 1.0]]])
    if labels.target.kind != "ordered":
        return np.eye(n_scores)[None]
    places = np.arange(n_scores) - (n_scores - 1) / 2
    return np.stack([np.eye(n_scores), np.outer(places, places) / (places @ places)])
