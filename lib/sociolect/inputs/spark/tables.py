"""Parquet and catalog tables, which stay in the JVM."""

from collections.abc import Sequence

import pandas as pd
from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sociolect.errors import DataError, SettingsError
from sociolect.inputs.columns import FLAGS, find_columns, is_unsure_id
from sociolect.inputs.ids import EXACT_BELOW, NO_ID, rounded_ids_error
from sociolect.inputs.records import UNSURE_ID, Reading, Reason
from sociolect.inputs.spark.source import RECORDS, Source
from sociolect.inputs.times import EPOCH_UNITS, microseconds, settle_date_order
from sociolect.runtime.parquet import literal_uri, named, spark_schema
from sociolect.runtime.storage import File, Place
from sociolect.tables import POSTS

_SAMPLE_ROWS = 1000
_UNREADABLE = -(2**62)
_ISO_TIME = r"^\d{4}-\d\d-\d\d"


def read_parquet(place: Place, files: Sequence[File]) -> DataFrame:
    """The table in `files`, with the columns that folders such as lang=en stand for."""
    spark = place.spark
    if any((place / log).exists() for log in ("_delta_log", ".hoodie")):
        raise SettingsError(
            f"{place} is a Delta or Hudi table, whose files still hold deleted rows. "
            "Give its name with --format catalog."
        )
    locations = [literal_uri(Place(spark, file.location)) for file in files]
    reader = spark.read.option("mergeSchema", str(len(files) > 1))
    folders = {file.location.rpartition("/")[0] for file in files}
    if place.exists() and place.location != files[0].location:
        is_partitioned = all("=" in folder.removeprefix(place.location) for folder in folders)
        if is_partitioned:
            reader = reader.option("basePath", place.uri)
        if (is_partitioned or folders == {place.location}) and len(files) == len(place.files()):
            locations = [literal_uri(place)]  # Spark lists one folder much faster than it checks each file.
    try:
        return reader.parquet(*locations)
    except (PySparkException, Py4JJavaError):
        raise DataError(
            f"{place} cannot be read as one Parquet table: a file is truncated or is not Parquet, "
            "or the files disagree on a column's type."
        ) from None


def read_catalog(spark: SparkSession, name: str) -> DataFrame:
    """A table or view of the session's catalog."""
    try:
        return spark.table(name)
    except AnalysisException:
        raise SettingsError(f"--posts {name}: the catalog has no such table.") from None


def own_source(table: DataFrame) -> Source:
    """A posts table that sociolect wrote, with whatever further columns it has."""
    extra = tuple(name for name in table.columns if name not in POSTS.names)
    columns = {name: F.col(name) for name in POSTS.names if name in table.columns}
    records = table.select(*_filled(columns), *map(named, extra))
    return Source(records, ("sociolect",), may_have_post_ids=False, extra_columns=extra, is_ours=True)


def table_source(source: str, format: str, table: DataFrame, reading: Reading) -> Source:
    """Somebody else's table, whatever its columns' names and types."""
    inner = [name for name in reading.columns.values() if "." in name and name not in table.columns]
    names = [*table.columns, *(name for name in inner if _has_field(table, name))]
    found = {role: names[at] for role, at in find_columns(source, names, reading.columns).items()}
    table = table.select(
        *((F.col if name in inner else named)(name).alias(role) for role, name in found.items())
    )
    kinds = {field.name: field.dataType for field in table.schema}
    for role, kind in kinds.items():
        if isinstance(kind, T.StructType | T.ArrayType | T.MapType):
            raise DataError(
                f'{source}: the column "{found[role]}" holds {kind.typeName()}s, not a {role}. '
                f"Name another, or a field as in {found[role]}.id, with {FLAGS[role]}."
            )
    columns = {role: F.col(role).cast("string") for role in kinds.keys() & {"lang", "text"}}
    for role in kinds.keys() & {"user_id", "post_id", "thread_id"}:
        columns[role] = _id(source, table, role, kinds[role])
    reason = F.when(columns["user_id"].isNull(), Reason.NO_USER_ID.value).when(
        _is_blank(columns["text"]), Reason.NO_TEXT.value
    )
    if "created_at" in kinds:
        columns["created_at"], is_unreadable = _time(source, table, kinds["created_at"], reading)
        reason = reason if is_unreadable is None else reason.when(is_unreadable, Reason.UNREADABLE_TIME.value)
    if is_unsure_id(found.get("post_id"), reading.columns):
        columns["version"] = F.lit(UNSURE_ID).cast("long")
    columns |= {"reason": reason, "file": F.input_file_name()}
    return Source(table.select(*_filled(columns)), (format,), may_have_post_ids="post_id" in kinds)


def _filled(columns: dict[str, Column]) -> list[Column]:
    return [
        columns.get(field.name, F.lit(None).cast(field.dataType)).alias(field.name)
        for field in spark_schema(RECORDS)
    ]


def _has_field(table: DataFrame, path: str) -> bool:
    kind: T.DataType = table.schema
    for name in path.split("."):
        if not isinstance(kind, T.StructType) or name not in kind.names:
            return False
        kind = kind[name].dataType
    return True


def _is_blank(text: Column) -> Column:
    """Only text that starts with white space is trimmed, since trimming copies it."""
    return text.isNull() | ((text < "!") & text.rlike(r"^\s*$"))


def _id(source: str, table: DataFrame, role: str, kind: T.DataType) -> Column:
    value = F.col(role)
    if isinstance(kind, T.FloatType | T.DoubleType):  # As pandas stores whole numbers with gaps among them.
        is_exact = F.abs(value) < (EXACT_BELOW if isinstance(kind, T.DoubleType) else 2**24)
        if role == "user_id" and (row := table.where(~is_exact & ~F.isnan(value)).select(role).first()):
            raise rounded_ids_error(source, f"{row[0]:.5E}")
        whole = F.when(value == F.floor(value), value.cast("long").cast("string"))
        return F.when(is_exact, F.coalesce(whole, value.cast("string")))
    text = F.trim(value.cast("string"))
    return F.when(text != "" if role == "user_id" else ~text.isin("", *sorted(NO_ID)), text)


def _time(source: str, table: DataFrame, kind: T.DataType, reading: Reading) -> tuple[Column, Column | None]:
    """The times, and where there can be any, which of them are unreadable.

    The JVM reads ISO 8601 and counts since 1970. Python takes over if a sample has any other spelling.
    """
    value = F.col("created_at")
    if isinstance(kind, T.NumericType):
        in_jvm, is_missing = _epoch_time(kind), value.isNull() | F.isnan(value)
    elif isinstance(kind, T.StringType):
        in_jvm = F.when(value.rlike(_ISO_TIME), F.expr("try_cast(created_at as timestamp)"))
        is_missing = value.isNull() | (value == "")
    else:
        return value.cast("timestamp"), None
    sample = table.where(~is_missing).select(value, in_jvm.isNotNull()).limit(_SAMPLE_ROWS).collect()
    if all(is_read for _, is_read in sample):
        return in_jvm, in_jvm.isNull() & ~is_missing
    order = settle_date_order(source, (text for text, _ in sample), reading.date_order)

    def parse(text: str | None) -> int | None:
        try:
            return microseconds(text, order)
        except ValueError:
            return _UNREADABLE

    @F.pandas_udf("long")  # type: ignore[call-overload]
    def parse_all(texts: pd.Series) -> pd.Series:
        return pd.Series([parse(text) for text in texts], dtype="Int64")

    parsed = parse_all(value.cast("string"))
    return F.timestamp_micros(F.when(parsed != _UNREADABLE, parsed)), parsed == _UNREADABLE


def _epoch_time(kind: T.DataType) -> Column:
    """Null for numbers that may be something else, such as 20240131 or a spreadsheet's days."""
    number = "cast(created_at as long)" if isinstance(kind, T.IntegralType) else "cast(created_at as double)"
    cases = [f"when {number} < 1e8 or {number} between 1.9e13 and 2.1e13 then null"]
    for bound, unit in EPOCH_UNITS:
        scaled = f"{number} * {int(unit)}" if unit >= 1 else "cast(created_at as decimal(38, 0)) div 1000"
        cases.append(f"when {number} < {bound:.0e} then cast({scaled} as long)")
    return F.timestamp_micros(F.expr(f"case {' '.join(cases)} end"))
