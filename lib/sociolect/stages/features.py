"""Counting each user's features on the executors."""

from functools import partial

from pyspark.sql import DataFrame

from sociolect.features.featuriser import Featuriser
from sociolect.features.rows import PACKED, features_batch, packed_batch
from sociolect.spark.users import map_users
from sociolect.tables import FEATURES
from sociolect.text.annotations import READS

SMALL_BATCHES = {
    "spark.sql.parquet.columnarReaderBatchSize": "128",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "1024",
}
"""Settings for reading counts, whose rows are a thousand times the size of a post."""


def featurize_users(posts: DataFrame, featuriser: Featuriser, lang: str | None) -> DataFrame:
    """One row a user, in the features schema."""
    count = partial(features_batch, featuriser, lang)
    return map_users(needed_columns(posts, featuriser), count, FEATURES, featuriser.max_posts)


def pack_users(posts: DataFrame, featuriser: Featuriser, lang: str | None) -> DataFrame:
    """One row a user, packed for training."""
    count = partial(packed_batch, featuriser, lang)
    return map_users(needed_columns(posts, featuriser), count, PACKED, featuriser.max_posts)


def needed_columns(posts: DataFrame, featuriser: Featuriser) -> DataFrame:
    """Spark cannot prune columns through mapInArrow, so send only those that the featuriser reads."""
    annotations = [name for name in READS if featuriser.annotator and name in posts.columns]
    return posts.select("user_id", "lang", "text", *annotations)
