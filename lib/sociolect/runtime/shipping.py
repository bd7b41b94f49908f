"""Getting a folder from the driver to the executors, which may have no shared disk and no model hub."""

import tarfile
import uuid
from pathlib import Path
from weakref import WeakKeyDictionary

from pyspark.sql import SparkSession

from sociolect.runtime.jvm import Shipped, add_archive, is_local
from sociolect.runtime.storage import scratch_folder

_SHIPPED: WeakKeyDictionary[SparkSession, dict[str, Shipped]] = WeakKeyDictionary()


def ship(spark: SparkSession, folder: Path, content_id: str) -> Shipped:
    """Make a local folder readable by tasks. Folders with one `content_id` travel once a session."""
    if is_local(spark):
        return Shipped(str(folder.resolve()))
    shipped = _SHIPPED.setdefault(spark, {})
    if content_id not in shipped:
        archive = scratch_folder() / f"sociolect-{uuid.uuid4().hex}.tar"
        with tarfile.open(archive, "w", dereference=True) as tar:  # The hub's cache is made of links.
            for entry in folder.iterdir():
                tar.add(entry, entry.name)
        shipped[content_id] = add_archive(spark, archive)
    return shipped[content_id]
