"""The passes over the posts: what each does to a batch of users, and how their results are put together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sociolect.analysis.correlations.phrases import PhraseVocabulary
from sociolect.analysis.correlations.samples import TestedUsers
from sociolect.analysis.correlations.sums import sum_shares
from sociolect.analysis.dictionaries.dictionary import Dictionary
from sociolect.analysis.tokenized import tokenize
from sociolect.text.batches import UserBatch
from sociolect.text.clean import clean_texts
from sociolect.text.language import user_languages
from sociolect.text.words import count_words

ROW = "label_row"
"""The column that gives each post its user's row in the labels."""
USERS = pa.schema({ROW: pa.int64(), "lang": pa.string(), "n_words": pa.int64(), "n_posts": pa.int64()})
SUPPORT = pa.schema({"lang": pa.string(), "feature": pa.string(), "support": pa.float64()})
ENOUGH_SUPPORT = 1 - 1e-9


class Passes(Protocol):
    """Runs functions on batches of whole labelled users, wherever their posts are."""

    def collect(self, function: Callable[[UserBatch], pa.RecordBatch]) -> pa.Table:
        """All the rows, in `USERS`."""

    def supported(self, function: Callable[[UserBatch], pa.Table]) -> pa.Table:
        """The `lang` and `feature` of those rows in `SUPPORT` whose support adds up to `ENOUGH_SUPPORT`."""

    def total(self, function: Callable[[UserBatch], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """The sum of the matrices under each key."""


@dataclass(frozen=True)
class Cohort:
    """The samples of one language, and the features that are counted in it."""

    lang: str
    samples: tuple[TestedUsers, ...]
    features: PhraseVocabulary | Dictionary

    @cached_property
    def support(self) -> np.ndarray:
        """What each row of the labels gives to the phrases that it uses: one over the users that a sample needs.

        A phrase with enough users in any sample so gets at least 1, and one sum serves all the targets.
        """
        return np.max([sample.is_member / sample.least_users for sample in self.samples], axis=0)


def describe_users(lang: str | None, users: UserBatch) -> pa.RecordBatch:
    """Each user's language and size, in `USERS`."""
    cleaned = clean_texts(users.posts["text"])
    words = count_words(cleaned)
    languages, n_words = (
        user_languages(users, cleaned, lang, words),
        np.add.reduceat(words, users.starts[:-1]),
    )
    return pa.record_batch([_label_rows(users), languages, n_words, users.n_posts], schema=USERS)


def longer_phrases(cohorts: list[Cohort], users: UserBatch) -> pa.Table:
    """These users' support for each phrase that could extend their cohort's vocabulary, in `SUPPORT`."""
    parts = []
    for cohort, members in _by_cohort(cohorts, users):
        assert isinstance(cohort.features, PhraseVocabulary)
        phrases, counts = cohort.features.count_longer(tokenize(members.posts["text"]), members.starts)
        given = np.repeat(cohort.support[_label_rows(members)], np.diff(counts.indptr))
        support = np.bincount(counts.indices, given, len(phrases))
        parts.append(
            pa.record_batch([pa.repeat(cohort.lang, len(phrases)), phrases, support], schema=SUPPORT)
        )
    return pa.Table.from_batches(parts, SUPPORT)


def sum_features(cohorts: list[Cohort], users: UserBatch) -> dict[str, np.ndarray]:
    """These users' sums, for each language."""
    sums = {}
    for cohort, members in _by_cohort(cohorts, users):
        tokens = tokenize(members.posts["text"])
        shares = csr_array(cohort.features.count(tokens, members.starts))
        shares.data /= np.repeat(np.add.reduceat(tokens.n_words, members.starts[:-1]), np.diff(shares.indptr))
        sums[cohort.lang] = sum_shares(shares, _label_rows(members), cohort.samples)
    return sums


def add_to(totals: dict[str, np.ndarray], sums: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Add `sums` into `totals`, and return those."""
    for key, matrix in sums.items():
        if key in totals:
            totals[key] += matrix
        else:
            totals[key] = matrix.copy()
    return totals


def _label_rows(users: UserBatch) -> np.ndarray:
    return users.posts[ROW].to_numpy()[users.starts[:-1]]


def _by_cohort(cohorts: list[Cohort], users: UserBatch) -> Iterator[tuple[Cohort, UserBatch]]:
    rows = _label_rows(users)
    for cohort in cohorts:
        if len(members := np.flatnonzero(cohort.support[rows])):
            yield cohort, users.take(members)
