"""Records from Arrow: a Parquet file or a caller's frame.

A plain table is read a column at a time. Only values that may need tidying go through the parsers of ids and
times that read every other container.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.errors import DataError
from sociolect.inputs.batches import BATCH_ROWS, RECORDS, filled, record_batches
from sociolect.inputs.columns import FLAGS, HANDLE, REQUIRED
from sociolect.inputs.ids import NO_ID, RoundedIdError, optional_id, user_id_text
from sociolect.inputs.layout import SAMPLE_ROWS, FirstRows, Layout, find_layout, time_column
from sociolect.inputs.records import Reading, Reason, checked
from sociolect.inputs.streams import explained
from sociolect.inputs.table_posts import row_ids, row_reader
from sociolect.inputs.times import moment, settle_date_order

_MAY_BE_UNTIDY = r"^[^!-~]|[^!-~]$|\.0+$|^\d[.,eE]|^$"
_TIME = RECORDS.field("created_at").type
_SECONDS = (10**8, 10**11)
SINGLE_EXACT_BELOW = 2**24


def read_parquet(
    name: str, file: IO[bytes], reading: Reading
) -> tuple[Layout | None, Iterator[pa.RecordBatch]]:
    """A Parquet file's layout and records. One without rows need have no columns."""
    import pyarrow.parquet as pq

    def batches(rows: int, columns: list[str] | None) -> Iterator[pa.RecordBatch]:
        with damage_explained(name):
            for batch in parquet.iter_batches(rows, columns=columns, use_threads=False):
                yield with_partitions(batch)

    def with_partitions(batch: pa.RecordBatch) -> pa.RecordBatch:
        for column, value in reading.partitions(name).items():
            if column not in parquet.schema_arrow.names:
                batch = batch.append_column(column, pa.repeat(value, len(batch)))
        return batch

    with damage_explained(name):
        parquet = pq.ParquetFile(file)
    if not parquet.metadata.num_rows:
        return None, iter([])
    layout = arrow_layout(name, next(batches(SAMPLE_ROWS, None)), reading)
    used = layout.used(parquet.schema_arrow.names)
    return layout, arrow_records(name, batches(BATCH_ROWS, used), layout, reading, name)


@contextmanager
def damage_explained(name: str) -> Iterator[None]:
    try:
        yield
    except pa.ArrowException, OSError:
        raise DataError(f"{name} is damaged or truncated, or is not Parquet. Copy it again.") from None


def arrow_layout(source: str, first: pa.RecordBatch | pa.Table, reading: Reading) -> Layout:
    """The layout of a table that has these first rows."""
    head = FirstRows(first.schema.names, lambda: list(_rows(first)), list(field_paths(first.schema)))
    return find_layout(source, head, reading)


def field_paths(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[str]:
    """The dotted name of each field that is no struct."""
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from field_paths(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name


def arrow_records(
    source: str, batches: Iterable[pa.RecordBatch], layout: Layout, reading: Reading, file: str | None = None
) -> Iterator[pa.RecordBatch]:
    """The records of a table's batches. The first batch settles the order of day and month."""
    batches = iter(batches)
    if (first := next(batches, None)) is None:
        return
    names, users = first.schema.names, row_ids(source, reading)
    times = time_column(layout, names)
    order = settle_date_order(source, _possible_dates(_column(first, times)) if times else [], reading)
    with explained(source, "utf-8"):
        for batch in chain([first], batches):
            if layout.platform:
                read = row_reader(source, names, layout, order, reading)
                yield from record_batches(
                    [(file, 0, (checked(each) for row in _rows(batch) for each in read(row)))]
                )
            else:
                yield _plain_records(source, batch, layout, order, users, file)


def nested_column_error(source: str, name: str, role: str) -> DataError:
    return DataError(
        f'{source}: the column "{name}" holds lists or structs, not a {role}. '
        f"Name another, or a field as in {name}.id, with {FLAGS[role]}."
    )


def times_of(values: pa.Array, order: str) -> tuple[pa.Array, pa.Array]:
    """The times, and as text those that could not be read."""
    kind, nothing = values.type, pa.nulls(len(values), pa.string())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_null(kind):
        return values.cast(_TIME, safe=False), nothing
    if pa.types.is_integer(kind):
        least, most = pc.min_max(values).as_py().values()
        if least is not None and _SECONDS[0] <= least <= most < _SECONDS[1]:
            return pc.multiply(values.cast(pa.int64()), 10**6).cast(_TIME), nothing
    elif not pa.types.is_floating(kind):
        values = values.cast(pa.string())
        for zone in ("UTC", None):
            with suppress(pa.ArrowInvalid):
                return values.cast(pa.timestamp("us", zone)).cast(_TIME), nothing
    distinct = values.dictionary_encode()
    times = [moment(value, order) for value in distinct.dictionary.to_pylist()]
    readable = pa.array([None if type(time) is str else time for time in times], _TIME)
    unreadable = pa.array([time if type(time) is str else None for time in times], pa.string())
    return readable.take(distinct.indices), unreadable.take(distinct.indices)


def _plain_records(
    source: str, batch: pa.RecordBatch, layout: Layout, order: str, users: Iterator[str], file: str | None
) -> pa.RecordBatch:
    given = {role: _column(batch, name) for role, name in layout.columns.items()}
    for role in [role for role, values in given.items() if pa.types.is_nested(values.type)]:
        if role in REQUIRED:
            raise nested_column_error(source, layout.columns[role], role)
        del given[role]
    columns = {role: given[role].cast(pa.string()) for role in given.keys() & {"lang", "text"}}
    columns |= {role: _optional_ids(given[role]) for role in given.keys() & {"post_id", "thread_id", HANDLE}}
    if "user_id" in given:
        columns["user_id"] = _user_ids(given["user_id"])
    else:
        columns["user_id"] = pa.array(islice(users, len(batch)), pa.string())
    if "created_at" in given:
        columns["created_at"], columns["unreadable_time"] = times_of(given["created_at"], order)
    if layout.version is not None:
        columns["version"] = pa.repeat(layout.version, len(batch))
    text = columns["text"]
    is_blank = pc.or_(pc.utf8_is_space(text), pc.equal(pc.binary_length(text), 0)).fill_null(True)
    lacks = pc.make_struct(columns["user_id"].is_null(), is_blank)
    columns["reason"] = pc.case_when(lacks, Reason.NO_USER_ID.value, Reason.NO_TEXT.value)
    if file:
        columns["file"] = pa.repeat(file, len(batch))
    return filled(columns, len(batch))


def _user_ids(values: pa.Array) -> pa.Array:
    if values.type == pa.float32() and (pc.max(pc.abs(values)).as_py() or 0) >= SINGLE_EXACT_BELOW:
        raise RoundedIdError(f"{pc.max(pc.abs(values)).as_py():.5E}")
    if pa.types.is_null(values.type):
        return values.cast(pa.string())
    distinct = values.dictionary_encode()
    return _ids(distinct.dictionary, user_id_text).take(distinct.indices)


def _optional_ids(values: pa.Array) -> pa.Array:
    if values.type == pa.float32():
        values = pc.if_else(pc.less(pc.abs(values), SINGLE_EXACT_BELOW), values, None)
    ids = _ids(values, optional_id)
    return pc.if_else(pc.is_in(ids, pa.array(sorted(NO_ID))), None, ids)


def _ids(values: pa.Array, parse: Callable[[object], str | None]) -> pa.Array:
    if pa.types.is_floating(values.type):
        return pa.array(map(parse, values.to_pylist()), pa.string())
    texts = values.cast(pa.string())
    if pa.types.is_integer(values.type):
        return texts
    untidy = pc.match_substring_regex(texts, _MAY_BE_UNTIDY).fill_null(False)
    if not untidy.true_count:
        return texts
    return pc.replace_with_mask(
        texts, untidy, pa.array(map(parse, texts.filter(untidy).to_pylist()), pa.string())
    )


def _possible_dates(values: pa.Array) -> list[str]:
    """A spread of the values that may have the day or the month first."""
    if not (pa.types.is_string(values.type) or pa.types.is_large_string(values.type)):
        return []
    dates = pc.unique(values.filter(pc.match_substring_regex(values, r"^\s*\d{1,2}[/.-]")))
    return dates.take(np.arange(0, len(dates), len(dates) // BATCH_ROWS + 1)).to_pylist()


def _column(batch: pa.RecordBatch, name: str) -> pa.Array:
    names = batch.schema.names
    root, *inner = [name] if name in names else name.split(".")
    values = batch.column(names.index(root))
    values = pc.struct_field(values, inner) if inner else values
    if pa.types.is_dictionary(values.type):
        values = values.dictionary.cast(_plain_type(values.type.value_type)).take(values.indices)
    return values.cast(_plain_type(values.type))


def _plain_type(kind: pa.DataType) -> pa.DataType:
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def _rows(batch: pa.RecordBatch | pa.Table) -> Iterator[Sequence[Any]]:
    return zip(*(column.to_pylist() for column in batch.columns), strict=True)
