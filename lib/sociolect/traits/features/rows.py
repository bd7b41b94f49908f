"""Users' counts as rows of a table, and back."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.errors import DataError
from sociolect.runtime.compiled import string_buffers
from sociolect.tables import EMBEDDING, FEATURES
from sociolect.text.batches import UserBatch, hash_texts
from sociolect.traits.features.featuriser import CleanedUsers, Featuriser, clean_users
from sociolect.traits.features.users import UserFeatures
from sociolect.vectors.weighting import sparse_rows

_PARTS = ("", "excerpt_")
PACKED = pa.schema(
    [
        *list(FEATURES)[:4],
        ("excerpt_words", pa.int64()),
        *((part + name, pa.binary()) for part in _PARTS for name in ("sizes", "indices", "values")),
        ("vocabulary", pa.string()),
    ]
)
"""Like the features table, but as bytes, which Spark moves ten times as fast as lists. `sizes` holds the
number of entries in each of the user's rows: one row, or one a post."""

_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_VOCABULARY_POSTS = 40


def features_batch(featuriser: Featuriser, lang: str | None, users: UserBatch) -> pa.RecordBatch:
    """Rows of the features table."""

    def lists(evidence: UserFeatures) -> list[pa.Array]:
        counts = evidence.user_counts.sorted_indices()
        flat = (counts.indices.astype(np.int32), counts.data)
        return [pa.ListArray.from_arrays(counts.indptr.astype(np.int32), values) for values in flat]

    batches = []
    for writers, whole, excerpt in _counted(featuriser, lang, users):
        columns = [*writers.columns(), *lists(whole), excerpt.words, *lists(excerpt)]
        batches.append(pa.record_batch(columns, schema=FEATURES))
    return pa.concat_batches(batches)


def packed_batch(featuriser: Featuriser, lang: str | None, users: UserBatch) -> pa.RecordBatch:
    """Rows for training."""

    def packed(evidence: UserFeatures) -> list[pa.Array]:
        counts = evidence.counts
        starts = np.arange(len(evidence) + 1) if evidence.starts is None else evidence.starts
        return [
            _as_bytes(np.diff(counts.indptr).astype(np.int32), starts),
            _as_bytes(counts.indices.astype(np.int32, copy=False), counts.indptr[starts]),
            _as_bytes(counts.data, counts.indptr[starts]),
        ]

    batches = []
    for writers, whole, excerpt in _counted(featuriser, lang, users):
        vocabulary = pa.nulls(len(whole), pa.string()) if featuriser.annotator else _vocabularies(writers)
        columns = [*writers.columns(), excerpt.words, *packed(whole), *packed(excerpt), vocabulary]
        batches.append(pa.record_batch(columns, schema=PACKED))
    return pa.concat_batches(batches)


def read_features(rows: pa.Table, part: str, featuriser: Featuriser) -> UserFeatures:
    """The counts in packed rows or in a features table; `part` is "" or "excerpt_"."""
    indices, sizes = _flat(rows[f"{part}indices"], np.int32)
    starts = None
    if featuriser.annotator and "sizes" in rows.column_names:
        sizes, posts = _flat(rows[f"{part}sizes"], np.int32)
        starts = np.append(0, np.cumsum(posts))
    values = _flat(rows[f"{part}values"], np.float32)[0]
    counts = sparse_rows(np.append(0, np.cumsum(sizes)), indices, values, featuriser.n_columns)
    embeddings = None
    # An excerpt has no embedding of its own; its user's, faded by the excerpt's length, comes close.
    if EMBEDDING.name in rows.column_names:
        lists = rows[EMBEDDING.name]
        if lists.null_count:
            raise DataError("--embeddings lacks some of the labelled users. Embed the same posts.")
        embeddings = as_matrix(lists, len(lists[0]))
    return UserFeatures(counts, rows[f"{part or 'n_'}words"].to_numpy(), starts, embeddings)


def as_matrix(lists: pa.Array | pa.ChunkedArray, width: int) -> np.ndarray:
    """Lists of one length as a matrix, with NaN for a null list."""
    flat = pc.list_flatten(lists).to_numpy()
    matrix = np.full((len(lists), width), np.nan, flat.dtype)
    matrix[np.asarray(lists.is_valid())] = flat.reshape(-1, width)
    return matrix


def _counted(
    featuriser: Featuriser, lang: str | None, users: UserBatch
) -> Iterator[tuple[CleanedUsers, UserFeatures, UserFeatures]]:
    """For each language: its users, their counts, and those of an excerpt of each.

    Excerpts run from one post to most of a user's, evenly on a log scale. Posts are put in a fixed order,
    so that the sums in training, and hence the model, come out the same to the last bit.
    """
    everyone = clean_users(users, lang).first(users.n_posts)
    for language in np.unique(everyone.languages):
        writers = everyone.take(np.flatnonzero(everyone.languages == language))
        first_posts = writers.cleaned.take(writers.users.starts[:-1])
        draws = hash_texts(*string_buffers(first_posts)) % np.uint64(1000) / 1000
        sizes = np.round(np.diff(writers.users.starts) ** (0.9 * draws)).astype(np.int64)
        yield writers, featuriser.evidence(writers), featuriser.evidence(writers.first(sizes))


def _vocabularies(writers: CleanedUsers) -> list[str]:
    few = writers.first(np.full(len(writers.users), _VOCABULARY_POSTS))
    posts = pa.ListArray.from_arrays(few.users.starts.astype(np.int32), few.cleaned.cast(pa.string()))
    texts = pc.utf8_lower(pc.binary_join(posts, " ")).to_pylist()
    return [" ".join(set(_WORD.findall(text.replace("’", "'")))) for text in texts]


def _as_bytes(values: np.ndarray, bounds: np.ndarray) -> pa.Array:
    buffers = [None, pa.py_buffer(bounds.astype(np.int64) * values.itemsize), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers).cast(pa.binary())


def _flat(column: pa.ChunkedArray, kind: type[np.generic]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers in a column of lists or of packed bytes, and how many each row has."""
    if pa.types.is_list(column.type):
        return np.array(pc.list_flatten(column), kind), pc.list_value_length(column).to_numpy()
    values = [np.frombuffer(cell.as_buffer(), kind) for cell in column]
    return np.concatenate(values), np.array([len(each) for each in values])
