"""How many words each user wrote, and in which language."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from sociolect.runtime.compiled import kernel, prefetch, string_buffers
from sociolect.text.batches import UserBatch
from sociolect.text.clean import LINK, MENTION

UNDETERMINED = "und"
_SAMPLE = 12  # Posts detected at first; all of a user's are where these disagree.
_CLEAR_SHARE = 0.75
_BYTES = 400  # Of each post, for detection.
_ABREAST = 32
# A few words fit many languages, so those that most posts are written in start ahead (in nats).
_HEAD_START = {"en": 14.0, "es": 11.0, "it": 10.0, "nl": 10.0, "pt": 8.0, "fr": 8.0, "de": 8.0}
_LINK, _MENTION = (np.frombuffer(placeholder.encode(), np.uint8) for placeholder in (LINK, MENTION))
# The first byte of a UTF-8 letter or digit: 1 in scripts with spaces, 2 in Chinese and Japanese.
_LETTER = np.array([chr(byte).isalnum() for byte in range(128)] + [0] * 128, np.uint8)
_LETTER[0xC3:0xE2] = _LETTER[0xEA:0xEE] = 1
_LETTER[0xE3:0xEA] = 2


def count_words(cleaned: pa.Array) -> np.ndarray:
    """Words in each text. Links and mentions are none; each Chinese or Japanese character is one."""
    return _count_words(*string_buffers(cleaned))


def user_languages(
    users: UserBatch, cleaned: pa.Array, lang: str | None, words: np.ndarray | None = None
) -> np.ndarray:
    """Each user's language: `lang`, else that of most of their words, by the posts' tags or by detection."""
    if lang:
        return np.full(len(users), lang, object)
    words = count_words(cleaned) if words is None else words
    owners = users.owners
    languages = np.full(len(users), UNDETERMINED, object)
    if "lang" in users.posts.schema.names and users.posts["lang"].null_count < len(owners):
        names = pc.unique(users.posts["lang"]).drop_null().sort()
        tags = pc.index_in(users.posts["lang"], names).fill_null(-1).to_numpy()
        # The small extra lets a tag count even on a post without words.
        winners, _ = _vote(users.starts, tags, words + 2.0**-20, len(names))
        languages[winners >= 0] = names.to_numpy(zero_copy_only=False)[winners[winners >= 0]]
    untagged = languages == UNDETERMINED
    if untagged.any():
        languages[untagged] = _detect_users(users, cleaned, words, untagged[owners] & (words > 0))[untagged]
    return languages


def _detect_users(users: UserBatch, cleaned: pa.Array, words: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    detector, owners = _detector(), users.owners
    in_sample = np.ones(len(owners), bool)
    if np.diff(users.starts).max() > _SAMPLE:
        in_sample[users.shuffled()] = np.arange(len(owners)) - users.starts[owners] < _SAMPLE
    found = np.full(len(owners), -1, np.int32)
    for _ in range(2):
        rows = np.flatnonzero(wanted & in_sample & (found < 0))
        found[rows] = _detect(*string_buffers(cleaned), rows, *detector.tables)
        winners, shares = _vote(users.starts, found, words.astype(np.float64), len(detector.names) - 1)
        in_sample = (shares < _CLEAR_SHARE)[owners]
    return detector.names[winners]


@dataclass(frozen=True)
class _Detector:
    names: np.ndarray
    """Language codes, and last the one for no language."""
    tables: tuple[np.ndarray, ...]


@cache
def _detector() -> _Detector:
    """py3langid's model, whose own loop over bytes is too slow in Python for millions of posts."""
    model = LanguageIdentifier.from_model_file(MODEL_FILE)
    priors = model.nb_pc + [_HEAD_START.get(name, -1e6 * (name == "zxx")) for name in model.nb_classes]
    automaton = (np.asarray(table) for table in (model.tk_nextmove, model.tk_row, model.tk_output))
    return _Detector(
        np.array([*model.nb_classes, UNDETERMINED], object),
        (*automaton, model.nb_ptc.astype(np.float32), priors.astype(np.float32)),
    )


@kernel
def _placeholder_length(text: np.ndarray, at: int) -> int:
    """The length of the link or mention placeholder at `at`, or 0."""
    placeholder = _MENTION if text[at] == _MENTION[0] else _LINK
    if at + len(placeholder) > len(text):
        return 0
    for k in range(len(placeholder)):
        if text[at + k] != placeholder[k]:
            return 0
    return len(placeholder)


@kernel
def _count_words(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(offsets) - 1, np.int64)
    for row in range(len(counts)):
        text = data[offsets[row] : offsets[row + 1]]
        at, words, counted = 0, 0, False
        while at < len(text):
            byte = text[at]
            if byte == _MENTION[0] or (byte == _LINK[0] and not counted):
                length = _placeholder_length(text, at)
                if length:
                    at += length
                    continue
            letter = _LETTER[byte]
            words += (letter == 2) | ((letter == 1) & (not counted))
            counted = (byte > 32) & (counted | (letter > 0))
            at += 1
        counts[row] = words
    return counts


@kernel
def _detect(
    data: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    moves: np.ndarray,
    move_rows: np.ndarray,
    outputs: np.ndarray,
    weights: np.ndarray,
    priors: np.ndarray,
) -> np.ndarray:
    """Naive Bayes over the distinct byte n-grams that the automaton finds in each of `rows`."""
    found, seen_in = np.empty(len(rows), np.int32), np.full(len(weights), -1, np.int32)
    texts, lengths = np.empty((_ABREAST, _BYTES), np.uint8), np.empty(_ABREAST, np.int64)
    features, scores = np.empty((_ABREAST, _BYTES), np.int32), priors.copy()
    for first in range(0, len(rows), _ABREAST):
        some = rows[first : first + _ABREAST]
        for k, row in enumerate(some):
            lengths[k] = _own_text(data[offsets[row] : offsets[row + 1]][:_BYTES], texts[k])
        _walk(texts, lengths[: len(some)], moves, move_rows, outputs, features)
        for k in range(len(some)):
            scores[:] = priors
            _add_weights(features[k, : lengths[k]], weights, seen_in, first + k, scores)
            found[first + k] = scores.argmax()
    return found


@kernel
def _own_text(text: np.ndarray, out: np.ndarray) -> int:
    """Copy `text` in lower case and without placeholders; return its length."""
    at = n = 0
    while at < len(text):
        length = _placeholder_length(text, at)
        out[n] = text[at] | (32 if 65 <= text[at] <= 90 else 0)
        n += length == 0
        at += max(length, 1)
    return n


@kernel
def _walk(
    texts: np.ndarray,
    lengths: np.ndarray,
    moves: np.ndarray,
    move_rows: np.ndarray,
    outputs: np.ndarray,
    features: np.ndarray,
) -> None:
    """The feature that ends at each byte, or -1. Texts go abreast, as each move waits for memory."""
    states = np.zeros(len(lengths), np.uint32)
    for at in range(lengths.max()):
        for k in range(len(lengths)):
            if at < lengths[k]:
                states[k] = moves[(np.uint64(move_rows[states[k]]) << np.uint64(8)) + texts[k, at]]
                features[k, at] = outputs[states[k]]


@kernel
def _add_weights(
    features: np.ndarray, weights: np.ndarray, seen_in: np.ndarray, text: int, scores: np.ndarray
) -> None:
    """Add each distinct feature's weights to `scores`. Overwrites `features`."""
    n = 0
    for feature in features:
        if feature >= 0 and seen_in[feature] != text:
            seen_in[feature], features[n] = text, feature
            n += 1
            for language in range(0, len(scores), 16):
                prefetch(weights, feature * len(scores) + language)
    for feature in features[:n]:
        for language in range(len(scores)):
            scores[language] += weights[np.uint32(feature), language]


@kernel
def _vote(
    starts: np.ndarray, choices: np.ndarray, weights: np.ndarray, n_choices: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each user's heaviest choice (the first of equals; -1 if none), and its share of their weight."""
    winners = np.full(len(starts) - 1, -1, np.int64)
    shares = np.zeros(len(winners))
    totals = np.zeros(n_choices)
    for user in range(len(winners)):
        totals[:] = 0
        for row in range(starts[user], starts[user + 1]):
            if choices[row] >= 0:
                totals[choices[row]] += weights[row]
        if totals.sum() > 0:
            winners[user] = totals.argmax()
            shares[user] = totals.max() / totals.sum()
    return winners, shares
