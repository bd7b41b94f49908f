"""Training users, some hundreds at a time.

Training keeps their text and counts it again for each use, since counts take twenty times the space.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from scipy.sparse import csr_array

from sociolect.runtime.compiled import string_buffers
from sociolect.tables import FEATURES
from sociolect.text.batches import UserBatch, hash_texts, whole_users
from sociolect.traits.features.featuriser import CleanedUsers, Featuriser, clean_users
from sociolect.traits.features.users import UserFeatures

SUMMARY = pa.schema(list(FEATURES)[:4])
_SHARD_BYTES = 2 << 20  # Of text.
_WORD = regex.compile(r"[\p{L}\p{M}]+(?:'[\p{L}\p{M}]+)?")
_VOCABULARY_POSTS = 40


@dataclass(frozen=True)
class PostsShard:
    """Users of one language, with their posts in an order that depends on the texts alone."""

    users: CleanedUsers
    featuriser: Featuriser

    @property
    def summary(self) -> pa.RecordBatch:
        """`user_id`, `lang`, `n_posts` and `n_words`."""
        return pa.record_batch(self.users.columns(), schema=SUMMARY)

    def take(self, users: np.ndarray) -> PostsShard:
        return PostsShard(self.users.take(users), self.featuriser)

    def whole(self) -> UserFeatures:
        return self.featuriser.count(self.users)

    def word_counts(self) -> csr_array:
        return self.featuriser.count_words(self.users)

    def excerpts(self) -> UserFeatures:
        """The counts of between one post and most of each user's posts, evenly on a log scale."""
        starts = self.users.users.starts
        draws = hash_texts(*string_buffers(self.users.cleaned.take(starts[:-1]))) % np.uint64(1000) / 1000
        sizes = np.round(np.diff(starts) ** (0.9 * draws)).astype(np.int64)
        return self.featuriser.count(self.users.first(sizes))

    def vocabularies(self) -> list[set[str]]:
        """Some words of each user, from which the widely shared ones get their names."""
        few = self.users.first(np.full(len(self.users.users), _VOCABULARY_POSTS))
        posts = pa.ListArray.from_arrays(few.users.starts.astype(np.int32), few.cleaned.cast(pa.string()))
        texts = pc.utf8_lower(pc.binary_join(posts, " ")).to_pylist()
        return [set(_WORD.findall(text.replace("’", "'"))) for text in texts]


@dataclass(frozen=True)
class CountsShard:
    """Users whose features have been counted already. It has the methods of `PostsShard`."""

    summary: pa.RecordBatch
    whole_counts: UserFeatures
    excerpt_counts: UserFeatures

    def take(self, users: np.ndarray) -> CountsShard:
        if len(users) == len(self.summary):
            return self
        return CountsShard(
            self.summary.take(users), self.whole_counts.take(users), self.excerpt_counts.take(users)
        )

    def whole(self) -> UserFeatures:
        return self.whole_counts

    def word_counts(self) -> csr_array:
        return self.whole_counts.user_counts

    def excerpts(self) -> UserFeatures:
        return self.excerpt_counts

    def vocabularies(self) -> list[set[str]]:
        return [set() for _ in range(len(self.summary))]


UserShard = PostsShard | CountsShard


def posts_shards(users: UserBatch, featuriser: Featuriser, lang: str | None) -> Iterator[PostsShard]:
    """A shard for each language in a batch."""
    everyone = clean_users(users, lang, featuriser.tokenizer).first(users.n_posts)
    for language in np.unique(everyone.languages):
        yield PostsShard(everyone.take(np.flatnonzero(everyone.languages == language)), featuriser)


def for_training(shard: PostsShard) -> UserShard:
    """The shard, counted now if that takes an annotator, which is too slow to repeat and is for one thread."""
    return (
        CountsShard(shard.summary, shard.whole(), shard.excerpts()) if shard.featuriser.annotator else shard
    )


def even_batches(batches: Iterable[pa.RecordBatch], cap: int) -> Iterator[UserBatch]:
    """Regroup posts that are sorted by user into batches of about one size.

    The bounds depend on the users alone, so that sums over the batches are the same to the last bit
    however the posts arrived.
    """
    held: list[UserBatch] = []
    position, current = 0, 0
    for users in whole_users(batches, cap):
        sizes = np.add.reduceat(
            pc.binary_length(users.posts["text"]).to_numpy(), users.starts[:-1], dtype=int
        )
        numbers = (position + np.cumsum(sizes) - sizes) // _SHARD_BYTES
        position += sizes.sum()
        for number in np.unique(numbers):
            if number != current and held:
                yield _joined(held)
                held = []
            current = number
            held.append(users.take(np.flatnonzero(numbers == number)))
    if held:
        yield _joined(held)


def _joined(batches: list[UserBatch]) -> UserBatch:
    sizes = np.concatenate([np.diff(users.starts) for users in batches])
    return UserBatch(
        pa.concat_batches([users.posts for users in batches]),
        np.append(0, np.cumsum(sizes)),
        np.concatenate([users.n_posts for users in batches]),
    )
