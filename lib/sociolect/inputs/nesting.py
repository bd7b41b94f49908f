"""A table's row as the nested record that it was made from.

Nesting survives in a table in three ways: as Parquet's structs, as dotted names (user.id), and as cells that
hold JSON or Python's spelling of it.
"""

import ast
import json
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

from sociolect.inputs.ids import NO_ID

_TEXTS = {"text", "full_text", "body", "title", "selftext", "content", "spoiler_text", "summary"}
_USER_NAMES = {"author", "user", "acct", "username", "screen_name"}
_MISSING = NO_ID | {"NaT"}


def nester(
    names: Sequence[str], used: Collection[str] | None = None
) -> Callable[[Sequence[Any]], dict[str, Any]]:
    """What makes a record of a row's cells, from the `used` columns or all. Empty cells are left out."""
    plan = []
    for at, name in enumerate(names):
        if used is None or name in used:
            *parents, leaf = name.split(".")
            plan.append((at, parents, leaf, leaf in _TEXTS, () if leaf in _USER_NAMES else _MISSING))

    def nested(cells: Sequence[Any]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for at, parents, leaf, is_text, missing in plan:
            value = cells[at]
            if type(value) is not str:
                if (value := _without_nulls(value)) is None:
                    continue
            elif not value:
                continue
            elif not is_text:
                if value in missing:
                    continue
                if value[0] in "[{" and (value := _parsed(value)) is None:
                    continue
            fields = record
            for parent in parents:
                if type(fields.get(parent)) is not dict:
                    fields[parent] = {}
                fields = fields[parent]
            if leaf not in fields:
                fields[leaf] = value
        return record

    return nested


def field_at(record: dict[str, Any], path: str) -> Any:
    """The field of this name, or else the nested one at this dotted path; None if there is neither."""
    if path in record:
        return record[path]
    value: Any = record
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The fields under their dotted paths."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        flat |= flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _parsed(cell: str) -> Any:
    for parse in (json.loads, _python_literal):
        try:
            return _without_nulls(parse(cell))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell


def _python_literal(cell: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(cell)


def _without_nulls(value: Any) -> Any:
    """A struct has every field that any row has, so only those with a value were in the record."""
    if isinstance(value, dict):
        return {
            name: kept for name, inner in value.items() if (kept := _without_nulls(inner)) is not None
        } or None
    if isinstance(value, list):
        return [_without_nulls(inner) for inner in value]
    return None if value != value else value
