"""The tokens that the models count, as compiled loops over code points."""

from functools import cache
from typing import Any

import numpy as np
import regex

from sociolect.runtime.compiled import inner_kernel, kernel

TOKENIZER_VERSION = 2
"""Models record it. Version 1 cut words at vowel signs, and took a Thai sentence for one word."""

GAP, LOWER, UPPER, DIGIT, SYMBOL = range(5)
_KIND = 7
# Flags above the kind, which say what a character does beside its neighbours.
JOINER, IDEOGRAPH, UNSPACED, _SIGN, _LEADING = 8, 16, 32, 64, 128

# Unicode's classes; a later line overrides an earlier one.
_CLASSES = (
    (r"[[_\p{L}\p{Mn}\p{Mc}]--\p{Variation_Selector}]", LOWER),
    (r"[\p{Lu}\p{Lt}]", UPPER),
    (r"\p{Nd}", DIGIT),
    (r"[\s\u200b]", GAP),
    (r"['’\u00ad\u05f4\u200c\u200d]", SYMBOL | JOINER),
    (r"[[\p{Han}\p{Hiragana}\p{Katakana}ーｰ]&&\p{L}]", SYMBOL | IDEOGRAPH),
    # Thai, Lao, Khmer and Burmese: letters, vowel and tone signs, and what is written before its consonant.
    (r"[\p{lb=SA}&&[\p{L}\p{M}]]", LOWER | UNSPACED),
    (
        r"[\p{lb=SA}&&[\p{InSC=Vowel_Dependent}\p{InSC=Tone_Mark}\p{InSC=Consonant_Medial}]]",
        LOWER | UNSPACED | _SIGN,
    ),
    (r"[\p{lb=SA}&&\p{Logical_Order_Exception}]", LOWER | UNSPACED | _LEADING),
    (r"[\p{lb=SA}&&\p{InSC=Invisible_Stacker}]", LOWER | UNSPACED | _SIGN | _LEADING),
)


@cache
def alphabet(version: int = TOKENIZER_VERSION) -> tuple[np.ndarray, np.ndarray]:
    """For each code point, its kind and flags (read the kind with `kind_of`), and its lower case."""
    kinds = _basic_plane_kinds() if version == 1 else _unicode_kinds()
    lower = np.arange(len(kinds), dtype=np.uint32)
    lower[kinds == UPPER] = np.char.lower(lower.view("U1")[kinds == UPPER]).view(np.uint32)
    lower[ord("’")] = ord("'")
    return kinds, lower


def _unicode_kinds() -> np.ndarray:
    """The first two planes by their classes. The next two hold only Chinese characters."""
    characters = np.arange(2 << 16, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    kinds = np.full(4 << 16, SYMBOL, np.uint8)
    kinds[len(characters) :] |= IDEOGRAPH
    for members, kind in _CLASSES:
        for run in regex.finditer(f"{members}+", characters, regex.VERSION1):
            kinds[run.start() : run.end()] = kind
    return kinds


def _basic_plane_kinds() -> np.ndarray:
    characters = np.arange(1 << 16, dtype=np.uint32).view("U1")
    kinds = np.full(len(characters), SYMBOL, np.uint8)
    kinds[np.char.isalpha(characters)] = LOWER
    kinds[0x300:0x370] = kinds[ord("_")] = LOWER  # Combining accents.
    kinds[0x3040:0xA000] = SYMBOL  # Chinese and Japanese.
    kinds[np.char.isupper(characters)] = UPPER
    kinds[np.char.isdigit(characters)] = DIGIT
    kinds[np.char.isspace(characters)] = GAP
    kinds[[ord("'"), ord("’")]] |= JOINER
    return kinds


@inner_kernel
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
def flags_of(point: int, kinds: np.ndarray) -> int:
    """The kind together with its flags."""
    return kinds[point] if point < len(kinds) else SYMBOL


@kernel
def kind_of(point: int, kinds: np.ndarray) -> int:
    return flags_of(point, kinds) & _KIND


@inner_kernel
def token_end(points: np.ndarray, at: int, kinds: np.ndarray) -> int:
    """Where the token that starts at `at` ends.

    A token is letters, their marks and digits, with any apostrophes or joiners between them; or one symbol;
    or, in scripts without spaces, one Chinese or Japanese character or one syllable.
    """
    if kind_of(points[at], kinds) == SYMBOL:
        return at + 1
    if flags_of(points[at], kinds) & UNSPACED:
        return syllable_end(points, at, kinds)
    while True:
        at += 1
        flags = flags_of(points[at], kinds)
        if not GAP < flags < SYMBOL and not (
            flags & JOINER and GAP < flags_of(points[at + 1], kinds) < SYMBOL
        ):
            return at


@inner_kernel
def syllable_end(points: np.ndarray, at: int, kinds: np.ndarray) -> int:
    """Where a syllable ends in Thai, Lao, Khmer or Burmese, whose words only a dictionary could find.

    The next one starts at a vowel written before its consonant, or at a consonant that bears a sign.
    """
    while True:
        at += 1
        flags = flags_of(points[at], kinds)
        if not flags & UNSPACED:
            return at
        is_bound = flags & _SIGN or flags_of(points[at - 1], kinds) & _LEADING
        if not is_bound and (flags & _LEADING or flags_of(points[at + 1], kinds) & _SIGN):
            return at
