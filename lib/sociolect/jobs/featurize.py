"""`featurize`: each user's feature counts."""

from typing import Any

from pyspark.sql import DataFrame, SparkSession

from sociolect.features.featuriser import Featuriser
from sociolect.jobs.annotators import with_annotator
from sociolect.jobs.inputs import load_posts
from sociolect.jobs.publishing import Draft, publishes
from sociolect.settings.linguistics import FAMILIES
from sociolect.settings.traits import FeatureOptions, FeaturizeSettings
from sociolect.spark.parquet import read_table, write_table
from sociolect.stages.features import featurize_users
from sociolect.text.annotator import Annotator


@publishes
def featurize(spark: SparkSession, settings: FeaturizeSettings, draft: Draft) -> None:
    """Write the features table."""
    posts = load_posts(spark, settings, draft)
    posts, featuriser = choose_featuriser(spark, posts, settings, settings.lang)
    draft.record["features"] = describe_featuriser(featuriser)
    with draft.step("counting features"):
        write_table(featurize_users(posts, featuriser, settings.lang), draft.folder)
    draft.counts["users"] = {"out": read_table(draft.folder, [], "features").count()}


def choose_featuriser(
    spark: SparkSession, posts: DataFrame, options: FeatureOptions, lang: str | None
) -> tuple[DataFrame, Featuriser]:
    """The featuriser of the recipe, and the posts with whatever annotations it needs from Spark."""
    if options.recipe != "xrce":
        return posts, Featuriser(options.max_posts)
    posts, annotator = with_annotator(spark, posts, options, lang)
    families = tuple(family for family in FAMILIES if family not in options.without)
    return posts, Featuriser(options.max_posts, annotator, families)


def describe_featuriser(featuriser: Featuriser) -> dict[str, Any]:
    """What a features table or a model records."""
    return {
        "max_posts": featuriser.max_posts,
        "annotator": featuriser.annotator.description if featuriser.annotator else None,
        "families": list(featuriser.families),
    }


def recorded_featuriser(described: dict[str, Any], annotator: Annotator | None) -> Featuriser:
    """The inverse of `describe_featuriser`."""
    return Featuriser(described["max_posts"], annotator, tuple(described["families"]))
