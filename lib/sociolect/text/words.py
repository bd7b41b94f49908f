"""How many words a text has."""

import numpy as np
import pyarrow as pa

from sociolect.runtime.compiled import kernel, string_buffers
from sociolect.text.clean import LINK, MENTION
from sociolect.text.tokens import (
    GAP,
    IDEOGRAPH,
    SYMBOL,
    TOKENIZER_VERSION,
    UNSPACED,
    alphabet,
    decode,
    flags_of,
    syllable_end,
)

_LINK, _MENTION = (np.frombuffer(placeholder.encode(), np.uint8) for placeholder in (LINK, MENTION))
_UNDERSCORE = ord("_")
# Version 1 went by a character's first byte: 1 in scripts with spaces, 2 in Chinese and Japanese.
_LETTER = np.array([chr(byte).isalnum() for byte in range(128)] + [0] * 128, np.uint8)
_LETTER[0xC3:0xE2] = _LETTER[0xEA:0xEE] = 1
_LETTER[0xE3:0xEA] = 2


def count_words(cleaned: pa.Array, version: int = TOKENIZER_VERSION) -> np.ndarray:
    """Words in each text: what stands between spaces and has a letter or digit, but no link or mention.

    In scripts without spaces, each Chinese or Japanese character is a word, and so is each syllable.
    """
    data, offsets = string_buffers(cleaned)
    if version == 1:
        return _count_by_bytes(data, offsets)
    return _count_by_classes(data, offsets, np.diff(offsets).max(initial=0), alphabet(version)[0])


@kernel
def placeholder_length(text: np.ndarray, at: int) -> int:
    """The length of the link or mention placeholder at `at`, or 0."""
    placeholder = _MENTION if text[at] == _MENTION[0] else _LINK
    if at + len(placeholder) > len(text):
        return 0
    for k in range(len(placeholder)):
        if text[at + k] != placeholder[k]:
            return 0
    return len(placeholder)


@kernel
def _count_by_classes(data: np.ndarray, offsets: np.ndarray, longest: int, kinds: np.ndarray) -> np.ndarray:
    counts, scratch = np.zeros(len(offsets) - 1, np.int64), np.empty(longest + 2, np.int32)
    for row in range(len(counts)):
        points = scratch[: decode(data[offsets[row] : offsets[row + 1]], scratch)]
        at, words, counted = 0, 0, False
        while at < len(points):
            point = points[at]
            if point == _MENTION[0] or (point == _LINK[0] and not counted):
                length = placeholder_length(points, at)
                if length:
                    at += length
                    continue
            flags = flags_of(point, kinds)
            if flags & (IDEOGRAPH | UNSPACED):
                words, counted = words + 1, False
                at = syllable_end(points, at, kinds) if flags & UNSPACED else at + 1
                continue
            is_letter = (flags > GAP) & (flags < SYMBOL) & (point != _UNDERSCORE)
            words += is_letter & (not counted)
            counted = (flags != GAP) & (counted | is_letter)
            at += 1
        counts[row] = words
    return counts


@kernel
def _count_by_bytes(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(offsets) - 1, np.int64)
    for row in range(len(counts)):
        text = data[offsets[row] : offsets[row + 1]]
        at, words, counted = 0, 0, False
        while at < len(text):
            byte = text[at]
            if byte == _MENTION[0] or (byte == _LINK[0] and not counted):
                length = placeholder_length(text, at)
                if length:
                    at += length
                    continue
            letter = _LETTER[byte]
            words += (letter == 2) | ((letter == 1) & (not counted))
            counted = (byte > 32) & (counted | (letter > 0))
            at += 1
        counts[row] = words
    return counts
