"""Small tables with a row for each user, in any format: labels, and lists of users."""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from sociolect.errors import DataError
from sociolect.inputs.arrow_posts import SINGLE_EXACT_BELOW, damage_explained
from sociolect.inputs.columns import NO_COLUMN, candidates, find_column, key
from sociolect.inputs.finding import label_files, without_paperwork
from sociolect.inputs.grids import Coding, Grid, IsHeader, Row, is_workbook, read_delimited, read_workbook
from sociolect.inputs.id_lists import IdList
from sociolect.inputs.ids import EXACT_BELOW, user_id_text
from sociolect.inputs.json_values import free_values, is_by_column, unwrapped
from sociolect.inputs.pan import TRUTH_SEPARATOR, read_truth
from sociolect.inputs.posts import syntax
from sociolect.inputs.statistics_files import read_statistics_file
from sociolect.inputs.streams import Content, explained, open_content
from sociolect.runtime.files import File
from sociolect.settings.inputs import LabelsOptions, ReadingOptions

MAX_BYTES = 2**30
ReadBytes = Callable[[File], bytes]
_USER_FLAG = "--labels-user-column"
_COMMENT = re.compile(r"(^|\s)#\s.*")
_SEPARATOR = re.compile(r"[,;\t|]")
_SUMMARIES = {"Total", "TOTAL", "Totals", "Grand Total", "Sum", "Mean", "Average"}
_PROLIFIC_OWN = {
    *(
        "submissionid",
        "sessionid",
        "status",
        "startedat",
        "completedat",
        "reviewedat",
        "archivedat",
        "timetaken",
    ),
    *("completioncode", "enteredcode", "totalapprovals", "totalrejections", "approvalrate", "prolificscore"),
    *("numapprovals", "numrejections", "customstudytncsacceptedat"),
}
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
    codings: Mapping[str, Coding] = field(default_factory=dict)

    def without_summary(self) -> UserTable:
        """Less the rows, such as Total, that a spreadsheet has at the bottom."""
        end = len(self.user_ids)
        while end and self.user_ids[end - 1] in _SUMMARIES:
            end -= 1
        anonymous = self.rows_without_id + len(self.user_ids) - end
        return replace(self.take(range(end)), rows_without_id=anonymous)

    def take(self, rows: Sequence[int]) -> UserTable:
        if len(rows) == len(self.user_ids):
            return self
        columns = [(header, [cells[row] for row in rows]) for header, cells in self.columns]
        return replace(self, user_ids=[self.user_ids[row] for row in rows], columns=columns)


def read_label_files(
    location: str, files: Sequence[File], read: ReadBytes, settings: LabelsOptions
) -> list[UserTable]:
    encoding, user_column = settings.labels_encoding or settings.encoding, settings.labels_user_column
    files = label_files(location, files)
    if user_column == NO_COLUMN and [file.location for file in files] != [location]:
        raise DataError(
            f"{location}: rows can be numbered in one file only. Give the file, or add a column user_id."
        )
    return [read_user_table(file.location, read(file), encoding, user_column) for file in files]


def read_exclusions(
    location: str, files: Sequence[File], read: ReadBytes, settings: ReadingOptions
) -> IdList:
    lists = [
        read_user_ids(file.location, read(file), settings.encoding)
        for file in without_paperwork(location, files)
    ]
    headers = {ids[0] for ids in lists if ids and _names_users(ids[:1])}
    return IdList((user_id for ids in lists for user_id in ids), settings.id_key, sorted(headers))


def read_user_table(name: str, data: bytes, encoding: str, user_column: str | None = None) -> UserTable:
    """Read a file of labels. They are few and dear, so a row that cannot be read is an error."""

    def is_header(names: Sequence[str]) -> bool:
        return _names_users(names, user_column)

    with explained(name, encoding, "--encoding (--labels-encoding for the labels alone)"):
        return _user_table(
            name, _grid(open_content(name, io.BytesIO(data)), encoding, is_header), user_column
        )


def arrow_user_table(name: str, table: pa.Table, user_column: str | None = None) -> UserTable:
    """The labels in a caller's frame, read like a CSV of it."""
    with explained(name, "utf-8"):
        return _user_table(name, _from_arrow(table), user_column)


def read_user_ids(name: str, data: bytes, encoding: str) -> list[str]:
    """Read a list of users: ids on lines of their own or all on one, or a table with a column of them."""
    with explained(name, encoding):
        content = open_content(name, io.BytesIO(data))
        if syntax(content) == "csv":
            lines = [_COMMENT.sub("", line).strip(" \t\r\n,;") for line in content.in_utf8(encoding).text()]
            lines = [line for line in lines if line]
            is_table = any(_SEPARATOR.search(line) or TRUTH_SEPARATOR in line for line in lines)
            if not is_table or (len(lines) == 1 and not _names_users(_SEPARATOR.split(lines[0]))):
                cells = [cell.strip(' "') for line in lines for cell in _SEPARATOR.split(line)]
                return [user_id for cell in cells if (user_id := user_id_text(cell))]
    try:
        return read_user_table(name, data, encoding).user_ids
    except DataError as error:
        if _USER_FLAG not in str(error) and "needs a header" not in str(error):
            raise
        raise DataError(f"{name} must have one user id on each line, or one column named user_id.") from None


def within_limit(file: File) -> File:
    if file.size > MAX_BYTES:
        raise DataError(
            f"{file.location} is over {MAX_BYTES >> 30} GiB. Keep only the columns that are needed."
        )
    return file


def _names_users(names: Sequence[str], user_column: str | None = None) -> bool:
    return bool(candidates(names, "user_id", user_column or _bare_id(names)))


def _bare_id(names: Sequence[str]) -> str | None:
    """With a row for each user, a column named id is the user's, unless another is."""
    return "id" if not candidates(names, "user_id") and candidates(names, "user_id", "id") else None


def _user_table(name: str, grid: Grid, user_column: str | None) -> UserTable:
    header, width = grid.header, len(grid.header)
    if not header:
        return UserTable(name, [], [])
    is_numbered = user_column == NO_COLUMN and NO_COLUMN not in header
    at = (
        -1
        if is_numbered
        else find_column(name, header, "user_id", user_column or _bare_id(header), _USER_FLAG)
    )
    kept: list[list[str]] = []
    user_ids, anonymous = [], 0
    for line, cells in grid.rows:
        if cells is None or "".join(cells[width:]).strip():
            raise DataError(
                f"{name}: line {line} has a stray quote, or more cells than the header. "
                "Put quotes around any cell that holds the separator, such as a decimal comma."
            )
        cells += [""] * (width - len(cells))
        if cells[1:] == header[1:] and cells[0].lstrip("\ufeff") == header[0]:
            continue  # Joined files repeat their header.
        if (user_id := str(len(kept) + 1) if is_numbered else user_id_text(cells[at])) is None:
            anonymous += 1
        else:
            user_ids.append(user_id)
            kept.append(cells)
    columns = [(column, [cells[n] for cells in kept]) for n, column in enumerate(header) if n != at]
    return UserTable(name, user_ids, columns, _bookkeeping(grid), anonymous, grid.codings)


def _bookkeeping(grid: Grid) -> frozenset[str]:
    keys = set(map(key, grid.header))
    is_prolific = "participantid" in keys and len(keys & _PROLIFIC_OWN) >= 3
    # Saved again by a spreadsheet or a script, a file from Qualtrics has lost the rows that give it away.
    is_qualtrics = grid.is_qualtrics or len(keys & _QUALTRICS_OWN) >= 5
    own = (_PROLIFIC_OWN if is_prolific else set()) | (_QUALTRICS_OWN if is_qualtrics else set())
    return frozenset(header for header in grid.header if key(header) in own)


def _grid(content: Content, encoding: str, is_header: IsHeader) -> Grid:
    kind = syntax(content)
    if is_workbook(content):
        return read_workbook(content, is_header)
    if kind in ("stata", "spss"):
        return read_statistics_file(content)
    if kind == "parquet":
        import pyarrow.parquet as pq

        with damage_explained(content.name):
            return _from_arrow(pq.ParquetFile(pa.BufferReader(content.read(MAX_BYTES) or b"")).read())
    content = content.in_utf8(encoding)
    if kind == "json":
        return _from_objects(list(_json_rows(content, is_header)))
    if TRUTH_SEPARATOR.encode() in content.head.lstrip().partition(b"\n")[0]:
        return read_truth(content)
    return read_delimited(content, is_header)


def _from_arrow(table: pa.Table) -> Grid:
    columns, codings = {}, {}
    for at, (name, values) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if name.startswith("__index_level_"):  # The row numbers that pandas saves.
            continue
        cells, codes = values.to_pylist(), {}
        if pa.types.is_dictionary(values.type) and values.type.ordered and values.num_chunks:
            codes = {_text(label): n for n, label in enumerate(values.chunk(0).dictionary.to_pylist())}
        codings[name] = Coding(codes, bool(codes), any(isinstance(cell, str) for cell in cells))
        exact_below = SINGLE_EXACT_BELOW if values.type == pa.float32() else EXACT_BELOW
        columns[at] = [_text(value, exact_below) for value in cells]
    rows = [list(cells) for cells in zip(*columns.values(), strict=True)]
    return Grid([table.column_names[at] for at in columns], iter(enumerate(rows, 1)), [], codings=codings)


def _json_rows(content: Content, is_header: IsHeader) -> Iterator[tuple[int, Any]]:
    for line, value in free_values(content):
        is_row = isinstance(value, dict) and is_header(list(value)) and not is_by_column(value)
        for row in [value] if is_row else unwrapped(value):
            yield line, row if isinstance(row, dict) else {"user_id": row}


def _from_objects(objects: list[tuple[int, dict[str, Any]]]) -> Grid:
    header = list(dict.fromkeys(name for _, fields in objects for name in fields))
    rows: list[Row] = [(line, [_text(fields.get(name)) for name in header]) for line, fields in objects]
    return Grid(header, iter(rows), [])


def _text(value: Any, exact_below: int = EXACT_BELOW) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, default=str)
    if isinstance(value, float) and abs(value) >= exact_below:
        return f"{value:.14E}"  # As an id, this shows as rounded.
    return "" if value is None or value != value else str(value)
