"""Sums that Python tasks keep while they do other work, right even when Spark runs a task again."""

import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from pyspark import AccumulatorParam, TaskContext
from pyspark.sql import SparkSession

from sociolect.runtime.connect import is_connect
from sociolect.runtime.jvm import accumulator
from sociolect.runtime.storage import Place

_Sums = dict[tuple[Any, int], tuple[int, Any]]
"""For each key and partition, the attempt that last reported and its sum."""


class Totals:
    """Sums by key, each key from one stage. Tasks call `add`; the driver calls `result`, once, after the action.

    Spark Connect has no accumulators, so there the sums pass through the `shared` folder.
    """

    def __init__(self, spark: SparkSession, shared: Place | None = None) -> None:
        if shared and is_connect(spark):
            self._sums: Any = _Files(Path(shared.location, f"_totals-{uuid.uuid4().hex}"))
        else:
            self._sums = accumulator(spark, {}, _LatestAttempt())

    def add(self, amounts: dict[Any, Any]) -> None:
        task = TaskContext.get()
        assert task is not None
        partition, attempt = task.partitionId(), task.taskAttemptId()
        self._sums.add({(key, partition): (attempt, amount) for key, amount in amounts.items()})

    def result(self) -> dict[Any, Any]:
        totals: dict[Any, Any] = {}
        for (key, _), (_, amount) in sorted(self._sums.value.items()):
            totals[key] = totals.get(key, 0) + amount
        return totals


class _LatestAttempt(AccumulatorParam):
    def zero(self, value: _Sums) -> _Sums:
        return {}

    def addInPlace(self, known: _Sums, news: _Sums) -> _Sums:
        for place, (attempt, amount) in news.items():
            earlier_attempt, earlier = known.get(place, (None, 0))
            known[place] = (attempt, earlier + amount if earlier_attempt == attempt else amount)
        return known


class _Files:
    """An accumulator of `_Sums` on a shared disk. Each copy of it in a task keeps its sums in one file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Each task unpickles these anew.
        self._so_far: _Sums = {}
        self._calls = 0
        self._name = ""

    def add(self, news: _Sums) -> None:
        _LatestAttempt().addInPlace(self._so_far, news)
        self._calls += 1
        entries = [
            (key, partition, attempt, np.asarray(amount).tolist())
            for (key, partition), (attempt, amount) in self._so_far.items()
        ]
        self._folder.mkdir(parents=True, exist_ok=True)
        self._name = self._name or uuid.uuid4().hex  # One task may run several functions that count.
        file = self._folder / self._name
        file.write_text(json.dumps({"calls": self._calls, "entries": entries}))
        os.replace(file, file.with_suffix(".json"))

    @property
    def value(self) -> _Sums:
        """For each key and partition, the sum of the attempt that got furthest. Removes the files."""
        sums: _Sums = {}
        reports = [json.loads(file.read_text()) for file in self._folder.glob("*.json")]
        for report in sorted(reports, key=lambda report: report["calls"]):
            for key, partition, attempt, amount in report["entries"]:
                sums[tuple(key), partition] = (
                    attempt,
                    np.array(amount) if isinstance(amount, list) else amount,
                )
        shutil.rmtree(self._folder, ignore_errors=True)
        return sums
