"""Parquet and catalog tables, which stay in the JVM."""

from collections.abc import Sequence

import pandas as pd
from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sociolect.errors import DataError, SettingsError
from sociolect.formats.columns import FLAGS, find_columns
from sociolect.formats.ids import EXACT_BELOW, rounded_ids_error
from sociolect.formats.records import Reading, Reason
from sociolect.formats.times import EPOCH_UNITS, microseconds, settle_date_order
from sociolect.spark.parquet import literal_uri, named, spark_schema
from sociolect.spark.readers.source import RECORDS, Source
from sociolect.spark.storage import File, Place
from sociolect.tables import POSTS

_NANOSECONDS_AS_LONG = "spark.sql.legacy.parquet.nanosAsLong"
_REASONS = (Reason.NO_USER_ID, Reason.NO_TEXT, Reason.UNREADABLE_TIME)
_SAMPLE_ROWS = 1000
_ISO_TIME = r"^\d{4}-\d\d-\d\d"


def read_parquet(place: Place, files: Sequence[File]) -> DataFrame:
    """The table in `files`, with the columns that folders such as lang=en stand for."""
    spark = place.spark
    # Spark refuses pandas' nanosecond times otherwise. It looks at this again when a job runs.
    spark.conf.set(_NANOSECONDS_AS_LONG, "true")
    locations = [literal_uri(Place(spark, file.location)) for file in files]
    reader = spark.read.option("mergeSchema", str(len(files) > 1))
    folders = {file.location.rpartition("/")[0] for file in files}
    if place.exists() and place.location != files[0].location:
        is_partitioned = all("=" in folder.removeprefix(place.location) for folder in folders)
        if is_partitioned:
            reader = reader.option("basePath", place.uri)
        if (is_partitioned or folders == {place.location}) and len(files) == len(place.files()):
            locations = [literal_uri(place)]  # Spark lists one folder much faster than it checks each file.
    inference = "spark.sql.sources.partitionColumnTypeInference.enabled"
    before = spark.conf.get(inference)
    spark.conf.set(inference, "false")  # Or the folder user_id=007 would hold user 7.
    try:
        return reader.parquet(*locations)
    except (PySparkException, Py4JJavaError):
        raise DataError(
            f"{place} cannot be read as one Parquet table: a file is truncated or is not Parquet, "
            "or the files disagree on a column's type."
        ) from None
    finally:
        spark.conf.set(inference, str(before))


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
    return Source(records, ("sociolect",), (), may_have_post_ids=False, extra_columns=extra, is_ours=True)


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
    columns = {role: F.col(role).cast("string") for role in ("lang", "text") if role in kinds}
    for role in kinds.keys() & {"user_id", "post_id", "thread_id"}:
        columns[role] = _id(source, table, role, kinds[role])
    reason = F.when(columns["user_id"].isNull(), Reason.NO_USER_ID.value).when(
        _is_blank(columns["text"]), Reason.NO_TEXT.value
    )
    if "created_at" in kinds:
        columns["created_at"], is_unreadable = _time(source, table, kinds["created_at"], reading)
        reason = reason if is_unreadable is None else reason.when(is_unreadable, Reason.UNREADABLE_TIME.value)
    columns |= {"reason": reason, "file": F.input_file_name()}
    return Source(table.select(*_filled(columns)), (format,), _REASONS, may_have_post_ids="post_id" in kinds)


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
    return F.when(text != "", text)


def _time(source: str, table: DataFrame, kind: T.DataType, reading: Reading) -> tuple[Column, Column | None]:
    """The times, and where there can be any, which of them are unreadable."""
    value = F.col("created_at")
    if isinstance(kind, T.NumericType):
        moment = F.lit(None).cast("long")
        for bound, unit in reversed(EPOCH_UNITS):
            scaled = value * int(unit) if unit >= 1 else F.expr("cast(created_at as decimal(38, 0)) div 1000")
            if unit > 1 and isinstance(kind, T.IntegralType):
                scaled = value.cast("long") * int(unit)
            moment = F.when(F.abs(value) < bound, scaled.cast("long")).otherwise(moment)
        return F.timestamp_micros(moment), None
    if not isinstance(kind, T.StringType):
        return value.cast("timestamp"), None
    sample = table.select(value).where(value.isNotNull()).limit(_SAMPLE_ROWS)
    in_jvm = F.when(value.rlike(_ISO_TIME), F.expr("try_cast(created_at as timestamp)"))
    rows = sample.select(value, in_jvm.isNotNull() | (value == "")).collect()
    if all(is_read for _, is_read in rows):
        return in_jvm, in_jvm.isNull() & (value != "")
    order = settle_date_order(source, (text for text, _ in rows), reading.date_order)
    unreadable = -(2**62)

    def parse(text: str | None) -> int | None:
        try:
            return microseconds(text, order)
        except ValueError:
            return unreadable

    @F.pandas_udf("long")  # type: ignore[call-overload]
    def parsed(texts: pd.Series) -> pd.Series:
        return pd.Series([parse(text) for text in texts], dtype="Int64")

    return F.timestamp_micros(F.nullif(parsed(value), F.lit(unreadable))), parsed(value) == unreadable
