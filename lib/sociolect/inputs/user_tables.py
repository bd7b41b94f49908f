"""Small tables with a row for each user, in any format: labels, and lists of users."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from sociolect.errors import DataError
from sociolect.inputs.columns import candidates, find_column, key
from sociolect.inputs.grids import Grid, IsHeader, Row, is_workbook, read_delimited, read_workbook
from sociolect.inputs.ids import id_text, is_rounded, rounded_ids_error
from sociolect.inputs.json_values import free_values, is_by_column, unwrapped
from sociolect.inputs.pan import TRUTH_SEPARATOR, read_truth
from sociolect.inputs.posts import syntax
from sociolect.inputs.streams import Content, explained, open_content

MAX_BYTES = 2**30
_USER_FLAG = "--labels-user-column"
_COMMENT = re.compile(r"(^|\s)#\s.*")
_SUMMARIES = {"Total", "TOTAL", "Totals", "Grand Total", "Sum", "Mean", "Average"}
_QUALTRICS_OWN = {
    *("startdate", "enddate", "status", "ipaddress", "progress", "durationinseconds", "finished"),
    *("recordeddate", "responseid", "recipientlastname", "recipientfirstname", "recipientemail"),
    *("externalreference", "locationlatitude", "locationlongitude", "distributionchannel", "userlanguage"),
}


@dataclass(frozen=True)
class UserTable:
    """Cells as text, by header. `bookkeeping` names the columns that a survey tool has added."""

    source: str
    user_ids: list[str]
    columns: list[tuple[str, list[str]]]
    bookkeeping: frozenset[str] = frozenset()
    rows_without_id: int = 0

    def without_summary(self) -> "UserTable":
        """Less the rows, such as Total, that a spreadsheet has at the bottom."""
        end = len(self.user_ids)
        while end and self.user_ids[end - 1] in _SUMMARIES:
            end -= 1
        columns = [(header, cells[:end]) for header, cells in self.columns]
        anonymous = self.rows_without_id + len(self.user_ids) - end
        return UserTable(self.source, self.user_ids[:end], columns, self.bookkeeping, anonymous)


def read_user_table(name: str, data: bytes, encoding: str, user_column: str | None = None) -> UserTable:
    """Read a file of labels. They are few and dear, so a row that cannot be read is an error."""

    def is_header(names: Sequence[str]) -> bool:
        return bool(candidates(names, "user_id", user_column or _bare_id(names)))

    with explained(name, encoding, "--encoding (--labels-encoding for the labels alone)"):
        grid = _grid(open_content(name, io.BytesIO(data)), encoding, is_header)
        rows = list(grid.rows)
    if not grid.header:
        return UserTable(name, [], [])
    at = find_column(name, grid.header, "user_id", user_column or _bare_id(grid.header), _USER_FLAG) or 0
    width = len(grid.header)
    user_ids, kept, anonymous = [], [], 0
    for line, cells in rows:
        if cells is None or "".join(cells[width:]).strip():
            raise DataError(
                f"{name}: line {line} has a stray quote, or more cells than the header. "
                "Put quotes around any cell that holds the separator, such as a decimal comma."
            )
        cells += [""] * (width - len(cells))
        if (user_id := _user_id(name, cells[at])) is None:
            anonymous += 1
        elif cells[at].lstrip("\ufeff") != grid.header[at]:  # Joined files repeat their header.
            user_ids.append(user_id)
            kept.append(cells)
    columns = [(header, [cells[n] for cells in kept]) for n, header in enumerate(grid.header) if n != at]
    own = frozenset(header for header in grid.header if grid.is_qualtrics and key(header) in _QUALTRICS_OWN)
    return UserTable(name, user_ids, columns, own, anonymous)


def read_user_ids(name: str, data: bytes, encoding: str) -> set[str]:
    """Read a list of users: an id on each line, or a table with a column of them."""
    with explained(name, encoding):
        content = open_content(name, io.BytesIO(data))
        if syntax(content) == "csv":
            lines = [_COMMENT.sub("", line).strip() for line in content.in_utf8(encoding).text()]
            # A header stays among the ids: it excludes nobody, unless it is somebody's name after all.
            if not any(mark in line for line in lines for mark in (",", ";", "\t", "|", TRUTH_SEPARATOR)):
                return {user_id for line in lines if (user_id := _user_id(name, line.strip('"')))}
    try:
        return set(read_user_table(name, data, encoding).user_ids)
    except DataError as error:
        if _USER_FLAG not in str(error):
            raise
        raise DataError(f"{name} must have one user id on each line, or a column named user_id.") from None


def _bare_id(names: Sequence[str]) -> str | None:
    """With a row for each user, a column named id is the user's, unless another is."""
    return "id" if not candidates(names, "user_id") and candidates(names, "user_id", "id") else None


def _user_id(source: str, cell: str) -> str | None:
    user_id = id_text(cell)
    if user_id and is_rounded(user_id):
        raise rounded_ids_error(source, user_id)
    return user_id


def _grid(content: Content, encoding: str, is_header: IsHeader) -> Grid:
    kind = syntax(content)
    if is_workbook(content):
        return read_workbook(content, is_header)
    if kind == "parquet":
        return _from_objects(list(enumerate(_parquet_rows(content), 1)))
    content = content.in_utf8(encoding)
    if kind == "json":
        return _from_objects(list(_json_rows(content, is_header)))
    if TRUTH_SEPARATOR.encode() in content.head.lstrip().partition(b"\n")[0]:
        return read_truth(content)
    return read_delimited(content, is_header)


def _parquet_rows(content: Content) -> list[dict[str, Any]]:
    import pyarrow.parquet as pq

    try:
        return pq.read_table(pa.BufferReader(content.read(MAX_BYTES) or b"")).to_pylist()
    except pa.ArrowException:
        raise DataError(f"{content.name} is damaged or truncated Parquet. Copy it again.") from None


def _json_rows(content: Content, is_header: IsHeader) -> Iterator[tuple[int, Any]]:
    for line, value in free_values(content):
        is_row = isinstance(value, dict) and is_header(list(value)) and not is_by_column(value)
        for row in [value] if is_row else unwrapped(value):
            yield line, row if isinstance(row, dict) else {"user_id": row}


def _from_objects(objects: list[tuple[int, dict[str, Any]]]) -> Grid:
    header = list(dict.fromkeys(name for _, fields in objects for name in fields))
    rows: list[Row] = [(line, [_text(fields.get(name)) for name in header]) for line, fields in objects]
    return Grid(header, iter(rows), [])


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, default=str)
    if isinstance(value, float):
        return id_text(value) or ""
    return "" if value is None else str(value)
