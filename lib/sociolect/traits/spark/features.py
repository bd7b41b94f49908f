"""Counting each user's features on the executors."""

from functools import partial

from pyspark.sql import DataFrame, SparkSession

from sociolect.settings.linguistics import FAMILIES
from sociolect.settings.traits import FeatureOptions
from sociolect.tables import FEATURES
from sociolect.text.spark.users import map_users
from sociolect.traits.features.featuriser import Featuriser
from sociolect.traits.features.rows import PACKED, features_batch, packed_batch
from sociolect.xrce.annotations import READS
from sociolect.xrce.spark.annotators import with_annotator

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


def choose_featuriser(
    spark: SparkSession, posts: DataFrame, options: FeatureOptions, lang: str | None
) -> tuple[DataFrame, Featuriser]:
    """The featuriser of the recipe, and the posts with whatever annotations it needs from Spark."""
    if options.recipe != "xrce":
        return posts, Featuriser(options.max_posts)
    posts, annotator = with_annotator(spark, posts, options, lang)
    families = tuple(family for family in FAMILIES if family not in options.without)
    return posts, Featuriser(options.max_posts, annotator, families)
