"""What a reader hands on."""

from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame

from sociolect.inputs.batches import RECORDS

END_OF_PART = "end_of_part"
"""The `reason` of a row that is no record. A task ends with one for each file, to show that all were seen."""

NOTED_RECORDS = RECORDS.append(pa.field("is_noted", pa.bool_()))
"""`is_noted` marks the first rejected records of a task: few enough to travel with the counts."""


@dataclass(frozen=True)
class Source:
    """A row for each record. `records` has the columns of `RECORDS`, with a `reason` if it is no post."""

    records: DataFrame
    formats: tuple[str, ...]
    may_have_post_ids: bool
    notes: tuple[str, ...] = ()
    """Lines that tell the user how it is read."""
    may_have_account_notices: bool = False
    has_a_post: bool = False
    """Whether one has been seen already."""
    is_compressed: bool = False
    parts: int | None = None
    """For files, how many `END_OF_PART` rows there are."""
    rows: DataFrame | None = None
    """For a table, the table itself, whose rows can be counted without being read."""
    extra_columns: tuple[str, ...] = ()
    is_skewed: bool = False
    """Whether one account has so many posts that they must not all go to one task."""
    is_ours: bool = False
    """Whether sociolect wrote it, so that it needs no tidying."""
