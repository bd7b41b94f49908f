"""Reading a dictionary file: LIWC's .dic or .dicx, or a table of terms, categories and weights."""

import io
import math
import re
from collections.abc import Iterator, Sequence

from sociolect.analysis.dictionaries.dic import read_dic, with_contexts
from sociolect.analysis.dictionaries.terms import Term, TermList
from sociolect.errors import DataError
from sociolect.inputs.columns import key, listing
from sociolect.inputs.grids import Grid, read_delimited
from sociolect.inputs.streams import explained, open_content

INTERCEPT = "_intercept"
_DICX_CORNERS = ("dicterm", "entry")
_STEM = re.compile(r"[^*]+\*")


def read_lexicon(source: str, data: bytes, encoding: str) -> TermList:
    """Read a dictionary, whose first lines tell its format."""

    def is_dicx(header: Sequence[str]) -> bool:
        is_named_so = source.lower().endswith(".dicx")
        return len(header) > 1 and key(header[0]) in _DICX_CORNERS + ("term", "word") * is_named_so

    def is_header(header: Sequence[str]) -> bool:
        return _is_long(header) or is_dicx(header)

    with explained(source, encoding, "--dictionary-encoding"):
        content = open_content(source, io.BytesIO(data)).in_utf8(encoding)
        if any(line.strip() == "%" for line in content.head_text().splitlines()):
            return read_dic(source, content.text())
        grid = read_delimited(content, is_header)
        if is_header(grid.header):
            return _read_long(source, grid) if _is_long(grid.header) else _read_dicx(source, grid)
    raise DataError(
        f"{source} is not a dictionary. A .dic file starts with a line of %, a .dicx file with the column "
        "DicTerm, and a CSV file with the columns term, category and optionally weight."
    )


def _is_long(header: Sequence[str]) -> bool:
    return {"term", "category"} <= set(map(key, header))


def _read_dicx(source: str, grid: Grid) -> TermList:
    """A column for each category, in which an X or a weight marks its terms."""
    names = [name.strip() for name in grid.header[1:]]
    terms = []
    for line, (text, *marks) in _rows(source, grid):
        weights = {
            name: 1.0 if mark.lower() == "x" else _weight(source, line, mark)
            for name, mark in zip(names, marks, strict=True)
            if mark
        }
        if not text or "" in weights:
            raise DataError(f"{source}: line {line} has no term, or a mark in a column without a name.")
        terms.append(Term(line, text, {name: weight for name, weight in weights.items() if weight}))
    return with_contexts(TermList(source, tuple(filter(None, names)), terms), {})


def _read_long(source: str, grid: Grid) -> TermList:
    """A row for each term and category."""
    header = [key(name) for name in grid.header]
    if "weight" not in header and (others := sorted(set(header) - {"term", "category", "id", ""})):
        raise DataError(
            f"{source} has no column weight, but has {listing(others)}. Rename that to weight, or remove it."
        )
    rows, categories = [], []
    intercepts: dict[str, float] = {}
    for line, cells in _rows(source, grid):
        row = dict(zip(header, cells, strict=True))
        text, category = row["term"], row["category"]
        if not (text and category):
            raise DataError(f"{source}: line {line} has no {'category' if text else 'term'}.")
        weight = _weight(source, line, row["weight"]) if "weight" in row else 1.0
        categories.append(category)
        if text != INTERCEPT:
            rows.append((line, text, category, weight))
        elif "weight" not in row or intercepts.setdefault(category, weight) != weight:
            raise DataError(f"{source}: line {line} has an intercept without a weight, or a second one.")
    is_linear = bool(intercepts) or any(weight != 1 for *_, weight in rows)
    terms = [
        Term(line, _with_literal_stars(text) if is_linear else text, {category: weight})
        for line, text, category, weight in rows
    ]
    lexicon = TermList(source, tuple(dict.fromkeys(categories)), terms, intercepts, is_linear)
    return lexicon if is_linear else with_contexts(lexicon, {})


def _with_literal_stars(text: str) -> str:
    """A fitted lexicon has terms such as `f**k` and `*sigh*` from its corpus. Only a stem's star is a wildcard."""
    return text if _STEM.fullmatch(text) else re.sub(r"\\?\*", r"\\*", text)


def _rows(source: str, grid: Grid) -> Iterator[tuple[int, list[str]]]:
    width = len(grid.header)
    for line, cells in grid.rows:
        if cells is None or "".join(cells[width:]).strip():
            raise DataError(
                f"{source}: line {line} has a stray quote, or more cells than the header. "
                "Put quotes around any cell that holds the separator or a quote."
            )
        yield line, [cell.strip() for cell in cells[:width]] + [""] * (width - len(cells))


def _weight(source: str, line: int, cell: str) -> float:
    try:
        if math.isfinite(weight := float(cell.replace(",", ".").replace("−", "-"))):
            return weight
    except ValueError:
        pass
    raise DataError(f'{source}: line {line} has "{cell[:40]}" where a weight should be.')
