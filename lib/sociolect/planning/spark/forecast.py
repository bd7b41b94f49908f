"""What every dry run shares: the checks of --out, and the list of steps."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from sociolect.runtime.logs import muted
from sociolect.runtime.progress import step
from sociolect.runtime.publishing import (
    Draft,
    RunRecord,
    new_record,
    read_record,
    reusable,
    unwritable,
    without_links,
)
from sociolect.runtime.storage import Place, locate, scratch_folder
from sociolect.settings.base import OutputOptions


@dataclass
class Forecast:
    """The steps that the job of `record` would take, with their seconds."""

    spark: SparkSession
    record: RunRecord
    cleanup: ExitStack
    steps: dict[str, float]
    counts: dict[str, int] = field(default_factory=dict)

    @property
    def out(self) -> str:
        return self.record["out"]

    def add(self, name: str, measure: Callable[[], float]) -> None:
        """Add a step. What the real code says about a sample would only mislead."""
        with step(f"dry run: timing {name}"), muted():
            self.steps[name] = round(measure(), 1)

    def kept(self, rows: DataFrame) -> DataFrame:
        """The rows, on the executors' disks until the dry run ends."""
        self.cleanup.callback(rows.unpersist)
        return rows.persist(StorageLevel.DISK_ONLY)

    def scratch_draft(self) -> Draft:
        """A draft among the driver's temporary files, for what is fitted to a sample."""
        folder = Place(self.spark, str(scratch_folder()))
        self.cleanup.callback(folder.delete)
        return Draft(folder, self.record | {"timings": {}})


def forecast(
    spark: SparkSession,
    command: str,
    settings: Any,
    dry_run: Callable[[SparkSession, Any, Forecast], None],
    seconds_to_start: float,
) -> dict[str, Any]:
    """Refuse what the job would refuse at its start, and have the command's `dry_run` list its steps."""
    assert isinstance(settings, OutputOptions)
    out = without_links(locate(spark, settings.out))
    record = new_record(spark, command, settings, out)
    _check_writable(out)
    would = (
        "keep" if reusable(out, record, settings.overwrite) else "replace" if read_record(out) else "write"
    )
    with ExitStack() as cleanup:
        found = Forecast(spark, record, cleanup, {"starting": round(seconds_to_start, 1)})
        if would != "keep":
            dry_run(spark, settings, found)
    return {
        **record,
        "dry_run": True,
        "would": would,
        "counts": found.counts,
        "steps": found.steps,
        "seconds": round(sum(found.steps.values()), 1),
    }


def _check_writable(out: Place) -> None:
    """Only a disk tells this without a write."""
    if not out.is_local:
        return
    folder = out.parent
    while not folder.exists():
        folder = folder.parent
    if not folder.is_folder():
        raise unwritable(out, "a part of its path is a file")
    if not os.access(folder.location, os.W_OK | os.X_OK):
        raise unwritable(out, "Permission denied")
