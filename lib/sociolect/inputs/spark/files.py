"""Text files and archives, streamed and parsed on the executors.

Spark's own readers cannot do this: they replace bad bytes and half emoji silently, take a truncated or
long-window zstd file for a short one, and cannot skip a title above a CSV header.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from sociolect.inputs.posts import Preview, preview, read_records
from sociolect.inputs.records import REJECTED, Reading, Record
from sociolect.inputs.spark.opening import Opener, opener_for
from sociolect.inputs.spark.source import END_OF_PART, RECORDS, Source
from sociolect.inputs.streams import explained
from sociolect.runtime.jvm import task_slots
from sociolect.runtime.parquet import spark_schema
from sociolect.runtime.storage import File, Place

MOST_TASK_BYTES = 128 * 2**20
LEAST_TASK_BYTES = 4 * 2**20
MOST_NOTED = 10_000
_OPENING_BYTES = 2**14  # Opening a file takes about as long as reading this much.
_PREVIEWED_FILES = 8
_BATCH_ROWS = 8192
_BATCH_CHARACTERS = 2**24
_REJECTED = frozenset(REJECTED)


@dataclass(frozen=True)
class Part:
    """A file, or the lines that start within a span of its bytes."""

    file: File
    span: range | None = None

    @property
    def cost(self) -> int:
        return (len(self.span) if self.span else self.file.size) + _OPENING_BYTES


def read_files(place: Place, files: Sequence[File], reading: Reading) -> Source:
    """The records of `files`. Some are previewed here, so that most mistakes show before a job starts."""
    opener = opener_for(place)
    total = sum(Part(file).cost for file in files)
    task_bytes = min(max(-(-total // task_slots(place.spark)), LEAST_TASK_BYTES), MOST_TASK_BYTES)
    spread = files[:: -(-len(files) // _PREVIEWED_FILES)]
    large = [file for file in files if file.size > task_bytes and not _named_as_compressed(file)]
    previews = {file: _preview(opener, file, reading) for file in dict.fromkeys([*spread, *large])}
    parts = [part for file in files for part in _split(file, previews.get(file), task_bytes)]
    tasks = _packed(parts, task_bytes)

    seen = previews.values()
    formats = {seen.format for seen in previews.values()}
    unseen = [file for file in files if file not in previews and not file.location.endswith(".xml")]
    may_have_ids = bool(unseen) or any(one.may_have_post_ids for one in seen)
    read = partial(_read_tasks, tasks, opener, reading)
    return Source(
        place.spark.range(len(tasks), numPartitions=len(tasks)).mapInArrow(read, spark_schema(RECORDS)),
        tuple(sorted(formats)),
        may_have_post_ids=may_have_ids,
        may_have_withdrawals=bool(unseen) or bool(formats & {"bluesky", "twitter"}),
        has_a_post=any(one.has_a_post for one in seen),
        is_compressed=any(one.is_compressed for one in seen) or any(map(_named_as_compressed, files)),
        parts=len(parts),
    )


def _named_as_compressed(file: File) -> bool:
    return file.location.endswith((".gz", ".bz2", ".xz", ".zst"))


def _preview(opener: Opener, file: File, reading: Reading) -> Preview:
    with explained(file.location, reading.encoding), opener.open(file.location) as stream:
        return preview(file.location, stream, reading)


def _split(file: File, seen: Preview | None, task_bytes: int) -> list[Part]:
    if seen is None or not seen.can_split or file.size <= task_bytes:
        return [Part(file)]
    pieces = -(-file.size // task_bytes)
    return [Part(file, range(file.size * n // pieces, file.size * (n + 1) // pieces)) for n in range(pieces)]


def _packed(parts: list[Part], task_bytes: int) -> list[list[Part]]:
    """Parts grouped into tasks, the longest first so that none is left running alone at the end."""
    tasks: list[list[Part]] = []
    load = task_bytes
    for part in sorted(parts, key=lambda part: -part.cost):
        if load + part.cost // 2 > task_bytes:
            tasks.append([])
            load = 0
        tasks[-1].append(part)
        load += part.cost
    return tasks


def _read_tasks(
    tasks: list[list[Part]], opener: Opener, reading: Reading, numbers: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in numbers:
        for number in batch["id"].to_pylist():
            yield from _batches(tasks[number], opener, reading)


def _batches(parts: list[Part], opener: Opener, reading: Reading) -> Iterator[pa.RecordBatch]:
    records: list[Record] = []
    places: dict[int, tuple[Part, bool]] = {}
    characters = rejected = 0
    for part in parts:
        name = part.file.location
        with explained(name, reading.encoding), opener.open(name) as stream:
            for record in read_records(name, stream, reading, part.span):
                if record.reason is None:
                    characters += len(record.text or "")
                elif record.reason in _REJECTED:
                    rejected += 1
                    places[len(records)] = part, rejected <= MOST_NOTED
                records.append(record)
                if len(records) >= _BATCH_ROWS or characters > _BATCH_CHARACTERS:
                    yield _batch(records, places)
                    records, places, characters = [], {}, 0
        records.append(Record(reason=END_OF_PART))  # type: ignore[arg-type]
    yield _batch(records, places)


def _batch(records: list[Record], places: dict[int, tuple[Part, bool]]) -> pa.RecordBatch:
    columns: dict[str, list[object]] = {
        "user_id": [record.user_id for record in records],
        "post_id": [record.post_id for record in records],
        "thread_id": [record.thread_id for record in records],
        "lang": [record.lang for record in records],
        "created_at": [record.created_at for record in records],
        "text": [record.text for record in records],
        "version": [record.version for record in records],
        "reason": [record.reason for record in records],
    }
    for row, (part, is_noted) in places.items():
        place = part.file.location, records[row].line, part.span.start if part.span else 0, is_noted
        for name, value in zip(("file", "line", "from_byte", "is_noted"), place, strict=True):
            if name not in columns:
                columns[name] = [None] * len(records)
            columns[name][row] = value
    return pa.record_batch(
        [
            pa.array(columns[field.name], field.type)
            if field.name in columns
            else pa.nulls(len(records), field.type)
            for field in RECORDS
        ],
        schema=RECORDS,
    )
