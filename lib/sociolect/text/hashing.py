"""Hashing character n-grams onto a range of columns."""

import numpy as np

from sociolect.runtime.compiled import kernel

_LONGEST = 5
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def to_column(value: np.uint64, start: int, end: int) -> np.int64:
    """Map a hash's upper half onto the columns from `start` to `end`."""
    return start + np.int64(((value >> np.uint64(32)) * np.uint64(end - start)) >> np.uint64(32))


@kernel
def hash_characters(points: np.ndarray, hashes: np.ndarray, start: int, end: int, out: np.ndarray) -> int:
    """Write the columns of all character n-grams, 2 to 5 long, with their case; return how many."""
    n = 0
    for at in range(len(points)):
        hashes[at] = np.uint64(points[at]) * MULTIPLIER
    for length in range(2, _LONGEST + 1):
        count = max(len(points) - length + 1, 0)
        following, columns = points[length - 1 :], out[n:]
        for at in range(count):
            value = (hashes[at] ^ (hashes[at] >> np.uint64(29)) ^ np.uint64(following[at])) * MULTIPLIER
            hashes[at] = value
            columns[at] = to_column(value, start, end)
        n += count
    return n
