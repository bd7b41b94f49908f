"""From labelled users' counts, which the executors have written, to what one language's training needs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyspark.sql import DataFrame

from sociolect.inputs.spark.labels import of_users
from sociolect.runtime.parquet import read_table, write_table
from sociolect.runtime.storage import Place
from sociolect.traits.features.featuriser import Featuriser
from sociolect.traits.features.rows import read_features
from sociolect.traits.fit.corpus import Corpus
from sociolect.traits.labels import TargetLabels

FEWEST_USERS = 20
WORDS_A_USER = 2_000
"""The driver has room for --driver-users users of this length."""


@dataclass(frozen=True)
class Counted:
    """A row of counts for each user. It reaches the driver as files, which no limit on results applies to."""

    folder: Place

    @property
    def frame(self) -> DataFrame:
        return read_table(self.folder, [], "counts")

    def summary(self) -> pa.Table:
        """Every user's id, language and size, in the order of their ids."""
        columns = ["user_id", "lang", "n_posts", "n_words"]
        if self.folder.is_local:
            return ds.dataset(self.folder.location).to_table(columns).sort_by("user_id")
        return pa.Table.from_pandas(self.frame.select(columns).toPandas()).sort_by("user_id")

    def rows(self, user_ids: pa.Array) -> pa.Table:
        """Some users' rows, in the order of their ids."""
        folder = self.folder
        if not folder.is_local:
            folder = folder / "_chosen"
            folder.delete()
            write_table(of_users(self.frame, user_ids), folder, compression="none")
        table = ds.dataset(folder.download()).to_table(
            filter=pc.field("user_id").isin(user_ids), batch_size=256, batch_readahead=1, fragment_readahead=1
        )
        # Rows are picked one by one because Arrow would join the chunks, and overflow at 2 GB.
        return pa.concat_tables(
            [table.slice(row, 1) for row in pc.sort_indices(table["user_id"]).to_pylist()]
        )


def write_counts(rows: DataFrame, folder: Place) -> Counted:
    # Small row groups, since Parquet's writer buffers one and expects small rows.
    small = {"parquet.block.size": str(32 << 20), "parquet.page.size.row.check.min": "1"}
    write_table(rows, folder, compression="none", **small, **{"parquet.enable.dictionary": "false"})
    return Counted(folder)


def sample_users(
    users: pa.Table, among: np.ndarray, most: int, room: int, keys: Sequence[object]
) -> np.ndarray:
    """At most `most` of the positions `among`, chosen by a hash of their `keys`, that fit a driver's `room`."""
    hashes = [hashlib.sha256(str(keys[user]).encode()).digest() for user in among.tolist()]
    order = among[np.argsort(hashes, kind="stable")][: min(most, room)]
    fitting = np.searchsorted(np.cumsum(users["n_words"].to_numpy()[order]), room * WORDS_A_USER, "right")
    return np.sort(order[: max(int(fitting), FEWEST_USERS)])


def held_out(users: pa.Table, targets: list[TargetLabels], room: int, keys: Sequence[object]) -> np.ndarray:
    """A fifth of each target's users, as far as there is room, taken key by key. Targets share whom they can."""
    labelled = [outcomes.labelled for outcomes in targets]
    chosen = [
        sample_users(users, each, max(len(each) // 5, FEWEST_USERS // 2), room, keys) for each in labelled
    ]
    return np.unique(np.concatenate(chosen))


def as_corpus(own: pa.Table, added: pa.Table | None, featuriser: Featuriser) -> Corpus:
    rows = own if added is None else pa.concat_tables([own, added])
    whole, excerpts = (read_features(rows, part, featuriser) for part in ("", "excerpt_"))
    has_words = "vocabulary" in rows.column_names and not rows["vocabulary"].null_count
    return Corpus(
        whole,
        excerpts,
        rows["user_id"].to_numpy(),
        np.arange(rows.num_rows) >= own.num_rows,
        rows["vocabulary"].to_pylist() if has_words else (),
    )
