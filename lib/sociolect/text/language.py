"""The language that each user writes in."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from sociolect.runtime.compiled import inner_kernel, kernel, prefetch, string_buffers
from sociolect.text.batches import UserBatch
from sociolect.text.words import count_words, placeholder_length

__all__ = ["UNDETERMINED", "count_words", "user_languages"]

UNDETERMINED = "und"
_SAMPLE = 12  # Posts detected at first; all of a user's are where these disagree.
_CLEAR_SHARE = 0.75
_BYTES = 400  # Of each post, for detection.
_ABREAST = 32
_WORDLESS = 2.0**-20  # The weight that lets a tag count even on a post without words.
# A few words fit many languages, so those that most posts are written in start ahead (in nats).
_HEAD_START = {"en": 14.0, "es": 11.0, "it": 10.0, "nl": 10.0, "pt": 8.0, "fr": 8.0, "de": 8.0}


def user_languages(
    users: UserBatch, cleaned: pa.Array, lang: str | None, words: np.ndarray | None = None
) -> np.ndarray:
    """Each user's language: `lang`, else that of most of their words, by a post's tag or else by detection."""
    if lang:
        return np.full(len(users), lang, object)
    words = count_words(cleaned) if words is None else words
    names, tags = [], np.full(len(words), -1, np.int64)
    if "lang" in users.posts.schema.names and users.posts["lang"].null_count < len(words):
        distinct = pc.unique(users.posts["lang"]).drop_null().sort()
        names = distinct.to_pylist()
        tags[:] = pc.index_in(users.posts["lang"], distinct).fill_null(-1).to_numpy()
    winners, shares = _vote(users.starts, tags, words + _WORDLESS, len(names))
    languages = np.array([*names, UNDETERMINED], object)[winners]
    tagged, untagged = _by_user(users, words * (tags >= 0)), _by_user(users, words * (tags < 0))
    # Detection cannot overturn a tag that has most of all the words.
    undecided = (untagged > 0) & (2 * shares * tagged <= tagged + untagged)
    if undecided.any():
        languages[undecided] = _vote_with_detection(users, cleaned, words, tags, names, undecided)[undecided]
    return languages


def _by_user(users: UserBatch, values: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values, users.starts[:-1])


def _vote_with_detection(
    users: UserBatch,
    cleaned: pa.Array,
    words: np.ndarray,
    tags: np.ndarray,
    names: list[str],
    wanted: np.ndarray,
) -> np.ndarray:
    """The `wanted` users' languages. A sample stands for all of a user's untagged posts, if the vote is clear."""
    detector, owners, is_untagged = _detector(), users.owners, tags < 0
    candidates = [*detector.names, *(name for name in names if name not in detector.names)]
    choices = np.array([*map(candidates.index, names), -1])[tags]
    in_sample = np.ones(len(owners), bool)
    if np.diff(users.starts).max() > _SAMPLE:
        order = users.shuffled()
        untagged_before = np.cumsum(is_untagged[order]) - is_untagged[order]
        in_sample[order] = untagged_before - untagged_before[users.starts[owners]] < _SAMPLE
    untagged_words = words * is_untagged
    for _ in range(2):
        rows = np.flatnonzero(wanted[owners] & in_sample & (choices < 0) & (words > 0))
        choices[rows] = _detect(*string_buffers(cleaned), rows, *detector.tables)
        detected = _by_user(users, untagged_words * (choices >= 0))
        scale = _by_user(users, untagged_words) / np.maximum(detected, 1)
        weights = np.where(is_untagged, words * scale[owners], words)
        winners, shares = _vote(users.starts, choices, weights, len(candidates))
        in_sample = ((shares < _CLEAR_SHARE) | (detected == 0))[owners]
    return np.array([*candidates, UNDETERMINED], object)[winners]


@dataclass(frozen=True)
class _Detector:
    names: list[str]
    tables: tuple[np.ndarray, ...]


@cache
def _detector() -> _Detector:
    """py3langid's model, whose own loop over bytes is too slow in Python for millions of posts."""
    model = LanguageIdentifier.from_model_file(MODEL_FILE)
    priors = model.nb_pc + [_HEAD_START.get(name, -1e6 * (name == "zxx")) for name in model.nb_classes]
    automaton = (np.asarray(table) for table in (model.tk_nextmove, model.tk_row, model.tk_output))
    return _Detector(
        list(model.nb_classes),
        (*automaton, model.nb_ptc.astype(np.float32), priors.astype(np.float32)),
    )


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


@inner_kernel
def _own_text(text: np.ndarray, out: np.ndarray) -> int:
    """Copy `text` in lower case and without placeholders; return its length."""
    at = n = 0
    while at < len(text):
        length = placeholder_length(text, at)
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


@inner_kernel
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
