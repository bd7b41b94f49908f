"""From a location to the reader for what is there."""

import io
from dataclasses import replace
from typing import IO

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from sociolect.errors import DataError, SettingsError
from sociolect.inputs.arrow_posts import damage_explained
from sociolect.inputs.finding import TABLE_LOGS, PostFiles, post_files, table_log_error, without_paperwork
from sociolect.inputs.layout import has_rows_for_users
from sociolect.inputs.partitions import partitions_note
from sociolect.inputs.records import Reading
from sociolect.inputs.spark.files import read_files
from sociolect.inputs.spark.opening import openers
from sociolect.inputs.spark.skew import files_are_skewed, may_hold_huge_account, table_is_skewed
from sociolect.inputs.spark.source import Source
from sociolect.inputs.spark.tables import table_source
from sociolect.inputs.streams import explained
from sociolect.inputs.user_tables import within_limit
from sociolect.runtime.files import File
from sociolect.runtime.listing import files_of_days
from sociolect.runtime.parquet import damaged_file, literal_uri
from sociolect.runtime.storage import Place, members_of

_START_BYTES = 2**14


def files_at(place: Place, flag: str) -> list[File]:
    files: set[File] = set()
    for member in members_of(place):
        if not (found := member.files()) and not member.exists():
            raise SettingsError(f"{flag} {member}: no such file or folder.")
        files.update(found)
    return sorted(files)


def data_files(place: Place, flag: str) -> list[File]:
    """The files that a user means by `place`: not the READMEs and checksums that lie among them."""
    return without_paperwork(place.location, files_at(place, flag))


def read_small_file(spark: SparkSession, file: File) -> bytes:
    with explained(file.location, "utf-8"):
        return Place(spark, within_limit(file).location).read_bytes()


def find_source(place: Place, reading: Reading, may_name_files: bool) -> Source:
    """The records at `place`, which sociolect did not write."""

    def start(location: str) -> IO[bytes]:
        return io.BytesIO(Place(place.spark, location).read_bytes(_START_BYTES))

    everything, notes = _files_to_read(place, reading)
    if any((place / log).exists() for log in TABLE_LOGS):
        raise table_log_error(place.location)
    found = post_files(place.location, everything, start, reading)
    is_large = may_hold_huge_account(sum(file.size for file in found.files))
    if found.reading.is_parquet and (table := _as_one_table(place, found)) is not None:
        source = table_source(place.location, "parquet", table, replace(reading, days=None))
        is_skewed = is_large and table_is_skewed(table, reading)
    else:
        source = read_files(place, found)
        is_skewed = is_large and files_are_skewed(place.spark, found, openers(place)[0])
    return replace(source, notes=(*notes, *source.notes, *found.notes(may_name_files)), is_skewed=is_skewed)


def _files_to_read(place: Place, reading: Reading) -> tuple[list[File], list[str]]:
    """The files, and a line about the partitions if only some are read."""
    if reading.days is None:
        return files_at(place, "--posts"), []
    for member in members_of(place):
        if not member.exists():
            files_at(member, "--posts")  # Refuses what is no glob either.
    files, n_others = files_of_days(place, reading.days)
    return files, [partitions_note(place.location, files, n_others, reading.days)]


def _as_one_table(place: Place, found: PostFiles) -> DataFrame | None:
    """Parquet files as a table that stays in the JVM; None if each must be read by its own columns."""
    root, files = found.reading.root, found.files
    # Hadoop cannot open a file with a colon in its name.
    has_colon = any(":" in file.location.removeprefix(root or place.parent.location) for file in files)
    if has_rows_for_users(found.reading) or has_colon:
        return None
    if place.is_local and not _have_one_schema(found):
        return None
    reader = place.spark.read.option("mergeSchema", str(len(files) > 1 and not place.is_local))
    locations = [literal_uri(Place(place.spark, file.location)) for file in files]
    is_partitioned = all(found.reading.partitions(file.location) for file in files)
    if root and is_partitioned:
        reader = reader.option("basePath", Place(place.spark, root).uri)
    is_flat = all(len(found.reading.path_below_root(file.location)) == 1 for file in files)
    if root == place.location and (is_partitioned or is_flat) and not found.skipped:
        # Spark lists a folder much faster than it checks each file.
        folders = (
            {Place(place.spark, file.location).parent for file in files} if found.reading.days else {place}
        )
        locations = sorted(map(literal_uri, folders))
    try:
        return reader.parquet(*locations)
    except (PySparkException, Py4JJavaError) as failure:
        if place.is_local:  # Arrow reads types that Spark does not.
            return None
        raise damaged_file(failure) or DataError(
            f"{place} cannot be read as one Parquet table: a file is truncated or is not Parquet, "
            "or the files disagree on a column's type."
        ) from None


def _have_one_schema(found: PostFiles) -> bool:
    import pyarrow.parquet as pq

    shapes = set()
    for file in found.files:
        with damage_explained(file.location), open(file.location, "rb") as stream:
            schema = pq.read_schema(stream)
        shapes.add((*zip(schema.names, schema.types, strict=True), *found.reading.partitions(file.location)))
    return len(shapes) == 1
