"""`parse`: the posts table, with each post's annotations."""

from pyspark.sql import SparkSession

from sociolect.inputs.spark.posts import load_posts
from sociolect.runtime.parquet import read_table, write_table
from sociolect.runtime.publishing import Draft, publishes
from sociolect.settings.linguistics import ParseSettings
from sociolect.text.spark.languages import with_user_language
from sociolect.xrce.spark.annotators import with_annotator
from sociolect.xrce.spark.parsing import parse_posts


@publishes
def parse(spark: SparkSession, settings: ParseSettings, draft: Draft) -> None:
    """Annotate every post in its user's language."""
    with draft.step("annotating posts"):
        posts, annotator = with_annotator(spark, load_posts(spark, settings, draft), settings, settings.lang)
        if "annotator" not in posts.columns:
            posts = parse_posts(with_user_language(posts, settings.lang), annotator)
        write_table(posts, draft.folder)
    draft.record["annotator"] = annotator.description
    languages = read_table(draft.folder, ["lang"], "posts").groupBy("lang").count().collect()
    draft.counts["posts_parsed"] = dict(sorted(map(tuple, languages)))
