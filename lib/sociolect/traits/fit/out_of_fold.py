"""The last pass of training: each user, and an excerpt of each, scored by their own fold's model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sociolect.traits.assess.calibration import Trials
from sociolect.traits.features.shards import PostsShard
from sociolect.traits.features.users import UserFeatures, concatenated
from sociolect.traits.fit.corpus import Corpus, CorpusPart
from sociolect.traits.labels import TargetLabels
from sociolect.traits.linear import LinearMap
from sociolect.traits.link import Link
from sociolect.traits.members import telling_posts

_SAMPLE_USERS, _SAMPLE_WORDS, _FEWEST_SAMPLED = 2_000, 2_000_000, 20


@dataclass(frozen=True)
class Tested:
    """Out-of-fold scores, users x the scores of all targets."""

    words: np.ndarray
    scores: np.ndarray
    excerpt_words: np.ndarray
    excerpt_scores: np.ndarray

    def of_target(self, outputs: slice, links: Sequence[Link], folds: np.ndarray) -> Tested:
        """One target's scores, after the link of each user's fold if it has links."""

        def linked(scores: np.ndarray) -> np.ndarray:
            values = scores[:, :1].copy() if links else scores
            for fold, link in enumerate(links):
                rows = folds[: len(scores)] == fold
                values[rows] = link.apply(scores[rows])
            return values

        whole, excerpts = linked(self.scores[:, outputs]), linked(self.excerpt_scores[:, outputs])
        return Tested(self.words, whole, self.excerpt_words, excerpts)

    def trials(self, labels: TargetLabels) -> Trials:
        """The users who have a label, and then those of their excerpts that are shorter than the whole."""
        users = labels.labelled[labels.labelled < len(self.words)]
        cut = users[(self.excerpt_words[users] > 0) & (self.excerpt_words[users] < self.words[users])]
        return Trials(
            np.append(users, cut),
            np.append(self.words[users], self.excerpt_words[cut]),
            np.vstack([self.scores[users], self.excerpt_scores[cut]]),
            np.arange(len(users) + len(cut)) < len(users),
        )


@dataclass(frozen=True)
class TrainingSample:
    """As many training users as fit in memory, to describe the model by."""

    positions: np.ndarray
    features: UserFeatures
    vocabularies: list[set[str]]


def score_out_of_fold(corpus: Corpus, fold_scorers: Sequence[LinearMap], folds: np.ndarray) -> Tested:
    """The scores of the corpus's own users, by the very weights that the model stores."""
    shape = (corpus.n_own, len(fold_scorers[0].bias))
    tested = Tested(
        corpus.words[: corpus.n_own], np.zeros(shape), np.zeros(corpus.n_own, int), np.zeros(shape)
    )
    for positions, part in corpus.map(partial(_score_part, fold_scorers, folds[: corpus.n_own])):
        tested.scores[positions], tested.excerpt_scores[positions] = part.scores, part.excerpt_scores
        tested.excerpt_words[positions] = part.excerpt_words
    return tested


def take_sample(corpus: Corpus, seed: int) -> TrainingSample:
    order = np.random.default_rng(seed).permutation(corpus.n_own)[:_SAMPLE_USERS]
    size = max(np.searchsorted(np.cumsum(corpus.words[order]), _SAMPLE_WORDS), _FEWEST_SAMPLED)
    parts = list(corpus.map(partial(_sample_part, order[:size])))
    return TrainingSample(
        np.concatenate([part.positions for part in parts]),
        concatenated([part.features for part in parts]),
        [words for part in parts for words in part.vocabularies],
    )


def hash_posts(corpus: Corpus, salt: str) -> tuple[np.ndarray, np.ndarray]:
    """The `telling_posts` of the corpus's own users, and those users' positions."""
    parts = [(np.zeros(0, np.uint64), np.zeros(0, int)), *corpus.map(partial(_hash_part, salt, corpus.n_own))]
    hashes, owners = zip(*parts, strict=True)
    return np.concatenate(hashes), np.concatenate(owners)


def _score_part(
    fold_scorers: Sequence[LinearMap], folds: np.ndarray, part: CorpusPart
) -> tuple[np.ndarray, Tested] | None:
    if part.positions[0] >= len(folds):  # Translated authors.
        return None

    def scores_of(features: UserFeatures) -> np.ndarray:
        scores = np.empty((len(features), len(fold_scorers[0].bias)))
        for fold in np.unique(folds[part.positions]):
            rows = np.flatnonzero(folds[part.positions] == fold)
            scores[rows] = fold_scorers[fold].scores(features.take(rows))
        return scores

    whole, excerpts = part.whole(), part.excerpts()
    return part.positions, Tested(whole.words, scores_of(whole), excerpts.words, scores_of(excerpts))


def _sample_part(chosen: np.ndarray, part: CorpusPart) -> TrainingSample | None:
    if not len(rows := np.flatnonzero(np.isin(part.positions, chosen))):
        return None
    some = part.take(rows)
    return TrainingSample(some.positions, some.whole(), some.shard.vocabularies())


def _hash_part(salt: str, n_own: int, part: CorpusPart) -> tuple[np.ndarray, np.ndarray] | None:
    if not isinstance(part.shard, PostsShard) or part.positions[0] >= n_own:
        return None
    hashes, owners = telling_posts(salt, part.shard.users)
    return hashes, part.positions[owners]
