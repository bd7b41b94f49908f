"""Counting records while the caller's own job reads them, with a pass of our own only if that fails.

Spark reports an observation once, for the first action, which may have read only some rows, or some twice.
So what was observed is believed only if it agrees with an independent total.
"""

import json
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, Observation
from pyspark.sql import functions as F

from sociolect.inputs.records import REJECTED, Reason
from sociolect.inputs.spark.source import END_OF_PART, PLACE, Source

REJECTION = [*PLACE.names, "reason"]
_REPORT_SECONDS = 2.0
_REASONS = (*map(str, Reason), END_OF_PART)

Step = Callable[[DataFrame], DataFrame]


@dataclass(frozen=True)
class Tally:
    """`noted` has the first rejected records of each task, with the fields of `REJECTION`."""

    records_in: int
    dropped: Counter[str]
    noted: list[dict[str, Any]]
    parts: int

    @property
    def kept(self) -> int:
        return self.records_in - self.dropped.total()

    def count(self, reasons: Sequence[Reason]) -> int:
        return sum(self.dropped[reason] for reason in reasons)

    def then(self, later: "Tally") -> "Tally":
        """With the drops of a later step."""
        return Tally(self.records_in, self.dropped + later.dropped, self.noted, self.parts)


@dataclass(frozen=True)
class Flow:
    """How records become posts: those without a reason are `tidied`, and then `repeats` marks some more."""

    source: Source
    records: DataFrame
    tidied: Step
    repeats: Step | None

    def posts(self) -> DataFrame:
        """The posts, uncounted."""
        posts = self.tidied(_kept(self.records))
        return _kept(self.repeats(posts)) if self.repeats else posts

    def observed(self) -> tuple[DataFrame, Callable[[], Tally]]:
        """The posts, and a function to call for their tally once they have been used."""
        first, second = Observation(), Observation()
        posts = self.tidied(_kept(self.records.observe(first, *self._measures())))
        if self.repeats:
            posts = _kept(self.repeats(posts).observe(second, *_counts()))

        def tally() -> Tally:
            before = _reported(first)
            if before is None:
                posts.limit(0).collect()  # Any action ends the wait for a report.
            elif self._is_whole(before):
                if not self.repeats:
                    return before
                if (after := _reported(second)) and after.records_in == before.kept:
                    return before.then(after)
            return self.counted()

        return posts, tally

    def counted(self) -> Tally:
        """Count in a pass of our own."""
        before = _tally(self.records.agg(*self._measures()).collect()[0].asDict())
        if not self.repeats or not before.kept:
            return before
        marked = self.repeats(self.tidied(_kept(self.records)))
        return before.then(_tally(marked.agg(*_counts()).collect()[0].asDict()))

    def is_empty(self) -> bool:
        return _kept(self.records).where(F.col("text").isNotNull()).isEmpty()

    def rejected(self) -> DataFrame:
        return self.records.where(F.col("reason").isin(*map(str, REJECTED))).select(*REJECTION)

    def _measures(self) -> list[Column]:
        if self.source.parts is None:
            return _counts()
        is_noted = F.col("is_noted") & (F.col("reason") != Reason.EXCLUDED_USER.value)
        return [*_counts(), F.to_json(F.collect_list(F.when(is_noted, F.struct(*REJECTION)))).alias("noted")]

    def _is_whole(self, tally: Tally) -> bool:
        if self.source.parts is None:  # Parquet's footers give this, without a column being read.
            return tally.records_in == self.source.records.count()
        return tally.parts == self.source.parts


def _kept(records: DataFrame) -> DataFrame:
    return records.where(F.col("reason").isNull())


def _counts() -> list[Column]:
    """Spark interprets each observed aggregate for each row, so one histogram counts all the reasons.

    It is exact, having more bins than values. Spark 3.5 hands only plain values to Python, hence JSON.
    """
    position = f"cast(array_position(array{_REASONS}, reason) - 1 as double)"
    histogram = f"to_json(histogram_numeric({position}, {2 * len(_REASONS)}))"
    return [F.expr("count(1)").alias("rows"), F.expr(histogram).alias("reasons")]


def _tally(measured: dict[str, Any]) -> Tally:
    dropped: Counter[str] = Counter()
    for bar in json.loads(measured.get("reasons") or "[]"):
        dropped[_REASONS[round(bar["x"])]] += round(bar["y"])
    parts = dropped.pop(END_OF_PART, 0)
    noted = json.loads(measured.get("noted") or "[]")
    noted.sort(key=lambda row: (row["file"], row["from_byte"], row.get("line", 0)))
    return Tally((measured.get("rows") or 0) - parts, dropped, noted, parts)


def _reported(observation: Observation) -> Tally | None:
    """What was observed; None if no action has reported, for which `get` would wait for ever."""
    reports: list[dict[str, Any]] = []

    def wait() -> None:
        try:
            reports.append(observation.get)
        except (Py4JError, PySparkException):  # Spark optimised the observation away, or the action failed.
            reports.append({})

    waiter = threading.Thread(target=wait, daemon=True)
    waiter.start()
    waiter.join(_REPORT_SECONDS)
    return _tally(reports[0]) if reports else None
