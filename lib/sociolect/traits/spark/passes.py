"""Summing a function over the labelled users' counts, on the executors."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame

from sociolect.runtime.jvm import broadcast, task_slots
from sociolect.traits.features.featuriser import Featuriser
from sociolect.traits.features.rows import read_features
from sociolect.traits.fit.passes import Shard, Sums

_MOST_TASKS = 64  # Each hands the driver a matrix the size of the model, several times over.


class SparkPasses:
    """Passes over the rows of `user_ids` in a table of packed counts or of features."""

    def __init__(self, rows: DataFrame, user_ids: pa.Array, featuriser: Featuriser) -> None:
        self._spark, self._featuriser = rows.sparkSession, featuriser
        unread = [name for name in rows.columns if name.startswith("excerpt_") or name == "vocabulary"]
        self._rows = rows.drop(*unread).coalesce(min(task_slots(self._spark), _MOST_TASKS))
        self._positions = broadcast(self._spark, pd.Index(user_ids.to_pylist()))
        self._fixed: tuple[Any, Any] = (None, None)

    def __call__(self, function: Callable[[Shard, Any, Any], Sums], fixed: Any, varying: Any = None) -> Sums:
        if self._fixed[0] is not fixed:
            self._fixed = (fixed, broadcast(self._spark, fixed))
        positions, featuriser = self._positions, self._featuriser
        same, changing = self._fixed[1], broadcast(self._spark, varying)

        def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            total: Sums = []
            for batch in batches:
                users = positions.value.get_indexer(batch["user_id"].to_pylist())
                if (users >= 0).any():
                    rows = pa.table(batch if (users >= 0).all() else batch.filter(users >= 0))
                    shard = Shard(read_features(rows, "", featuriser), users[users >= 0])
                    total = _added(total, function(shard, same.value, changing.value))
            if total:
                np.savez(file := io.BytesIO(), *total)
                yield pa.record_batch({"sums": [file.getvalue()]})

        # Kept on the executors and fetched one by one, so that the driver holds one task's sums at a time.
        sums = self._rows.mapInArrow(add_up, "sums binary").persist(StorageLevel.DISK_ONLY)
        try:
            sums.count()
            total: Sums = []
            for row in sums.toLocalIterator():
                total = _added(total, list(np.load(io.BytesIO(row.sums)).values()))
            return total
        finally:
            sums.unpersist()
            changing.destroy()


def _added(total: Sums, more: Sums) -> Sums:
    for mine, theirs in zip(total, more, strict=False):
        mine += theirs
    return total or more
