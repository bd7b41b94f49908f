"""Running a function of whole users on the executors: one shuffle of the text, then one pass.

Where one account is huge, each task first caps the posts that it holds. The cap keeps the posts with the lowest
hashes, and the lowest of all are among the lowest of each part, so the same posts are kept either way.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import LongType, StructField, StructType

from sociolect.runtime.parquet import spark_schema
from sociolect.text.batches import UserBatch, whole_users

_SKEWED = "sociolect.has_huge_account"
"""In the metadata of `user_id`, which follows the column through selections and joins, and into Parquet."""
_CAPPED = "sociolect_posts_capped"
"""A column whose sum over a user's rows is the number of their posts that were left out before the shuffle."""


def marked_as_skewed(posts: DataFrame) -> DataFrame:
    """The posts, with a note for `capped_early` that one account has very many of them."""
    return posts.withMetadata("user_id", {_SKEWED: True})


def group_by_user(posts: DataFrame) -> DataFrame:
    """Bring each user's posts together. Spark skips this where the reader has already done it."""
    return posts.repartition("user_id").sortWithinPartitions("user_id")


def map_users(
    posts: DataFrame, function: Callable[[UserBatch], pa.RecordBatch], schema: pa.Schema, cap: int
) -> DataFrame:
    """Apply `function` to batches of whole users, each with at most `cap` posts.

    Spark cannot prune columns through mapInArrow, so select only those that `function` reads.
    """

    def apply(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return map(function, capped_users(batches, cap))

    return group_by_user(capped_early(posts, cap)).mapInArrow(apply, spark_schema(schema))


def capped_early(posts: DataFrame, cap: int) -> DataFrame:
    """Posts to shuffle and then give to `capped_users`. Only those marked as skewed pay for the extra pass."""
    if not posts.schema["user_id"].metadata.get(_SKEWED):
        return posts
    schema = StructType([*posts.schema, StructField(_CAPPED, LongType())])
    return posts.sortWithinPartitions("user_id").mapInArrow(partial(_cap_each_user, cap), schema)


def capped_users(batches: Iterable[pa.RecordBatch], cap: int) -> Iterator[UserBatch]:
    """As `whole_users`, whose `n_posts` here include those that `capped_early` left out."""
    left_out: Counter[str] = Counter()

    def without_counts(batch: pa.RecordBatch) -> pa.RecordBatch:
        if _CAPPED not in batch.schema.names:
            return batch
        for row in batch.select(["user_id", _CAPPED]).filter(pc.greater(batch[_CAPPED], 0)).to_pylist():
            left_out[row["user_id"]] += row[_CAPPED]
        return batch.drop_columns(_CAPPED)

    for users in whole_users(map(without_counts, batches), cap):
        if left_out:
            earlier = [left_out.pop(user_id, 0) for user_id in users.user_ids.to_pylist()]
            users = replace(users, n_posts=users.n_posts + earlier)
        yield users


def _cap_each_user(cap: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for users in whole_users(batches, cap):
        left_out = np.zeros(len(users.posts), np.int64)
        left_out[users.starts[:-1]] = users.n_posts - np.diff(users.starts)
        yield users.posts.append_column(_CAPPED, pa.array(left_out))
