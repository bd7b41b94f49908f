"""Model folders on any storage."""

from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import SparkSession

from sociolect.runtime.permissions import set_readers
from sociolect.runtime.publishing import find_result
from sociolect.runtime.storage import Place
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


def upload_model(folder: Path, manifest: ModelManifest, to: Place) -> None:
    """Copy a model folder. Unless it is shareable, only its owner can read it, from before the first byte."""
    (to / MANIFEST).write_bytes(b"")
    set_readers(to, private=True)
    to.upload(folder)
    set_readers(to, private=not manifest.shareable)
