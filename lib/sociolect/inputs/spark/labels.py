"""Matching a table's users with the labels."""

from collections.abc import Mapping, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.errors import DataError
from sociolect.inputs.labels import make_labels
from sociolect.inputs.spark.finding import label_files, read_small_file
from sociolect.inputs.user_tables import read_user_table
from sociolect.runtime.progress import say
from sociolect.runtime.storage import locate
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
    return no_match_error(labels, [row[0] for row in rows.select("user_id").distinct().take(1000)])


def load_labels(
    spark: SparkSession,
    location: str,
    settings: LabelsOptions,
    extra_columns: Sequence[str] = (),
    known_kinds: Mapping[str, str] | None = None,
) -> Labels:
    """Read labels on the driver, and say how each column was taken.

    With `known_kinds`, such as a model's, the targets are those of its names that have labels here.
    """
    place = locate(spark, location)
    encoding = settings.labels_encoding or settings.encoding
    tables = [
        read_user_table(file.location, read_small_file(spark, file), encoding, settings.labels_user_column)
        for file in label_files(place)
    ]
    labels, notes = make_labels(place.location, tables, settings, extra_columns, known_kinds)
    for note in notes:
        say(f"labels: {note}")
    return labels


def no_match_error(labels: Labels, sample_of_post_user_ids: Sequence[str]) -> DataError:
    """The error for labels that match no user, with an id from each side and the likely cause."""
    ours, theirs = labels.table["user_id"].to_pylist(), sorted(sample_of_post_user_ids)
    examples = f'labels: "{ours[0]}"' + (f'; posts: "{theirs[0]}"' if theirs else "")

    def loosely(user_ids: Sequence[str]) -> set[str]:
        return {user_id.casefold().removeprefix("u/").lstrip("@0") for user_id in user_ids}

    def are_hashed(user_ids: Sequence[str]) -> bool:
        return all(len(user_id) == 32 and not user_id.strip("0123456789abcdef") for user_id in user_ids)

    if loosely(ours) & loosely(theirs):
        fix = "They differ in letter case, leading zeros or a prefix such as @. Write them alike."
    elif all(user_id.isdigit() and len(user_id) > 15 and user_id.endswith("0") for user_id in ours):
        fix = "A spreadsheet has rounded the ids. Export that column as text."
    elif theirs and are_hashed(theirs) != are_hashed(ours):
        fix = "If one side's ids are hashed, give --hash-user-ids and the same key to every command."
    else:
        fix = "Both must use the same kind of id: see --labels-user-column and --user-column."
    return DataError(
        f"{labels.source}: none of its {len(ours):,} user ids occurs in the posts ({examples}). {fix}"
    )
