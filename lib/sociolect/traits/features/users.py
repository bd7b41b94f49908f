"""What a model is given of some users."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sociolect.vectors.weighting import Weighting, sparse_rows


@dataclass(frozen=True)
class UserFeatures:
    counts: csr_array
    """A row for each user, or, where `starts` is given, for each post."""
    words: np.ndarray
    starts: np.ndarray | None = None
    embeddings: np.ndarray | None = None
    """NaN for a user who has none."""

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def user_counts(self) -> csr_array:
        return self.counts if self.starts is None else self.per_user(self.counts).sorted_indices()

    def weighted(self, weighting: Weighting) -> csr_array:
        """Each user's weighted counts, which are kept for the next caller."""
        if weighting not in self._weighted:
            self._weighted[weighting] = weighting.apply(self.user_counts)
        return self._weighted[weighting]

    @cached_property
    def _weighted(self) -> dict[Weighting, csr_array]:
        return {}

    def per_user(self, rows: csr_array, *, mean: bool = False) -> csr_array:
        """Sum or average, for each user, a matrix that has the rows of `counts`."""
        if self.starts is None:
            return rows
        sizes = np.diff(self.starts)
        weights = np.repeat(1 / sizes.clip(1) if mean else np.ones(len(sizes)), sizes).astype(np.float32)
        return sparse_rows(self.starts, np.arange(len(weights)), weights, len(weights)) @ rows

    def take(self, users: np.ndarray) -> UserFeatures:
        """The features of the users at these ascending positions."""
        if len(users) == len(self):
            return self
        rows, starts = users, None
        if self.starts is not None:
            sizes = np.diff(self.starts)
            rows = np.flatnonzero(np.repeat(np.isin(np.arange(len(self)), users), sizes))
            starts = np.concatenate([[0], np.cumsum(sizes[users])])
        embeddings = None if self.embeddings is None else self.embeddings[users]
        return UserFeatures(self.counts[rows], self.words[users], starts, embeddings)


def concatenated(parts: Sequence[UserFeatures]) -> UserFeatures:
    """The users of all the parts, one after another."""
    counts = sparse_rows(
        np.append(0, np.cumsum(np.concatenate([np.diff(part.counts.indptr) for part in parts]))),
        np.concatenate([part.counts.indices for part in parts]),
        np.concatenate([part.counts.data for part in parts]),
        parts[0].counts.shape[1],
    )
    posts = [np.diff(part.starts) for part in parts if part.starts is not None]
    embeddings = [part.embeddings for part in parts if part.embeddings is not None]
    return UserFeatures(
        counts,
        np.concatenate([part.words for part in parts]),
        np.append(0, np.cumsum(np.concatenate(posts))) if posts else None,
        np.concatenate(embeddings) if embeddings else None,
    )
