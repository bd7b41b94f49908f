"""Running a function of whole users on the executors: one shuffle of the text, then one pass."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame

from sociolect.runtime.parquet import spark_schema
from sociolect.text.batches import UserBatch, whole_users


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
        return map(function, whole_users(batches, cap))

    return group_by_user(posts).mapInArrow(apply, spark_schema(schema))
