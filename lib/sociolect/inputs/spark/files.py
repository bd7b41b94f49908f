"""Text files and archives, streamed and parsed on the executors.

Spark's own readers cannot do this: they replace bad bytes and half emoji silently, take a truncated or
long-window zstd file for a short one, and cannot skip a title above a CSV header.
"""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.inputs.batches import filled
from sociolect.inputs.finding import ARCHIVES, PostFiles, previews
from sociolect.inputs.posts import Open, Part, Preview, read_batches
from sociolect.inputs.records import REJECTED, Reading
from sociolect.inputs.spark.opening import TaskOpener, openers
from sociolect.inputs.spark.source import END_OF_PART, NOTED_RECORDS, Source
from sociolect.runtime.files import File
from sociolect.runtime.jvm import possible_slots
from sociolect.runtime.parquet import spark_schema
from sociolect.runtime.storage import Place

MOST_TASK_BYTES = 128 * 2**20
LEAST_TASK_BYTES = 4 * 2**20
MOST_NOTED = 10_000
_OPENING_BYTES = 2**14  # Opening a file takes about as long as reading this much.


def read_files(place: Place, found: PostFiles) -> Source:
    """The records of the files. Some are previewed here, so that most mistakes show before a job starts."""
    (open_file, opener), files, reading = openers(place), found.files, found.reading
    total = sum(_cost(Part(file)) for file in files)
    task_bytes = min(max(-(-total // possible_slots(place.spark)), LEAST_TASK_BYTES), MOST_TASK_BYTES)
    large = [file for file in files if file.size > task_bytes and not file.location.endswith(ARCHIVES)]
    seen = previews(found, open_file, large)
    parts = [part for file in files for part in _split(file, seen.get(file), task_bytes)]
    tasks = _packed(parts, task_bytes)

    formats = {one.format for one in seen.values()}
    has_unseen = formats != {"text"} and any(
        file not in seen and not file.name.endswith(".xml") for file in files
    )
    read = partial(_read_tasks, tasks, opener, reading)
    numbers = place.spark.range(len(tasks), numPartitions=len(tasks)).select("id", *opener.columns())
    return Source(
        numbers.mapInArrow(read, spark_schema(NOTED_RECORDS)),
        tuple(sorted(formats)),
        may_have_post_ids=has_unseen or any(one.may_have_post_ids for one in seen.values()),
        notes=tuple(dict.fromkeys(note for one in seen.values() for note in one.notes)),
        may_have_account_notices=has_unseen or bool(formats & {"bluesky", "twitter"}),
        has_a_post=any(one.has_a_post for one in seen.values()),
        is_compressed=any(one.is_compressed for one in seen.values())
        or any(file.location.endswith(ARCHIVES) for file in files),
        parts=len(parts),
    )


def _cost(part: Part) -> int:
    return (len(part.span) if part.span else part.file.size) + _OPENING_BYTES


def _split(file: File, seen: Preview | None, task_bytes: int) -> list[Part]:
    if seen is None or not seen.can_split or file.size <= task_bytes:
        return [Part(file)]
    pieces = -(-file.size // task_bytes)
    return [Part(file, range(file.size * n // pieces, file.size * (n + 1) // pieces)) for n in range(pieces)]


def _packed(parts: list[Part], task_bytes: int) -> list[list[Part]]:
    """Parts grouped into tasks, the longest first so that none is left running alone at the end."""
    tasks: list[list[Part]] = []
    load = task_bytes
    for part in sorted(parts, key=_cost, reverse=True):
        if load + _cost(part) // 2 > task_bytes:
            tasks.append([])
            load = 0
        tasks[-1].append(part)
        load += _cost(part)
    return tasks


def _read_tasks(
    tasks: list[list[Part]], opener: TaskOpener, reading: Reading, numbers: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in numbers:
        for number in batch["id"].to_pylist():
            yield from _batches(tasks[number], opener.for_batch(batch), reading)


def _batches(parts: list[Part], open_file: Open, reading: Reading) -> Iterator[pa.RecordBatch]:
    rejected, faults = pa.array(map(str, REJECTED)), 0
    for batch in read_batches(parts, open_file, reading):
        is_fault = pc.is_in(batch["reason"], rejected)
        if reading.needs_time:
            is_fault = pc.or_(is_fault, batch["unreadable_time"].is_valid())
        is_noted = np.asarray(is_fault) & (faults + np.cumsum(is_fault) <= MOST_NOTED)
        faults += is_fault.true_count
        yield batch.append_column("is_noted", pa.array(is_noted))
    ends = filled({"reason": [END_OF_PART] * len(parts)}, len(parts))
    yield ends.append_column("is_noted", pa.nulls(len(parts), pa.bool_()))
