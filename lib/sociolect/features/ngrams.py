"""The default recipe's features: word and character n-grams and style counts, hashed from Arrow's buffers."""

import threading
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sociolect.compiled import AHEAD, kernel, prefetch, string_buffers
from sociolect.features.weighting import sparse_rows
from sociolect.text.batches import mix

# Each family hashes into its own range of columns, so a column's family is known from its index.
_WORDS, _PAIRS, _CHARACTERS, N_COLUMNS = 1 << 10, 1 << 20, 2 << 20, 5 << 20
RANGES = {
    "style": range(_WORDS),
    "words": range(_WORDS, _PAIRS),
    "word pairs": range(_PAIRS, _CHARACTERS),
    "characters": range(_CHARACTERS, N_COLUMNS),
}
_LONGEST = 5
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_GAP, _LOWER, _UPPER, _DIGIT, _SYMBOL = range(5)

# The style columns: posts by length, words by length, posts by kind of first and last character, and so on.
_POST_LENGTH, _WORD_LENGTH, _FIRST, _LAST, _CAPITALISED, _CAPITALS, _STRETCHED = 0, 12, 28, 33, 38, 39, 40


def count_ngrams(cleaned: pa.Array, starts: np.ndarray) -> csr_array:
    """Feature counts, with a row for each run of texts from `starts[i]` to `starts[i + 1]`.

    A row's indices are not sorted, but its families come in the order of `RANGES`.
    """
    data, offsets = string_buffers(cleaned)
    # Pages that are never written cost nothing, so the bound can be generous.
    room = min(7 * (offsets[-1] - offsets[0]) + 16 * len(cleaned), (len(starts) - 1) * N_COLUMNS) + 1
    indptr, indices, values = (
        np.zeros(len(starts), np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
    )
    longest = np.diff(offsets).max(initial=0)
    _count(data, offsets, starts, longest, *_alphabet(), _TALLY.counts, indptr, indices, values)
    return sparse_rows(indptr, indices[: indptr[-1]], values[: indptr[-1]], N_COLUMNS)


def word_columns(words: pa.Array) -> np.ndarray:
    """The column of each word; -1 for a text that is not one token."""
    counts = count_ngrams(words, np.arange(len(words) + 1))[:, _WORDS:_PAIRS]
    single = counts.sum(axis=1) == 1
    columns = np.full(len(words), -1)
    columns[single] = counts.indices[counts.indptr[:-1][single]] + _WORDS
    return columns


class _Tally(threading.local):
    """Scratch space, kept because clearing 20 MB costs more than a small batch."""

    def __init__(self) -> None:
        self.counts = np.zeros(N_COLUMNS, np.uint32)


_TALLY = _Tally()


@cache
def _alphabet() -> tuple[np.ndarray, np.ndarray]:
    """For each code point of the basic plane, its kind and its lower case."""
    characters = np.arange(1 << 16, dtype=np.uint32).view("U1")
    kinds = np.full(len(characters), _SYMBOL, np.uint8)
    kinds[np.char.isalpha(characters)] = _LOWER
    kinds[0x300:0x370] = kinds[ord("_")] = _LOWER  # Combining accents.
    kinds[0x3040:0xA000] = _SYMBOL  # Chinese and Japanese have no spaces: each character is a token.
    kinds[np.char.isupper(characters)] = _UPPER
    kinds[np.char.isdigit(characters)] = _DIGIT
    kinds[np.char.isspace(characters)] = _GAP
    lower = np.arange(1 << 16, dtype=np.uint32)
    lower[kinds == _UPPER] = np.char.lower(characters[kinds == _UPPER]).view(np.uint32)
    lower[ord("’")] = ord("'")
    return kinds, lower


@kernel
def _column(value: np.uint64, start: int, end: int) -> np.int64:
    """Map a hash's upper half onto the columns from `start` to `end`."""
    return start + np.int64(((value >> np.uint64(32)) * np.uint64(end - start)) >> np.uint64(32))


@kernel
def _decode(text: np.ndarray, points: np.ndarray) -> int:
    """Put the code points of UTF-8 `text` into `points`, with a space at each end; return how many."""
    points[0] = 32
    at, n = 0, 1
    while at < len(text):
        point = np.int64(text[at])
        at += 1
        if point >= 0xC0:
            more: Any = 1 + (point >= 0xE0) + (point >= 0xF0)
            point &= 0x3F >> more
            for _ in range(min(more, len(text) - at)):
                point = (point << 6) | (text[at] & 0x3F)
                at += 1
        points[n] = point
        n += 1
    points[n] = 32
    return n + 1


@kernel
def _hash_characters(points: np.ndarray, hashes: np.ndarray, out: np.ndarray) -> int:
    """Write the columns of all character n-grams, 2 to 5 long, with their case; return how many."""
    n = 0
    for at in range(len(points)):
        hashes[at] = np.uint64(points[at]) * _MULTIPLIER
    for length in range(2, _LONGEST + 1):
        count = max(len(points) - length + 1, 0)
        following, columns = points[length - 1 :], out[n:]
        for at in range(count):
            value = (hashes[at] ^ (hashes[at] >> np.uint64(29)) ^ np.uint64(following[at])) * _MULTIPLIER
            hashes[at] = value
            columns[at] = _column(value, _CHARACTERS, N_COLUMNS)
        n += count
    return n


@kernel
def _kind(point: int, kinds: np.ndarray) -> int:
    return kinds[point] if point < len(kinds) else _SYMBOL


@kernel
def _token_end(points: np.ndarray, at: int, kinds: np.ndarray) -> int:
    """A token is one symbol, or letters and digits with any apostrophes between them."""
    if _kind(points[at], kinds) == _SYMBOL:
        return at + 1
    while True:
        at += 1
        if not _GAP < _kind(points[at], kinds) < _SYMBOL:
            is_apostrophe = points[at] == 39 or points[at] == 0x2019
            if not (is_apostrophe and _GAP < _kind(points[at + 1], kinds) < _SYMBOL):
                return at


@kernel
def _hash_words(points: np.ndarray, kinds: np.ndarray, lower: np.ndarray, out: np.ndarray) -> int:
    """Write the columns of each lower-cased token, of its pair with the one before, and of its style."""
    n, at, previous = 0, 1, np.uint64(0)
    while at < len(points) - 1:
        kind = _kind(points[at], kinds)
        if kind == _GAP:
            at += 1
            continue
        end = _token_end(points, at, kinds)
        value, capitals = np.uint64(0), 0
        for k in range(at, end):
            point = points[k]
            capitals += _kind(point, kinds) == _UPPER
            value = (value + np.uint64(lower[point] if point < len(lower) else point)) * _MULTIPLIER
        value = mix(value)
        out[n] = _column(value, _WORDS, _PAIRS)
        out[n + 1] = _column((previous * _MULTIPLIER + value) * _MULTIPLIER, _PAIRS, _CHARACTERS)
        n += 2
        if kind != _SYMBOL:
            out[n] = _WORD_LENGTH + min(end - at, 15)
            out[n + 1] = _CAPITALS if capitals == end - at > 1 else _CAPITALISED
            n += 1 + (kind == _UPPER)
        at, previous = end, value
    return n


@kernel
def _hash_post_style(points: np.ndarray, kinds: np.ndarray, out: np.ndarray, n: int) -> int:
    """Append the columns for the post's length, its first and last character, and stretched characters."""
    out[n] = _POST_LENGTH + min(int(np.log2(len(points) - 2)) + 1, 11)
    out[n + 1] = _FIRST + _kind(points[1], kinds)
    out[n + 2] = _LAST + _kind(points[-2], kinds)
    n += 3
    for at in range(1, len(points) - 3):
        out[n] = _STRETCHED
        n += (points[at - 1] != points[at]) & (points[at] == points[at + 1]) & (points[at] == points[at + 2])
    return n


@kernel
def _add_to_tally(columns: np.ndarray, tally: np.ndarray, seen: np.ndarray, n: int) -> int:
    """Count `columns`, and append to `seen` those that had no count. Has no branch to mispredict."""
    for k in range(len(columns)):
        prefetch(tally, columns[k])
    for k in range(len(columns)):
        column = np.uint32(columns[k])
        seen[np.uint64(n)] = column
        n += tally[column] == 0
        tally[column] += 1
    return n


@kernel
def _drain_tally(
    seen: np.ndarray, start: int, end: int, tally: np.ndarray, indices: np.ndarray, values: np.ndarray, n: int
) -> int:
    """Move the counts of the `seen` columns from `start` to `end` out of the tally."""
    for k in range(len(seen)):
        prefetch(tally, seen[np.uint64(min(k + AHEAD, len(seen) - 1))])
        column = np.uint32(seen[k])
        if start <= column < end:
            indices[np.uint64(n)] = column
            values[np.uint64(n)] = tally[column]
            tally[column] = 0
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
    tally: np.ndarray,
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
                post = points[: _decode(data[offsets[row] : offsets[row + 1]], points)]
                n = _hash_characters(post, hashes, columns)
                n_characters = _add_to_tally(columns[:n], tally, characters, n_characters)
                n = _hash_post_style(post, kinds, columns, _hash_words(post, kinds, lower, columns))
                n_words = _add_to_tally(columns[:n], tally, words, n_words)
        n = indptr[group]
        for start, end in ((0, _WORDS), (_WORDS, _PAIRS), (_PAIRS, _CHARACTERS)):
            n = _drain_tally(words[:n_words], start, end, tally, indices, values, n)
        indptr[group + 1] = _drain_tally(characters[:n_characters], 0, N_COLUMNS, tally, indices, values, n)
