"""The one path from users' posts to counts, which training and scoring share."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sociolect.features import ngrams, xrce
from sociolect.features.evidence import Evidence
from sociolect.settings.linguistics import Family
from sociolect.text.annotator import Annotator
from sociolect.text.batches import UserBatch
from sociolect.text.clean import clean_texts
from sociolect.text.language import count_words, user_languages


@dataclass(frozen=True)
class Writers:
    """A batch of users with their texts cleaned, their words counted and their languages told."""

    users: UserBatch
    cleaned: pa.Array
    post_words: np.ndarray
    languages: np.ndarray

    @property
    def words(self) -> np.ndarray:
        return np.add.reduceat(self.post_words, self.users.starts[:-1])

    def columns(self) -> list[pa.Array]:
        """`user_id`, `lang`, `n_posts` and `n_words`."""
        numbers = map(pa.array, (self.users.n_posts, self.words))
        return [self.users.user_ids, pa.array(self.languages, pa.string()), *numbers]

    def take(self, users: np.ndarray) -> "Writers":
        """The users at these ascending positions."""
        if len(users) == len(self.users):
            return self
        rows = np.isin(self.users.owners, users)
        return Writers(
            self.users.take(users), self.cleaned.filter(rows), self.post_words[rows], self.languages[users]
        )

    def first(self, sizes: np.ndarray) -> "Writers":
        """The first `sizes` of each user's posts, in an order that depends on the texts alone."""
        users, rows = self.users.first(sizes)
        return Writers(users, self.cleaned.take(rows), self.post_words[rows], self.languages)


def read_writers(users: UserBatch, lang: str | None) -> Writers:
    cleaned = clean_texts(users.posts["text"])
    words = count_words(cleaned)
    return Writers(users, cleaned, words, user_languages(users, cleaned, lang, words))


@dataclass(frozen=True)
class Featuriser:
    """Counts n-grams for each user; or, given an annotator, XRCE's `families` for each post."""

    max_posts: int
    annotator: Annotator | None = None
    families: tuple[Family, ...] = ()

    @property
    def ranges(self) -> Mapping[str, range]:
        """The columns of each family."""
        if self.annotator is None:
            return ngrams.RANGES
        return {family: xrce.RANGES[family] for family in self.families}

    @property
    def n_columns(self) -> int:
        return xrce.N_COLUMNS if self.annotator else ngrams.N_COLUMNS

    def evidence(self, writers: Writers) -> Evidence:
        """The counts of users who all write one language."""
        users = writers.users
        if self.annotator is None:
            return Evidence(ngrams.count_ngrams(writers.cleaned, users.starts), writers.words)
        counts = xrce.count_features(
            writers.cleaned, writers.languages[0], self.annotator, self.families, users.posts
        )
        return Evidence(csr_array(counts), writers.words, users.starts)
