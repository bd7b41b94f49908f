"""Small posts tables for the jobs' tests."""

import pyarrow as pa
import pyarrow.parquet as pq

AWKWARD = [
    " \t",
    "\x01",
    "😂😂👩‍👩‍👧",
    "日本語のテキスト",
    "مرحبا بالعالم",
    "Привет\u00a0мир",
    "word, and. " * 100_000,
]


def write_posts(path, rows):
    """Write rows of user, language and text; a post's id is its position."""
    users, langs, texts = zip(*rows, strict=True)
    ids = [f"{n:04}" for n in range(len(rows))]
    pq.write_table(pa.table({"user_id": users, "post_id": ids, "lang": langs, "text": texts}), path)
    return path


def read_posts(folder):
    return pq.read_table(folder).sort_by("post_id")
