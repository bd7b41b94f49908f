"""The default recipe's features: word and character n-grams and style counts, hashed from Arrow's buffers."""

import threading

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sociolect.runtime.compiled import AHEAD, inner_kernel, kernel, prefetch, string_buffers
from sociolect.text.batches import mix
from sociolect.text.hashing import MULTIPLIER, hash_characters, to_column
from sociolect.text.tokens import GAP, SYMBOL, TOKENIZER_VERSION, UPPER, alphabet, decode, kind_of, token_end
from sociolect.traits.features.variation import N_MEASURES
from sociolect.vectors.weighting import sparse_rows

# Each family hashes into its own range of columns, so a column's family is known from its index.
_WORDS, _PAIRS, _CHARACTERS, _END_OF_CHARACTERS = 1 << 10, 1 << 20, 2 << 20, 5 << 20
VARIATION = range(_END_OF_CHARACTERS, _END_OF_CHARACTERS + N_MEASURES)
"""These columns hold no counts, but the measures of how a user's posts vary."""
N_COLUMNS = VARIATION.stop
RANGES = {
    "style": range(_WORDS),
    "words": range(_WORDS, _PAIRS),
    "word pairs": range(_PAIRS, _CHARACTERS),
    "characters": range(_CHARACTERS, _END_OF_CHARACTERS),
}

# The style columns: posts by length, words by length, posts by kind of first and last character, and so on.
_POST_LENGTH, _WORD_LENGTH, _FIRST, _LAST, _CAPITALISED, _CAPITALS, _STRETCHED = 0, 12, 28, 33, 38, 39, 40


def count_ngrams(
    cleaned: pa.Array,
    starts: np.ndarray,
    tokenizer: int = TOKENIZER_VERSION,
    *,
    variation: np.ndarray | None = None,
    characters: bool = True,
) -> csr_array:
    """Feature counts, with a row for each run of texts from `starts[i]` to `starts[i + 1]`.

    A row's indices are not sorted, but its families come in the order of `RANGES`. The `variation` of
    each row follows them.
    """
    data, offsets = string_buffers(cleaned)
    # Pages that are never written cost nothing, so the bound can be generous.
    room = min(7 * (offsets[-1] - offsets[0]) + 16 * len(cleaned), (len(starts) - 1) * N_COLUMNS) + 1
    if variation is None:
        variation = np.zeros((len(starts) - 1, 0), np.float32)
    room += variation.size
    indptr, indices, values = (
        np.zeros(len(starts), np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
    )
    longest = np.diff(offsets).max(initial=0)
    texts, scratch = (data, offsets, starts, longest), (_TALLY.counts, _TALLY.carries)
    _count(*texts, *alphabet(tokenizer), characters, variation, scratch, indptr, indices, values)
    return sparse_rows(indptr, indices[: indptr[-1]], values[: indptr[-1]], N_COLUMNS)


def word_columns(words: pa.Array, tokenizer: int = TOKENIZER_VERSION) -> np.ndarray:
    """The column of each word; -1 for a text that is not one token."""
    counts = count_ngrams(words, np.arange(len(words) + 1), tokenizer)[:, _WORDS:_PAIRS]
    single = counts.sum(axis=1) == 1
    columns = np.full(len(words), -1)
    columns[single] = counts.indices[counts.indptr[:-1][single]] + _WORDS
    return columns


class _Tally(threading.local):
    """Scratch space, kept because clearing it costs more than a small batch.

    A column's count is a byte, so that the tally fits the cache, plus `_CARRY` for each of its carries.
    A byte that has carried stays at `_CARRY` or more, so the others' carries are never read.
    """

    def __init__(self) -> None:
        self.counts, self.carries = np.zeros(N_COLUMNS, np.uint8), np.zeros(N_COLUMNS, np.uint32)


_CARRY = 128
_TALLY = _Tally()


@inner_kernel
def _hash_words(points: np.ndarray, kinds: np.ndarray, lower: np.ndarray, out: np.ndarray) -> int:
    """Write the columns of each lower-cased token, of its pair with the one before, and of its style."""
    n, at, previous = 0, 1, np.uint64(0)
    while at < len(points) - 1:
        kind = kind_of(points[at], kinds)
        if kind == GAP:
            at += 1
            continue
        end = token_end(points, at, kinds)
        value, capitals = np.uint64(0), 0
        for k in range(at, end):
            point = points[k]
            capitals += kind_of(point, kinds) == UPPER
            value = (value + np.uint64(lower[point] if point < len(lower) else point)) * MULTIPLIER
        value = mix(value)
        out[n] = to_column(value, _WORDS, _PAIRS)
        out[n + 1] = to_column((previous * MULTIPLIER + value) * MULTIPLIER, _PAIRS, _CHARACTERS)
        n += 2
        if kind != SYMBOL:
            out[n] = _WORD_LENGTH + min(end - at, 15)
            out[n + 1] = _CAPITALS if capitals == end - at > 1 else _CAPITALISED
            n += 1 + (kind == UPPER)
        at, previous = end, value
    return n


@inner_kernel
def _hash_post_style(points: np.ndarray, kinds: np.ndarray, out: np.ndarray, n: int) -> int:
    """Append the columns for the post's length, its first and last character, and stretched characters."""
    out[n] = _POST_LENGTH + min(int(np.log2(len(points) - 2)) + 1, 11)
    out[n + 1] = _FIRST + kind_of(points[1], kinds)
    out[n + 2] = _LAST + kind_of(points[-2], kinds)
    n += 3
    for at in range(1, len(points) - 3):
        out[n] = _STRETCHED
        n += (points[at - 1] != points[at]) & (points[at] == points[at + 1]) & (points[at] == points[at + 2])
    return n


@inner_kernel
def _add_to_tally(columns: np.ndarray, tally: tuple, seen: np.ndarray, n: int) -> int:
    """Count `columns`, and append to `seen` those that had no count."""
    counts, carries = tally
    for k in range(len(columns)):
        prefetch(counts, columns[np.uint64(min(k + AHEAD, len(columns) - 1))])
        column = np.uint32(columns[k])
        count = counts[column] + 1
        seen[np.uint64(n)] = column
        n += count == 1
        if count == 2 * _CARRY:
            carries[column] += 1
            count = _CARRY
        counts[column] = count
    return n


@inner_kernel
def _drain_tally(
    seen: np.ndarray, start: int, end: int, tally: tuple, indices: np.ndarray, values: np.ndarray, n: int
) -> int:
    """Move the counts of the `seen` columns from `start` to `end` out of the tally."""
    counts, carries = tally
    for k in range(len(seen)):
        prefetch(counts, seen[np.uint64(min(k + AHEAD, len(seen) - 1))])
        column = np.uint32(seen[k])
        if start <= column < end:
            count = np.int64(counts[column])
            if count >= _CARRY:
                count += _CARRY * carries[column]
                carries[column] = 0
            indices[np.uint64(n)], values[np.uint64(n)], counts[column] = column, count, 0
            n += 1
    return n


@kernel
def _count(
    data: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    longest: int,
    kinds: np.ndarray,
    lower: np.ndarray,
    with_characters: bool,
    variation: np.ndarray,
    tally: tuple,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill the three arrays of a sparse matrix. `tally` is all zeros before and after."""
    points, hashes = np.empty(longest + 2, np.int32), np.empty(longest + 2, np.uint64)
    columns, most = np.empty(4 * longest + 16, np.int32), min(len(indices), N_COLUMNS)
    words, characters = np.empty(most, np.int32), np.empty(most, np.int32)
    for group in range(len(starts) - 1):
        n_words = n_characters = 0
        for row in range(starts[group], starts[group + 1]):
            if offsets[row + 1] > offsets[row]:
                post = points[: decode(data[offsets[row] : offsets[row + 1]], points)]
                if with_characters:
                    n = hash_characters(post, hashes, _CHARACTERS, _END_OF_CHARACTERS, columns)
                    n_characters = _add_to_tally(columns[:n], tally, characters, n_characters)
                n = _hash_post_style(post, kinds, columns, _hash_words(post, kinds, lower, columns))
                n_words = _add_to_tally(columns[:n], tally, words, n_words)
        n = indptr[group]
        for start, end in ((0, _WORDS), (_WORDS, _PAIRS), (_PAIRS, _CHARACTERS)):
            n = _drain_tally(words[:n_words], start, end, tally, indices, values, n)
        n = _drain_tally(characters[:n_characters], 0, N_COLUMNS, tally, indices, values, n)
        for k in range(variation.shape[1]):
            indices[n], values[n] = _END_OF_CHARACTERS + k, variation[group, k]
            n += values[n] != 0
        indptr[group + 1] = n


# Style counts are too few to be a vector of their own, so they join the words.
BLOCKS = (range(RANGES["words"].stop), RANGES["word pairs"], RANGES["characters"])
