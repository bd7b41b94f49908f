"""Spark's tables: Parquet, a catalog's, or a caller's DataFrame.

A plain table stays in the JVM, whose expressions here give what `ids` and `times` would for the usual spellings.
A platform's records, and times in any other spelling, go through Python.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sociolect.errors import SettingsError
from sociolect.inputs.arrow_posts import SINGLE_EXACT_BELOW, arrow_records, nested_column_error, times_of
from sociolect.inputs.batches import RECORDS
from sociolect.inputs.columns import HANDLE, REQUIRED
from sociolect.inputs.ids import EXACT_BELOW, NO_ID, ROUNDED, WHOLE_WITH_ZEROS, rounded_ids_error
from sociolect.inputs.layout import (
    SAMPLE_ROWS,
    FirstRows,
    Layout,
    find_layout,
    has_rows_for_users,
    time_column,
)
from sociolect.inputs.records import Reading, Reason
from sociolect.inputs.spark.selection import of_days
from sociolect.inputs.spark.source import Source
from sociolect.inputs.times import EPOCH_UNITS, settle_date_order
from sociolect.runtime.parquet import named, spark_schema
from sociolect.tables import POSTS

_DATES_SAMPLED = 5000
_ISO_TIME = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)?)?$"
_SPACES = [character for character in map(chr, range(0x3001)) if character.isspace()]
_FILE = "sociolect_file"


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
    return Source(
        records, ("sociolect",), may_have_post_ids=False, rows=table, extra_columns=extra, is_ours=True
    )


def table_source(
    source: str, format: str, table: DataFrame, reading: Reading, is_lazy: bool = False
) -> Source:
    """Somebody else's table, whatever its columns' names and types.

    If it `is_lazy`, no job is run, unless the columns' names leave in doubt how the table is to be read.
    """
    if has_rows_for_users(reading):
        raise SettingsError(f"{source}: its rows have no order to be numbered by. Add a column user_id.")

    table = of_days(source, table, reading.days)

    @cache
    def first_rows() -> list[list[Any]]:
        return [[_plain(cell) for cell in row] for row in table.take(SAMPLE_ROWS)]

    layout = find_layout(source, FirstRows(table.columns, first_rows, list(_paths(table.schema))), reading)
    file = F.input_file_name() if format == "parquet" else F.lit(None).cast("string")
    if layout.platform:
        records = _platform_records(source, table, file, layout, reading, is_lazy)
        return Source(
            records, (layout.platform,), True, layout.notes, may_have_account_notices=True, rows=table
        )
    records = _plain_records(source, table, file, layout, reading, is_lazy)
    return Source(records, (format,), "post_id" in layout.columns, layout.notes, rows=table)


def _platform_records(
    source: str, table: DataFrame, file: Column, layout: Layout, reading: Reading, is_lazy: bool
) -> DataFrame:
    times = time_column(layout, table.columns)
    if times in table.columns and isinstance(table.schema[times].dataType, T.StringType) and not is_lazy:
        dates = table.select(named(times)).where(named(times).rlike(r"^\s*\d{1,2}[/.-]")).take(_DATES_SAMPLED)
        reading = replace(reading, date_order=settle_date_order(source, (row[0] for row in dates), reading))
    used = table.select(*map(named, layout.used(table.columns)), file.alias(_FILE))
    return used.mapInArrow(partial(_read_batches, source, layout, reading), spark_schema(RECORDS))


def _read_batches(
    source: str, layout: Layout, reading: Reading, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for file in pc.unique(batch[_FILE]).to_pylist():
            rows = batch.filter(pc.equal(batch[_FILE], file)) if file else batch
            yield from arrow_records(source, [rows], layout, reading, file)


def _plain_records(
    source: str, table: DataFrame, file: Column, layout: Layout, reading: Reading, is_lazy: bool
) -> DataFrame:
    given = [
        (named if name in table.columns else F.col)(name).alias(role) for role, name in layout.columns.items()
    ]
    kinds = {}
    for field in table.select(*given).schema:
        if not isinstance(field.dataType, T.StructType | T.ArrayType | T.MapType):
            kinds[field.name] = field.dataType
        elif field.name in REQUIRED:
            raise nested_column_error(source, layout.columns[field.name], field.name)
    columns = {role: F.col(role).cast("string") for role in kinds.keys() & {"lang", "text"}}
    columns |= {
        role: _id(source, role, kinds[role])
        for role in kinds.keys() & {"user_id", "post_id", "thread_id", HANDLE}
    }
    columns["reason"] = F.when(columns["user_id"].isNull(), Reason.NO_USER_ID.value).when(
        _is_blank(columns["text"]), Reason.NO_TEXT.value
    )
    if "created_at" in kinds:
        columns |= _times(source, table.select(*given), kinds["created_at"], reading, is_lazy)
    if layout.version is not None:
        columns["version"] = F.lit(layout.version).cast("long")
    return table.select(*given, file.alias("file")).select(*_filled(columns | {"file": F.col("file")}))


def _filled(columns: dict[str, Column]) -> list[Column]:
    return [
        columns.get(field.name, F.lit(None).cast(field.dataType)).alias(field.name)
        for field in spark_schema(RECORDS)
    ]


def _paths(fields: T.StructType, prefix: str = "") -> Iterator[str]:
    for field in fields:
        if isinstance(field.dataType, T.StructType):
            yield from _paths(field.dataType, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name


def _plain(cell: Any) -> Any:
    if isinstance(cell, T.Row):
        return cell.asDict(recursive=True)
    return list(map(_plain, cell)) if isinstance(cell, list) else cell


def _is_blank(text: Column) -> Column:
    """Only text that starts with white space is trimmed, since trimming copies it."""
    return text.isNull() | (F.substring(text, 1, 1).isin("", *_SPACES) & (_trimmed(text) == ""))


def _trimmed(text: Column) -> Column:
    return F.btrim(text, F.lit("".join(_SPACES)))


def _id(source: str, role: str, kind: T.DataType) -> Column:
    """As `user_id_text` or `optional_id`."""
    value = F.col(role)
    text = value.cast("string")
    if isinstance(kind, T.IntegralType):
        return text
    if isinstance(kind, T.FloatType | T.DoubleType):  # As pandas stores whole numbers with gaps among them.
        is_none = F.isnan(value)
        is_rounded = F.abs(value) >= (EXACT_BELOW if isinstance(kind, T.DoubleType) else SINGLE_EXACT_BELOW)
        tidy = F.when(value == F.floor(value), value.cast("long").cast("string")).otherwise(text)
    else:
        text = _trimmed(text)
        is_none = text == "" if role == "user_id" else text.isin("", *sorted(NO_ID))
        is_rounded = F.substring(text, 2, 1).isin(*".,eE") & text.rlike(ROUNDED)
        tidy = F.when(text.contains(".0"), F.regexp_replace(text, WHOLE_WITH_ZEROS, "$1")).otherwise(text)
    return (
        F.when(is_none, None)
        .when(is_rounded, _refusal(source, text) if role == "user_id" else None)
        .otherwise(tidy)
    )


def _refusal(source: str, rounded: Column) -> Column:
    """Fails a task with the text by which the driver knows one of our errors."""
    error = rounded_ids_error(source, "\0")
    before, after = f"\n{type(error).__module__}.{type(error).__name__}: {error}\n\n".split("\0")
    return F.raise_error(F.concat(F.lit(before), rounded, F.lit(after)))


def _times(
    source: str, table: DataFrame, kind: T.DataType, reading: Reading, is_lazy: bool
) -> dict[str, Column]:
    """`created_at`, and `unreadable_time` where there can be any. None depends on the session's time zone."""
    value = F.col("created_at")
    if isinstance(kind, T.TimestampType | T.NullType):
        return {"created_at": value.cast("timestamp")}
    if isinstance(kind, T.DateType | T.TimestampNTZType):
        return {
            "created_at": F.concat(value.cast("timestamp_ntz").cast("string"), F.lit("Z")).cast("timestamp")
        }
    order = reading.date_order
    if not is_lazy and isinstance(kind, T.NumericType | T.StringType):  # A job's session is in UTC.
        if isinstance(kind, T.NumericType):
            in_jvm, is_missing = _epoch_time(kind), F.isnan(value)
        else:
            in_jvm, is_missing = (
                F.when(value.rlike(_ISO_TIME), F.expr("try_cast(created_at as timestamp)")),
                value == "",
            )
        others = (
            table.where(value.isNotNull() & ~is_missing & in_jvm.isNull()).select(value).take(_DATES_SAMPLED)
        )
        if not others:
            return {"created_at": in_jvm}
        order = settle_date_order(source, (row[0] for row in others), reading)

    @F.pandas_udf(T.StructType().add("time", T.StringType()).add("unreadable", T.StringType()))  # type: ignore[call-overload]
    def parsed(texts: pd.Series) -> pd.DataFrame:
        times, unreadable = times_of(pa.array(texts, pa.string()), order)
        return pa.table(
            {"time": times.cast(pa.int64()).cast(pa.string()), "unreadable": unreadable}
        ).to_pandas()

    both = parsed(value.cast("string"))
    return {
        "created_at": F.timestamp_micros(both["time"].cast("long")),
        "unreadable_time": both["unreadable"],
    }


def _epoch_time(kind: T.DataType) -> Column:
    """Null for numbers that may be something else, such as 20240131 or a spreadsheet's days."""
    number = "cast(created_at as long)" if isinstance(kind, T.IntegralType) else "cast(created_at as double)"
    cases = [f"when {number} < 1e8 or {number} between 1.9e13 and 2.1e13 then null"]
    for bound, unit in EPOCH_UNITS:
        scaled = f"{number} * {int(unit)}" if unit >= 1 else "cast(created_at as decimal(38, 0)) div 1000"
        cases.append(f"when {number} < {bound:.0e} then cast({scaled} as long)")
    return F.timestamp_micros(F.expr(f"case {' '.join(cases)} end"))
