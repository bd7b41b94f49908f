"""Records as Arrow batches: what every reader hands on, on an executor or in this process."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from sociolect.inputs.records import REJECTED, Record
from sociolect.tables import POSTS

PLACE = pa.schema([("file", pa.string()), ("line", pa.int64()), ("from_byte", pa.int64())])
RECORDS = pa.schema(
    [
        *POSTS,
        ("version", pa.int64()),
        ("handle", pa.string()),
        ("unreadable_time", pa.string()),
        ("reason", pa.string()),
        *PLACE,
    ]
).remove_metadata()
"""A row for each record, with a `reason` if it is no post. Those that may be rejected have their place."""

Run = tuple[str | None, int, Iterable[Record]]
"""A file, the byte from which its lines count, and its records."""

BATCH_ROWS = 8192
_BATCH_CHARACTERS = 2**24
_REJECTED = frozenset(REJECTED)


def record_batches(runs: Iterable[Run]) -> Iterator[pa.RecordBatch]:
    """Batches that may span files, since a batch for each small file would cost more than reading it."""
    held: list[Record] = []
    places: dict[int, tuple[str | None, int | None, int]] = {}
    characters = 0
    for file, from_byte, records in runs:
        for record in records:
            if record.reason in _REJECTED or type(record.created_at) is str:
                places[len(held)] = file, record.line, from_byte
            characters += len(record.text or "")
            held.append(record)
            if len(held) >= BATCH_ROWS or characters > _BATCH_CHARACTERS:
                yield _batch(held, places)
                held, places, characters = [], {}, 0
    if held:
        yield _batch(held, places)


def filled(columns: Mapping[str, Any], rows: int) -> pa.RecordBatch:
    """A batch with these arrays or lists, and nulls in the other columns."""
    arrays = [
        pa.array(columns[field.name], field.type) if field.name in columns else pa.nulls(rows, field.type)
        for field in RECORDS
    ]
    return pa.record_batch(arrays, schema=RECORDS)


def _batch(records: Sequence[Record], places: Mapping[int, tuple[object, ...]]) -> pa.RecordBatch:
    columns: dict[str, Sequence[object]] = {
        "user_id": [record.user_id for record in records],
        "post_id": [record.post_id for record in records],
        "thread_id": [record.thread_id for record in records],
        "lang": [record.lang for record in records],
        "created_at": [record.created_at for record in records],
        "text": [record.text for record in records],
        "version": [record.version for record in records],
        "handle": [record.handle for record in records],
        "reason": [record.reason for record in records],
    }
    if str in set(map(type, times := columns["created_at"])):
        columns["unreadable_time"] = [time if type(time) is str else None for time in times]
        columns["created_at"] = [None if type(time) is str else time for time in times]
    if places:
        rows = [places.get(row, (None, None, None)) for row in range(len(records))]
        columns |= zip(PLACE.names, zip(*rows, strict=True), strict=True)
    return filled(columns, len(records))
