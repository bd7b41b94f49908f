"""A file of posts in any format, as records."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO

from sociolect.errors import DataError
from sociolect.inputs.columns import NO_COLUMN, candidates
from sociolect.inputs.grids import is_workbook, read_delimited, read_workbook
from sociolect.inputs.json_posts import json_records
from sociolect.inputs.json_values import is_one_a_line
from sociolect.inputs.pan import pan_records
from sociolect.inputs.records import WITHDRAWAL, Reading, Reason, Record
from sociolect.inputs.streams import BLOCK_BYTES, Content, explained, is_utf8, open_content
from sociolect.inputs.table_posts import grid_records, is_posts_header

PARQUET_MAGIC = b"PAR1"
_SYNTAX_OF_SUFFIX = {
    "csv": "csv",
    "tsv": "csv",
    "json": "json",
    "jsonl": "json",
    "ndjson": "json",
    "xml": "pan",
}
_PREVIEW_RECORDS = 200


@dataclass(frozen=True)
class Preview:
    """What the start of a file shows."""

    format: str
    is_compressed: bool
    can_split: bool
    may_have_post_ids: bool
    has_a_post: bool


@dataclass(frozen=True)
class _Opened:
    format: str
    records: Iterator[Record]
    can_split: bool = False
    has_id_column: bool | None = None
    """None where each record has fields of its own."""


def read_records(name: str, file: IO[bytes], reading: Reading, span: range | None = None) -> Iterator[Record]:
    """A file's records; with `span`, those on the lines that start within these bytes."""
    with explained(name, reading.encoding):
        opened = _open(open_content(name, file), reading, _lines_in(file, span) if span else None)
        for record in opened.records:
            if record.reason is None:
                text = record.text
                if not record.user_id:
                    record.reason = Reason.NO_USER_ID
                elif (not text or text.isspace()) and record.version != WITHDRAWAL:
                    record.reason = Reason.NO_TEXT
            yield record


def preview(name: str, file: IO[bytes], reading: Reading) -> Preview:
    """Look at a file's first records. Raises what reading them would."""
    with explained(name, reading.encoding):
        content = open_content(name, file)
        opened = _open(content, reading, None)
        first = list(islice(opened.records, _PREVIEW_RECORDS))
    may_have_ids = opened.has_id_column
    if may_have_ids is None:
        may_have_ids = len(first) == _PREVIEW_RECORDS or any(record.post_id for record in first)
    has_a_post = any(record.user_id and (record.text or "").strip() for record in first)
    return Preview(opened.format, content.is_compressed, opened.can_split, may_have_ids, has_a_post)


def syntax(content: Content) -> str:
    """Whether a file is "parquet", "xlsx", "pan" (XML), "json" or "csv"."""
    if content.head.startswith(PARQUET_MAGIC + b"\x15") or content.suffix == "parquet":
        return "parquet"
    if is_workbook(content):
        return "xlsx"
    start = content.head[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if re.match(rb'(?:(?:```|//).*\n\s*)*(?:\{\s*"|\[\s*[\[{"])', start):
        return "json"
    if start.startswith((b"<?xml", b"<author")):
        return "pan"
    return _SYNTAX_OF_SUFFIX.get(content.suffix, "json" if b'\n{"' in start else "csv")


def _open(content: Content, reading: Reading, blocks: Iterator[bytes] | None) -> _Opened:
    format = syntax(content) if reading.format == "auto" else reading.format
    if format == "parquet":
        raise DataError(f"{content.name} is Parquet, among files that are not. Choose one kind with a glob.")
    if format == "pan":  # XML states its own encoding.
        records = list(pan_records(content))
        return _Opened(format, iter(records), has_id_column=any(record.post_id for record in records))
    if format != "xlsx":
        content = content.in_utf8(reading.encoding)
    if format in ("csv", "xlsx"):
        grid = (read_delimited if format == "csv" else read_workbook)(
            content, partial(is_posts_header, reading)
        )
        has_ids = bool(candidates(grid.header, "post_id", reading.columns.get("post_id")))
        return _Opened(format, grid_records(content.name, grid, reading), has_id_column=has_ids)
    is_plain = not content.is_compressed and is_utf8(reading.encoding)
    can_split = is_plain and b"}\n" in content.head.replace(b"\r", b"") and is_one_a_line(content)
    format, values = json_records(content, reading, blocks)
    without_ids = format == "json" and reading.columns.get("post_id") == NO_COLUMN
    return _Opened(format, values, can_split, False if without_ids else None)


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
