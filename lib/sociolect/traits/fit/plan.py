"""The plan for one language: who shares a fold, which splits are fitted, and which form of the solver fits them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array, vstack

from sociolect.errors import DataError
from sociolect.settings.traits import LearningOptions
from sociolect.traits.assess.folds import Splits, assign_folds, nested_splits, plain_splits, validation_splits
from sociolect.traits.assess.groups import find_groups, signatures
from sociolect.traits.features.ngrams import RANGES
from sociolect.traits.fit.corpus import Corpus, CorpusPart
from sociolect.traits.labels import TargetLabels

MOST_NESTED_USERS = 12_000
"""With more, a sample of users tunes a fold's stack as well as an inner cross-validation would."""
_FEWEST_GROUPS = 4


@dataclass(frozen=True)
class TrainingPlan:
    groups: np.ndarray
    splits: Splits
    by_gram: bool
    """Whether the driver holds the Gram matrix. The number of users decides, never the number of words."""


def make_plan(
    corpus: Corpus, frequencies: np.ndarray, given_groups: np.ndarray | None, options: LearningOptions
) -> TrainingPlan:
    """No label has a say, so that a target's model is the same whichever others are trained with it."""
    n_own = corpus.n_own
    groups = np.arange(n_own) if given_groups is None else given_groups
    if options.group == "auto":
        groups = find_groups(_signatures(corpus, frequencies))
    folds = assign_folds(groups, count_folds(n_own, options), options.seed)

    # A translation of a tested author is left out together with that author.
    originals = corpus.roster.own.get_indexer(corpus.roster.translated)
    folds = np.append(folds, np.where(originals >= 0, folds[originals], -1))
    strangers = groups.max() + 1 + np.arange(len(originals))
    groups = np.append(groups, np.where(originals >= 0, groups[originals], strangers))
    tested = np.arange(len(corpus)) < n_own
    if options.recipe == "xrce":
        splits = plain_splits(folds, tested)
    elif n_own <= MOST_NESTED_USERS or options.shareable:
        splits = nested_splits(folds, tested)
    else:
        splits = validation_splits(folds, tested, groups, options.seed)
    return TrainingPlan(groups, splits, len(corpus) <= options.driver_users)


def check_plan(plan: TrainingPlan, labels: TargetLabels, group: str) -> None:
    """Refuse a target whose users cannot be cross-validated."""
    users = labels.labelled[plan.splits.tested[labels.labelled]]
    if len(np.unique(plan.groups[users])) < _FEWEST_GROUPS or len(np.unique(plan.splits.folds[users])) < 2:
        raise DataError(
            f'With --group {group}, the users who have "{labels.target.name}" form too few groups to '
            f"cross-validate (it takes {_FEWEST_GROUPS}). Choose another --group, or none."
        )


def count_folds(n_users: int, options: LearningOptions) -> int:
    if options.folds:
        return n_users if options.folds == "loo" else options.folds
    if options.bags and options.recipe != "xrce":
        return max(options.bags, 2)
    # A shareable model is only as good as one fold's, not as their mean, so it gains more from small folds.
    return 10 if n_users < (5000 if options.shareable else 1000) else 5


def _signatures(corpus: Corpus, frequencies: np.ndarray) -> csr_array:
    """Those of the corpus's own users, from their words and word pairs."""
    columns = range(RANGES["words"].start, RANGES["word pairs"].stop)
    if corpus.featuriser.annotator:
        columns = corpus.featuriser.ranges.get("surface", range(corpus.featuriser.n_columns))
    positions, parts = zip(*corpus.map(partial(_of_part, frequencies, len(corpus), columns)), strict=True)
    return vstack(parts, format="csr")[np.argsort(np.concatenate(positions))[: corpus.n_own]]


def _of_part(
    frequencies: np.ndarray, n_users: int, columns: range, part: CorpusPart
) -> tuple[np.ndarray, csr_array]:
    return part.positions, signatures(part.shard.word_counts(), frequencies, n_users, columns)
