"""Users' counts as rows of the features table, and back."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.tables import FEATURES
from sociolect.text.batches import UserBatch
from sociolect.traits.features.featuriser import Featuriser
from sociolect.traits.features.shards import SUMMARY, CountsShard, posts_shards
from sociolect.traits.features.users import UserFeatures
from sociolect.vectors.weighting import sparse_rows


def features_batch(featuriser: Featuriser, lang: str | None, users: UserBatch) -> pa.RecordBatch:
    """Rows of the features table."""

    def lists(features: UserFeatures) -> list[pa.Array]:
        counts = features.user_counts.sorted_indices()
        flat = (counts.indices.astype(np.int32), counts.data)
        return [pa.ListArray.from_arrays(counts.indptr.astype(np.int32), values) for values in flat]

    batches = []
    for shard in posts_shards(users, featuriser, lang):
        excerpts = shard.excerpts()
        columns = [*shard.summary.columns, *lists(shard.whole()), excerpts.words, *lists(excerpts)]
        batches.append(pa.record_batch(columns, schema=FEATURES))
    return pa.concat_batches(batches)


def read_features(rows: pa.RecordBatch, n_columns: int) -> CountsShard:
    """The inverse of `features_batch`."""

    def counts(prefix: str, words: str) -> UserFeatures:
        indices, values = (np.array(pc.list_flatten(rows[prefix + name])) for name in ("indices", "values"))
        ends = np.cumsum(pc.list_value_length(rows[f"{prefix}indices"]).to_numpy())
        return UserFeatures(
            sparse_rows(np.append(0, ends), indices, values, n_columns), rows[words].to_numpy()
        )

    # `take` copies, so that the summary does not keep the whole batch alive.
    summary = rows.select(SUMMARY.names).cast(SUMMARY).take(np.arange(len(rows)))
    return CountsShard(summary, counts("", "n_words"), counts("excerpt_", "excerpt_words"))


def as_matrix(lists: pa.Array | pa.ChunkedArray, width: int) -> np.ndarray:
    """Lists of one length as a matrix, with NaN for a null list."""
    flat = pc.list_flatten(lists).to_numpy()
    matrix = np.full((len(lists), width), np.nan, flat.dtype)
    matrix[np.asarray(lists.is_valid())] = flat.reshape(-1, width)
    return matrix
