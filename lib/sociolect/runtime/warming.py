"""Doing slow first steps, on the driver and in a Python worker, while the JVM is busy with its own."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from weakref import WeakSet

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from sociolect.runtime.jvm import is_local, task_slots

_WARMED: WeakSet[SparkSession] = WeakSet()


@contextmanager
def importing(module: str) -> Iterator[None]:
    """Import `module` meanwhile. A failure is ignored, since the caller meets it again on importing it."""
    with ThreadPoolExecutor(1) as pool:
        # Connect's client has no JVM to wait for, and is busy importing the same libraries.
        if "SPARK_REMOTE" not in os.environ:
            pool.submit(import_module, module)
        yield


def warm_worker(spark: SparkSession, rehearse: Callable[[], object]) -> threading.Thread | None:
    """In a local session's first job, have a worker `rehearse` meanwhile, and so import and load what tasks need.

    Spark keeps the worker for the next task. A failure is ignored, since that task meets it again.
    """
    if spark in _WARMED or not is_local(spark) or task_slots(spark) < 2:
        return None
    _WARMED.add(spark)

    def task(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        rehearse()
        yield from batches

    def run() -> None:
        with suppress(Py4JError, PySparkException, OSError):
            one_row = spark.range(1, numPartitions=1)
            one_row.mapInArrow(task, one_row.schema).collect()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread
