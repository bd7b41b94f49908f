"""`featurize`: each user's feature counts."""

from pyspark.sql import SparkSession

from sociolect.inputs.spark.posts import load_posts
from sociolect.runtime.parquet import read_table, write_table
from sociolect.runtime.publishing import Draft, publishes
from sociolect.settings.traits import FeaturizeSettings
from sociolect.traits.features.featuriser import describe_featuriser
from sociolect.traits.spark.features import choose_featuriser, featurize_users, warm_for_counting


@publishes
def featurize(spark: SparkSession, settings: FeaturizeSettings, draft: Draft) -> None:
    """Write the features table."""
    warm_for_counting(spark, settings.lang)
    posts = load_posts(spark, settings, draft)
    posts, featuriser = choose_featuriser(spark, posts, settings, settings.lang)
    draft.record["features"] = describe_featuriser(featuriser)
    with draft.step("counting features"):
        write_table(featurize_users(posts, featuriser, settings.lang), draft.folder)
    draft.counts["users"] = {"out": read_table(draft.folder, [], "features").count()}
