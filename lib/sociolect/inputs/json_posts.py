"""Posts from JSON: a platform's records, or a plain table's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from sociolect.inputs.json_values import (
    free_values,
    head_values,
    holds_no_data,
    is_one_a_line,
    parse_leniently,
    split_lines,
    unwrapped,
)
from sociolect.inputs.layout import FirstRows, Layout, layout_for, platform_of
from sociolect.inputs.nesting import flattened
from sociolect.inputs.platforms import PLATFORMS
from sociolect.inputs.records import MAX_RECORD_BYTES, Reading, Reason, Record
from sociolect.inputs.streams import Content
from sociolect.inputs.table_posts import Read, object_reader, platform_reader

_PAGES = ("data", "statuses")


@dataclass(frozen=True)
class _Decoder:
    """`read` makes records of any value. Decoding straight into a `shape` is the same, and faster."""

    layout: Layout | None
    read: Read
    shape: Any = None

    def from_value(self, value: Any) -> Sequence[Record]:
        if isinstance(value, Reason):
            if value is Reason.NOT_UTF8 and not (self.layout and self.layout.platform):
                raise UnicodeError  # In a dump that is damage to a record; a table has another encoding.
            return [Record(reason=value)]
        try:
            return self.read(value)
        except RecursionError:
            return [Record(reason=Reason.TOO_DEEP)]


def _decoder_for(source: str, sample: list[Any], reading: Reading) -> _Decoder:
    """The decoder for the format that a file's first values show, unless the user has named it."""
    partitions = reading.partitions(source)
    members = [inner for value in sample for inner in (value if type(value) is list else [value])]
    # An API wraps its answer, as in {"feed": [...]}.
    is_wrapped = not platform_of(_with(partitions, members), Reading())
    objects = _with(
        partitions, [inner for value in sample for inner in unwrapped(value)] if is_wrapped else members
    )
    is_wrapped = is_wrapped and bool(platform_of(objects, Reading()))
    if not (platform := platform_of(objects, reading)):
        return _Decoder(*object_reader(source, sample, reading))
    if reading.columns:
        objects = [inner for fields in objects for inner in _page(fields) if isinstance(inner, dict)]
    names = list({name: None for fields in objects for name in fields})
    paths = list({path for fields in objects for path in flattened(fields)}) if reading.columns else []
    layout = layout_for(source, FirstRows(names, list, paths), reading, platform)
    if not layout.platform:
        return _Decoder(*object_reader(source, sample, reading))
    read_one = platform_reader(layout, reading.date_order)
    is_as_dumped = not (is_wrapped or layout.columns or layout.overriding or reading.date_order != "auto")
    is_as_dumped = is_as_dumped and partitions.keys().isdisjoint(layout.used(names))

    def read(value: Any) -> list[Record]:
        values = unwrapped(value) if is_wrapped or type(value) is list else [value]
        if not is_as_dumped:
            values = [inner for each in values for inner in (_page(each) if reading.columns else [each])]
            values = [partitions | each if type(each) is dict else each for each in values]
        return [record for each in values for record in read_one(each)]

    return _Decoder(layout, read, PLATFORMS[platform] if is_as_dumped else None)


def _with(partitions: dict[str, str], values: list[Any]) -> list[dict[str, Any]]:
    return [partitions | fields for fields in values if isinstance(fields, dict)]


def _page(value: Any) -> list[Any]:
    """The posts of one of X's pages, whose own fields a flag names; else the value itself."""
    pages = [value[name] for name in _PAGES if isinstance(value, dict) and isinstance(value.get(name), list)]
    return pages[0] if pages else [value]


def json_records(
    content: Content, reading: Reading, blocks: Iterable[bytes] | None = None
) -> tuple[Layout | None, Iterator[Record]]:
    """A file's layout and records: all of them, or for JSON Lines those in `blocks` of whole lines."""
    sample = head_values(content)
    if all(isinstance(value, Reason) for value in sample) and not content.is_whole:
        content = content.extended(MAX_RECORD_BYTES + 1)  # The first record is longer than the head.
        sample = head_values(content)
    decoder = _decoder_for(content.name, sample, reading)
    if is_one_a_line(content):
        return decoder.layout, _line_records(content.blocks() if blocks is None else blocks, decoder)
    return decoder.layout, _free_records(content, decoder)


def _line_records(blocks: Iterable[bytes], decoder: _Decoder) -> Iterator[Record]:
    decode = msgspec.json.Decoder(decoder.shape or Any).decode
    read = decoder.shape.records if decoder.shape else decoder.read
    number = 0
    for lines in split_lines(blocks):
        for line in lines:
            number += 1
            try:
                records = read(decode(line if len(line) <= MAX_RECORD_BYTES else b""))
            except ValueError, TypeError, msgspec.DecodeError, RecursionError:
                if holds_no_data(line):
                    continue
                records = decoder.from_value(parse_leniently(line))
            for record in records:
                record.line = number
                yield record


def _free_records(content: Content, decoder: _Decoder) -> Iterator[Record]:
    for line, value in free_values(content):
        for record in decoder.from_value(value):
            record.line = line
            yield record
