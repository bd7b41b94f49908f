"""A table's row as the nested record that it was made from.

Nesting survives in a table in three ways: as Parquet's structs, as dotted names (user.id), and as cells that
hold JSON or Python's spelling of it.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import Any

from sociolect.inputs.ids import NO_ID

_TEXTS = {"text", "full_text", "body", "title", "selftext", "content", "spoiler_text", "summary"}
_USER_NAMES = {"author", "user", "acct", "username", "screen_name"}
_MISSING = NO_ID | {"NaT"}


@lru_cache(maxsize=4096)
def field_name(header: str) -> str:
    """A header as an API spells it. Warehouses and people write author_id as AUTHOR_ID or Author Id."""
    parts = [re.sub(r"\s+", "_", part.strip()) for part in header.split(".")]
    capitalised = [re.sub("(?<=[a-z])(?=[A-Z])", "_", part).lower() for part in parts]
    return ".".join(
        snake if part.lstrip("_")[:1].isupper() else part
        for part, snake in zip(parts, capitalised, strict=True)
    )


def nester(
    names: Sequence[str], used: Collection[str] | None = None
) -> Callable[[Sequence[Any]], dict[str, Any]]:
    """What makes a record of a row's cells, from the `used` columns or all. Empty cells are left out."""
    plan = []
    for at, name in enumerate(names):
        if used is None or name in used:
            *parents, leaf = field_name(name).split(".")
            plan.append(
                (at, parents, leaf, leaf in _TEXTS, {""} if leaf in _TEXTS | _USER_NAMES else _MISSING)
            )

    def nested(cells: Sequence[Any]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for at, parents, leaf, is_text, missing in plan:
            value = cells[at]
            if type(value) is not str:
                value = _without_nulls(value)
            elif not is_text and value[:1] in "[{":
                value = _parsed(value) if value else None
            elif value in missing:
                continue
            if value is None:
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
    for name in field_name(path).split("."):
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
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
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
