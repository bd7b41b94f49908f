"""Counting records while the caller's own job reads them, with a pass of our own only if that fails.

Spark reports an observation once, for the first action, which may have read only some rows, or some twice.
So what was observed is believed only if it agrees with an independent total.
"""

import json
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, Observation
from pyspark.sql import functions as F

from sociolect.inputs.batches import PLACE
from sociolect.inputs.counts import Tally
from sociolect.inputs.records import REJECTED, Reason
from sociolect.inputs.spark.selection import LISTED
from sociolect.inputs.spark.source import END_OF_PART, Source
from sociolect.runtime.connect import is_connect

REJECTION = [*PLACE.names, "reason"]
_REPORT_SECONDS = 2.0
_REASONS = (*map(str, Reason), END_OF_PART)

Step = Callable[[DataFrame], DataFrame]
Measured = dict[str, Any]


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
        if is_connect(self.records.sparkSession):  # Its client cannot join an observed frame to itself.
            return self.posts(), self.counted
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
                    return _tally(before)
                if (after := _reported(second)) and after["rows"] == _tally(before).kept:
                    return _tally(before).then(_reasons(after))
            return self.counted()

        return posts, tally

    def counted(self) -> Tally:
        """Count in a pass of our own."""
        before = _tally(self.records.agg(*self._measures()).collect()[0].asDict())
        if not self.repeats or not before.kept:
            return before
        marked = self.repeats(self.tidied(_kept(self.records)))
        return before.then(_reasons(marked.agg(*_counts()).collect()[0].asDict()))

    def is_empty(self) -> bool:
        return _kept(self.records).where(F.col("text") != "").isEmpty()

    def rejected(self) -> DataFrame:
        return self.records.where(_is_rejected()).select(*REJECTION)

    def _measures(self) -> list[Column]:
        measures = [*_counts(), F.max("unreadable_time").alias("unreadable_time")]
        if LISTED in self.records.columns:
            measures.append(F.to_json(F.collect_set(LISTED)).alias("excluded"))
        if "is_noted" in self.records.columns:
            noted = F.when(F.col("is_noted") & _is_rejected(), F.struct(*REJECTION))
            measures.append(F.to_json(F.collect_list(noted)).alias("noted"))
        return measures

    def _is_whole(self, measured: Measured) -> bool:
        if self.source.rows is not None:  # Parquet's footers give this, without a column being read.
            return measured.get("rows") == self.source.rows.count()
        return _reasons(measured)[END_OF_PART] == self.source.parts


def _is_rejected() -> Column:
    return F.col("reason").isin(*map(str, REJECTED))


def _kept(records: DataFrame) -> DataFrame:
    return records.where(F.col("reason").isNull())


def _counts() -> list[Column]:
    """Spark interprets each observed aggregate for each row, so one histogram counts all the reasons.

    It is exact, having more bins than values. Spark 3.5 hands only plain values to Python, hence JSON.
    """
    position = f"cast(array_position(array{_REASONS}, reason) - 1 as double)"
    histogram = f"to_json(histogram_numeric({position}, {2 * len(_REASONS)}))"
    return [F.expr("count(1)").alias("rows"), F.expr(histogram).alias("reasons")]


def _reasons(measured: Measured) -> Counter[str]:
    counts: Counter[str] = Counter()
    for bar in json.loads(measured.get("reasons") or "[]"):
        counts[_REASONS[round(bar["x"])]] += round(bar["y"])
    return counts


def _tally(measured: Measured) -> Tally:
    dropped = _reasons(measured)
    records = measured["rows"] - dropped.pop(END_OF_PART, 0)
    noted = json.loads(measured.get("noted") or "[]")
    noted.sort(key=lambda row: (row["file"], row.get("from_byte", 0), row.get("line", 0)))
    excluded = frozenset(json.loads(measured.get("excluded") or "[]"))
    return Tally(records, dropped, noted, excluded, measured.get("unreadable_time"))


def _reported(observation: Observation) -> Measured | None:
    """What was observed; None if no action has reported, for which `get` would wait for ever."""
    reports: list[Measured] = []

    def wait() -> None:
        try:
            reports.append(observation.get)
        except Py4JError, PySparkException:  # Spark optimised the observation away, or the action failed.
            reports.append({})

    waiter = threading.Thread(target=wait, daemon=True)
    waiter.start()
    waiter.join(_REPORT_SECONDS)
    return reports[0] if reports else None
