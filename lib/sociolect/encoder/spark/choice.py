"""Finding the encoder that a job's settings mean."""

from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from sociolect.encoder.folder import Encoder
from sociolect.encoder.sources import EncoderSource, assemble, default_encoder, hub_name, manifest_changes
from sociolect.runtime.storage import locate, scratch_folder
from sociolect.settings.encoder import EncoderOptions
from sociolect.text.spark.languages import language_shares


def open_encoder(
    spark: SparkSession, settings: EncoderOptions, posts: DataFrame, lang: str | None
) -> Encoder:
    """The named encoder, or the default one for these posts, on the driver's disk."""
    name = settings.encoder
    source = _source(spark, name) if name else default_encoder(language_shares(posts, lang))
    tokenizer = _source(spark, settings.encoder_tokenizer) if settings.encoder_tokenizer else None
    if name and isinstance(source, Path):
        name = str(locate(spark, name))
    return assemble(source, scratch_folder(), tokenizer, name=name, **manifest_changes(settings))


def describe(encoder: Encoder) -> dict[str, Any]:
    """The encoder, for a job's record."""
    return {"encoder_id": encoder.id, "encoder": {"name": encoder.name, **encoder.manifest.entries()}}


def _source(spark: SparkSession, name: str) -> EncoderSource:
    place = locate(spark, name)
    return Path(place.download()) if place.exists() else hub_name(name)
