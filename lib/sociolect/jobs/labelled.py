"""Matching a table's users with the labels."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sociolect.errors import DataError
from sociolect.jobs.inputs import no_match_error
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
