"""What --partition-column leaves of a folder or of a frame in this process, and what the user is told of it."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from sociolect.errors import DataError, SettingsError
from sociolect.runtime.files import File
from sociolect.runtime.partitions import DAY, Days
from sociolect.runtime.progress import counted


def partitions_note(location: str, files: Sequence[File], n_others: int, days: Days) -> str:
    """A line about the partitions that these `files` are in. Refuses a table that has none for these days."""
    read = {folder for file in files for folder in file.location.split("/")[:-1] if days.day_of(folder)}
    if not read and not n_others and files:
        raise SettingsError(
            f"--partition-column {days.column}: {location} has no folders such as {days.column}=2024-01-31."
        )
    if not read:
        raise DataError(f"{location} has no partition of {days.column} {days}. Check that it has landed.")
    return f"reading {counted(len(read), 'partition')} of {days.column} {days}, and none of the other {n_others:,}"


def check_partition_column(source: str, names: Sequence[str], days: Days) -> None:
    if days.column not in names:
        raise SettingsError(f"--partition-column {days.column}: {source} has no such column.")


def rows_of_days(table: pa.Table, days: Days) -> pa.Table:
    """The rows that are not of another day."""
    values, (first, last) = table[days.column], days.digits
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp(values.type.unit))  # In UTC.
    values = values.cast(pa.string())
    digits = pc.replace_substring_regex(values, DAY, r"\1\2\3")
    is_outside = pc.or_(pc.less(digits, first), pc.greater(digits, last))
    return table.filter(pc.invert(pc.and_(pc.match_substring_regex(values, DAY), is_outside)).fill_null(True))
