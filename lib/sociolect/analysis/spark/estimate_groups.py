"""The table of `--groups`, joined to the profiles."""

from collections.abc import Sequence

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from sociolect.errors import DataError
from sociolect.inputs.columns import find_column, key, listing
from sociolect.inputs.posts import PARQUET_MAGIC
from sociolect.inputs.spark.finding import data_files, read_small_file
from sociolect.inputs.spark.selection import with_hashed_ids
from sociolect.inputs.user_tables import read_user_table
from sociolect.runtime.parquet import named, read_table
from sociolect.runtime.storage import InMemory, Place
from sociolect.settings.estimates import EstimateSettings

_USER_FLAG = "--groups-user-column"


def read_groups(place: Place, settings: EstimateSettings, profile_columns: Sequence[str]) -> DataFrame:
    """`user_id` and those of the `--by` columns that the table has, with each membership once."""
    table = _read(place, settings)
    headers = {key(header): header for header in table.columns}
    found = {name: name if name in table.columns else headers.get(key(name)) for name in settings.by}
    chosen = {name: header for name, header in found.items() if header and name != "user_id"}
    missing = [name for name in settings.by if name not in chosen and name not in profile_columns]
    if missing or not chosen:
        raise DataError(
            f'{place} has no column "{(missing or settings.by)[0]}", which --by names. '
            f"It has {listing(table.columns)}."
        )
    groups = table.select("user_id", *(named(header).alias(name) for name, header in chosen.items()))
    return (with_hashed_ids(groups, settings.id_key) if settings.id_key else groups).distinct()


def join_groups(profiles: DataFrame, groups: DataFrame, place: Place) -> tuple[DataFrame, dict[str, int]]:
    """A row for each profile and group, and how many users are on one side only. Nulls mean no group."""
    sides = [
        frame.select("user_id", F.lit(True).alias(name)).distinct()
        for name, frame in (("profile", profiles), ("group", groups))
    ]
    matched, without_group, without_profile = (
        sides[0]
        .join(sides[1], "user_id", "full")
        .agg(
            F.count_if(F.col("profile") & F.col("group")),
            F.count_if(F.col("group").isNull()),
            F.count_if(F.col("profile").isNull()),
        )
        .collect()[0]
    )
    if not matched:
        raise DataError(
            f"{place}: none of its {without_profile:,} user ids occurs in the profiles. Both must use the same "
            "kind of id. If the profiles' ids are hashed, give --hash-user-ids and the same key."
        )
    joined = profiles.drop(*(name for name in groups.columns if name != "user_id")).join(
        groups, "user_id", "left"
    )
    return joined, {"without_group": without_group, "without_profile": without_profile}


def _read(place: Place, settings: EstimateSettings) -> DataFrame:
    """Parquet and frames are read with their types. Other files are read as labels are, as text."""
    files = [file for file in data_files(place, "--groups") if file.size]
    is_frame = isinstance(place, InMemory)
    if not (files or is_frame):
        raise DataError(f"{place} is empty: it holds no groups.")
    if is_frame or Place(place.spark, files[0].location).read_bytes(len(PARQUET_MAGIC)) == PARQUET_MAGIC:
        table = read_table(place, [], "groups")
        at = find_column(place.location, table.columns, "user_id", settings.groups_user_column, _USER_FLAG)
        ids = table.columns[at]
        others = [named(name) for name in table.columns if name != ids]
        return table.select(F.trim(named(ids).cast("string")).alias("user_id"), *others)
    parts = []
    for file in files:
        data = read_small_file(place.spark, file)
        try:
            part = read_user_table(file.location, data, settings.encoding, settings.groups_user_column)
        except DataError as error:
            raise DataError(str(error).replace("--labels-user-column", _USER_FLAG)) from None
        cells = {
            header: [cell.strip() or None for cell in column] for header, column in part.columns if header
        }
        parts.append(pd.DataFrame(cells | {"user_id": part.user_ids}, dtype=object))
    rows = pd.concat(parts)
    schema = StructType([StructField(name, StringType()) for name in rows.columns])
    return place.spark.createDataFrame(rows.where(rows.notna(), None), schema)
