"""A caller's pandas, Polars or Arrow frame as an Arrow table. Neither pandas nor Polars is imported."""

import json
from collections.abc import Collection
from typing import Any

import pyarrow as pa

from sociolect.errors import SettingsError


def as_table(frame: Any, columns: Collection[str] | None = None, rows: int | None = None) -> pa.Table:
    """The frame, or only some of its `columns` or its first `rows`. A named index of pandas is a column."""
    if _is_pandas(frame):
        frame = frame if rows is None else frame.iloc[:rows]
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        series = [
            *((name, frame.index.get_level_values(name).to_series()) for name in levels),
            *frame.items(),
        ]
        wanted = [(str(name), values) for name, values in series if columns is None or str(name) in columns]
        return pa.Table.from_arrays(
            [_from_pandas(values) for _, values in wanted], [name for name, _ in wanted]
        )
    if type(frame).__module__.partition(".")[0] == "polars" and hasattr(frame, "lazy"):
        lazy = frame.lazy() if columns is None else frame.lazy().select(list(columns))
        return (lazy if rows is None else lazy.head(rows)).collect().to_arrow()
    if not isinstance(frame, pa.Table | pa.RecordBatch):
        raise SettingsError(f"Give a pandas, Polars or Arrow table, not a {type(frame).__name__}.")
    table = pa.table(frame).slice(0, rows)
    return table.select(
        [at for at, name in enumerate(table.column_names) if columns is None or name in columns]
    )


def _is_pandas(frame: Any) -> bool:
    return hasattr(frame, "iloc") and hasattr(frame, "columns")


def _from_pandas(values: Any) -> pa.Array:
    """A column of mixed objects becomes text, as it would in a CSV."""
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException, UnicodeError, OverflowError:
        return pa.array(map(_text, values.astype(object).where(values.notna(), None)), pa.string())


def _text(value: Any) -> str | None:
    if value is None:
        return None
    text = json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Mends half an emoji.
