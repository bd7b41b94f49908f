"""Cross-validation folds that keep one person's accounts together."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

_COINCIDENCE = 0.01
_NEIGHBOURS = 8


def find_groups(products: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A group number for each user, shared by users who look like one person.

    `products` are the users' dot products and `labels` is users x targets. Two users are joined if they
    write almost the same, or if they have the same labels and write alike. The rarer their labels, the
    less alike they need to be.
    """
    n = len(products)
    lengths = np.sqrt(products.diagonal()).clip(1e-9)
    likeness = np.log((products / lengths / lengths[:, None]).clip(1e-6))
    labels = np.nan_to_num(labels, nan=np.inf)
    row_of = np.unique(labels, axis=0, return_inverse=True)[1]
    same = row_of[:, None] == row_of

    # Some users resemble everyone, so a pair is judged against what is usual for each of the two.
    usual = np.median(likeness, axis=1)
    relative = likeness - (usual + usual[:, None]) / 2
    np.fill_diagonal(relative, -np.inf)
    ordered = np.sort(relative, axis=1)
    middle = ordered[:, n // 2]
    spread = (middle - ordered[:, max(n // 6, 1)]).clip(1e-3)
    crowd = ordered[:, -min(_NEIGHBOURS, n // 2)]

    def both(margin: np.ndarray) -> np.ndarray:
        return relative >= (margin + margin[:, None]) / 2

    joined = both(middle + (np.log(0.9) - usual).clip(0.2))
    joined |= same & both(crowd + np.log(n) ** 2 / 12 * spread)
    # So many of a user's nearest neighbours would still be unlikely to share all their labels by chance.
    near = np.minimum(_COINCIDENCE / _chance_of(labels), n // 4).astype(int)
    joined |= same & both(np.where(near > 0, ordered[np.arange(n), -near], np.inf)) & both(middle + spread)

    first, second = np.nonzero(np.triu(joined, 1))
    people = DisjointSet(range(n))
    for pair in np.argsort(-relative[first, second], kind="stable"):
        # A chain of lookalikes must not grow into a group that no fold can hold.
        if people.subset_size(first[pair]) + people.subset_size(second[pair]) <= max(n // 5, 2):
            people.merge(first[pair], second[pair])
    return np.unique([people[user] for user in range(n)], return_inverse=True)[1]


def _chance_of(labels: np.ndarray) -> np.ndarray:
    """For each user, the chance that a stranger has the same labels, were the targets independent."""
    uniques = (np.unique(column, return_inverse=True, return_counts=True) for column in labels.T)
    return np.prod([counts[value_of] / len(labels) for _, value_of, counts in uniques], axis=0).clip(1e-12)


def assign_folds(groups: np.ndarray, values: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """A fold for each user: groups stay whole, and folds are alike in size and in `values`."""
    _, first, group_of, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    filled = np.zeros(min(n_folds, len(sizes)), np.int64)
    fold_of = np.empty(len(sizes), np.int64)
    for group in np.lexsort((shuffled, -sizes, values[first])):
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return fold_of[group_of]


@dataclass(frozen=True)
class Folds:
    """Each user's fold, and whether they are tested on. Users in fold -1 are always learnt from."""

    numbers: np.ndarray
    is_tested: np.ndarray

    def tested(self, users: np.ndarray) -> np.ndarray:
        return users[self.is_tested[users]]

    def splits(self, users: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each fold: those of `users` to learn from, and those to test on."""
        folds = self.numbers[users]
        return [
            (users[folds != fold], self.tested(users[folds == fold]))
            for fold in np.unique(self.numbers[self.tested(users)])
        ]
