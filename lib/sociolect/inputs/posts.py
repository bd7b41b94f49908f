"""A file of posts in any format, as records."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO

import pyarrow as pa

from sociolect.errors import DataError
from sociolect.inputs.arrow_posts import read_parquet
from sociolect.inputs.batches import record_batches
from sociolect.inputs.columns import NO_COLUMN
from sociolect.inputs.grids import is_workbook, read_delimited, read_workbook
from sociolect.inputs.json_posts import json_records
from sociolect.inputs.json_values import is_one_a_line
from sociolect.inputs.layout import SAMPLE_ROWS, Layout, has_rows_for_users, is_posts_header
from sociolect.inputs.pan import pan_records
from sociolect.inputs.records import Reading, Record, checked
from sociolect.inputs.statistics_files import read_statistics_file, statistics_syntax
from sociolect.inputs.streams import BLOCK_BYTES, Content, explained, is_utf8, open_content
from sociolect.inputs.table_posts import grid_records
from sociolect.inputs.text_files import text_record
from sociolect.runtime.files import File

PARQUET_MAGIC = b"PAR1"
_CONTAINERS = ("parquet", "csv", "json", "xlsx", "pan", "text")
_SYNTAX_OF_SUFFIX = {
    "csv": "csv",
    "tsv": "csv",
    "json": "json",
    "jsonl": "json",
    "ndjson": "json",
    "xml": "pan",
}
_OTHER_FILES = {
    rb"window\.YTD\.": (
        "JavaScript from X's personal archive, which has no user id in its posts. "
        "Save them as CSV or JSON, with a column user_id"
    ),
    rb"(?:window\.|var |let |const |export |module\.)[\w.$ ]+=": (
        "JavaScript, not JSON. Keep only what follows the first ="
    ),
    rb"(?i:<!doctype html|<html)": "a web page. If a download gave it, sign in and download the data again",
    rb"%PDF-": "a PDF. Export the table as CSV",
    rb"SQLite format 3": "an SQLite database. Export the table as CSV or Parquet",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Fetch it with git lfs pull",
    rb"ARROW1|Obj\x01|ORC\n|RD[XA][23]\n|X\n\x02|X\n\x03|\x80[\x04\x05]\x95": (
        "Arrow, Avro, ORC, R or pickled data. Save it as Parquet or CSV"
    ),
}


Open = Callable[[str], IO[bytes]]
"""Gives a seekable stream of the file at a location."""


@dataclass(frozen=True)
class Part:
    """A file, or the lines that start within a span of its bytes."""

    file: File
    span: range | None = None


@dataclass(frozen=True)
class Preview:
    """What the start of a file shows."""

    format: str
    notes: tuple[str, ...]
    is_compressed: bool = False
    can_split: bool = False
    may_have_post_ids: bool = True
    has_a_post: bool = False


@dataclass(frozen=True)
class _Opened:
    container: str
    layout: Layout | None
    records: Iterator[Record]
    can_split: bool = False
    has_id_column: bool | None = None
    """None where each record has fields of its own."""


def read_batches(parts: Iterable[Part], open_file: Open, reading: Reading) -> Iterator[pa.RecordBatch]:
    """The records of some files, in the schema `RECORDS`."""

    def records(part: Part) -> Iterator[Record]:
        with explained(part.file.location, reading.encoding), open_file(part.file.location) as stream:
            yield from read_records(part.file.location, stream, reading, part.span)

    if not reading.is_parquet:
        runs = ((part.file.location, part.span.start if part.span else 0, records(part)) for part in parts)
        yield from record_batches(runs)
        return
    for name in (part.file.location for part in parts):
        with explained(name, reading.encoding), open_file(name) as stream:
            yield from read_parquet(name, stream, reading)[1]


def read_records(name: str, file: IO[bytes], reading: Reading, span: range | None = None) -> Iterator[Record]:
    """The records of any file but Parquet; with `span`, those on the lines that start within these bytes."""
    with explained(name, reading.encoding):
        opened = _open(open_content(name, file), reading, _lines_in(file, span) if span else None)
        yield from map(checked, opened.records)


def preview(name: str, file: IO[bytes], reading: Reading) -> Preview:
    """Look at a file's first records. Raises what reading them would."""
    if reading.is_parquet:
        layout = read_parquet(name, file, reading)[0]
        return Preview(layout.platform or "parquet", layout.notes) if layout else Preview("parquet", ())
    with explained(name, reading.encoding):
        content = open_content(name, file)
        opened = _open(content, reading, None)
        first = list(islice(opened.records, SAMPLE_ROWS))
    may_have_ids, layout = opened.has_id_column, opened.layout
    if may_have_ids is None:
        may_have_ids = len(first) == SAMPLE_ROWS or any(record.post_id is not None for record in first)
    has_a_post = any(record.user_id and (record.text or "").strip() for record in first)
    format, notes = (layout.platform or opened.container, layout.notes) if layout else (opened.container, ())
    return Preview(format, notes, content.is_compressed, opened.can_split, may_have_ids, has_a_post)


def syntax(content: Content) -> str:
    """Whether a file is "parquet", "xlsx", "stata", "spss", "pan" (XML), "json" or "csv"."""
    if content.head.startswith(PARQUET_MAGIC + b"\x15") or content.suffix == "parquet":
        return "parquet"
    if is_workbook(content):
        return "xlsx"
    if found := statistics_syntax(content):
        return found
    start = content.head[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if re.match(rb'\{\s*"|\[\s*[\[{"]', start):
        return "json"
    if start.startswith((b"<?xml", b"<author")):
        return "pan"
    for signature, what in _OTHER_FILES.items():
        if re.match(signature, start):
            raise DataError(f"{content.name} is {what}.")
    if content.head[257:263] in (b"ustar\0", b"ustar ") and content.head[99] == 0:
        raise DataError(f"{content.name} is a tar archive. Unpack it.")
    return _SYNTAX_OF_SUFFIX.get(content.suffix, "json" if re.search(rb'\n[\[\s]*\{\s*"', start) else "csv")


def _open(content: Content, reading: Reading, blocks: Iterator[bytes] | None) -> _Opened:
    container = reading.format if reading.format in _CONTAINERS else syntax(content)
    if container == "parquet":
        raise DataError(
            f"{content.name} is Parquet, in an archive or among other files. Unpack it, or give it alone."
        )
    if container == "pan":  # XML states its own encoding.
        records = list(pan_records(content))
        return _Opened(
            container, None, iter(records), has_id_column=any(record.post_id for record in records)
        )
    if container in ("csv", "json", "text"):
        content = content.in_utf8(reading.encoding)
    if container == "text":
        return _Opened(container, None, iter([text_record(content, reading)]), has_id_column=False)
    if container == "json":
        is_plain = not content.is_compressed and is_utf8(reading.encoding) and not has_rows_for_users(reading)
        can_split = is_plain and b"}\n" in content.head.replace(b"\r", b"") and is_one_a_line(content)
        layout, values = json_records(content, reading, blocks)
        without_ids = not (layout and layout.platform) and reading.columns.get("post_id") == NO_COLUMN
        return _Opened(container, layout, values, can_split, False if without_ids else None)
    if container in ("csv", "xlsx"):
        grid = (read_delimited if container == "csv" else read_workbook)(
            content, partial(is_posts_header, reading)
        )
    else:
        grid = read_statistics_file(content)
    if not grid.header:
        return _Opened(container, None, iter([]), has_id_column=False)
    layout, rows = grid_records(content.name, grid, reading)
    return _Opened(
        container, layout, rows, has_id_column=bool(layout.platform) or "post_id" in layout.columns
    )


def _lines_in(file: IO[bytes], span: range) -> Iterator[bytes]:
    """Blocks that hold exactly the lines that start within `span`."""
    at = max(span.start - 1, 0)
    file.seek(at)
    started = not span.start
    while block := file.read(BLOCK_BYTES):
        first = 0 if started else block.find(b"\n") + 1
        started = started or first > 0
        last = block.find(b"\n", max(span.stop - 1 - at, 0))
        if started:
            yield block[first : last + 1 if last >= 0 else None]
        at += len(block)
        if last >= 0 or (not started and at >= span.stop):
            return
