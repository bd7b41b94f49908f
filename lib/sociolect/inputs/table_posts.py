"""Posts from the rows of a table. A plain table's text is kept as it is."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from operator import itemgetter
from typing import Any

import msgspec

from sociolect.errors import DataError
from sociolect.inputs.columns import (
    FLAGS,
    HANDLE,
    NO_COLUMN,
    REQUIRED,
    candidates,
    find_columns,
    is_unsure_id,
)
from sociolect.inputs.grids import Grid
from sociolect.inputs.ids import optional_id, user_id_text
from sociolect.inputs.json_values import is_by_column, unwrapped
from sociolect.inputs.layout import (
    SAMPLE_ROWS,
    FirstRows,
    Layout,
    find_layout,
    has_required_columns,
    has_rows_for_users,
    layout_for,
    time_column,
)
from sociolect.inputs.nesting import field_at, field_name, flattened, nester
from sociolect.inputs.platforms import PLATFORMS
from sociolect.inputs.platforms.twitter import TWARC_CSV_COLUMN
from sociolect.inputs.records import ACCOUNT, UNSURE_ID, WITHDRAWAL, Reading, Reason, Record
from sociolect.inputs.times import moment, settle_date_order

ROLES = (*FLAGS, HANDLE)
Read = Callable[[Any], Sequence[Record]]


def grid_records(source: str, grid: Grid, reading: Reading) -> tuple[Layout, Iterator[Record]]:
    """The records of a delimited file or a sheet."""
    header, width = grid.header, len(grid.header)
    partitions = {name: value for name, value in reading.partitions(source).items() if name not in header}
    names, constants = [*header, *partitions], list(partitions.values())
    sample = [row + constants for row in grid.sample if len(row) == width]
    layout = find_layout(source, FirstRows(names, lambda: sample[:SAMPLE_ROWS]), reading)
    times = time_column(layout, names)
    order = settle_date_order(source, [row[names.index(times)] for row in sample] if times else [], reading)
    read = row_reader(source, names, layout, order, reading)
    # Some programs leave out a row's last cells if they are empty.
    required = layout.used(header) if layout.platform else [layout.columns.get(role) for role in REQUIRED]
    needed = max((at for at, name in enumerate(header) if name in required), default=0)
    last_name = header[needed]

    def records() -> Iterator[Record]:
        for line, cells in grid.rows:
            found: Sequence[Record]
            if cells is None:
                found = (Record(reason=Reason.MALFORMED),)
            elif len(cells) != width and (len(cells) <= needed or "".join(cells[width:]).strip()):
                found = (Record(reason=Reason.WRONG_NUMBER_OF_CELLS),)
            elif cells[needed] == last_name and cells[1:] == header[1:]:  # Files were joined.
                found = (Record(reason=Reason.NOT_A_POST),)
            else:
                if len(cells) != width:
                    cells = (cells + [None] * width)[:width]
                found = read(cells + constants if constants else cells)
            for record in found:
                record.line = line
                yield record

    return layout, records()


def row_reader(source: str, names: Sequence[str], layout: Layout, order: str, reading: Reading) -> Read:
    """What makes records of a row that has a cell for each of `names`."""
    if layout.platform:
        nested, read = nester(names, layout.used(names)), platform_reader(layout, order)
        if TWARC_CSV_COLUMN in map(field_name, names):
            return lambda cells: read(_with_line_breaks(nested(cells)))
        return lambda cells: read(nested(cells))
    pick = itemgetter(
        *(names.index(layout.columns[role]) if role in layout.columns else -1 for role in ROLES)
    )
    version = layout.version
    if "user_id" in layout.columns:
        return lambda cells: (_record(order, version, *pick([*cells, None])),)
    users = row_ids(source, reading)
    return lambda cells: (_record(order, version, next(users), *pick([*cells, None])[1:]),)


def row_ids(source: str, reading: Reading) -> Iterator[str]:
    """User ids for a table in which each row is a user."""
    prefix = reading.row_prefix(source)
    return (f"{prefix}{row}" for row in count(1))


def platform_reader(layout: Layout, order: str) -> Read:
    """What makes records of a platform's nested fields."""
    shape = PLATFORMS[str(layout.platform)]
    roles = [role for role in ROLES if role in layout.columns or role in layout.overriding]

    def read(fields: Any) -> Sequence[Record]:
        try:
            records = msgspec.convert(fields, shape).records()
        except msgspec.ValidationError, TypeError, ValueError:
            return (Record(reason=Reason.UNEXPECTED_FIELDS),)
        for record in records:
            if roles and record.reason is None:
                _complete(record, fields, layout, roles, order)
            if type(record.created_at) is str:
                record.created_at = moment(record.created_at, order)
        return records

    return read


def _complete(record: Record, fields: dict[str, Any], layout: Layout, roles: list[str], order: str) -> None:
    """Take from the table's other columns what the user has named, and what the platform's fields lack."""
    cells = [field_at(fields, layout.columns[role]) if role in layout.columns else None for role in ROLES]
    plain = _record(order, None, *cells)
    is_notice = record.version == WITHDRAWAL or record.post_id == ACCOUNT
    if is_notice:
        record.user_id = plain.user_id or record.user_id
        return
    record.reason = plain.reason
    if record.version == UNSURE_ID and (record.post_id is None or "post_id" in layout.overriding):
        record.version = None
    for role in roles:
        is_unknown = getattr(record, role) is None or (
            role == "thread_id" and record.thread_id == record.post_id
        )
        if role in layout.overriding or (is_unknown and getattr(plain, role) is not None):
            setattr(record, role, getattr(plain, role))


def _with_line_breaks(fields: dict[str, Any]) -> dict[str, Any]:
    if type(text := fields.get("text")) is str:
        fields["text"] = text.replace("\\r", "\r").replace("\\n", "\n")
    return fields


def object_reader(source: str, sample: list[Any], reading: Reading) -> tuple[Layout | None, Read]:
    """What makes records of plain JSON values, whose keys may differ. `sample` must show the required ones."""
    chosen, partitions = reading.columns, reading.partitions(source)
    is_nested = any("." in name for name in chosen.values())
    users = row_ids(source, reading) if has_rows_for_users(reading) else None

    def prepared(fields: dict[str, Any]) -> dict[str, Any]:
        fields = flattened(fields) if is_nested else fields
        return partitions | fields if partitions else fields

    @lru_cache(maxsize=1024)
    def is_row(names: tuple[str, ...]) -> bool:
        return has_required_columns(reading, names)

    def objects(value: Any) -> list[Any]:
        if isinstance(value, dict) and not is_by_column(value) and is_row(tuple(fields := prepared(value))):
            return [fields]
        return [prepared(inner) if isinstance(inner, dict) else inner for inner in unwrapped(value)]

    rows = [fields for value in sample for fields in objects(value) if isinstance(fields, dict)]
    layout = _objects_layout(source, rows, is_row, reading) if rows else None
    usual = layout.columns if layout else {}
    order = settle_date_order(source, (fields.get(usual.get("created_at", "")) for fields in rows), reading)

    @lru_cache(maxsize=1024)
    def keys_for(names: tuple[str, ...]) -> tuple[int | None, tuple[str | None, ...]]:
        # An optional column that the user has named may still be absent from some records.
        present = {
            role: name if candidates(names, role, name) else NO_COLUMN for role, name in chosen.items()
        }
        same = {role: usual[role] for role in REQUIRED if usual.get(role) in names}
        found, _ = find_columns(source, names, same | present, partition=reading.partition_column)
        return UNSURE_ID if is_unsure_id(found.get("post_id"), chosen) else None, tuple(map(found.get, ROLES))

    def record(fields: Any) -> Record:
        if not isinstance(fields, dict):
            return Record(reason=Reason.UNEXPECTED_FIELDS)
        if is_row(names := tuple(fields)):
            version, keys = keys_for(names)
            if users:
                return _record(order, version, next(users), *map(fields.get, keys[1:]))
            return _record(order, version, *map(fields.get, keys))
        has_user = next(users) if users else candidates(names, "user_id", chosen.get("user_id"))
        has_text = candidates(names, "text", chosen.get("text"))
        return Record(
            reason=Reason.NO_TEXT if has_user else Reason.NO_USER_ID if has_text else Reason.UNEXPECTED_FIELDS
        )

    return layout, lambda value: [record(fields) for fields in objects(value)]


def _objects_layout(
    source: str, rows: list[dict[str, Any]], is_row: Callable[[tuple[str, ...]], bool], reading: Reading
) -> Layout:
    """The layout of the commonest kind of row, with any key that the user has named and other rows have."""
    everything = list(dict.fromkeys(name for fields in rows for name in fields))
    shapes = Counter(filter(is_row, map(tuple, rows)))
    names = list(shapes.most_common(1)[0][0]) if shapes else everything
    for role, name in reading.columns.items():
        names += [everything[at] for at in candidates(everything, role, name) if everything[at] not in names]
    head = FirstRows(names, lambda: [list(map(fields.get, names)) for fields in rows[:SAMPLE_ROWS]])
    layout = layout_for(source, head, reading, None)
    name = layout.columns.get("user_id", "")
    if name and all(isinstance(fields[name], dict) for fields in rows if name in fields):
        raise DataError(
            f'{source}: "{name}" holds objects. Name the id in them, as in --user-column {name}.id.'
        )
    return layout


def _record(order: str, version: int | None, *cells: Any) -> Record:
    user, post, thread, lang, time, text, handle = cells
    if type(text) is not str and text is not None:
        if isinstance(text, dict | list):
            return Record(reason=Reason.UNEXPECTED_FIELDS)
        text = str(text)
    try:
        user_id = user_id_text(user)
    except TypeError:
        return Record(reason=Reason.UNEXPECTED_FIELDS)
    return Record(
        user_id,
        None if post is None else _id_if_any(post),
        None if thread is None else _id_if_any(thread),
        lang if type(lang) is str else None,
        None if time is None else moment(time, order),
        text,
        version,
        None if handle is None else _id_if_any(handle),
    )


def _id_if_any(cell: Any) -> str | None:
    """An optional column never costs a post."""
    try:
        return optional_id(cell)
    except TypeError:
        return None
