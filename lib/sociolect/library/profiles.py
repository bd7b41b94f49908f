"""A caller's frame of profiles, back in the form that tables store."""

import ast
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pyarrow as pa

from sociolect.errors import DataError
from sociolect.inputs.class_values import class_name
from sociolect.inputs.frames import as_table
from sociolect.tables import EMBEDDING, PROFILES

_SUFFIX = "_probabilities"
_PROBABILITIES = pa.map_(pa.string(), pa.float64())


def class_targets(columns: Iterable[str]) -> list[str]:
    """The targets that have classes, by a profiles table's columns."""
    return [name.removesuffix(_SUFFIX) for name in columns if name.endswith(_SUFFIX)]


def stored_profiles(
    frame: Any, columns: Collection[str] | None = None, keep: Collection[str] = ()
) -> pa.Table:
    """Some `columns` of local profiles, with classes as tidied text but in the columns to `keep`.

    They may have been through pandas' Parquet or CSV, which change the types of maps and of empty columns.
    """
    names = as_table(frame, rows=1).column_names
    names = [name for name in names if name != EMBEDDING.name and (columns is None or name in columns)]
    table, targets = as_table(frame, names), class_targets(names)
    for at, name in enumerate(table.column_names):
        values = table[name]
        if name.endswith(_SUFFIX):
            values = pa.array(map(stored_probabilities, values.to_pylist()), _PROBABILITIES)
        elif name in targets and name not in keep:
            values = pa.array(map(stored_class, values.to_pylist()), pa.string())
        elif name in PROFILES.names and name not in keep:
            kind = PROFILES.field(name).type
            if pa.types.is_list(kind) and pa.types.is_string(values.type):
                values = pa.array([cell and ast.literal_eval(cell) for cell in values.to_pylist()], kind)
            values = values.cast(kind)
        elif pa.types.is_null(values.type):
            values = values.cast(pa.float64())
        table = table.set_column(at, name, values)
    return table


def stored_class(value: object) -> str | None:
    return None if value is None else class_name(value)


def stored_probabilities(cell: Any) -> dict[str, float] | None:
    """From a dict, a Spark row, a list of entries, or the text of one of those."""
    if cell is None:
        return None
    try:
        cell = ast.literal_eval(cell) if isinstance(cell, str) else cell
        cell = cell.asDict() if hasattr(cell, "asDict") else cell
        if not isinstance(cell, Mapping):
            cell = dict([*entry.values()] if isinstance(entry, Mapping) else entry for entry in cell)
        return {class_name(name): float(share) for name, share in cell.items() if share is not None}
    except ValueError, SyntaxError, TypeError:
        raise DataError(
            "The profiles' probabilities are not as they were scored. Score the users again."
        ) from None
