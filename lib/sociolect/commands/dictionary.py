"""`dictionary`: each user's or post's score in each category."""

from pyspark.sql import SparkSession

from sociolect.analysis.spark.dictionaries import load_dictionary, score_posts
from sociolect.inputs.spark.posts import load_posts
from sociolect.runtime.parquet import read_table, write_table
from sociolect.runtime.publishing import Draft, publishes
from sociolect.settings.words import DictionarySettings


@publishes
def dictionary(spark: SparkSession, settings: DictionarySettings, draft: Draft) -> None:
    """Write the table of scores."""
    loaded = load_dictionary(spark, settings.dictionary, settings.dictionary_encoding)
    draft.record["categories"] = list(loaded.categories)
    with draft.step("counting categories"):
        posts = load_posts(spark, settings, draft, read_once=True)
        write_table(score_posts(posts, loaded, settings.level), draft.folder)
    draft.counts["scores"] = {"out": read_table(draft.folder, [], "scores").count()}
