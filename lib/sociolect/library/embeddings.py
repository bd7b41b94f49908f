"""A caller's frame of embeddings, for a model."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from sociolect.errors import DataError, SettingsError
from sociolect.library.frames import check_frame, collected
from sociolect.tables import EMBEDDING, ENCODER_ID, USER_ID

VECTORS = pa.schema([USER_ID, EMBEDDING, ENCODER_ID])


def check_embedding_columns(columns: Sequence[str]) -> None:
    if missing := [name for name in VECTORS.names if name not in columns]:
        raise DataError(f"--embeddings has no column {missing[0]}. Give what Encoder.embed returns.")
    if "post_id" in columns:
        raise SettingsError("--embeddings has a row for each post. Embed with --level user.")


def read_embeddings(frame: object) -> tuple[pa.Table, str]:
    """A row for each user in `VECTORS`, and the id of the one encoder that made them."""
    check_frame(frame, "embeddings")
    table = collected(frame)
    check_embedding_columns(table.column_names)
    try:
        table = table.select(VECTORS.names).cast(VECTORS)
    except pa.ArrowException:
        raise DataError("--embeddings must have a list of numbers in each embedding.") from None
    if not len(table) or len(table["user_id"].unique()) < len(table):
        raise DataError("--embeddings must have one row for each user, and is empty or repeats some.")
    first, *others = table[ENCODER_ID.name].unique().to_pylist()
    if others:
        raise SettingsError(f"--embeddings mixes the encoders {first} and {others[0]}. Embed all users anew.")
    return table, first


def with_embeddings(users: pa.RecordBatch, embeddings: pa.Table) -> pa.RecordBatch:
    """Add each user's `embedding` and `encoder_id`; null for one who has none."""
    theirs = embeddings.take(pc.index_in(users["user_id"], embeddings["user_id"].combine_chunks()))
    for field in (EMBEDDING, ENCODER_ID):
        users = users.append_column(field, theirs[field.name].combine_chunks())
    return users
