"""Posts grouped by user: the unit of work for every per-user computation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.runtime.compiled import kernel, string_buffers


@dataclass(frozen=True)
class UserBatch:
    """Whole users. User `i` has rows `starts[i]` to `starts[i + 1]` of `posts`, in no particular order."""

    posts: pa.RecordBatch
    starts: np.ndarray
    n_posts: np.ndarray
    """Each user's posts before the cap."""

    def __len__(self) -> int:
        return len(self.n_posts)

    @property
    def user_ids(self) -> pa.Array:
        return self.posts["user_id"].take(self.starts[:-1])

    @property
    def owners(self) -> np.ndarray:
        """For each post, its user's position in the batch."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def take(self, users: np.ndarray) -> UserBatch:
        """The users at these ascending positions."""
        if len(users) == len(self):
            return self
        starts = np.concatenate([[0], np.cumsum(np.diff(self.starts)[users])])
        return UserBatch(self.posts.filter(np.isin(self.owners, users)), starts, self.n_posts[users])

    def shuffled(self) -> np.ndarray:
        """Row numbers that put each user's posts in an order that looks random but depends on text alone."""
        return np.lexsort((hash_texts(*string_buffers(self.posts["text"])), self.owners))

    def first(self, sizes: np.ndarray | int) -> tuple[UserBatch, np.ndarray]:
        """At most `sizes` of each user's posts, the first in the `shuffled` order; and their row numbers."""
        sizes, owners = np.minimum(np.diff(self.starts), sizes), self.owners
        rows = self.shuffled()[np.arange(len(owners)) - self.starts[owners] < sizes[owners]]
        return UserBatch(self.posts.take(rows), np.append(0, np.cumsum(sizes)), self.n_posts), rows

    def capped(self, cap: int) -> UserBatch:
        """At most `cap` posts of each user."""
        return self.first(cap)[0] if len(self) and np.diff(self.starts).max() > cap else self


def user_batch(posts: pa.RecordBatch) -> UserBatch:
    """Group rows in which each user's posts are adjacent."""
    ids = posts["user_id"]
    changes = np.flatnonzero(pc.not_equal(ids[1:], ids[:-1]).to_numpy(zero_copy_only=False)) + 1
    starts = np.concatenate([[0], changes, [len(ids)]]) if len(ids) else np.zeros(1, np.int64)
    return UserBatch(posts, starts, np.diff(starts))


def whole_users(batches: Iterable[pa.RecordBatch], cap: int) -> Iterator[UserBatch]:
    """Regroup a stream sorted by user so that none straddles batches. Holds a batch and `cap` posts."""
    held: pa.RecordBatch | None = None
    dropped = 0  # Posts of the held user that the cap has already removed.
    for batch in batches:
        if not batch.num_rows:
            continue
        users = user_batch(batch if held is None else pa.concat_batches([held, batch]))
        users.n_posts[0] += dropped
        users = users.capped(cap)
        last = users.starts[-2]
        held = users.posts.slice(last)
        dropped = users.n_posts[-1] - held.num_rows
        if len(users) > 1:
            yield UserBatch(users.posts.slice(0, last), users.starts[:-1], users.n_posts[:-1])
    if held is not None:
        yield UserBatch(held, np.array([0, held.num_rows]), np.array([held.num_rows + dropped]))


@kernel
def mix(value: np.uint64) -> np.uint64:
    """Spread a 64-bit value's bits (the finaliser of SplitMix64)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def hash_texts(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each text: FNV-1a, mixed."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        value = np.uint64(0xCBF29CE484222325)
        for byte in data[offsets[row] : offsets[row + 1]]:
            value = (value ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        hashes[row] = mix(value)
    return hashes
