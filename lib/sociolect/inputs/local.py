"""Posts and labels in this process, with no JVM: from a caller's frame, or from this machine's disk."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from sociolect.errors import SettingsError
from sociolect.inputs import finding
from sociolect.inputs.arrow_posts import arrow_layout, arrow_records, damage_explained
from sociolect.inputs.batches import RECORDS, filled
from sociolect.inputs.counts import Tally, judge
from sociolect.inputs.frames import as_table
from sociolect.inputs.id_lists import IdList
from sociolect.inputs.labels import make_labels
from sociolect.inputs.layout import SAMPLE_ROWS, Layout
from sociolect.inputs.partitions import check_partition_column, partitions_note, rows_of_days
from sociolect.inputs.posts import Part, read_batches
from sociolect.inputs.selection import select_posts
from sociolect.inputs.streams import explained
from sociolect.inputs.user_tables import arrow_user_table, read_exclusions, read_label_files, within_limit
from sociolect.runtime.files import File, local_files
from sociolect.runtime.partitions import Listing, chosen_days
from sociolect.settings.inputs import LabelsOptions, PostsOptions
from sociolect.tables import POSTS, Labels

_FRAME_BATCH_ROWS = 2**17


@dataclass(frozen=True)
class LocalPosts:
    """The posts table, what became of every record, and lines that tell the user how it was read."""

    table: pa.Table
    tally: Tally
    notes: list[str]


def frame_posts(frame: Any, settings: PostsOptions, exclude: Iterable[object] | None = None) -> LocalPosts:
    """The posts in a pandas, Polars or Arrow frame, which messages call by the name in `settings.posts`.

    `exclude` gives ids in place of the file `settings.exclude_users`.
    """
    layout, records = frame_records(frame, settings)
    return _selected(records, list(layout.notes), settings, _exclusions(settings, exclude))


def frame_records(frame: Any, settings: PostsOptions) -> tuple[Layout, Iterator[pa.RecordBatch]]:
    """How a local frame is read, and its records."""
    reading, first = finding.reading_of(settings), as_table(frame, rows=SAMPLE_ROWS)
    layout = arrow_layout(settings.posts, first, reading)
    used = layout.used(first.column_names)
    if days := chosen_days(settings):
        check_partition_column(settings.posts, first.column_names, days)
        table = rows_of_days(as_table(frame, list(dict.fromkeys([*used, days.column]))), days).select(used)
    else:
        table = as_table(frame, used)
    batches = table.to_batches(_FRAME_BATCH_ROWS)
    return layout, arrow_records(settings.posts, filter(len, batches), layout, reading)


def read_local_posts(settings: PostsOptions, exclude: Iterable[object] | None = None) -> LocalPosts:
    """The posts in the file, folder or glob `settings.posts`, as `ingest` would write them."""
    location, exclusions = _absolute(settings.posts, "--posts"), _exclusions(settings, exclude)
    if _record(location).get("command") == "run":
        location += "/posts"
    if (record := _record(location)).get("command") in finding.WRITERS_OF_POSTS:
        is_hashed = bool(finding.key_of_own_table(location, record, settings, exclusions is not None))
        records = [batch for file in local_files(location) for batch in _own_records(file)]
        return _selected(records, [], settings, exclusions, is_ours=True, is_hashed=is_hashed)
    if any(os.path.exists(f"{location}/{log}") for log in finding.TABLE_LOGS):
        raise finding.table_log_error(location)
    if days := chosen_days(settings):
        files, n_others = Listing(os.path.isdir, os.listdir, partial(_files, flag="--posts")).of_days(
            location, days
        )
        notes = [partitions_note(location, files, n_others, days)]
    else:
        files, notes = _files(location, "--posts"), []
    found = finding.post_files(location, files, open_local, finding.reading_of(settings))
    notes += [note for seen in finding.previews(found, open_local).values() for note in seen.notes]
    notes = [*dict.fromkeys(notes), *found.notes(not settings.hash_user_ids)]
    return _selected(
        read_batches(map(Part, found.files), open_local, found.reading), notes, settings, exclusions
    )


def local_labels(
    given: Any,
    settings: LabelsOptions,
    extra_columns: Sequence[str] = (),
    known_kinds: Mapping[str, str] | None = None,
    exclude: Iterable[object] | None = None,
) -> tuple[Labels, list[str]]:
    """The labels in a frame or at a local path, and lines that tell the user how each column was taken."""
    if isinstance(given, str | os.PathLike):
        source = _absolute(os.fspath(given), "--labels")
        tables = read_label_files(source, _files(source, "--labels"), _read_bytes, settings)
    else:
        source = "labels"
        tables = [arrow_user_table(source, as_table(given), settings.labels_user_column)]
    return make_labels(source, tables, settings, extra_columns, known_kinds, _exclusions(settings, exclude))


def open_local(location: str) -> IO[bytes]:
    return open(location, "rb")


def _selected(
    records: Iterable[pa.RecordBatch],
    notes: list[str],
    settings: PostsOptions,
    exclusions: IdList | None,
    is_ours: bool = False,
    is_hashed: bool = False,
) -> LocalPosts:
    table, tally = select_posts(
        pa.Table.from_batches(records, RECORDS), settings, exclusions, is_ours, is_hashed
    )
    judge(tally, settings)
    return LocalPosts(table, tally, [*notes, *tally.notes(exclusions, settings)])


def _exclusions(settings: PostsOptions | LabelsOptions, exclude: Iterable[object] | None) -> IdList | None:
    if exclude is not None:
        return IdList(exclude, settings.id_key)
    if not (given := getattr(settings, "exclude_users", None)):
        return None
    location = _absolute(given, "--exclude-users")
    return read_exclusions(location, _files(location, "--exclude-users"), _read_bytes, settings)


def _absolute(location: str, flag: str) -> str:
    if "://" in location and not location.startswith("file:"):
        raise SettingsError(f"{flag} {location} is not on this machine. Read it with a Spark session.")
    location = "/" + location.removeprefix("file:").lstrip("/") if location.startswith("file:/") else location
    return os.path.abspath(os.path.expanduser(location))


def _files(location: str, flag: str) -> list[File]:
    if not (files := local_files(location)) and not os.path.exists(location):
        raise SettingsError(f"{flag} {location}: no such file or folder.")
    return files


def _read_bytes(file: File) -> bytes:
    with explained(file.location, "utf-8"):
        return Path(within_limit(file).location).read_bytes()


def _record(location: str) -> dict[str, Any]:
    """The record of the result at `location`; empty if sociolect did not write it."""
    try:
        record = json.loads(Path(location, "_run.json").read_bytes())
    except OSError, ValueError:
        return {}
    return record if isinstance(record, dict) and "sociolect" in record.get("versions", ()) else {}


def _own_records(file: File) -> list[pa.RecordBatch]:
    import pyarrow.parquet as pq

    with damage_explained(file.location):
        batches = list(pq.ParquetFile(file.location).iter_batches(columns=POSTS.names))
    return [
        filled(dict(zip(batch.schema.names, batch.columns, strict=True)), len(batch)) for batch in batches
    ]
