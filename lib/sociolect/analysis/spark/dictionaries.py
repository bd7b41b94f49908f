"""A dictionary's scores for posts in a DataFrame."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from sociolect.analysis.dictionaries.dictionary import ID_COLUMNS, Dictionary
from sociolect.errors import SettingsError
from sociolect.inputs.spark.finding import data_files, read_small_file
from sociolect.runtime.jvm import broadcast
from sociolect.runtime.parquet import spark_schema
from sociolect.runtime.storage import locate
from sociolect.settings.words import Level
from sociolect.text.spark.users import group_by_user


def load_dictionary(spark: SparkSession, location: str, encoding: str) -> Dictionary:
    """Read a dictionary from any file system that Spark can reach."""
    files = data_files(locate(spark, location), "--dictionary")
    if len(files) != 1:
        raise SettingsError(f"--dictionary {location} names {len(files)} files. Name one.")
    return Dictionary.from_bytes(files[0].location, read_small_file(spark, files[0]), encoding)


def score_posts(posts: DataFrame, dictionary: Dictionary, level: Level = "user") -> DataFrame:
    """The scores, lazily. Every post counts, and no user's posts need to fit in memory together."""
    shared = broadcast(posts.sparkSession, dictionary)

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return shared.value.score_batches(batches, level)

    posts = posts.select(*ID_COLUMNS[level], "text")
    posts = group_by_user(posts) if level == "user" else posts
    return posts.mapInArrow(score, spark_schema(dictionary.schema(level)))
