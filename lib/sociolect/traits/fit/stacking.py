"""Stacking: how much each base model counts for one target, learnt from held-out users' scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sociolect.traits.assess.blending import fit_blend
from sociolect.traits.assess.folds import Splits
from sociolect.traits.fit.lanczos import Solutions
from sociolect.traits.fit.refinements import fit_link, fit_variation, variation_helps
from sociolect.traits.fit.views import Prior
from sociolect.traits.labels import TargetLabels
from sociolect.traits.link import Link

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
    variation_weights: np.ndarray | None = None
    """Measures x the target's scores, to which they are added."""
    link: Link | None = None
    """For a number: turns its scores, one for the value and one for each cut, into one."""

    def scores(self, base_scores: np.ndarray) -> np.ndarray:
        """Users x the target's scores, from base models x users x regressions."""
        summed = np.einsum("muc,pmc->puc", base_scores, self.gains)
        return self.bias + (summed @ self.patterns).sum(axis=0)


@dataclass(frozen=True)
class StackedTarget:
    """One target's base models in every split, and its stack in every fold."""

    labels: TargetLabels
    splits: Splits
    solutions: list[Solutions]
    """For each view. The regressions run through the splits, and within each through the classes."""
    variation: np.ndarray
    """Users x standardised measures."""
    stacks: Sequence[Stack] = ()

    @property
    def n_scores(self) -> int:
        """Before any link."""
        return len(self.stacks[0].bias)

    @property
    def links(self) -> list[Link]:
        return [stack.link for stack in self.stacks if stack.link]

    def columns(self, split: int) -> slice:
        width = self.solutions[0].values.shape[2] // len(self.splits.trains)
        return slice(split * width, (split + 1) * width)

    def base_scores(self, splits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The users who have a split in `splits`, and their base models x users x regressions from it."""
        users = np.flatnonzero(splits >= 0)
        width = self.columns(0).stop
        columns = splits[users, None].astype(int) * width + np.arange(width)
        return users, np.concatenate([each.values[:, users[:, None], columns] for each in self.solutions])

    def scores(self, fold: int, splits: np.ndarray) -> np.ndarray:
        """Users x scores, by a fold's stack; NaN for users whose split is -1."""
        users, base_scores = self.base_scores(splits)
        scores = np.full(self.labels.matrix.shape, np.nan)
        stack = self.stacks[fold]
        stacked = stack.scores(base_scores)
        if stack.variation_weights is not None:
            stacked += self.variation[users] @ stack.variation_weights
        scores[users] = stack.link.apply(stacked) if stack.link else stacked
        return scores

    def out_of_fold(self) -> np.ndarray:
        """Users x scores, each from the user's own fold; NaN for those who are not tested."""
        scores = np.full(self.labels.matrix.shape, np.nan)
        for fold in range(self.splits.n_folds):
            tested = self.splits.tested_in(fold)
            scores[tested] = self.scores(fold, np.where(tested, fold, -1))[tested]
        return scores


def stack_target(target: StackedTarget, priors: Sequence[Prior], groups: np.ndarray) -> StackedTarget:
    """The target with each fold's stack, fitted on the fold's inner scores."""
    labels, stacks = target.labels, []
    for inner in target.splits.inner:
        users, base_scores = target.base_scores(inner)
        stack = fit_stack(base_scores, users, labels, priors)
        known = ~np.isnan(labels.values[users])
        users, scores = users[known], stack.scores(base_scores[:, known])
        if len(labels.cuts) and len(users):
            stack = replace(stack, link=fit_link(scores, users, labels, target.splits.folds))
        elif not labels.is_numeric and len(users):
            stack = _with_variation(stack, target.variation[users], scores, users, labels, groups)
        stacks.append(stack)
    links = [stack.link for stack in stacks if stack.link]
    if len(labels.cuts) and not (len(links) == len(stacks) and any(link.share for link in links)):
        stacks = [replace(s, patterns=s.patterns[:, :, :1], bias=s.bias[:1], link=None) for s in stacks]
    return replace(target, stacks=stacks)


def _with_variation(
    stack: Stack,
    variation: np.ndarray,
    scores: np.ndarray,
    users: np.ndarray,
    labels: TargetLabels,
    groups: np.ndarray,
) -> Stack:
    if not variation_helps(variation, scores, users, labels, groups):
        return stack
    gain, offsets, weights = fit_variation(variation, scores - stack.bias, users, labels)
    bias = labels.baseline(labels.labelled) + offsets
    return replace(stack, gains=gain * stack.gains, bias=bias, variation_weights=weights)


def regression_labels(labels: TargetLabels) -> np.ndarray:
    """Users x regressions: the second of two classes, or each class against the rest.

    For a number: its standardised value, and whether that is above each cut.
    """
    if labels.is_numeric:
        return np.hstack([labels.matrix / labels.unit, labels.matrix > labels.cuts])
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
    terms = terms[:, : labels.matrix.shape[1]]  # A number's cuts take the weights that suit its value.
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
    bias = np.pad(labels.baseline(labels.labelled) + offsets[0], (0, len(labels.cuts)))
    return Stack(weights[:, :, None] * scales, patterns, bias, np.abs(weights).sum(axis=0))


def _patterns(labels: TargetLabels) -> np.ndarray:
    """How regressions become scores: as they are, and for ordered classes also by their trend."""
    n_scores = labels.matrix.shape[1] + len(labels.cuts)
    if len(labels.target.classes) == 2:
        return np.array([[[-1.0, 1.0]]])
    if labels.target.kind != "ordered":
        return np.eye(n_scores)[None]
    places = np.arange(n_scores) - (n_scores - 1) / 2
    return np.stack([np.eye(n_scores), np.outer(places, places) / (places @ places)])
