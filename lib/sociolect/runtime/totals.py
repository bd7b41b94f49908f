"""Sums that Python tasks keep while they do other work, right even when Spark runs a task again."""

from typing import Any

from pyspark import AccumulatorParam, TaskContext
from pyspark.sql import SparkSession

from sociolect.runtime.jvm import accumulator

_Sums = dict[tuple[Any, int], tuple[int, Any]]
"""For each key and partition, the attempt that last reported and its sum."""


class Totals:
    """Sums by key, each key from one stage. Tasks call `add`; the driver calls `result` after the action."""

    def __init__(self, spark: SparkSession) -> None:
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
