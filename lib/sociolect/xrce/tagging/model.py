"""The tagger: a linear-chain CRF with integer weights, so that its tags are the same on every machine.

Most features look at one word of a five-word window, so they are summed once for each distinct word.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sociolect.errors import SettingsError
from sociolect.runtime.compiled import kernel
from sociolect.text.batches import mix
from sociolect.xrce.lexicons import CHAIN
from sociolect.xrce.words import ATTRIBUTES, Words

FORMAT = 1
REACH = 2
_FORCED = 10_000
_POSTS_AT_ONCE = 256  # So that their scores stay in the processor's cache.

_NEAR = (
    "norm",
    "lemma",
    "shape",
    "names",
    "closed",
    "edit",
    "paradigm",
    "lemma_ending",
    "suffix2",
    "suffix3",
)
_FAR = ("norm", "shape", "profile")
_WINDOW = {-2: _FAR, -1: _NEAR, 0: ATTRIBUTES, 1: _NEAR, 2: _FAR}
SINGLES = np.array([(at, ATTRIBUTES.index(name)) for at, names in _WINDOW.items() for name in names])
"""Features of one word: its offset and attribute."""

PAIRED = [ATTRIBUTES.index(name) for name in ("norm", "shape", "profile")]
PAIRS = np.array(
    [(-1, 0, 0, 0), (0, 0, 1, 0), (0, 0, 1, 2), (-1, 2, 0, 0), (-1, 0, 0, 2), (-1, 1, 0, 1), (0, 1, 1, 1)]
)
"""Features of two words: the offset and attribute (a position in `PAIRED`) of each."""


@dataclass(frozen=True)
class Tagger:
    """`weights` has a row for each of `keys`. The last row and column of `transitions` are a post's ends."""

    labels: tuple[str, ...]
    keys: np.ndarray
    weights: np.ndarray
    transitions: np.ndarray
    fixed: dict[str, int]
    """The classes of word that always get a label, because the training data had too few of them."""

    @cached_property
    def _table(self) -> np.ndarray:
        return _hash_table(self.keys)

    def word_scores(self, words: Words) -> np.ndarray:
        """What each word adds to the scores of the labels at each place in the window."""
        scores = _word_scores(single_keys(words.attributes, SINGLES), SINGLES, self._table, self.weights)
        for label, classes in self.fixed.items():
            scores[words.classes & classes != 0, REACH, self.labels.index(label)] = _FORCED
        return scores

    def decode(
        self, scores: np.ndarray, paired: np.ndarray, rows: np.ndarray, starts: np.ndarray
    ) -> np.ndarray:
        """The best labels for tokens, which are `rows` of the words. Row 0 stands beyond a post's ends."""
        labels = np.empty(len(rows), np.int8)
        for first in range(0, len(starts) - 1, _POSTS_AT_ONCE):
            bounds = starts[first : first + _POSTS_AT_ONCE + 1]
            tokens, within = rows[bounds[0] : bounds[-1]], bounds - bounds[0]
            around = windows(tokens, within)
            found = _find_rows(self._table, pair_keys(paired, around, PAIRS))
            totals = _token_scores(scores, around, found, self.weights)
            labels[bounds[0] : bounds[-1]] = viterbi(totals, within, self.transitions)
        return labels

    def save(self, path: Path) -> None:
        about = json.dumps({"format": FORMAT, "labels": self.labels, "fixed": self.fixed})
        arrays = {"keys": self.keys, "weights": self.weights, "transitions": self.transitions}
        save_file(arrays, path, {"tagger": about})
        path.chmod(0o644)


def load_tagger(path: Path) -> Tagger:
    """Read a tagger, checking the shapes that the compiled loops rely on."""
    try:
        with safe_open(path, "np") as file:
            about = json.loads(file.metadata()["tagger"])
            keys, weights, transitions = (
                file.get_tensor(name) for name in ("keys", "weights", "transitions")
            )
        n = len(about["labels"])
        if about["format"] == FORMAT and (weights.shape, transitions.shape) == (
            (len(keys), n),
            (n + 1, n + 1),
        ):
            return Tagger(tuple(about["labels"]), keys, weights, transitions, about["fixed"])
    except OSError, SafetensorError, KeyError, TypeError, ValueError:
        pass
    raise SettingsError(f"{path} is damaged or from another version. Make it again with train-tagger.")


@kernel
def _key(template: int, value: np.uint64) -> np.uint32:
    return np.uint32(mix(value + np.uint64(template + 1) * CHAIN) >> np.uint64(32))


@kernel
def single_keys(attributes: np.ndarray, singles: np.ndarray) -> np.ndarray:
    """The key of each of `singles` for each word."""
    keys = np.empty((len(attributes), len(singles)), np.uint32)
    for word in range(len(keys)):
        for template in range(len(singles)):
            keys[word, template] = _key(template, attributes[word, singles[template, 1]])
    return keys


@kernel
def windows(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The words around each token, with 0 beyond its post's ends."""
    around = np.zeros((len(rows), 2 * REACH + 1), np.uint32)
    for post in range(len(starts) - 1):
        for at in range(starts[post], starts[post + 1]):
            for place in range(2 * REACH + 1):
                if starts[post] <= at + place - REACH < starts[post + 1]:
                    around[at, place] = rows[at + place - REACH]
    return around


@kernel
def pair_keys(paired: np.ndarray, around: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The key of each of `pairs` for each token's window."""
    keys = np.empty((len(around), len(pairs)), np.uint32)
    for template in range(len(pairs)):
        left, first, right, second = pairs[template]
        for at in range(len(around)):
            value = mix(paired[around[at, left + REACH], first]) + paired[around[at, right + REACH], second]
            keys[at, template] = _key(1000 + template, value)
    return keys


@kernel
def _hash_table(keys: np.ndarray) -> np.ndarray:
    """Open addressing: each slot has a key and its row plus one, or zeros."""
    size = 4
    while size < 2 * len(keys):
        size *= 2
    table = np.zeros((size, 2), np.uint32)
    for row, key in enumerate(keys):
        slot = key & (size - 1)
        while table[slot, 1]:
            slot = (slot + 1) & (size - 1)
        table[slot, 0], table[slot, 1] = key, row + 1
    return table


@kernel
def _find_rows(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The row of each key's weights; -1 for a key that has none."""
    flat, found = keys.ravel(), np.empty(keys.size, np.int32)
    last = np.uint32(len(table) - 1)
    # Most keys are settled by their first slot. Without a branch, the processor fetches many slots at once.
    pending, n = np.empty(keys.size + 1, np.uint32), 0
    for at in range(len(flat)):
        slot = flat[at] & last
        found[at] = np.int64(table[slot, 1]) - 1
        pending[n] = at
        n += (table[slot, 1] != 0) & (table[slot, 0] != flat[at])
    for at in pending[:n]:
        slot = flat[at] & last
        while table[slot, 1] and table[slot, 0] != flat[at]:
            slot = np.uint32(slot + 1) & last
        found[at] = np.int64(table[slot, 1]) - 1
    return found.reshape(keys.shape)


@kernel
def _word_scores(keys: np.ndarray, singles: np.ndarray, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scores = np.zeros((len(keys), 2 * REACH + 1, weights.shape[1]), np.int16)
    found = _find_rows(table, keys)
    for word in range(len(keys)):
        for template in range(len(singles)):
            row, place = found[word, template], singles[template, 0] + REACH
            if row >= 0:
                for label in range(weights.shape[1]):
                    scores[word, place, label] += weights[row, label]
    return scores


@kernel
def _token_scores(
    scores: np.ndarray, around: np.ndarray, found: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    totals = np.empty((len(around), weights.shape[1]), np.int32)
    for at in range(len(around)):
        for label in range(weights.shape[1]):
            total = 0
            for place in range(2 * REACH + 1):
                total += scores[around[at, place], place, label]
            totals[at, label] = total
        for template in range(found.shape[1]):
            row = found[at, template]
            if row >= 0:
                for label in range(weights.shape[1]):
                    totals[at, label] += weights[row, label]
    return totals


@kernel
def viterbi(totals: np.ndarray, starts: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Each post's labels on the path of highest score. Uses up `totals`."""
    n = totals.shape[1]
    labels = np.empty(len(totals), np.int8)
    # A label this far behind the best cannot start the best path to any other.
    hopeless = np.int32(transitions.max() - transitions.min())
    # The labels that are still in the running at each token, which are usually one or two.
    running, counts = np.empty((len(totals), n), np.uint8), np.zeros(len(totals), np.uint8)
    best = np.empty(n, np.int32)
    for post in range(len(starts) - 1):
        for label in range(n):
            best[label] = transitions[n, label]
        for at in range(starts[post], starts[post + 1]):
            top = -(2**30)
            for label in range(n):
                totals[at, label] += best[label]
                top = max(top, totals[at, label])
                best[label] = -(2**30)
            for before in range(n):
                lag = np.int32(totals[at, before] - top)
                if lag >= -hopeless:
                    running[at, counts[at]] = before
                    counts[at] += 1
                    for label in range(n):
                        best[label] = max(best[label], np.int32(lag + transitions[before, label]))
        following = n
        for at in range(starts[post + 1] - 1, starts[post] - 1, -1):
            top = -(2**30)
            for k in range(counts[at]):
                score = totals[at, running[at, k]] + transitions[running[at, k], following]
                if score > top:
                    top, labels[at] = score, running[at, k]
            following = labels[at]
    return labels
