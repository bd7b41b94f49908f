"""A folder of text files, each a post: ana/first.txt, or ana.txt."""

import csv
from collections.abc import Sequence

from sociolect.errors import DataError
from sociolect.inputs.layout import is_posts_header
from sociolect.inputs.records import MAX_RECORD_BYTES, Reading, Reason, Record
from sociolect.inputs.streams import Content

_LINES = 20


def text_record(content: Content, reading: Reading) -> Record:
    """The file's folder names the author, or else the file does."""
    path = reading.path_below_root(content.name) or [content.name.rpartition("/")[2]]
    if len(path) > 2:
        raise DataError(
            f"{content.name} lies several folders deep, and any of them could name its author. "
            "Give --posts the folder that holds a folder of files, or one file, for each author."
        )
    user_id = path[0].rpartition("=")[2] if len(path) == 2 else path[0].rsplit(f".{content.suffix}", 1)[0]
    user_id = user_id.removesuffix(".TXT")
    if (data := content.read(MAX_RECORD_BYTES)) is None:
        return Record(user_id, reason=Reason.TOO_LARGE, line=1)
    return Record(user_id, text=data.decode().replace("\r\n", "\n").strip(), line=1)


def are_prose(heads: Sequence[bytes], reading: Reading) -> bool:
    """Whether the starts of some .txt files are somebody's writing, and not tables or JSON."""
    tables = 0
    for head in heads:
        text = head.replace(b"\0", b"").decode(errors="ignore").lstrip("\ufeff \r\n")
        lines = [line for line in text.splitlines() if line.strip()][:_LINES]
        grids = [list(csv.reader(lines, delimiter=separator)) for separator in ",\t;|"]
        if text.startswith(('{"', "[{")) or any(
            is_posts_header(reading, row) for rows in grids for row in rows[:3]
        ):
            return False
        tables += any(map(_is_table, grids))
    return tables < len(heads)


def _is_table(rows: list[list[str]]) -> bool:
    """Prose can have as many commas on each line, but not a single word before each first one."""
    is_even = len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows[:-1])
    return is_even and any(all(" " not in row[at] for row in rows[:-1]) for at in (0, -1))
