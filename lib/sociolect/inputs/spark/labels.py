"""Matching a table's users with the labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.errors import DataError
from sociolect.inputs.id_lists import IdList, near_miss_note, near_misses, no_match_error
from sociolect.inputs.labels import make_labels
from sociolect.inputs.selection import mapped
from sociolect.inputs.spark.finding import files_at, read_small_file
from sociolect.inputs.spark.posts import load_exclusions
from sociolect.inputs.user_tables import arrow_user_table, read_label_files
from sociolect.runtime.progress import say
from sociolect.runtime.storage import InMemory, locate
from sociolect.settings.inputs import LabelsOptions
from sociolect.tables import Labels


def of_labelled_users(rows: DataFrame, labels: Labels) -> DataFrame:
    """The rows whose user is in the labels."""
    return of_users(rows, labels.table["user_id"])


def of_users(rows: DataFrame, user_ids: pa.Array, how: str = "left_semi") -> DataFrame:
    """The rows of these users, or with `left_anti` those of all others."""
    ids = rows.sparkSession.createDataFrame(pa.table({"user_id": user_ids}).to_pandas(), "user_id string")
    return rows.join(F.broadcast(ids), "user_id", how)


def no_match(labels: Labels, rows: DataFrame) -> DataError:
    """The error for labels that match none of the users in `rows`."""
    nearly = [user_id for _, user_id in _near_misses(labels.table["user_id"].to_pylist(), rows)]
    return no_match_error(labels, nearly or [row[0] for row in rows.select("user_id").distinct().take(1000)])


def say_near_misses(unmatched: Sequence[str], rows: DataFrame) -> int:
    """Tell the user which `unmatched` ids of the labels nearly name a user in `rows`; return how many do.

    It takes a pass over the ids in `rows`, unless none is unmatched.
    """
    if pairs := _near_misses(unmatched, rows):
        say(f"labels: {near_miss_note(pairs)}")
    return len({ours for ours, _ in pairs})


def _near_misses(unmatched: Sequence[str], rows: DataFrame) -> list[tuple[str, str]]:
    if not len(unmatched):
        return []
    listed = IdList(unmatched)

    def nearly_listed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (
            batch.filter(mapped(listed.find, batch["user_id"], pa.int32()).is_valid()) for batch in batches
        )

    users = rows.select("user_id").distinct().mapInArrow(nearly_listed, "user_id string").collect()
    return near_misses(unmatched, (row[0] for row in users))


def load_labels(
    spark: SparkSession,
    location: str,
    settings: LabelsOptions,
    extra_columns: Sequence[str] = (),
    known_kinds: Mapping[str, str] | None = None,
) -> Labels:
    """Read labels on the driver, without those of excluded users, and say how each column was taken.

    With `known_kinds`, such as a model's, the targets are those of its names that have labels here.
    """
    place, exclusions = locate(spark, location), load_exclusions(spark, settings)
    if isinstance(place, InMemory):
        tables = [arrow_user_table(place.location, place.table, settings.labels_user_column)]
    else:
        files = files_at(place, "--labels")
        tables = read_label_files(place.location, files, partial(read_small_file, spark), settings)
    labels, notes = make_labels(place.location, tables, settings, extra_columns, known_kinds, exclusions)
    for note in notes:
        say(f"labels: {note}")
    return labels
