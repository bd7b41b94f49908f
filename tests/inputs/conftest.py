import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sociolect
from tests.inputs.reading import as_bytes


@pytest.fixture
def ingest(spark, tmp_path):
    def run(posts, out="out", **settings):
        record = sociolect.ingest(posts=posts, out=tmp_path / out, spark=spark, **settings)
        counts, table = record["counts"]["posts"], pq.read_table(tmp_path / out)
        assert counts["in"] == counts["kept"] + sum(counts["dropped"].values())
        assert counts["kept"] == len(table)
        return table, counts["dropped"]

    return run


@pytest.fixture
def write(tmp_path):
    """Writes columns as Parquet, a list as JSON Lines, and text or bytes as they are."""

    def to(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            with path.open("wb") as file:
                pq.write_table(pa.table(content), file)
        else:
            path.write_bytes(as_bytes(content))
        return path

    return to
