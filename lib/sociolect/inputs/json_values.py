"""JSON values from a stream: one a line, or laid out freely."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from sociolect.errors import DataError
from sociolect.inputs.records import MAX_RECORD_BYTES, Reason
from sociolect.inputs.streams import BLOCK_BYTES, Content

_SURROGATE = re.compile("[\ud800-\udfff]")
_BETWEEN = re.compile(r"[\s,\ufeff]*+")
_OBJECT_LINE = re.compile(rb"^[ \t]*\{.*\}[ \t\r]*$", re.MULTILINE)
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def is_one_a_line(content: Content) -> bool:
    """Whether this is JSON Lines, even if its first line is broken or longer than the head."""
    head = content.head.lstrip()
    first = head.partition(b"\n")[0].rstrip()
    opens_array = re.match(rb"\[\s*([\[{]|$)", head) and not first.endswith(b"]")
    if opens_array or first == b"{" or first.endswith(b"["):
        return False
    if b"\n" not in head:
        return not head.startswith(b"[") and not re.search(rb"\}\s*\r\s*\{", head)
    return bool(re.search(rb"^\{.*\}[ \t\r]*$", head, re.MULTILINE) or _OBJECT_LINE.match(first))


def holds_no_data(line: bytes) -> bool:
    return not line.strip(b" \t\r\f\v\x1a")


def split_lines(blocks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Lists of whole lines. A line over the limit is cut just past it, and never held in full."""
    held: list[bytes] = []
    size = 0
    for block in blocks:
        lines = block.split(b"\n")
        if size <= MAX_RECORD_BYTES:
            held.append(lines[0])
            size += len(lines[0])
        if len(lines) > 1:
            lines[0] = b"".join(held)
            held = [lines.pop()]
            size = len(held[0])
            yield lines
    if size:
        yield [b"".join(held)]


def parse_leniently(line: bytes) -> Any:
    """A line that strict JSON forbids: half an emoji, NaN, a raw tab, a mark from joined files.

    Returns a `Reason` if it is beyond repair.
    """
    if len(line) > MAX_RECORD_BYTES:
        return Reason.TOO_LARGE
    try:
        text = line.decode().strip("\ufeff\0\x1a\x1e, \t\r")
        return _mended(_LENIENT.decode(text))
    except UnicodeDecodeError as error:
        return Reason.MALFORMED if error.reason == "unexpected end of data" else Reason.NOT_UTF8
    except RecursionError:
        return Reason.TOO_DEEP
    except ValueError:
        return Reason.MALFORMED


def free_values(content: Content) -> Iterator[tuple[int, Any]]:
    """The elements of top-level arrays and any other top-level values, each with its line.

    There is no telling where the next value starts after a broken one, so that is an error.
    """
    stream = content.text()
    text, at, line, depth, ended = "", 0, 1, 0, False
    while True:
        start = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        line, at = line + text.count("\n", at, start), start
        if (depth < 2 and text.startswith("[", at)) or (depth and text.startswith("]", at)):
            depth += 1 if text[at] == "[" else -1
            at += 1
            continue
        try:
            value, end = _LENIENT.raw_decode(text, at)
            value = _mended(value) if re.search(r"\\u[dD]", text[at:end]) else value
        except RecursionError:
            raise DataError(f"{content.name}: the record on line {line} is nested too deeply.") from None
        except ValueError:
            if ended and at == len(text) and not depth:
                return
            if ended or len(text) - at > MAX_RECORD_BYTES:
                raise DataError(
                    f"{content.name}: the JSON from line {line} on is malformed, truncated, or one record of "
                    f"over {MAX_RECORD_BYTES >> 20} MiB. Remove any comments, Markdown fences and trailing commas, "
                    "or export it as JSON Lines."
                ) from None
            more = stream.read(max(BLOCK_BYTES, len(text) - at))
            text, at, ended = text[at:] + more, 0, not more
            continue
        yield line, value
        line, at = line + text.count("\n", at, end), end


def head_values(content: Content) -> list[Any]:
    """The values that lie whole within the head and can be parsed."""
    if is_one_a_line(content):
        return [parse_leniently(line) for line in content.head.split(b"\n", 2000)[:2000] if line.strip()]
    values = []
    try:
        for _, value in free_values(Content(content.name, content.head_text().encode(), iter([]))):
            values.append(value)
    except DataError:
        pass  # The head's end cuts a value in two; real damage shows when the file is read.
    return values


def is_by_column(fields: dict[str, Any]) -> bool:
    """Whether this is a whole table, as pandas writes it by default: {"text": {"0": ..., "1": ...}, ...}."""
    first = next(iter(fields.values()), None)
    if type(first) is dict:
        same = all(isinstance(cells, dict) and list(cells) == list(first) for cells in fields.values())
        return same and len(fields) > 1
    if type(first) is list:
        same = all(isinstance(cells, list) and len(cells) == len(first) for cells in fields.values())
        return same and len(fields) > 1 and not any(isinstance(cell, dict) for cell in first)
    return False


def unwrapped(value: Any) -> list[Any]:
    """The records in a value: of an array, an envelope such as {"posts": [...]} or a table; else itself."""
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        if is_by_column(value):
            columns = [list(cells.values()) if isinstance(cells, dict) else cells for cells in value.values()]
            return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
        lists = [inner for inner in value.values() if isinstance(inner, list) and inner]
        lists = [inner for inner in lists if isinstance(inner[0], dict)]
        if len(lists) == 1:
            return lists[0]
    return [value]


def _mended(value: Any) -> Any:
    """`value` with U+FFFD for each lone surrogate, which UTF-8 cannot hold."""
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(_SURROGATE.sub("\ufffd", text)) if _SURROGATE.search(text) else value
