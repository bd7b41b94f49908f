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
    encoder = assemble(
        _source(spark, settings.encoder)
        if settings.encoder
        else default_encoder(language_shares(posts, lang)),
        scratch_folder(),
        _source(spark, settings.encoder_tokenizer) if settings.encoder_tokenizer else None,
        **manifest_changes(settings),
    )
    if settings.encoder and "://" in settings.encoder:
        return Encoder(encoder.folder, settings.encoder)  # Not the name of its temporary copy.
    return encoder


def describe(encoder: Encoder) -> dict[str, Any]:
    """The encoder, for a job's record."""
    return {"encoder_id": encoder.id, "encoder": {"name": encoder.name, **encoder.manifest.entries()}}


def _source(spark: SparkSession, name: str) -> EncoderSource:
    place = locate(spark, name)
    return Path(place.download()) if place.exists() else hub_name(name)
