"""Shards that stay on the executors, as a persisted DataFrame of pickled objects."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel, TaskContext, cloudpickle
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sociolect.runtime.jvm import broadcast, is_local, task_slots
from sociolect.runtime.shards import LocalShards, Shards, write_shards

ONE_ROW_BATCHES = {"spark.sql.inMemoryColumnarStorage.batchSize": "1"}
"""Settings for working with shards, each of which is one row of many megabytes."""
_SHARDS_A_FETCH = 4
_MOST_SUMMING_TASKS = 64  # Each hands the driver a whole sum.


def make_shards[T](
    rows: DataFrame, make: Callable[[Iterable[pa.RecordBatch]], Iterable[T]], cleanup: ExitStack
) -> Shards[T]:
    """The objects that `make` yields from each partition's batches. They are kept until `cleanup` closes.

    In local mode the executors are this very machine, and its threads are spared the trips through the JVM.
    """
    if not is_local(rows.sparkSession):
        return SparkShards(_computed(rows, make), cleanup)
    shards: LocalShards[T] = LocalShards()
    folder = shards.folder

    def write(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task = TaskContext.get()
        assert task is not None
        write_shards(make(batches), folder, task.partitionId())
        yield from ()

    rows.mapInArrow(write, "nothing boolean").collect()
    return shards


class SparkShards[T]:
    """See `Shards`. Results reach the driver a partition at a time, however many partitions there are."""

    def __init__(self, rows: DataFrame, cleanup: ExitStack) -> None:
        self._rows, self._cleanup = rows, cleanup
        cleanup.callback(rows.unpersist)

    def map[R](self, function: Callable[[T], R | None]) -> Iterator[R]:
        return self._fetched(self._rows, _for_each(function))

    def transform(self, function: Callable[[T], Any]) -> Shards[Any]:
        shared = _sent(self._rows, _for_each(function))
        return SparkShards(_computed(self._rows, _applying(shared)), self._cleanup)

    def total(self, add: Callable[[T, np.ndarray], None], shape: tuple[int, ...]) -> np.ndarray:
        def subtotal(shards: Iterable[T]) -> Iterator[np.ndarray]:
            sums = np.zeros(shape, np.float32)
            for shard in shards:
                add(shard, sums)
            yield sums

        tasks = min(task_slots(self._rows.sparkSession), _MOST_SUMMING_TASKS)
        total = np.zeros(shape, np.float32)
        for sums in self._fetched(self._rows.coalesce(tasks), subtotal):
            total += sums
        return total

    def on_driver(self) -> LocalShards[T]:
        # A partition of wordy users could pass Spark's limit on results, so a few shards come at a time.
        numbered = self._rows.withColumn("number", F.monotonically_increasing_id())
        small = numbered.repartitionByRange(self._rows.count() // _SHARDS_A_FETCH + 1, "number")
        return LocalShards(_objects(small.sortWithinPartitions("number")))

    def _fetched[R](self, rows: DataFrame, function: Callable[[Iterable[T]], Iterable[R]]) -> Iterator[R]:
        shared = _sent(rows, function)
        results = _computed(rows, _applying(shared))
        try:
            yield from _objects(results)
        finally:
            results.unpersist()
            shared.destroy()


def _sent(rows: DataFrame, function: Callable[..., Any]) -> Any:
    """A broadcast of the pickled function. Spark's own pickler for broadcasts cannot send a closure."""
    return broadcast(rows.sparkSession, cloudpickle.dumps(function))


def _for_each[T, R](function: Callable[[T], R | None]) -> Callable[[Iterable[T]], Iterable[R]]:
    return lambda shards: (result for result in map(function, shards) if result is not None)


def _applying(shared: Any) -> Callable[[Iterable[pa.RecordBatch]], Iterable[Any]]:
    def apply(batches: Iterable[pa.RecordBatch]) -> Iterable[Any]:
        shards = (pickle.loads(cell.as_buffer()) for batch in batches for cell in batch["shard"])
        return pickle.loads(shared.value)(shards)

    return apply


def _computed(rows: DataFrame, make: Callable[[Iterable[pa.RecordBatch]], Iterable[Any]]) -> DataFrame:
    """A row for each object that `make` yields, computed now on all executors at once."""

    def as_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for each in make(batches):
            yield pa.record_batch({"shard": [pickle.dumps(each, pickle.HIGHEST_PROTOCOL)]})

    results = rows.mapInArrow(as_rows, "shard binary").persist(StorageLevel.DISK_ONLY)
    results.count()
    return results


def _objects(rows: DataFrame) -> Iterator[Any]:
    return (pickle.loads(row.shard) for row in rows.toLocalIterator())
