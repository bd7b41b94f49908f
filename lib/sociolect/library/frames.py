"""Telling the kinds of frame apart, and giving a result back in the kind that came in."""

import sys
from typing import Any, TypeGuard

import pyarrow as pa
lazy import pandas as pd
lazy from pyspark.sql import DataFrame

from sociolect.errors import SettingsError
from sociolect.inputs.frames import as_table
from sociolect.library.types import FrameT


def is_spark(given: object) -> TypeGuard[DataFrame]:
    """Nothing is imported to find out: whoever has a DataFrame has imported pyspark."""
    return isinstance(given, getattr(sys.modules.get("pyspark.sql"), "DataFrame", ()))


def check_frame(given: object, name: str) -> None:
    if not (hasattr(type(given), "columns") or is_spark(given)):
        advice = " sociolect.read_posts makes one of a file." if name == "posts" else ""
        raise SettingsError(
            f"{name} must be a pandas, Polars, Arrow or Spark frame, not a {type(given).__name__}.{advice}"
        )


def collected(frame: Any) -> pa.Table:
    """A frame of any kind as an Arrow table in this process."""
    if is_spark(frame):
        from sociolect.runtime.tables import to_arrow

        return to_arrow(frame)
    return as_table(frame)


def like(given: FrameT, result: pa.Table) -> FrameT:
    """`result` as a frame of the kind that was `given`."""
    if is_spark(given):
        from sociolect.runtime.tables import from_arrow

        return from_arrow(given.sparkSession, result)  # type: ignore[return-value]
    if isinstance(given, pa.Table):
        return result
    if isinstance(given, pa.RecordBatch):
        return pa.record_batch([column.combine_chunks() for column in result.columns], schema=result.schema)
    if (polars := sys.modules.get("polars")) and isinstance(given, polars.DataFrame | polars.LazyFrame):
        frame = polars.from_arrow(result)
        return frame.lazy() if isinstance(given, polars.LazyFrame) else frame
    return to_pandas(result)


def to_pandas(table: pa.Table) -> pd.DataFrame:
    """Maps become dicts and lists become lists, which `to_parquet` and `to_csv` write whole."""

    def converted(values: pa.ChunkedArray) -> pd.Series:
        if pa.types.is_map(values.type):
            return values.to_pandas(maps_as_pydicts="strict")
        if pa.types.is_list(values.type):
            return values.to_pandas().map(lambda items: items.tolist(), na_action="ignore").astype(object)
        # With a null among them, integers would otherwise become floats, and booleans objects.
        nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()} if values.null_count else {}
        return values.to_pandas(types_mapper=nullable.get)

    return pd.DataFrame({name: converted(table[name]) for name in table.column_names}, copy=False)
