"""Nested cross-validation by groups. It depends on no label, so every target has the same folds."""

from dataclasses import dataclass

import numpy as np

_MOST_INNER_FOLDS = 10
_VALIDATION_SHARE, _MOST_VALIDATION_USERS = 0.1, 6_000


@dataclass(frozen=True)
class Splits:
    """Which users each model is trained on. Split `k`, for each fold `k`, is that fold's own model."""

    folds: np.ndarray
    """Each user's fold. Those in fold -1 are always trained on."""
    tested: np.ndarray
    """Marks the users who are tested on, which translated authors are not."""
    trains: np.ndarray
    """Splits x users: marks each split's training users."""
    inner: np.ndarray
    """Folds x users: the split whose score for the user tunes the fold's stack, or -1.

    That split saw neither the user nor the fold.
    """

    @property
    def n_folds(self) -> int:
        return len(self.inner)

    def tested_in(self, fold: int) -> np.ndarray:
        return self.tested & (self.folds == fold)


def assign_folds(groups: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """A fold for each user: groups stay whole, and folds are alike in size."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    filled = np.zeros(min(n_folds, len(sizes)), np.int64)
    fold_of = np.empty(len(sizes), np.int64)
    for group in np.lexsort((shuffled, -sizes)):
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return fold_of[group_of]


def plain_splits(folds: np.ndarray, tested: np.ndarray) -> Splits:
    """One split for each fold, for a recipe that tunes nothing."""
    trains = folds != np.arange(folds.max() + 1)[:, None]
    return Splits(folds, tested, trains, np.full(trains.shape, -1, np.int16))


def nested_splits(folds: np.ndarray, tested: np.ndarray) -> Splits:
    """Each fold is tuned by cross-validation over the others. Two folds share the split that leaves out both."""
    outer = plain_splits(folds, tested)
    numbers = {frozenset([fold]): fold for fold in range(outer.n_folds)}
    inner = outer.inner.copy()
    for fold in range(outer.n_folds):
        for first in range(min(outer.n_folds, _MOST_INNER_FOLDS)):
            if others := set(range(first, outer.n_folds, _MOST_INNER_FOLDS)) - {fold}:
                split = numbers.setdefault(frozenset({fold, *others}), len(numbers))
                inner[fold, tested & np.isin(folds, list(others))] = split
    return Splits(folds, tested, np.array([~np.isin(folds, list(left_out)) for left_out in numbers]), inner)


def validation_splits(folds: np.ndarray, tested: np.ndarray, groups: np.ndarray, seed: int) -> Splits:
    """For many users: each fold's model also leaves out a few groups, different ones each time, to tune on."""
    outer = plain_splits(folds, tested)
    share = min(_VALIDATION_SHARE, _MOST_VALIDATION_USERS / tested.sum(), 1 / outer.n_folds)
    tunes = np.random.default_rng([seed, 1]).random(groups.max() + 1)[groups] // share
    numbers = np.arange(outer.n_folds)[:, None]
    validates = (tunes == numbers) & outer.trains
    inner = np.where(validates & tested, numbers, -1).astype(np.int16)
    return Splits(folds, tested, outer.trains & ~validates, inner)
