"""Texts as the models' tokens, numbered exactly instead of hashed, so that each has its string."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from sociolect.analysis.chunks import split_chunks
from sociolect.runtime.compiled import kernel, string_array, string_buffers
from sociolect.text.clean import MENTION, clean_texts
from sociolect.text.hashing import MULTIPLIER
from sociolect.text.tokens import GAP, alphabet, decode, kind_of, token_end
from sociolect.text.words import count_words

_MENTION = np.array([ord(character) for character in MENTION], np.int32)
_AT_ONCE = 4  # Tokens copied for any chunk, whatever it has: a loop of one length is not mispredicted.
_HASHED = np.uint64(1 << 63)


@dataclass(frozen=True)
class Tokenized:
    """The lower-cased tokens of some texts. A type is a distinct token; a mention's placeholder is one token."""

    type_ids: np.ndarray
    """For each token, the number of its type."""
    attached: np.ndarray
    """For each token, whether it follows the one before without a space."""
    starts: np.ndarray
    """Text `i` has the tokens from `starts[i]` to `starts[i + 1]`."""
    n_words: np.ndarray
    """For each text."""
    type_points: np.ndarray
    type_starts: np.ndarray
    """Type `i` is spelled by the code points of `type_points` from `type_starts[i]` to `type_starts[i + 1]`."""

    @cached_property
    def types(self) -> pa.Array:
        """The types as strings."""
        points = self.type_points
        data = points.astype("<u4").tobytes().decode("utf-32-le").encode()
        utf8_ends = np.cumsum(1 + (points >= 0x80) + (points >= 0x800) + (points >= 0x10000))
        return string_array(np.frombuffer(data, np.uint8), np.append(0, utf8_ends)[self.type_starts])


def tokenize(texts: pa.Array) -> Tokenized:
    """Clean and tokenize posts. Neither looks across a space, so a recurring chunk needs them only once."""
    chunks = split_chunks(texts)
    parts = tokenize_verbatim(clean_texts(chunks.spellings))
    starts, n_words = _sum_chunks(chunks.ids, chunks.starts, parts.starts, parts.n_words)
    type_ids, attached = np.empty(starts[-1] + _AT_ONCE, np.int32), np.empty(starts[-1] + _AT_ONCE, bool)
    part_type_ids, part_attached = (
        np.pad(parts.type_ids, (0, _AT_ONCE)),
        np.pad(parts.attached, (0, _AT_ONCE)),
    )
    _copy_tokens(chunks.ids, parts.starts, part_type_ids, part_attached, type_ids, attached)
    return replace(
        parts, type_ids=type_ids[:-_AT_ONCE], attached=attached[:-_AT_ONCE], starts=starts, n_words=n_words
    )


def tokenize_verbatim(cleaned: pa.Array) -> Tokenized:
    """Tokenize texts as they are."""
    data, offsets = string_buffers(cleaned)
    size = int(offsets[-1] - offsets[0])
    # Pages that are never written cost nothing, so there is room for a token at every byte.
    type_ids, attached, type_points = np.empty(size, np.int32), np.empty(size, bool), np.empty(size, np.int32)
    starts, points = np.zeros(len(offsets), np.int64), np.empty(np.diff(offsets).max(initial=0) + 2, np.int32)
    # By Heaps' law the types grow about as the root of the text. A table that proves too small is replaced.
    bits = int(100 * size**0.5 + 2).bit_length()
    while True:
        table, type_starts = np.zeros((1 << bits, 2), np.uint64), np.zeros((3 << bits) // 4 + 1, np.int64)
        n_types = _number_tokens(
            data, offsets, *alphabet(), points, table, type_ids, attached, starts, type_points, type_starts
        )
        if n_types >= 0:
            break
        bits += 2
    return Tokenized(
        type_ids=type_ids[: starts[-1]],
        attached=attached[: starts[-1]],
        starts=starts,
        n_words=count_words(cleaned),
        type_points=type_points[: type_starts[n_types]],
        type_starts=type_starts[: n_types + 1],
    )


@kernel
def _sum_chunks(
    chunk_ids: np.ndarray, chunk_starts: np.ndarray, part_starts: np.ndarray, part_words: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The texts' `starts` and `n_words`, from those of their chunks."""
    sizes = np.empty((len(part_words), 2), np.int32)
    sizes[:, 0], sizes[:, 1] = np.diff(part_starts), part_words
    starts, n_words = np.zeros(len(chunk_starts), np.int64), np.zeros(len(chunk_starts) - 1, np.int64)
    for text in range(len(n_words)):
        tokens = words = 0
        for at in range(np.uint64(chunk_starts[text]), np.uint64(chunk_starts[text + 1])):
            tokens += sizes[np.uint32(chunk_ids[at]), 0]
            words += sizes[np.uint32(chunk_ids[at]), 1]
        starts[text + 1], n_words[text] = starts[text] + tokens, words
    return starts, n_words


@kernel
def _copy_tokens(
    chunk_ids: np.ndarray,
    part_starts: np.ndarray,
    part_type_ids: np.ndarray,
    part_attached: np.ndarray,
    type_ids: np.ndarray,
    attached: np.ndarray,
) -> None:
    """Fill `type_ids` and `attached` with each chunk's. All four have `_AT_ONCE` spare elements."""
    n = 0
    for at in range(len(chunk_ids)):
        part = np.uint32(chunk_ids[at])
        start, length = part_starts[part], part_starts[part + np.uint32(1)] - part_starts[part]
        for k in range(_AT_ONCE):
            type_ids[np.uint64(n + k)] = part_type_ids[np.uint64(start + k)]
            attached[np.uint64(n + k)] = part_attached[np.uint64(start + k)]
        for k in range(_AT_ONCE, length):
            type_ids[n + k], attached[n + k] = part_type_ids[start + k], part_attached[start + k]
        n += length


@kernel
def first_slot(key: np.uint64, n_slots: int) -> np.int64:
    """Where the search for `key` starts in a hash table whose size is a power of two."""
    return np.int64((key * MULTIPLIER) >> np.uint64(32)) & (n_slots - 1)


@kernel
def _same_points(first: np.ndarray, at: int, second: np.ndarray, start: int, length: int) -> bool:
    for k in range(length):  # noqa: SIM110
        if first[at + k] != second[start + k]:
            return False
    return True


@partial(kernel, inline="always")
def _lower_and_key(points: np.ndarray, start: int, end: int, lower: np.ndarray) -> np.uint64:
    """Lower-case a token in place. Its key is the token itself if that fits, or else a hash with `_HASHED`."""
    packed, all_bits = np.uint64(0), np.uint32(0)
    for at in range(np.uint64(start), np.uint64(end)):
        point = np.uint32(points[at])
        point = lower[point] if point < len(lower) else point
        points[at] = point
        packed = (packed << np.uint64(7)) | np.uint64(point)
        all_bits |= point
    if all_bits < 128 and end - start <= 9:
        return packed
    for at in range(start, end):
        packed = (packed ^ (packed >> np.uint64(29)) ^ np.uint64(points[at])) * MULTIPLIER
    return packed | _HASHED


@kernel
def _number_tokens(
    data: np.ndarray,
    offsets: np.ndarray,
    kinds: np.ndarray,
    lower: np.ndarray,
    points: np.ndarray,
    table: np.ndarray,
    type_ids: np.ndarray,
    attached: np.ndarray,
    starts: np.ndarray,
    type_points: np.ndarray,
    type_starts: np.ndarray,
) -> int:
    """Fill the arrays of a `Tokenized`. Returns the number of types, or -1 if `type_starts` is too short.

    A row of `table` is a type's key, and its number plus one.
    """
    n_tokens = n_types = 0
    for row in range(len(offsets) - 1):
        last = decode(data[offsets[row] : offsets[row + 1]], points) - 1
        at, previous_end = 1, 0
        while at < last:
            if kind_of(points[at], kinds) == GAP:
                at += 1
                continue
            end = token_end(points, at, kinds)
            if points[at] == _MENTION[0] and _same_points(points, at, _MENTION, 0, len(_MENTION)):
                end = at + len(_MENTION)
            key = _lower_and_key(points, at, end, lower)
            slot = first_slot(key, len(table))
            while table[slot, 1]:
                found = np.int64(table[slot, 1]) - 1
                if table[slot, 0] == key and (
                    key < _HASHED
                    or (
                        type_starts[found + 1] - type_starts[found] == end - at
                        and _same_points(points, at, type_points, type_starts[found], end - at)
                    )
                ):
                    break
                slot = (slot + 1) & (len(table) - 1)
            if not table[slot, 1]:
                if n_types + 1 == len(type_starts):
                    return -1
                n_types += 1
                table[slot, 0], table[slot, 1] = key, n_types
                type_starts[n_types] = type_starts[n_types - 1] + end - at
                for k in range(end - at):
                    type_points[type_starts[n_types - 1] + k] = points[at + k]
            type_ids[n_tokens], attached[n_tokens] = table[slot, 1] - np.uint64(1), at == previous_end
            n_tokens += 1
            previous_end = end
            at = end + (points[end] == 32)
        starts[row + 1] = n_tokens
    return n_types
