"""A worker's memory of the words that it has met, so that each is tokenised and described once."""

from collections.abc import Callable
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.xrce.annotations import starts_of
from sociolect.xrce.tokens import tokenise
from sociolect.xrce.words import EDGE

_MOST_CHARACTERS = 3_000_000  # About 300,000 words, and 250 MB.

Describe = Callable[[list[str]], dict[str, np.ndarray]]


class Vocabulary:
    """Numbers each distinct token, and keeps the arrays that `describe` gives for it. Row 0 is `EDGE`.

    Rows hold until the next call of `split` or `number`, which may forget everything to bound memory.
    """

    def __init__(self, lang: str, describe: Describe) -> None:
        self._lang, self._describe = lang, describe
        self._forget()

    def __getitem__(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def split(self, cleaned: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The rows of all the texts' tokens, and where each text's start."""
        if self._characters > _MOST_CHARACTERS:
            self._forget()
        chunks = pc.ascii_split_whitespace(cleaned)
        encoded = chunks.flatten().dictionary_encode()
        known, fresh = self._chunks, list[str]()
        rows = [known.get(chunk) or self._learn(chunk, fresh) for chunk in encoded.dictionary.to_pylist()]
        self._add(fresh)
        offsets = np.concatenate([[0], np.cumsum(np.fromiter(map(len, rows), np.int64, len(rows)))])
        flat = np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1])
        tokens = pa.LargeListArray.from_arrays(offsets, flat).take(encoded.indices)
        starts = starts_of(pc.list_value_length(tokens))[starts_of(pc.list_value_length(chunks))]
        return tokens.flatten().to_numpy().copy(), starts

    def number(self, tokens: pa.Array) -> np.ndarray:
        """The rows of tokens that came from elsewhere."""
        if self._characters > _MOST_CHARACTERS:
            self._forget()
        encoded, fresh = tokens.dictionary_encode(), list[str]()
        rows = np.array([self._row(token, fresh) for token in encoded.dictionary.to_pylist()], np.int32)
        self._characters += sum(map(len, fresh))
        self._add(fresh)
        return rows[encoded.indices.to_numpy()]

    def _learn(self, chunk: str, fresh: list[str]) -> tuple[int, ...]:
        self._characters += len(chunk)
        rows = self._chunks[chunk] = tuple([self._row(token, fresh) for token in tokenise(chunk, self._lang)])
        return rows

    def _row(self, token: str, fresh: list[str]) -> int:
        row = self._rows.get(token)
        if row is None:
            row = self._rows[token] = len(self._rows)
            fresh.append(token)
        return row

    def _add(self, fresh: list[str]) -> None:
        if not fresh:
            return
        end = len(self._rows)
        start = end - len(fresh)
        for name, values in self._describe(fresh).items():
            if len(self._arrays[name]) < end:
                grown = np.empty((2 * end, *values.shape[1:]), values.dtype)
                grown[:start] = self._arrays[name][:start]
                self._arrays[name] = grown
            self._arrays[name][start:end] = values

    def _forget(self) -> None:
        self._rows = {EDGE: 0}
        self._chunks: dict[str, tuple[int, ...]] = {}
        self._characters = 0
        self._arrays = self._describe([EDGE])
