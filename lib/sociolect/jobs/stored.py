"""Opening the results of other commands: models and embeddings."""

from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from sociolect.bundle.manifest import MANIFEST, Manifest, read_manifest
from sociolect.errors import DataError, SettingsError
from sociolect.jobs.publishing import read_record
from sociolect.spark.parquet import read_table
from sociolect.spark.storage import Place, locate
from sociolect.tables import EMBEDDING, ENCODER_ID


@dataclass(frozen=True)
class StoredModel:
    """A checked model folder, on the driver's disk."""

    folder: Path
    manifest: Manifest


def find_result(spark: SparkSession, location: str, flag: str, part: str) -> Place:
    """What a flag names. The folder of a `run` stands for its `part`."""
    place = locate(spark, location)
    if not (place.exists() or place.files()):
        raise SettingsError(f"{flag} {place} does not exist.")
    record = read_record(place)
    return place / part if record and record["command"] == "run" and (place / part).exists() else place


def open_model(spark: SparkSession, location: str) -> StoredModel:
    place = find_result(spark, location, "--model", "model")
    # Whatever else the flag may name, it is not downloaded.
    folder = place.download() if (place / MANIFEST).exists() else Path(place.location)
    return StoredModel(folder, read_manifest(folder, place.location))


def open_embeddings(spark: SparkSession, location: str) -> tuple[DataFrame, str]:
    """A table of users' embeddings, and its one `encoder_id`."""
    place = find_result(spark, location, "--embeddings", "embeddings")
    columns = ["user_id", EMBEDDING.name, ENCODER_ID.name]
    table = read_table(place, columns, "embeddings")
    if "post_id" in table.columns:
        raise SettingsError(f"--embeddings {place} has a row for each post. Run embed with --level user.")
    if record := read_record(place):
        return table.select(columns), record["encoder_id"]
    ids = [row[0] for row in table.select(ENCODER_ID.name).distinct().limit(2).collect()]
    if len(ids) > 1:
        raise SettingsError(
            f"--embeddings {place} mixes the encoders {ids[0]} and {ids[1]}. Embed all users anew."
        )
    if not ids or not table.groupBy("user_id").count().where("count > 1").isEmpty():
        raise DataError(
            f"--embeddings {place} must have one row for each user, and is empty or repeats some."
        )
    return table.select(columns), ids[0]
