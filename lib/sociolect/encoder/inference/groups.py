"""Embedding groups of texts, such as each user's posts, a few whole groups at a time."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

lazy from sociolect.encoder.inference.embedder import Embedder

TEXT_LISTS = pa.list_(pa.large_string())
# Posts that are sorted by length, and searched for repeats, together.
_CHUNK_POSTS = 16_384


def group_means(embedder: Embedder, batches: Iterable[pa.ListArray]) -> Iterator[np.ndarray]:
    """The mean vector of each group."""
    return embedder.stream(_chunks(batches), means=True)


def group_vectors(
    embedder: Embedder, batches: Iterable[pa.ListArray]
) -> Iterator[tuple[np.ndarray, pa.ListArray]]:
    """The vectors of all posts, each time with the groups that they are of."""
    waiting: deque[pa.ListArray] = deque()

    def remembered() -> Iterator[pa.ListArray]:
        for groups in _chunks(batches):
            waiting.append(groups)
            yield groups

    for vectors in embedder.stream(remembered()):
        yield vectors, waiting.popleft()


def sizes_of(groups: pa.ListArray) -> np.ndarray:
    return groups.value_lengths().to_numpy().astype(np.int64)


def one_each(texts: pa.Array) -> pa.ListArray:
    """Each text as a group of its own."""
    return pa.ListArray.from_arrays(np.arange(len(texts) + 1), texts)


def _chunks(batches: Iterable[pa.ListArray]) -> Iterator[pa.ListArray]:
    for groups in batches:
        firsts = np.flatnonzero(np.diff(np.cumsum(sizes_of(groups)) // _CHUNK_POSTS, prepend=-1))
        for first, last in zip(firsts, [*firsts[1:], len(groups)], strict=False):
            yield groups[first:last]
