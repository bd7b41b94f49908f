"""Looking up the first layer's queries, keys and values, which are most of a compact encoder's arithmetic.

Its input is LayerNorm(word + position). So each is (a row for the word + a row for the position) / spread + a
constant, where the spread is the standard deviation of word + position. A word's row is computed once.
"""

import threading
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from sociolect.encoder.architectures import POSITIONS, WORDS
from sociolect.encoder.inference.kernels import f32, vectorised
from sociolect.encoder.tokens import TokenIds

# For a width of 768 these take 280 MB. Beyond them the table starts afresh.
_MOST_WORDS = 30_720


class FirstLayer:
    """Safe to call from several threads. `make_linear` builds a float32 product from its weight and bias."""

    def __init__(
        self,
        weights: Mapping[str, Tensor],
        epsilon: float,
        make_linear: Callable[[Tensor, Tensor], Callable[[Tensor, bool], Tensor]],
    ) -> None:
        weight, bias = (
            torch.cat([weights[f"transformer.layer.0.attention.{part}_lin.{kind}"] for part in "qkv"])
            for kind in ("weight", "bias")
        )
        self._linear = make_linear(weight * weights["embeddings.LayerNorm.weight"], torch.zeros_like(bias))
        self._constant = (weight @ weights["embeddings.LayerNorm.bias"] + bias).numpy()
        self._words, self._positions, self._epsilon = weights[WORDS], weights[POSITIONS], epsilon
        self._position_rows = self._rows(self._positions)
        self._lock = threading.Lock()
        self._empty_table(0)

    def __call__(self, tokens: TokenIds) -> tuple[Tensor, Tensor, Tensor]:
        """The queries, keys and values, each [tokens, width]."""
        positions = tokens.positions
        spreads = _spreads(tokens.ids, positions, self._words.numpy(), self._positions.numpy(), self._epsilon)
        table, slots = self._word_rows(tokens.ids)
        parts = _combine(table, slots, self._position_rows, positions, spreads, self._constant)
        queries, keys, values = torch.from_numpy(parts)
        return queries, keys, values

    def _rows(self, vectors: Tensor) -> np.ndarray:
        return self._linear(vectors - vectors.mean(1, keepdim=True), False).numpy()

    def _empty_table(self, least: int) -> None:
        size = min(max(_MOST_WORDS, least), len(self._words))
        self._table, self._used = np.empty((size, len(self._constant)), f32), 0
        self._slots = np.full(len(self._words), -1)

    def _word_rows(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A table that holds the rows of these words, and where each is."""
        with self._lock:
            new = np.unique(ids[self._slots[ids] < 0])
            if self._used + len(new) > len(self._table):
                new = np.unique(ids)
                self._empty_table(len(new))
            if len(new):
                self._slots[new] = self._used + np.arange(len(new))
                self._table[self._slots[new]] = self._rows(self._words[new])
                self._used += len(new)
            return self._table, self._slots[ids]


@vectorised
def _spreads(
    ids: np.ndarray, places: np.ndarray, words: np.ndarray, positions: np.ndarray, epsilon: float
) -> np.ndarray:
    """What LayerNorm divides each token's word + position by."""
    spreads, width = np.empty(len(ids), f32), words.shape[1]
    for token in range(len(ids)):
        word, place = ids[token], places[token]
        total = squares = f32(0)
        for j in range(width):
            total += words[word, j] + positions[place, j]
        for j in range(width):
            squares += (words[word, j] + positions[place, j] - total / f32(width)) ** 2
        spreads[token] = np.sqrt(squares / width + epsilon)
    return spreads


@vectorised
def _combine(
    word_rows: np.ndarray,
    slots: np.ndarray,
    position_rows: np.ndarray,
    places: np.ndarray,
    spreads: np.ndarray,
    constant: np.ndarray,
) -> np.ndarray:
    """(word's row + position's row) / spread + constant, as [3, tokens, width]."""
    width = len(constant) // 3
    out = np.empty((3, len(slots), width), f32)
    for token in range(len(slots)):
        scale = f32(1) / spreads[token]
        for part in range(3):
            word, position = (
                word_rows[slots[token], part * width :],
                position_rows[places[token], part * width :],
            )
            shift = constant[part * width :]
            for j in range(width):
                out[part, token, j] = (word[j] + position[j]) * scale + shift[j]
    return out
