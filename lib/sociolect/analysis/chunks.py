"""Texts cut at white space into chunks, so that whatever is done to a chunk is not done again where it recurs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numba.cpython.unsafe.numbers import trailing_zeros

from sociolect.runtime.compiled import kernel, string_array, string_buffers
from sociolect.text.hashing import MULTIPLIER

_CACHE_BITS = 17
_KEY_BYTES = 16
_SPACE = ord(" ")
_EACH_BYTE = 0x0101010101010101
_ABOVE_SPACE, _HIGH_BITS = np.uint64((_SPACE + 1) * _EACH_BYTE), np.uint64(0x80 * _EACH_BYTE)
_MASKS = np.array([(1 << 8 * n_bytes) - 1 for n_bytes in range(9)], np.uint64)


@dataclass(frozen=True)
class Chunks:
    """Text `i` is `spellings` at the `ids` from `starts[i]` to `starts[i + 1]`. Each spelling ends in a space."""

    ids: np.ndarray
    starts: np.ndarray
    spellings: pa.Array
    """Mostly distinct: a long chunk, or one that the cache has lost, is listed again."""


def split_chunks(texts: pa.Array) -> Chunks:
    """Cut at ASCII spaces and control characters. A null is an empty text."""
    data, offsets = string_buffers(texts.fill_null(""))
    padded = np.concatenate([data[offsets[0] : offsets[-1]], np.zeros(_KEY_BYTES, np.uint8)])
    # Pages that are never written cost nothing, so there is room for the most chunks that could be.
    most = (len(padded) + len(offsets)) // 2 + 1
    ids, ends = np.empty(most, np.int32), np.empty(most, np.int64)
    starts, spelled = np.zeros(len(offsets), np.int64), np.empty(len(padded) + len(offsets), np.uint8)
    cache = np.zeros((1 << _CACHE_BITS, 3), np.uint64)
    n_spellings = _split(padded, offsets - offsets[0], cache, ids, starts, spelled, ends)
    spellings = string_array(spelled[: ends[n_spellings]], ends[: n_spellings + 1])
    return Chunks(ids[: starts[-1]], starts, spellings)


@kernel
def _eight_bytes(data: np.ndarray, at: int) -> np.uint64:
    """As a little-endian number. The compiler makes one load of this."""
    value = np.uint64(0)
    for k in range(8):
        value |= np.uint64(data[np.uint64(at + k)]) << np.uint64(8 * k)
    return value


@kernel
def _bytes_before_gap(eight: np.uint64) -> np.int64:
    """From 0 to 8. Subtracting from all bytes at once sets the high bit of the first that is a space or less."""
    gaps = (eight - _ABOVE_SPACE) & ~eight & _HIGH_BITS
    return np.int64(trailing_zeros(gaps)) >> 3  # type: ignore[call-arg]


@kernel
def _split(
    data: np.ndarray,
    offsets: np.ndarray,
    cache: np.ndarray,
    ids: np.ndarray,
    starts: np.ndarray,
    spelled: np.ndarray,
    ends: np.ndarray,
) -> int:
    """Fill the arrays, and return the number of spellings. A row of `cache` is a chunk's 16 bytes and its id."""
    n_chunks = n_spellings = ends[0] = 0
    for row in range(len(offsets) - 1):
        at, end = offsets[row], offsets[row + 1]
        while at < end:
            first, second = _eight_bytes(data, at), _eight_bytes(data, at + 8)
            length = _bytes_before_gap(first)
            length = min(length + (length >> 3) * _bytes_before_gap(second), end - at)
            if length:
                first &= _MASKS[np.uint64(min(length, 8))]
                second &= _MASKS[np.uint64(max(length - 8, 0))]
                slot = ((first + second * MULTIPLIER) * MULTIPLIER) >> np.uint64(64 - _CACHE_BITS)
                if cache[slot, 0] != first or cache[slot, 1] != second or length == _KEY_BYTES:
                    while at + length < end and data[at + length] > _SPACE:
                        length += 1
                    start = ends[n_spellings]
                    for k in range(length):
                        spelled[np.uint64(start + k)] = data[np.uint64(at + k)]
                    spelled[start + length] = _SPACE
                    cache[slot, 0], cache[slot, 1], cache[slot, 2] = first, second, n_spellings
                    n_spellings += 1
                    ends[n_spellings] = start + length + 1
                ids[np.uint64(n_chunks)] = cache[slot, 2]
                n_chunks += 1
            at += length + 1
        starts[row + 1] = n_chunks
    return n_spellings
