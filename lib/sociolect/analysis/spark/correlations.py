"""Correlations for posts in a DataFrame. The executors count and sum; the driver gets one row for each feature."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.analysis.correlations.labels import study_labels
from sociolect.analysis.correlations.passes import ENOUGH_SUPPORT, ROW, SUPPORT, USERS, add_to
from sociolect.analysis.correlations.statistics import CORRELATIONS
from sociolect.analysis.correlations.study import Correlations, NoMatch, Study, run_study
from sociolect.inputs.spark.labels import load_labels, no_match
from sociolect.runtime.jvm import broadcast, task_slots
from sociolect.runtime.parquet import spark_schema
from sociolect.settings.words import CorrelateSettings
from sociolect.tables import Labels
from sociolect.text.batches import UserBatch, whole_users

_BLOCKS = pa.schema({"key": pa.string(), "start": pa.int64(), "matrix": pa.binary()})
_BLOCK_CELLS = 2**18
_PARTITIONS_A_SLOT, _USERS_A_PARTITION = 2, 5_000


def load_study_labels(spark: SparkSession, settings: CorrelateSettings) -> tuple[Labels, tuple[str, ...]]:
    """The labels with both the targets and the controls, and the names of the targets."""
    return study_labels(partial(load_labels, spark, settings.labels), settings)


def correlate_frame(posts: DataFrame, study: Study) -> Correlations:
    """`posts` has `user_id`, `lang` and `text`. It is read once, and kept on the executors' disks meanwhile."""
    spark, user_ids = posts.sparkSession, study.labels.table["user_id"].to_numpy()
    rows = pd.DataFrame({"user_id": user_ids, ROW: np.arange(len(user_ids))})
    labelled = posts.select("user_id", "lang", "text").join(
        F.broadcast(spark.createDataFrame(rows, f"user_id string, {ROW} long")), "user_id"
    )
    # Each partition gives sums for every feature, so there are few; Spark spills a large one as it sorts.
    n_partitions = max(_PARTITIONS_A_SLOT * task_slots(spark), len(user_ids) // _USERS_A_PARTITION)
    grouped = labelled.repartition(n_partitions, ROW).sortWithinPartitions(ROW)
    grouped = grouped.persist(StorageLevel.DISK_ONLY)
    try:
        return run_study(study, _Executors(grouped, study.options.max_posts))
    except NoMatch:
        raise no_match(study.labels, posts) from None
    finally:
        grouped.unpersist()


def as_frame(spark: SparkSession, correlations: Correlations) -> DataFrame:
    """The table of correlations as a DataFrame."""
    rows = correlations.table.to_pandas()
    frame = spark.createDataFrame(rows, spark_schema(CORRELATIONS))
    return frame.withColumn("p_robust", F.nanvl("p_robust", F.lit(None)))  # pandas has no null among floats.


@dataclass(frozen=True)
class _Executors:
    """`posts` has each user's posts together."""

    posts: DataFrame
    cap: int

    def collect(self, function: Callable[[UserBatch], pa.RecordBatch]) -> pa.Table:
        return pa.Table.from_pandas(self._map(function, iter, USERS).toPandas(), USERS)

    def supported(self, function: Callable[[UserBatch], pa.Table]) -> pa.Table:
        rows = self._map(
            function, lambda tables: (b for table in tables for b in table.to_batches()), SUPPORT
        )
        summed = rows.groupBy("lang", "feature").agg(F.sum("support").alias("support"))
        return pa.Table.from_pandas(summed.where(F.col("support") >= ENOUGH_SUPPORT).toPandas(), SUPPORT)

    def total(self, function: Callable[[UserBatch], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        blocks = self._map(function, _as_blocks, _BLOCKS).repartition("key", "start")
        # Sorted by content too, so that rounding does not depend on which task finished first.
        summed = blocks.sortWithinPartitions(*_BLOCKS.names).mapInArrow(_add_blocks, spark_schema(_BLOCKS))
        return {
            name: np.vstack([np.load(io.BytesIO(row["matrix"])) for row in rows])
            for name, rows in groupby(sorted(summed.collect()), lambda row: row["key"])
        }

    def _map(
        self,
        function: Callable[[UserBatch], Any],
        finish: Callable[[Iterator[Any]], Iterator[pa.RecordBatch]],
        schema: pa.Schema,
    ) -> DataFrame:
        """What `finish` makes of each partition's results. `function` holds the labels, so it is broadcast."""
        shared, cap = broadcast(self.posts.sparkSession, function), self.cap

        def apply(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return finish(map(shared.value, whole_users(batches, cap)))

        return self.posts.mapInArrow(apply, spark_schema(schema))


def _as_blocks(sums: Iterator[dict[str, np.ndarray]]) -> Iterator[pa.RecordBatch]:
    """A partition's totals, cut into blocks of features that different tasks can add up."""
    totals: dict[str, np.ndarray] = reduce(add_to, sums, {})
    for name, matrix in totals.items():
        step = _BLOCK_CELLS // matrix.shape[1] + 1
        for start in range(0, max(len(matrix), 1), step):
            yield _block(name, start, matrix[start : start + step])


def _add_blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    rows = (row for batch in batches for row in batch.to_pylist())
    for (name, start), parts in groupby(rows, lambda row: (row["key"], row["start"])):
        yield _block(name, start, reduce(np.add, (np.load(io.BytesIO(part["matrix"])) for part in parts)))


def _block(name: str, start: int, matrix: np.ndarray) -> pa.RecordBatch:
    np.save(file := io.BytesIO(), matrix)
    return pa.record_batch([[name], [start], [file.getvalue()]], schema=_BLOCKS)
