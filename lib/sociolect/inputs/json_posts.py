"""Posts from JSON: a platform's records, or a plain table's."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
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
from sociolect.inputs.platforms import PLATFORMS
from sociolect.inputs.records import MAX_RECORD_BYTES, Reading, Reason, Record
from sociolect.inputs.streams import Content
from sociolect.inputs.table_posts import object_reader


@dataclass(frozen=True)
class _Decoder:
    """`shape` is what JSON is decoded into, and `read` makes records of that."""

    shape: Any
    read: Callable[[Any], Sequence[Record]]

    def from_value(self, value: Any) -> Sequence[Record]:
        if isinstance(value, Reason):
            if value is Reason.NOT_UTF8 and self.shape is Any:
                raise UnicodeError  # In a dump that is damage to a record; a table has another encoding.
            return [Record(reason=value)]
        try:
            if isinstance(value, list) and self.shape is not Any:
                return [record for inner in value for record in self.from_value(inner)]
            return self.read(msgspec.convert(value, self.shape))
        except msgspec.ValidationError:
            return [Record(reason=Reason.UNEXPECTED_FIELDS)]
        except RecursionError:
            return [Record(reason=Reason.TOO_DEEP)]
        except ValueError:
            return [Record(reason=Reason.UNREADABLE_TIME)]


def _decoder_for(source: str, sample: list[Any], reading: Reading) -> tuple[str, _Decoder]:
    """The format that a file's first values show, unless the user has named it, and its decoder."""
    bare = _platform_of([inner for value in sample for inner in (value if type(value) is list else [value])])
    wrapped = None if bare else _platform_of([inner for value in sample for inner in unwrapped(value)])
    name = reading.format
    if name == "auto" and not reading.columns.keys() & {"user_id", "text"}:
        name = bare or wrapped or name
    if name not in PLATFORMS:
        return "json", _Decoder(Any, object_reader(source, sample, reading))
    decoder = _Decoder(PLATFORMS[name], PLATFORMS[name].records)
    if wrapped:  # As an API answers: {"data": [...]}.
        return name, _Decoder(Any, lambda value: decoder.from_value(unwrapped(value)))
    return name, decoder


def _platform_of(values: list[Any]) -> str | None:
    objects = [fields for fields in values if isinstance(fields, dict)]
    if any("user_id" in fields and "text" in fields and "user" not in fields for fields in objects):
        return None  # Somebody has already made a table of it.
    votes = Counter(name for fields in objects for name in PLATFORMS if PLATFORMS[name].recognises(fields))
    return votes.most_common(1)[0][0] if votes else None


def json_records(
    content: Content, reading: Reading, blocks: Iterable[bytes] | None = None
) -> tuple[str, Iterator[Record]]:
    """A file's format and records: all of them, or for JSON Lines those in `blocks` of whole lines."""
    sample = head_values(content)
    if all(isinstance(value, Reason) for value in sample) and not content.is_whole:
        content = content.extended(MAX_RECORD_BYTES + 1)  # The first record is longer than the head.
        sample = head_values(content)
    name, decoder = _decoder_for(content.name, sample, reading)
    if is_one_a_line(content):
        return name, _line_records(content.blocks() if blocks is None else blocks, decoder)
    return name, _free_records(content, decoder)


def _line_records(blocks: Iterable[bytes], decoder: _Decoder) -> Iterator[Record]:
    decode, read = msgspec.json.Decoder(decoder.shape).decode, decoder.read
    number = 0
    for lines in split_lines(blocks):
        for line in lines:
            number += 1
            try:
                records = read(decode(line if len(line) <= MAX_RECORD_BYTES else b""))
            except (ValueError, msgspec.DecodeError, RecursionError):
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
