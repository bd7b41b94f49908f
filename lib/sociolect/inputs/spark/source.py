"""What a reader hands on."""

from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame

from sociolect.tables import POSTS

END_OF_PART = "end_of_part"
"""The `reason` of a row that is no record: it follows a file's last, to show that all were seen."""

PLACE = pa.schema([("file", pa.string()), ("line", pa.int64()), ("from_byte", pa.int64())])
RECORDS = pa.schema(
    [*POSTS, ("version", pa.int64()), ("reason", pa.string()), *PLACE, ("is_noted", pa.bool_())]
).remove_metadata()
"""`is_noted` marks the first rejected records of a file: few enough to travel with the counts."""


@dataclass(frozen=True)
class Source:
    """A row for each record. `records` has the columns of `RECORDS`, with a `reason` if it is no post."""

    records: DataFrame
    formats: tuple[str, ...]
    may_have_post_ids: bool
    may_have_withdrawals: bool = False
    has_a_post: bool = False
    """Whether one has been seen already."""
    is_compressed: bool = False
    parts: int | None = None
    """How many `END_OF_PART` rows there are; None for a table, which can count its rows instead."""
    extra_columns: tuple[str, ...] = ()
    is_ours: bool = False
    """Whether sociolect wrote it, so that it needs no tidying."""
