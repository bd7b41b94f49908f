"""The one path from users' posts to counts, which training and scoring share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sociolect.settings.linguistics import Family
from sociolect.text.batches import UserBatch, user_batch
from sociolect.text.clean import clean_texts
from sociolect.text.language import user_languages
from sociolect.text.tokens import TOKENIZER_VERSION
from sociolect.text.words import count_words
from sociolect.traits.features import ngrams
from sociolect.traits.features.users import UserFeatures
from sociolect.traits.features.variation import measure_variation
from sociolect.xrce import features as xrce
from sociolect.xrce.annotator import Annotator


@dataclass(frozen=True)
class CleanedUsers:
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

    def take(self, users: np.ndarray) -> CleanedUsers:
        """The users at these ascending positions."""
        if len(users) == len(self.users):
            return self
        rows = np.isin(self.users.owners, users)
        return CleanedUsers(
            self.users.take(users), self.cleaned.filter(rows), self.post_words[rows], self.languages[users]
        )

    def first(self, sizes: np.ndarray) -> CleanedUsers:
        """The first `sizes` of each user's posts, in an order that depends on the texts alone."""
        users, rows = self.users.first(sizes)
        return CleanedUsers(users, self.cleaned.take(rows), self.post_words[rows], self.languages)


def clean_users(users: UserBatch, lang: str | None, tokenizer: int = TOKENIZER_VERSION) -> CleanedUsers:
    """Give the featuriser's `tokenizer`, so that a stored model gets the word counts it was trained on."""
    cleaned = clean_texts(users.posts["text"])
    words = count_words(cleaned, tokenizer)
    return CleanedUsers(users, cleaned, words, user_languages(users, cleaned, lang, words))


@dataclass(frozen=True)
class Featuriser:
    """Counts n-grams for each user; or, given an annotator, XRCE's `families` for each post."""

    max_posts: int
    annotator: Annotator | None = None
    families: tuple[Family, ...] = ()
    tokenizer: int = TOKENIZER_VERSION

    @property
    def ranges(self) -> Mapping[str, range]:
        """The columns of each family."""
        if self.annotator is None:
            return ngrams.RANGES
        return {family: xrce.RANGES[family] for family in self.families}

    @property
    def n_columns(self) -> int:
        return xrce.N_COLUMNS if self.annotator else ngrams.N_COLUMNS

    def count(self, users: CleanedUsers) -> UserFeatures:
        """The counts of users who all write one language."""
        if self.annotator is None:
            texts, starts = users.cleaned, users.users.starts
            variation = measure_variation(texts, users.post_words, starts)
            counts = ngrams.count_ngrams(texts, starts, self.tokenizer, variation=variation)
            return UserFeatures(counts, users.words)
        counts = xrce.count_features(
            users.cleaned, users.languages[0], self.annotator, self.families, users.users.posts
        )
        return UserFeatures(csr_array(counts), users.words, users.users.starts)

    def count_words(self, users: CleanedUsers) -> csr_array:
        """Each user's counts, for a caller who needs only those of words and their pairs."""
        if self.annotator is None:
            return ngrams.count_ngrams(users.cleaned, users.users.starts, self.tokenizer, characters=False)
        return self.count(users).user_counts


def rehearse(lang: str | None) -> UserFeatures:
    """Count one made-up post, which loads the compiled loops, and without `lang` the language detector."""
    posts = pa.record_batch({"user_id": ["user"], "text": ["a post"]})
    return Featuriser(max_posts=1).count(clean_users(user_batch(posts), lang))


def describe_featuriser(featuriser: Featuriser) -> dict[str, Any]:
    """What a features table or a model records."""
    return {
        "max_posts": featuriser.max_posts,
        "annotator": featuriser.annotator.description if featuriser.annotator else None,
        "families": list(featuriser.families),
        "tokenizer": featuriser.tokenizer,
    }


def recorded_featuriser(described: dict[str, Any], annotator: Annotator | None) -> Featuriser:
    """The inverse of `describe_featuriser`. Format 1 recorded no tokenizer, and had the first."""
    return Featuriser(
        described["max_posts"], annotator, tuple(described["families"]), described.get("tokenizer", 1)
    )
