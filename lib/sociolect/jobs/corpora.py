"""Bringing labelled users' counts from the executors to the driver, a language at a time."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyspark.sql import DataFrame

from sociolect.features.featuriser import Featuriser
from sociolect.features.rows import read_evidence
from sociolect.spark.parquet import write_table
from sociolect.spark.storage import Place
from sociolect.tables import EMBEDDING
from sociolect.traits.corpus import Corpus
from sociolect.traits.profiles import as_matrix


@dataclass(frozen=True)
class Fetched:
    """Rows on the driver's disk. They come as files, which no limit on a job's results applies to."""

    folder: Path

    def read(self, columns: list[str] | None = None, user_ids: pa.Array | None = None) -> pa.Table:
        """Some columns of some users, in the order of their ids."""
        wanted = None if user_ids is None else pc.field("user_id").isin(user_ids)
        table = ds.dataset(list(self.folder.glob("*.parquet"))).to_table(columns, filter=wanted)
        # Rows are picked one by one because Arrow would join the chunks, and overflow at 2 GB.
        order = pc.sort_indices(table["user_id"]).to_pylist()
        return (
            pa.concat_tables([table.slice(row, 1) for row in order]) if columns is None else table.take(order)
        )


def fetch(rows: DataFrame, scratch: Place) -> Fetched:
    write_table(rows, scratch, compression="none")
    return Fetched(scratch.download())


def sample_users(user_ids: pa.Array, most: int) -> pa.Array:
    """At most `most` of the users, chosen by a hash of their ids."""
    hashes = [hashlib.sha256(user_id.encode()).digest() for user_id in user_ids.to_pylist()]
    return user_ids.take(np.sort(np.argsort(hashes)[:most]))


def as_corpus(own: pa.Table, added: pa.Table | None, featuriser: Featuriser) -> Corpus:
    rows = own if added is None else pa.concat_tables([own, added])
    whole, excerpts = (read_evidence(rows, part, featuriser) for part in ("", "excerpt_"))
    if EMBEDDING.name in rows.column_names:
        lists = rows[EMBEDDING.name]
        embeddings = as_matrix(lists, pc.max(pc.list_value_length(lists)).as_py())
        # An excerpt has no embedding of its own; fading its user's by its length comes close.
        whole, excerpts = (replace(each, embeddings=embeddings) for each in (whole, excerpts))
    has_words = "vocabulary" in rows.column_names and not rows["vocabulary"].null_count
    return Corpus(
        whole,
        excerpts,
        rows["user_id"].to_numpy(),
        np.arange(rows.num_rows) >= own.num_rows,
        rows["vocabulary"].to_pylist() if has_words else (),
    )
