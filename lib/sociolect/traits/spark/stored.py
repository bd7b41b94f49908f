"""Opening the results of other commands: models and embeddings."""

from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import SparkSession

from sociolect.runtime.publishing import find_result
from sociolect.traits.storage.manifest import MANIFEST, ModelManifest, read_manifest


@dataclass(frozen=True)
class StoredModel:
    """A checked model folder, on the driver's disk."""

    folder: Path
    manifest: ModelManifest


def open_model(spark: SparkSession, location: str) -> StoredModel:
    place = find_result(spark, location, "--model", "model")
    # Whatever else the flag may name, it is not downloaded.
    folder = place.download() if (place / MANIFEST).exists() else Path(place.location)
    return StoredModel(folder, read_manifest(folder, place.location))
