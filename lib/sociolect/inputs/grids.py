"""Rows of cells, from delimited text or a workbook, and the header among them."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from sociolect.errors import DataError
from sociolect.inputs.records import MAX_RECORD_BYTES
from sociolect.inputs.streams import BLOCK_BYTES, Content

HEADER_WITHIN_ROWS = 50
MAX_WORKBOOK_BYTES = 512 * 2**20
_SEPARATORS = ",\t;|"
_NO_DATA = re.compile(r"[\s\x1a]*|```\w*")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*[\r\n]', re.IGNORECASE)
_SPARK_PART = re.compile(r"part-\d+-[0-9a-f-]{36}[-.]c\d+\.csv")
_ESCAPED = re.compile(r'\\([\\"])|""')

Row = tuple[int, list[Any] | None]
"""The line on which a row starts, and its cells: None for a line that cannot be parsed."""

IsHeader = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Coding:
    """What a file says of a column's classes: the code behind each, and whether their order is meant."""

    codes: Mapping[str, float]
    is_ordered: bool = False
    is_text: bool = False
    """Whether the file has types, and this column's is text, whatever its cells look like."""


@dataclass(frozen=True)
class Grid:
    """A header and the rows below it that are not empty. `sample` repeats the first of those."""

    header: list[str]
    rows: Iterator[Row]
    sample: list[list[Any]]
    is_qualtrics: bool = False
    codings: Mapping[str, Coding] = field(default_factory=dict)


def is_workbook(content: Content) -> bool:
    return content.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_delimited(content: Content, is_header: IsHeader) -> Grid:
    """Read UTF-8 text in the dialect that gives a header, and the fewest rows that do not fit it."""
    csv.field_size_limit(MAX_RECORD_BYTES)
    head = content.head_text()
    declared = _SEPARATOR_LINE.match(head)

    def rows_of(dialect: dict[str, Any]) -> Iterator[Row]:
        return _delimited_rows(io.StringIO(head, newline=""), dialect)

    def fitness(separator: str) -> tuple[bool, bool, int]:
        top = list(islice(rows_of({"delimiter": separator}), HEADER_WITHIN_ROWS))
        header = _names(top[_header_position(top, is_header)][1]) if top else []
        is_even = len(header) > 1 and all(len(cells or ()) == len(header) for _, cells in top[:-1])
        return is_header(header), is_even and not is_header(header), len(header)

    separator = declared[1] if declared else max(_SEPARATORS, key=fitness)
    plain: dict[str, Any] = {"delimiter": separator}
    if all(name.startswith(" ") for name in _grid(rows_of(plain), is_header).header[1:]):
        plain["skipinitialspace"] = True
    dialects = [plain]
    if f'{separator} "' in head:
        dialects.append(plain | {"skipinitialspace": True})
    # Spark and MySQL escape with a backslash. It wins a tie where Spark wrote the file and doubled no quote.
    if _SPARK_PART.search(content.name) and not re.search(rf'[^\\\n{separator}]""', head):
        dialects.insert(0, plain | {"backslashes": True})
    elif '\\"' in head:
        dialects.append(plain | {"backslashes": True})
    if separator == "\t":
        dialects.append(plain | {"quoting": csv.QUOTE_NONE})

    def misfits(dialect: dict[str, Any]) -> int:
        grid = _grid(rows_of(dialect), is_header)
        rows = [cells for _, cells in grid.rows]
        while rows and not content.is_whole and rows.pop() is None:  # The head's end cuts the last row.
            pass
        return sum(cells is None or len(cells) != len(grid.header) for cells in rows)

    dialect = min(dialects, key=misfits) if len(dialects) > 1 else plain
    grid = _grid(_delimited_rows(_lines(content), dialect), is_header)
    return Grid(grid.header, grid.rows, _cells(_grid(rows_of(dialect), is_header).rows), grid.is_qualtrics)


def read_workbook(content: Content, is_header: IsHeader) -> Grid:
    """Read the one visible sheet of an .xlsx file that has the header."""
    import openpyxl

    file = io.BytesIO(content.read(MAX_WORKBOOK_BYTES) or b"")
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
            raise DataError(f"{content.name} unpacks to over {MAX_WORKBOOK_BYTES >> 20} MiB. Save it as CSV.")
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        grids = {
            sheet.title: _grid(iter(list(_sheet_rows(sheet))), is_header)
            for sheet in sheets
            if sheet.sheet_state == "visible"
        }
    except zipfile.BadZipFile, NotImplementedError, KeyError, ValueError, SyntaxError, OSError:
        raise DataError(
            f"{content.name} is not an .xlsx workbook. Unpack it if it is an archive; "
            "if it is an older or protected workbook, save it as .xlsx or CSV."
        ) from None
    fitting = [title for title, grid in grids.items() if is_header(grid.header)]
    if len(fitting) > 1:
        raise DataError(f"{content.name} has several sheets of data ({', '.join(fitting)}). Keep one.")
    grid = grids[fitting[0]] if fitting else next(iter(grids.values()), Grid([], iter([]), []))
    rows = list(grid.rows)
    return Grid(grid.header, iter(rows), _cells(rows), grid.is_qualtrics)


def _lines(content: Content) -> Iterator[str]:
    """Read a block at a time, which is faster than a line at a time."""
    stream = content.text()

    def blocks() -> Iterator[io.StringIO]:
        while text := stream.read(BLOCK_BYTES):
            rest = stream.readline(MAX_RECORD_BYTES + 1)
            if len(text) - text.rfind("\n") - 1 + len(rest) > MAX_RECORD_BYTES:
                raise DataError(
                    f"{content.name} has a line of over {MAX_RECORD_BYTES >> 20} MiB. Remove or split it."
                )
            yield io.StringIO(text + rest, newline="")

    return chain.from_iterable(blocks())


def _delimited_rows(lines: Iterable[str], dialect: dict[str, Any]) -> Iterator[Row]:
    dialect = dict(dialect)
    if dialect.pop("backslashes", False):
        lines = _with_doubled_quotes(lines, dialect["delimiter"])
    reader = csv.reader(lines, strict=True, **dialect)
    done = 0
    while True:
        try:
            for cells in reader:
                if (len(cells) > 1 and cells[0].strip()) or not _NO_DATA.fullmatch("".join(cells)):
                    yield done + 1, cells
                done = reader.line_num
            return
        except csv.Error:
            # A stray quote can swallow many rows, and each of them must be counted.
            yield from ((line + 1, None) for line in range(done, reader.line_num))
            done = reader.line_num


def _with_doubled_quotes(lines: Iterable[str], separator: str) -> Iterator[str]:
    """Spark's CSV as standard CSV. Its backslash escapes only inside quotes, and Python's escapes everywhere."""
    quoted = re.compile(rf'(?<![^{re.escape(separator)}])"((?:[^"\\]++|\\.|"")*+)("?)', re.DOTALL)
    is_open = False

    def standard(cell: re.Match[str]) -> str:
        nonlocal is_open
        is_open = not cell[2]
        return '"' + _ESCAPED.sub(lambda escape: "\\" if escape[1] == "\\" else '""', cell[1]) + cell[2]

    for line in lines:
        yield quoted.sub(standard, '"' + line)[1:] if is_open else quoted.sub(standard, line)


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [_cell_text(value) for value in values]
        if "".join(cells).strip():
            yield line, cells


def _cell_text(value: object) -> str:
    if isinstance(value, int | float) and abs(value) >= 1e15:  # Spreadsheets keep 15 digits.
        return f"{value:.14E}"
    return "" if value is None else str(value).replace("_x000D_", "\r")


def _grid(rows: Iterator[Row], is_header: IsHeader) -> Grid:
    top = list(islice(rows, HEADER_WITHIN_ROWS + 2))
    if not top:
        return Grid([], rows, [])
    at = _header_position(top[:HEADER_WITHIN_ROWS], is_header)
    below = top[at + 1 :]
    # Qualtrics puts each question's wording, and then its id, between the header and the data.
    extra = [n for n, (_, cells) in enumerate(below[:2], 1) if cells and '{"ImportId"' in "".join(cells)]
    header = _names(top[at][1]) or [""]  # An unreadable file is not an empty one.
    return Grid(header, chain(below[max(extra, default=0) :], rows), [], bool(extra))


def _header_position(top: Sequence[Row], is_header: IsHeader) -> int:
    """The first of the widest rows that could be the header; if none could, of all, for the error to show."""
    widths = [max((n for n, cell in enumerate(cells or ()) if cell.strip()), default=0) for _, cells in top]
    found = [at for at, (_, cells) in enumerate(top) if is_header(_names(cells))]
    return max(found, key=widths.__getitem__) if found else widths.index(max(widths))


def _names(cells: Sequence[str] | None) -> list[str]:
    return [cell.removeprefix("\ufeff") for cell in cells or ()]


def _cells(rows: Iterable[Row]) -> list[list[Any]]:
    return [cells for _, cells in rows if cells]
