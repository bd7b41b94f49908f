"""How a user's posts vary, which sums of counts cannot show: a bot's are alike in length, form and wording.

Every measure is a mean over posts or over pairs of posts, so none grows with their number.
"""

import numpy as np
import pyarrow as pa

from sociolect.runtime.compiled import inner_kernel, kernel, string_buffers
from sociolect.text.batches import mix
from sociolect.text.clean import LINK, MENTION

MARKS = {"hashtags": b"#", "line breaks": b"\n", "mentions": b"@"}
"""Bytes whose number in a post is measured."""
KINDS = {
    "capitals": bytes(range(ord("A"), ord("Z") + 1)),
    "digits": b"0123456789",
    "punctuation": b"!\"$%&'()*+,-./:;<=>?",
    "spaces": b" ",
    "beyond ASCII": bytes(range(0xC0, 0x100)),
}
"""Bytes whose share of a post is measured."""
POST_MEASURES = ("length", "words", "links", *MARKS, *KINDS, "reply", "retweet", "ends in a link")
REPEATS = ("length", "start", "longer start", "end", "longer end", "start, end and length")
N_MEASURES = 2 * len(POST_MEASURES) + len(REPEATS)

_N_MARKS, _N_CLASSES = len(MARKS), len(MARKS | KINDS)
_N_POST_MEASURES, _N_REPEATS = len(POST_MEASURES), len(REPEATS)
_SHORT, _LONGER = 3, 12  # Bytes in a start or an end.
_BUCKETS = 1 << 14
_LINK, _REPLY, _RETWEET = (np.frombuffer(text.encode(), np.uint8) for text in (LINK, MENTION, "RT @"))
# A byte adds one to its class's eighth of a 64-bit number, so that one sum counts all the classes.
_FLAGS = np.zeros(256, np.uint64)
for _place, _members in enumerate((MARKS | KINDS).values()):
    _FLAGS[list(_members)] = 1 << 8 * _place
_RUN = 255  # Bytes, within which no class's count overflows.


def measure_variation(cleaned: pa.Array, words: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Users x measures, for the posts from `starts[i]` to `starts[i + 1]`, which have so many `words`.

    First come the means of `POST_MEASURES`, then their standard deviations, and then the fourth root of the
    chance that two of the user's posts agree in each of `REPEATS`.
    """
    return _measure_users(*string_buffers(cleaned), words.astype(np.int64), starts)


@inner_kernel
def _holds_at(text: np.ndarray, at: int, part: np.ndarray) -> bool:
    if at < 0 or at + len(part) > len(text):
        return False
    for k in range(len(part)):  # noqa: SIM110
        if text[at + k] != part[k]:
            return False
    return True


@inner_kernel
def _measure_post(text: np.ndarray, words: int, out: np.ndarray) -> None:
    """Write the `POST_MEASURES`. Roots keep a few long posts from ruling the mean."""
    links = 0
    for at in range(len(text) - 3):
        starts_well = (text[at] == _LINK[0]) & (text[at + 1] == _LINK[1])
        links += starts_well & (text[at + 2] == _LINK[2]) & (text[at + 3] == _LINK[3])
    out[0], out[1], out[2] = np.sqrt(np.sqrt(len(text))), np.sqrt(np.sqrt(words)), np.sqrt(links)
    out[3:] = 0
    for first in range(0, len(text), _RUN):
        packed = np.uint64(0)
        for at in range(first, min(first + _RUN, len(text))):
            packed += _FLAGS[text[np.uint64(at)]]
        for k in range(_N_CLASSES):
            out[3 + k] += (packed >> np.uint64(8 * k)) & np.uint64(255)
    for k in range(_N_CLASSES):
        out[3 + k] = np.sqrt(out[3 + k] / (1 if k < _N_MARKS else max(len(text), 1)))
    out[-3], out[-2] = _holds_at(text, 0, _REPLY), _holds_at(text, 0, _RETWEET)
    out[-1] = _holds_at(text, len(text) - len(_LINK), _LINK)


@inner_kernel
def _hash_ends(text: np.ndarray, out: np.ndarray) -> None:
    """Write a hash for each of `REPEATS`."""
    start = end = np.uint64(1)
    out[1] = out[3] = 1
    for k in range(min(_LONGER, len(text))):
        start, end = start * np.uint64(257) + text[k], end * np.uint64(257) + text[len(text) - 1 - k]
        if k < _SHORT:
            out[1], out[3] = start, end
    out[0], out[2], out[4], out[5] = len(text), start, end, mix(start) + mix(end + np.uint64(len(text)))


@kernel
def _equal_pairs(hashes: np.ndarray, tally: np.ndarray) -> int:
    """How many pairs of `hashes` share a bucket. `tally` is all zeros before and after."""
    pairs = 0
    for value in hashes:
        bucket = mix(value) % np.uint64(_BUCKETS)
        pairs += tally[bucket]
        tally[bucket] += 1
    for value in hashes:
        tally[mix(value) % np.uint64(_BUCKETS)] = 0
    return pairs


@kernel
def _measure_users(
    data: np.ndarray, offsets: np.ndarray, words: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    out = np.zeros((len(starts) - 1, N_MEASURES), np.float32)
    hashes, tally = np.empty((len(words), _N_REPEATS), np.uint64), np.zeros(_BUCKETS, np.int32)
    post, sums, squares = np.empty((3, _N_POST_MEASURES))
    for user in range(len(out)):
        first, n = starts[user], starts[user + 1] - starts[user]
        sums[:] = squares[:] = 0
        for row in range(first, first + n):
            text = data[offsets[row] : offsets[row + 1]]
            _measure_post(text, words[row], post)
            _hash_ends(text, hashes[row])
            for k in range(_N_POST_MEASURES):
                # At this precision sums are exact, and so the same in any order of the posts.
                value = np.rint(post[k] * 4096) / 4096
                sums[k] += value
                squares[k] += value * value
        for k in range(_N_POST_MEASURES):
            out[user, k] = sums[k] / max(n, 1)
            if n > 1:
                out[user, _N_POST_MEASURES + k] = np.sqrt(max(squares[k] - sums[k] ** 2 / n, 0) / (n - 1))
        for k in range(_N_REPEATS if n > 1 else 0):
            chance = _equal_pairs(hashes[first : first + n, k], tally) / (n * (n - 1) / 2)
            out[user, 2 * _N_POST_MEASURES + k] = np.sqrt(np.sqrt(chance))
    return out
