"""Cutting long posts into windows, each of which is embedded as a post of its own."""

import numpy as np
import pyarrow as pa

from sociolect.runtime.compiled import kernel, string_array, string_buffers

BYTES_A_TOKEN = 4
"""A window has this many bytes for each token that the network may read, so nearly all of it is read."""
# How far back a cut may move to fall between words.
_LONGEST_WORD = 24


def allowed_windows(sizes: np.ndarray, most: int, cap: int) -> np.ndarray:
    """For groups of `sizes` posts, the windows that each post may have: its even share of the group's `cap`."""
    return np.repeat(np.clip(cap // sizes, 1, most), sizes)


def split_windows(texts: pa.Array, allowed: np.ndarray, max_tokens: int) -> tuple[pa.Array, np.ndarray]:
    """The windows of all texts in order, and how many each text has.

    A text is cut into parts of about equal length. What does not fit into its `allowed` windows is left out.
    """
    data, offsets = string_buffers(texts)
    size = BYTES_A_TOKEN * max_tokens
    counts = np.clip(-(-np.diff(offsets) // size), 1, allowed)
    return string_array(data, _cuts(data, offsets, counts, size)), counts


@kernel
def _cuts(data: np.ndarray, offsets: np.ndarray, counts: np.ndarray, size: int) -> np.ndarray:
    """The bounds of the windows. A text's last one runs to its end, and the readers cut it short."""
    cuts = np.full(counts.sum() + 1, offsets[-1])
    window = 0
    for text in range(len(counts)):
        start = cuts[window] = offsets[text]
        step = min((offsets[text + 1] - start) // counts[text], size)
        for part in range(1, counts[text]):
            cuts[window + part] = _word_start(data, start + part * step, min(_LONGEST_WORD, step // 2))
        window += counts[text]
    return cuts


@kernel
def _word_start(data: np.ndarray, at: int, reach: int) -> int:
    """The start of the word at `at`, if that is within `reach`; otherwise that of the character."""
    for back in range(reach):
        if data[at - back - 1] <= 32:
            return at - back
    while data[at] & 0xC0 == 0x80:
        at -= 1
    return at
