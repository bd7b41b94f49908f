"""Opening a table of embeddings."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.encoder.spark.embedding import (
    USER_EMBEDDINGS,
)
from sociolect.errors import DataError, SettingsError
from sociolect.runtime.parquet import read_table
from sociolect.runtime.publishing import find_result, read_record
from sociolect.runtime.storage import Place
from sociolect.tables import EMBEDDING, ENCODER_ID


@dataclass(frozen=True)
class Embeddings:
    """A row for each user, with `user_id`, `embedding` and `encoder_id`."""

    rows: DataFrame
    encoder_id: str


def open_embeddings(spark: SparkSession, location: str) -> Embeddings:
    """The table that --embeddings names, if it has one row for each user, all from one encoder."""
    place = find_result(spark, location, "--embeddings", "embeddings")
    columns = ["user_id", EMBEDDING.name, ENCODER_ID.name]
    table = read_table(place, columns, "embeddings")
    if "post_id" in table.columns:
        raise SettingsError(f"--embeddings {place} has a row for each post. Run embed with --level user.")
    if record := read_record(place):
        return Embeddings(table.select(columns), record["encoder_id"])
    ids = [row[0] for row in table.select(ENCODER_ID.name).distinct().limit(2).collect()]
    if len(ids) > 1:
        raise SettingsError(
            f"--embeddings {place} mixes the encoders {ids[0]} and {ids[1]}. Embed all users anew."
        )
    if not ids or not table.groupBy("user_id").count().where("count > 1").isEmpty():
        raise DataError(
            f"--embeddings {place} must have one row for each user, and is empty or repeats some."
        )
    return Embeddings(table.select(columns), ids[0])


def read_previous(place: Place, out: Place, encoder_id: str) -> DataFrame | None:
    """The table that --previous names, if it is of this encoder. It may be the `out` that is still to come."""
    if not place.exists():
        if place == out:  # A nightly job's first night.
            return None
        raise SettingsError(f"--previous {place} does not exist. Leave it out to embed everyone.")
    previous = read_table(place, USER_EMBEDDINGS.names, "embeddings")
    if other := previous.where(F.col("encoder_id") != encoder_id).select("encoder_id").first():
        raise SettingsError(
            f"--previous {place} is from the encoder {other[0]}, and this job's is {encoder_id}. Use the "
            "same --encoder, --max-tokens, --windows and --embed-posts, or leave out --previous to embed "
            "everyone anew."
        )
    return previous
