"""Posts from the rows of a plain table. Their text is kept as it is."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

from sociolect.errors import DataError
from sociolect.inputs.columns import FLAGS, NO_COLUMN, REQUIRED, candidates, find_columns, is_unsure_id
from sociolect.inputs.grids import Grid
from sociolect.inputs.ids import NO_ID, id_text, is_rounded, rounded_ids_error
from sociolect.inputs.json_values import is_by_column, unwrapped
from sociolect.inputs.records import UNSURE_ID, Reading, Reason, Record
from sociolect.inputs.times import microseconds, settle_date_order


def is_posts_header(reading: Reading, names: Sequence[str]) -> bool:
    return all(candidates(names, role, reading.columns.get(role)) for role in REQUIRED)


def grid_records(source: str, grid: Grid, reading: Reading) -> Iterator[Record]:
    """The records of a delimited file or a sheet."""
    if not grid.header:
        return
    found = find_columns(source, grid.header, reading.columns)
    width, needed = len(grid.header), max(found[role] for role in REQUIRED)
    at = found.get("created_at", width)
    order = settle_date_order(source, (row[at] for row in grid.sample if at < len(row)), reading.date_order)
    pick = itemgetter(*(found.get(role, -1) for role in FLAGS))
    id_name = grid.header[found["post_id"]] if "post_id" in found else None
    version = UNSURE_ID if is_unsure_id(id_name, reading.columns) else None
    text_at, text_name = found["text"], grid.header[found["text"]]
    for line, cells in grid.rows:
        if cells is None:
            record = Record(reason=Reason.MALFORMED)
        elif len(cells) != width and (len(cells) <= needed or "".join(cells[width:]).strip()):
            record = Record(reason=Reason.WRONG_NUMBER_OF_CELLS)
        elif cells[text_at] == text_name and cells[1:] == grid.header[1:]:  # Files were joined.
            record = Record(reason=Reason.NOT_A_POST)
        else:
            cells += [None] * max(1, width + 1 - len(cells))
            record = _record(source, order, version, *pick(cells))
        record.line = line
        yield record


def object_reader(source: str, sample: list[Any], reading: Reading) -> Callable[[Any], Sequence[Record]]:
    """What makes records of JSON values, whose keys may differ. `sample` must show the required ones."""
    chosen = reading.columns
    nested = any("." in name for name in chosen.values())

    @lru_cache(maxsize=1024)
    def keys_for(names: tuple[str, ...]) -> tuple[str | None, ...] | None:
        if not is_posts_header(reading, names):
            return None
        # An optional column that the user has named may still be absent from some records.
        present = {
            role: name if candidates(names, role, name) else NO_COLUMN for role, name in chosen.items()
        }
        found = find_columns(source, names, present)
        return tuple(names[found[role]] if role in found else None for role in FLAGS)

    @lru_cache(maxsize=1024)
    def version_for(id_name: str | None) -> int | None:
        return UNSURE_ID if is_unsure_id(id_name, chosen) else None

    def objects(value: Any) -> list[Any]:
        if isinstance(value, dict) and not is_by_column(value):
            fields = _flat(value) if nested else value
            if keys_for(tuple(fields)):
                return [fields]
        return [_flat(inner) if nested and isinstance(inner, dict) else inner for inner in unwrapped(value)]

    def record(order: str, fields: Any) -> Record:
        if not isinstance(fields, dict):
            return Record(reason=Reason.UNEXPECTED_FIELDS)
        if keys := keys_for(tuple(fields)):
            return _record(source, order, version_for(keys[1]), *map(fields.get, keys))
        has_user = candidates(tuple(fields), "user_id", chosen.get("user_id"))
        has_text = candidates(tuple(fields), "text", chosen.get("text"))
        return Record(
            reason=Reason.NO_TEXT if has_user else Reason.NO_USER_ID if has_text else Reason.UNEXPECTED_FIELDS
        )

    rows = [fields for value in sample for fields in objects(value) if isinstance(fields, dict)]
    usable = [(fields, keys) for fields in rows if (keys := keys_for(tuple(fields)))]
    if rows and (chosen or not usable):
        find_columns(source, list(dict.fromkeys(name for fields in rows for name in fields)), chosen)
    if usable and all(isinstance(fields[keys[0]], dict) for fields, keys in usable):
        name = usable[0][1][0]
        raise DataError(
            f'{source}: "{name}" holds objects. Name the id in them, as in --user-column {name}.id.'
        )
    order = settle_date_order(source, (fields.get(keys[4]) for fields, keys in usable), reading.date_order)
    read = partial(record, order)
    return lambda value: [read(fields) for fields in objects(value)]


def _flat(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _record(source: str, order: str, version: int | None, *cells: Any) -> Record:
    user, post, thread, lang, time, text = cells
    try:
        user_id = id_text(user)
        if user_id and is_rounded(user_id):
            raise rounded_ids_error(source, user_id)
        if type(text) is not str and text is not None:
            if isinstance(text, dict | list):
                return Record(reason=Reason.UNEXPECTED_FIELDS)
            text = str(text)
        return Record(
            user_id,
            None if post is None else _optional_id(post),
            None if thread is None else _optional_id(thread),
            lang if type(lang) is str else None,
            None if time is None else microseconds(time, order),
            text,
            version,
        )
    except TypeError:
        return Record(reason=Reason.UNEXPECTED_FIELDS)
    except ValueError:
        return Record(reason=Reason.UNREADABLE_TIME)


def _optional_id(value: Any) -> str | None:
    """A rounded id, or a word for none, would make different posts look like copies of one."""
    text = id_text(value)
    return None if text is None or text in NO_ID or is_rounded(text) else text
