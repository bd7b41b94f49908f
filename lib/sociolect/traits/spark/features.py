"""Counting each user's features on the executors."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from sociolect.runtime.distributed import make_shards
from sociolect.runtime.session import configured
from sociolect.runtime.shards import Shards
from sociolect.runtime.warming import warm_worker
from sociolect.settings.linguistics import FAMILIES
from sociolect.settings.traits import FeatureOptions
from sociolect.tables import FEATURES
from sociolect.text.spark.users import map_users
from sociolect.traits.features.featuriser import Featuriser, rehearse
from sociolect.traits.features.rows import features_batch, read_features
from sociolect.traits.features.shards import UserShard, even_batches, for_training, posts_shards
from sociolect.xrce.annotations import READS
from sociolect.xrce.spark.annotators import with_annotator

_SMALL_BATCHES = {
    "spark.sql.parquet.columnarReaderBatchSize": "128",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "128",
}  # For reading counts, whose rows are a thousand times the size of a post.
_USERS_A_PARTITION, _FEWEST_PARTITIONS = 2000, 4


def warm_for_counting(spark: SparkSession, lang: str | None) -> None:
    """Have a worker load what counting needs, while the driver opens the posts."""
    warm_worker(spark, partial(rehearse, lang))


def featurize_users(posts: DataFrame, featuriser: Featuriser, lang: str | None) -> DataFrame:
    """One row a user, in the features schema."""
    count = partial(features_batch, featuriser, lang)
    return map_users(needed_columns(posts, featuriser), count, FEATURES, featuriser.max_posts)


def shards_of_posts(
    posts: DataFrame, n_users: int, featuriser: Featuriser, lang: str | None, cleanup: ExitStack
) -> Shards[UserShard]:
    """The posts of about `n_users`, in shards that depend on those users alone."""

    def make(batches: Iterable[pa.RecordBatch]) -> Iterator[UserShard]:
        for users in even_batches(batches, featuriser.max_posts):
            yield from map(for_training, posts_shards(users, featuriser, lang))

    return make_shards(_by_user(needed_columns(posts, featuriser), n_users), make, cleanup)


def shards_of_features(
    rows: DataFrame, n_users: int, featuriser: Featuriser, cleanup: ExitStack
) -> Shards[UserShard]:
    """The same, from a features table."""

    def make(batches: Iterable[pa.RecordBatch]) -> Iterator[UserShard]:
        return (read_features(batch, featuriser.n_columns) for batch in batches if len(batch))

    with configured(rows.sparkSession, _SMALL_BATCHES):
        return make_shards(_by_user(rows, n_users), make, cleanup)


def _by_user(rows: DataFrame, n_users: int) -> DataFrame:
    partitions = max(n_users // _USERS_A_PARTITION, _FEWEST_PARTITIONS)
    return rows.repartition(partitions, "user_id").sortWithinPartitions("user_id")


def needed_columns(posts: DataFrame, featuriser: Featuriser) -> DataFrame:
    """Spark cannot prune columns through mapInArrow, so send only those that the featuriser reads."""
    annotations = [name for name in READS if featuriser.annotator and name in posts.columns]
    return posts.select("user_id", "lang", "text", *annotations)


def choose_featuriser(
    spark: SparkSession, posts: DataFrame, options: FeatureOptions, lang: str | None
) -> tuple[DataFrame, Featuriser]:
    """The featuriser of the recipe, and the posts with whatever annotations it needs from Spark."""
    if options.recipe != "xrce":
        return posts, Featuriser(options.max_posts)
    posts, annotator = with_annotator(spark, posts, options, lang)
    families = tuple(family for family in FAMILIES if family not in options.without)
    return posts, Featuriser(options.max_posts, annotator, families)
