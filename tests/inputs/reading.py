"""Reading files as the executors and the driver do, without Spark."""

import io
import json
from collections import Counter
from pathlib import Path

from sociolect.inputs.labels import make_labels
from sociolect.inputs.local import read_local_posts
from sociolect.inputs.posts import read_records
from sociolect.inputs.records import Reading
from sociolect.inputs.user_tables import read_user_table
from sociolect.settings.inputs import LabelsOptions, PostsOptions

SAMPLES = Path(__file__).parent / "samples"
FIVE_POSTS = {
    ("1294030472427835393", "11", 'she said "hi", then left\nsecond line'),
    ("1294030472427835393", "12", "fish & chips at the café 😀"),
    ("007", "13", "NA"),
    ("007", "14", "=1+1 <b>not bold</b>"),
    ("ana", "15", "¡qué día; más largo!"),
}


def as_bytes(content):
    if isinstance(content, list):
        content = "".join(json.dumps(value) + "\n" for value in content)
    return content.encode() if isinstance(content, str) else content


def records(content, name="posts", span=None, **reading):
    return list(read_records(name, io.BytesIO(as_bytes(content)), Reading(**reading), span))


def is_post(record):
    """Notices of deletion have no reason either, until they have met their posts."""
    return record.reason is None and bool(record.text)


def posts(content, name="posts", **reading):
    return [(r.user_id, r.text) for r in records(content, name, **reading) if is_post(r)]


def read(location, **settings):
    """What `ingest` would keep of a path, as rows, and its drops."""
    found = read_local_posts(PostsOptions(posts=location, **settings))
    assert found.tally.kept == len(found.table)
    return found.table.to_pylist(), dict(found.tally.dropped)


def texts(rows):
    return sorted((row["user_id"], row["text"]) for row in rows)


def reasons(content, name="posts", **reading):
    return Counter(r.reason or "kept" for r in records(content, name, **reading))


def labels_and_notes(content, extra=(), known=None, **options):
    settings = LabelsOptions(**options)
    table = read_user_table("labels", as_bytes(content), settings.encoding, settings.labels_user_column)
    return make_labels("labels", [table], settings, extra, known)
