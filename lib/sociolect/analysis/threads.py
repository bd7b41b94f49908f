"""A table of posts in this process: cut into batches, which threads work on while kernels release the GIL."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.runtime.shards import n_threads

# At most. The larger a batch, the more of its words are repeats, which cost little.
_BATCH_BYTES = 16 * 2**20
_BYTES_A_ROW = 64  # Keeps a batch of very short posts from having millions of rows.


def post_batches(posts: pa.Table) -> list[pa.RecordBatch]:
    """The posts in their order, a few megabytes at a time."""
    return _cut(posts, np.arange(len(posts)))


def batches_by_user(posts: pa.Table, most_bytes: int = _BATCH_BYTES) -> list[pa.RecordBatch]:
    """The posts a few megabytes at a time, with each user's adjacent and in one batch."""
    users = pc.index_in(posts["user_id"], pc.unique(posts["user_id"])).to_numpy()
    if (np.diff(users) < 0).any():
        # Arrow joins a column's chunks to reorder it, and a plain string array holds only 2 GB.
        wide = posts.set_column(
            posts.column_names.index("text"), "text", posts["text"].cast(pa.large_string())
        )
        order = np.argsort(users, kind="stable")
        posts, users = wide.take(order), users[order]
    return _cut(posts, np.flatnonzero(np.diff(users, prepend=-1)), most_bytes)


def _cut(posts: pa.Table, allowed: np.ndarray, most_bytes: int = _BATCH_BYTES) -> list[pa.RecordBatch]:
    """Batches of about one size, as many for each core, which start only at the `allowed` rows."""
    if not len(posts):
        return []
    sizes = pc.binary_length(posts["text"]).fill_null(0).to_numpy().astype(np.int64) + _BYTES_A_ROW
    n_batches = n_threads() * math.ceil(sizes.sum() / most_bytes / n_threads())
    batch_numbers = (np.cumsum(sizes) - sizes)[allowed] // (sizes.sum() // n_batches + 1)
    starts = allowed[np.flatnonzero(np.diff(batch_numbers, prepend=-1))]
    lengths = np.diff(starts, append=len(posts))
    return [
        posts.slice(start, length).combine_chunks().to_batches()[0]
        for start, length in zip(starts, lengths, strict=True)
    ]
