"""Which of a user's posts are embedded, computed as Spark computes it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.encoder.tokens import bounds
from sociolect.runtime.compiled import kernel, string_buffers

u64 = np.uint64
_SPARK_SEED = u64(42)
_P1, _P2, _P3 = u64(0x9E3779B185EBCA87), u64(0xC2B2AE3D27D4EB4F), u64(0x165667B19E3779F9)
_P4, _P5 = u64(0x85EBCA77C2B2AE63), u64(0x27D4EB2F165667C5)


def capped_texts(posts: pa.Table, cap: int) -> pa.Table:
    """`user_id` and each user's `texts`: the `cap` with the lowest hashes, sorted."""
    texts = posts["text"].cast(pa.large_string()).combine_chunks()
    users = posts["user_id"].combine_chunks().dictionary_encode()
    rows = pa.table({"user": users.indices, "hash": xxhash64(*string_buffers(texts)), "text": texts})
    rows = rows.sort_by([(name, "ascending") for name in rows.column_names])
    sizes = np.bincount(users.indices.to_numpy())
    ranks = np.arange(len(rows)) - np.repeat(bounds(sizes)[:-1], sizes)
    kept = rows.filter(ranks < cap)
    order = pc.sort_indices(kept, [("user", "ascending"), ("text", "ascending")])
    lists = pa.ListArray.from_arrays(
        bounds(np.minimum(sizes, cap)), kept["text"].take(order).combine_chunks()
    )
    return pa.table({"user_id": users.dictionary, "texts": lists})


@kernel
def xxhash64(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Spark's `xxhash64` of each text: XXH64 of its bytes, with Spark's seed, as a signed number."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        at, end = offsets[row], offsets[row + 1]
        length = end - at
        value = _stripes(data, at, length // 32) if length >= 32 else _SPARK_SEED + _P5
        value, at = value + u64(length), end - length % 32
        while at + 8 <= end:
            value = _rotate(value ^ _round(u64(0), _word(data, at, 8)), 27) * _P1 + _P4
            at += 8
        if at + 4 <= end:
            value = _rotate(value ^ (_word(data, at, 4) * _P1), 23) * _P2 + _P3
            at += 4
        for byte in data[at:end]:
            value = _rotate(value ^ (u64(byte) * _P5), 11) * _P1
        value = (value ^ (value >> u64(33))) * _P2
        value = (value ^ (value >> u64(29))) * _P3
        hashes[row] = value ^ (value >> u64(32))
    return hashes.view(np.int64)


@kernel
def _stripes(data: np.ndarray, start: int, count: int) -> np.uint64:
    """The hash's state after `count` stripes of 32 bytes."""
    a, b, c, d = _SPARK_SEED + _P1 + _P2, _SPARK_SEED + _P2, _SPARK_SEED, _SPARK_SEED - _P1
    for at in range(start, start + 32 * count, 32):
        a, b = _round(a, _word(data, at, 8)), _round(b, _word(data, at + 8, 8))
        c, d = _round(c, _word(data, at + 16, 8)), _round(d, _word(data, at + 24, 8))
    value = _rotate(a, 1) + _rotate(b, 7) + _rotate(c, 12) + _rotate(d, 18)
    for lane in (a, b, c, d):
        value = (value ^ _round(u64(0), lane)) * _P1 + _P4
    return value


@kernel
def _word(data: np.ndarray, at: int, size: int) -> np.uint64:
    value = u64(0)
    for byte in range(size):
        value |= u64(data[at + byte]) << u64(8 * byte)
    return value


@kernel
def _round(lane: np.uint64, word: np.uint64) -> np.uint64:
    return _rotate(lane + word * _P2, 31) * _P1


@kernel
def _rotate(value: np.uint64, bits: int) -> np.uint64:
    return (value << u64(bits)) | (value >> u64(64 - bits))
