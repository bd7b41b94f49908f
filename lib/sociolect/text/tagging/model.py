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

from sociolect.compiled import kernel
from sociolect.errors import SettingsError
from sociolect.text.batches import mix
from sociolect.text.lexicons import CHAIN
from sociolect.text.words import ATTRIBUTES, Words

FORMAT = 1
REACH = 2
_FORCED = 10_000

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
        return _decode(scores, paired, rows, starts, PAIRS, self._table, self.weights, self.transitions)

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
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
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
def pair_keys(paired: np.ndarray, rows: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The key of each of `pairs` for each token of one post."""
    keys = np.empty((len(rows), len(pairs)), np.uint32)
    for at in range(len(rows)):
        for template in range(len(pairs)):
            left, right = at + pairs[template, 0], at + pairs[template, 2]
            first = paired[rows[left] if left >= 0 else 0, pairs[template, 1]]
            second = paired[rows[right] if right < len(rows) else 0, pairs[template, 3]]
            keys[at, template] = _key(1000 + template, mix(first) + second)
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
    found = np.empty(keys.shape, np.int32)
    last = len(table) - 1
    for i in range(keys.shape[0]):
        for j in range(keys.shape[1]):
            slot = keys[i, j] & last
            while table[slot, 1] and table[slot, 0] != keys[i, j]:
                slot = (slot + 1) & last
            found[i, j] = np.int64(table[slot, 1]) - 1
    return found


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
def _decode(
    scores: np.ndarray,
    paired: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    pairs: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    transitions: np.ndarray,
) -> np.ndarray:
    labels = np.empty(len(rows), np.int8)
    for post in range(len(starts) - 1):
        tokens = rows[starts[post] : starts[post + 1]]
        found = _find_rows(table, pair_keys(paired, tokens, pairs))
        totals = np.zeros((len(tokens), weights.shape[1]), np.int32)
        for at in range(len(tokens)):
            for place in range(2 * REACH + 1):
                other = at + place - REACH
                word = tokens[other] if 0 <= other < len(tokens) else 0
                for label in range(weights.shape[1]):
                    totals[at, label] += scores[word, place, label]
            for template in range(len(pairs)):
                row = found[at, template]
                if row >= 0:
                    for label in range(weights.shape[1]):
                        totals[at, label] += weights[row, label]
        viterbi(totals, transitions, labels[starts[post] : starts[post + 1]])
    return labels


@kernel
def viterbi(totals: np.ndarray, transitions: np.ndarray, labels: np.ndarray) -> None:
    """Fill `labels` with the path of highest score, using up `totals`."""
    length, n = totals.shape
    if not length:
        return
    # A label this far behind the best cannot start the best path to any other.
    hopeless = np.int32(transitions[:n, :n].max() - transitions[:n, :n].min())
    totals[0] += transitions[n, :n]
    best = np.empty(n, np.int32)
    for at in range(1, length):
        top = totals[at - 1, 0]
        for label in range(n):
            top = max(top, totals[at - 1, label])
            best[label] = -(2**30)
        for before in range(n):
            lag = np.int32(totals[at - 1, before] - top)
            if lag >= -hopeless:
                for label in range(n):
                    best[label] = max(best[label], lag + transitions[before, label])
        for label in range(n):
            totals[at, label] += best[label]
    following = n
    for at in range(length - 1, -1, -1):
        choice = 0
        for label in range(1, n):
            if (
                totals[at, label] + transitions[label, following]
                > totals[at, choice] + transitions[choice, following]
            ):
                choice = label
        labels[at] = following = choice
