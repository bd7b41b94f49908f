"""What the character branch reads: hashed n-grams of a text's characters, and of its shape.

The shape keeps capitals, punctuation, spacing and emoji, and forgets the words: "So good!!! 10/10" has the shape
"Aa a!! 00/00". Stored encoders depend on all of this, so a change here needs a new format of the manifest.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sociolect.runtime.compiled import kernel, string_buffers
from sociolect.text.hashing import MULTIPLIER, hash_characters, to_column
from sociolect.text.tokens import DIGIT, IDEOGRAPH, LOWER, UPPER, alphabet, decode, flags_of, kind_of

CHARACTERS_A_TOKEN = 5
"""The branch reads this many characters for each token that the network may read."""

_ALPHABET_VERSION = 2
_START, _END = 2, 3
# The hashing loop writes the 2- to 5-grams, shortest first. Those of characters stop at 4, to save time.
_HASHED_LENGTHS, _LONGEST = 4, 4
# Shapes are numbered past Unicode's last code point, so that their n-grams are not those of characters.
_SHAPES = 0x110000
_SMALL, _CAPITAL, _NUMERAL, _EMOJI = (_SHAPES + ord(character) for character in "aA0😀")


@dataclass(frozen=True)
class Bags:
    """Text `i` is the sum of the table's `rows[starts[i]:starts[i + 1]]`, each times its entry in `weights`."""

    rows: np.ndarray
    weights: np.ndarray
    starts: np.ndarray


def character_bags(texts: pa.Array, table_rows: int, max_tokens: int) -> Bags:
    """The 1- to 4-grams of each text and the 2- to 5-grams of its shape, each by the root of its share."""
    kinds, _ = alphabet(_ALPHABET_VERSION)
    return Bags(*_count(*string_buffers(texts), kinds, table_rows, CHARACTERS_A_TOKEN * max_tokens))


@kernel
def _count(
    data: np.ndarray, offsets: np.ndarray, kinds: np.ndarray, table_rows: int, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The parts of `Bags`, for the first `most` characters of each text with its two end marks."""
    a_character = _LONGEST + _HASHED_LENGTHS
    room = a_character * np.minimum(np.diff(offsets) + 2, most).sum() + 1
    rows, weights = np.empty(room, np.int32), np.empty(room, np.float32)
    starts, counts = np.zeros(len(offsets), np.int32), np.zeros(table_rows, np.int32)
    points, hashes = np.empty(4 * most + 2, np.uint32), np.empty(most, np.uint64)
    found, end = np.empty(a_character * most, np.int32), 0
    for text in range(len(offsets) - 1):
        first = offsets[text]
        length = min(decode(data[first : min(offsets[text + 1], first + 4 * most)], points), most)
        points[0], points[length - 1] = _START, _END
        total = _hash_text(points[:length], hashes, table_rows, found)
        total += hash_characters(_to_shape(points[:length], kinds), hashes, 0, table_rows, found[total:])
        for row in found[:total]:
            rows[end] = row
            end += counts[row] == 0
            counts[row] += 1
        for at in range(starts[text], end):
            weights[at] = np.sqrt(np.float32(counts[rows[at]]) / np.float32(total))
            counts[rows[at]] = 0
        starts[text + 1] = end
    return rows[:end], weights[:end], starts


@kernel
def _hash_text(points: np.ndarray, hashes: np.ndarray, table_rows: int, out: np.ndarray) -> int:
    """Write the rows of the 1- to 4-grams; return how many."""
    for at in range(len(points)):
        out[at] = to_column(np.uint64(points[at]) * MULTIPLIER, 0, table_rows)
    hash_characters(points, hashes, 0, table_rows, out[len(points) :])
    total = 0
    for shorter in range(_LONGEST):
        total += max(len(points) - shorter, 0)
    return total


@kernel
def _to_shape(points: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Overwrite a text with its shape, which has one of a run of small letters and two of any other run."""
    length = 0
    for point in points:
        shape = _shape_of(point, kinds)
        repeats = length > 0 and points[length - 1] == shape
        if not (repeats and (shape == _SMALL or (length > 1 and points[length - 2] == shape))):
            points[length] = shape
            length += 1
    return points[:length]


@kernel
def _shape_of(point: int, kinds: np.ndarray) -> int:
    kind = kind_of(point, kinds)
    if kind == LOWER or flags_of(point, kinds) & IDEOGRAPH:
        return _SMALL
    if kind == UPPER:
        return _CAPITAL
    if kind == DIGIT:
        return _NUMERAL
    return _EMOJI if point >= 0x1F000 or 0x2600 <= point < 0x2C00 else _SHAPES + point
