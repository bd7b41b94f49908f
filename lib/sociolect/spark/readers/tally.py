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

from sociolect.formats.records import REJECTED, Reason
from sociolect.spark.readers.source import END_OF_PART, PLACE, Source

_REPORT_SECONDS = 2.0
_AFTER_SHUFFLE = (Reason.DUPLICATE, Reason.DELETED_POST, Reason.NOT_A_POST)
_ORDER = ("file", "from_byte", "line")
REJECTION = [*PLACE.names, "reason"]

Step = Callable[[DataFrame], DataFrame]


@dataclass(frozen=True)
class Tally:
    """`noted` has the first rejected records of each task, with the fields of `REJECTION`."""

    records_in: int
    dropped: Counter[str]
    noted: list[dict[str, Any]]

    @property
    def kept(self) -> int:
        return self.records_in - self.dropped.total()

    def count(self, reasons: Sequence[Reason]) -> int:
        return sum(self.dropped[reason] for reason in reasons)


@dataclass(frozen=True)
class Flow:
    """How records become posts: those without a reason are `tidied`, and then `repeats` marks some more."""

    source: Source
    records: DataFrame
    reasons: tuple[Reason, ...]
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
            posts = _kept(self.repeats(posts).observe(second, *_counts(_AFTER_SHUFFLE)))

        def tally() -> Tally:
            before = _reported(first)
            after = _reported(second) if before and self.repeats else None
            agree = before and (not self.repeats or (after and after["rows"] == _tally(before, None).kept))
            if before and agree and before["rows"] and self._is_whole(before):
                return _tally(before, after)
            return self.counted(posts if before is None else None)

        return posts, tally

    def counted(self, unused: DataFrame | None = None) -> Tally:
        """Count in a pass of our own. Running the `unused` frame frees whoever waits for its report."""
        if unused is not None:
            unused.limit(0).collect()
        before = self.records.agg(*self._measures()).collect()[0].asDict()
        if not self.repeats:
            return _tally(before, None)
        marked = self.repeats(self.tidied(_kept(self.records)))
        return _tally(before, marked.agg(*_counts(_AFTER_SHUFFLE)).collect()[0].asDict())

    def is_empty(self) -> bool:
        return _kept(self.records).where(F.col("text").isNotNull()).select().isEmpty()

    def rejected(self) -> DataFrame:
        return self.records.where(F.col("reason").isin(*map(str, REJECTED))).select(*REJECTION)

    def _measures(self) -> list[Column]:
        if self.source.parts is None:
            return _counts(self.reasons)
        is_noted = F.col("is_noted") & (F.col("reason") != Reason.EXCLUDED_USER.value)
        # As JSON, because Spark 3.5 hands only plain values from an observation to Python.
        noted = F.to_json(F.collect_list(F.when(is_noted, F.struct(*REJECTION)))).alias("noted")
        return [*_counts([*self.reasons, END_OF_PART]), noted]

    def _is_whole(self, before: dict[str, Any]) -> bool:
        if self.source.parts is None:  # Parquet's footers give this, without a column being read.
            return before["rows"] == self.source.records.count()
        return before[END_OF_PART] == self.source.parts


def _kept(records: DataFrame) -> DataFrame:
    return records.where(F.col("reason").isNull())


def _counts(reasons: Sequence[str]) -> list[Column]:
    return [F.expr("count(1) as rows"), *(F.expr(f"count_if(reason = '{why}') as {why}") for why in reasons)]


def _tally(before: dict[str, Any], after: dict[str, Any] | None) -> Tally:
    dropped = Counter({str(why): before.get(why, 0) + (after or {}).get(why, 0) for why in Reason})
    noted = sorted(
        json.loads(before.get("noted", "[]")), key=lambda row: [row.get(name, 0) for name in _ORDER]
    )
    return Tally(before["rows"] - before.get(END_OF_PART, 0), +dropped, noted)


def _reported(observation: Observation) -> dict[str, Any] | None:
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
    return reports[0] if reports else None
