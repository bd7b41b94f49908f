"""Opening the files of posts, on the driver and on the executors, whatever they are stored on."""

import re
from dataclasses import dataclass
from typing import IO

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from sociolect.inputs.posts import Open
from sociolect.runtime.hadoop import Access, start_hadoop
from sociolect.runtime.jvm import driver_hadoop, executor_jars, hadoop_access
from sociolect.runtime.storage import Place

_JVM_PROPERTIES = {"java_home": "java.home", "class_path": "java.class.path"}


@dataclass(frozen=True)
class TaskOpener:
    """Opens files inside tasks. Without `access`, they are on a disk that the executors have mounted."""

    access: Access | None

    def columns(self) -> list[Column]:
        """What a task's input must hold, beside its own columns: how its executor's JVM was started."""
        return [
            F.expr(f"reflect('java.lang.System', 'getProperty', '{key}')").alias(name)
            for name, key in _JVM_PROPERTIES.items()
            if self.access
        ]

    def for_batch(self, batch: pa.RecordBatch) -> Open:
        if self.access is None:
            return _open_mounted
        java_home, class_path = (batch[name][0].as_py() for name in _JVM_PROPERTIES)
        return start_hadoop(self.access, java_home, f"{class_path}:{executor_jars()}").open


def openers(place: Place) -> tuple[Open, TaskOpener]:
    """How the driver opens the files at `place`, and how tasks do."""
    if mounted_path(place.location).startswith("/"):
        return _open_mounted, TaskOpener(None)
    return driver_hadoop(place.spark).open, TaskOpener(hadoop_access(place.spark))


def mounted_path(location: str) -> str:
    """Databricks mounts its volumes and DBFS on every machine. Any other location stays as it is."""
    return re.sub("^dbfs:/+", "/dbfs/", re.sub("^dbfs:/+Volumes/", "/Volumes/", location))


def _open_mounted(location: str) -> IO[bytes]:
    return open(mounted_path(location), "rb")
