"""The tokens that the models count, as compiled loops over code points."""

from functools import cache
from typing import Any

import numpy as np

from sociolect.runtime.compiled import kernel

GAP, LOWER, UPPER, DIGIT, SYMBOL = range(5)


@cache
def alphabet() -> tuple[np.ndarray, np.ndarray]:
    """For each code point of the basic plane, its kind and its lower case."""
    characters = np.arange(1 << 16, dtype=np.uint32).view("U1")
    kinds = np.full(len(characters), SYMBOL, np.uint8)
    kinds[np.char.isalpha(characters)] = LOWER
    kinds[0x300:0x370] = kinds[ord("_")] = LOWER  # Combining accents.
    kinds[0x3040:0xA000] = SYMBOL  # Chinese and Japanese have no spaces: each character is a token.
    kinds[np.char.isupper(characters)] = UPPER
    kinds[np.char.isdigit(characters)] = DIGIT
    kinds[np.char.isspace(characters)] = GAP
    lower = np.arange(1 << 16, dtype=np.uint32)
    lower[kinds == UPPER] = np.char.lower(characters[kinds == UPPER]).view(np.uint32)
    lower[ord("’")] = ord("'")
    return kinds, lower


@kernel
def decode(text: np.ndarray, points: np.ndarray) -> int:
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
def kind_of(point: int, kinds: np.ndarray) -> int:
    return kinds[point] if point < len(kinds) else SYMBOL


@kernel
def token_end(points: np.ndarray, at: int, kinds: np.ndarray) -> int:
    """A token is one symbol, or letters and digits with any apostrophes between them."""
    if kind_of(points[at], kinds) == SYMBOL:
        return at + 1
    while True:
        at += 1
        if not GAP < kind_of(points[at], kinds) < SYMBOL:
            is_apostrophe = points[at] == 39 or points[at] == 0x2019
            if not (is_apostrophe and GAP < kind_of(points[at + 1], kinds) < SYMBOL):
                return at
