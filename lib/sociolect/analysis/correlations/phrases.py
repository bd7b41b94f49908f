"""Counting words and phrases exactly.

No phrase has more users than the shorter phrases within it. So the common ones are found one length at a time,
and only those are looked at whose parts are common: the Apriori algorithm.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from sociolect.analysis.tokenized import Tokenized
from sociolect.runtime.compiled import kernel
from sociolect.vectors.weighting import sparse_rows

_SPACE = pa.scalar(" ", pa.large_string())


@dataclass(frozen=True)
class PhraseVocabulary:
    """`by_length[0]` has the words, `by_length[1]` the pairs, and so on. A phrase is tokens joined by spaces."""

    by_length: tuple[pa.Array, ...] = ()

    @cached_property
    def features(self) -> pa.Array:
        return pa.concat_arrays(self.by_length)

    def extended(self, phrases: pa.Array) -> PhraseVocabulary:
        """With these phrases, which are one token longer."""
        return PhraseVocabulary((*self.by_length, phrases.cast(pa.large_string()).sort()))

    def count(self, tokens: Tokenized, starts: np.ndarray) -> csr_array:
        """Counts of `features`, with a row for each run of texts from `starts[i]` to `starts[i + 1]`."""
        firsts = np.cumsum([0, *map(len, self.by_length)])
        return _matrix(np.stack(self._found(tokens)), firsts, tokens.starts[starts])

    def count_longer(self, tokens: Tokenized, starts: np.ndarray) -> tuple[pa.Array, csr_array]:
        """The phrases here that could extend the vocabulary, and their counts in the same rows."""
        phrases, numbers = self._candidates(tokens, self._found(tokens))
        return phrases, _matrix(numbers[None], np.array([0, len(phrases)]), tokens.starts[starts])

    def _found(self, tokens: Tokenized) -> list[np.ndarray]:
        """For each length and token, the number of the known phrase that starts there, or -1."""
        found: list[np.ndarray] = []
        for known in self.by_length:
            phrases, numbers = self._candidates(tokens, found)
            positions = pc.index_in(phrases, known).fill_null(-1).to_numpy()
            found.append(np.append(positions, np.int32(-1))[numbers])
        return found

    def _candidates(self, tokens: Tokenized, found: list[np.ndarray]) -> tuple[pa.Array, np.ndarray]:
        """The distinct phrases one token longer than those `found`, and which starts at each token, or -1."""
        if not found:
            return tokens.types, tokens.type_ids
        words, shorter, length = found[0], found[-1], len(found)
        starts_text = np.zeros(len(words) + 1, bool)
        starts_text[tokens.starts] = True
        at = np.flatnonzero((shorter[:-1] >= 0) & (shorter[1:] >= 0) & ~starts_text[1:-1])
        n_words = max(len(self.by_length[0]), 1)
        encoded = pc.dictionary_encode(shorter[at].astype(np.int64) * n_words + words[at + length])
        heads, lasts = np.divmod(encoded.dictionary.to_numpy(), n_words)
        numbers = np.full(len(words), -1, np.int32)
        numbers[at] = encoded.indices.to_numpy()
        parts = self.by_length[length - 1].take(heads), self.by_length[0].take(lasts)
        return pc.binary_join_element_wise(*parts, _SPACE), numbers


def _matrix(numbers: np.ndarray, firsts: np.ndarray, starts: np.ndarray) -> csr_array:
    """Tally `numbers` (lengths x tokens) by rows of tokens. Each length's columns begin at its `firsts`."""
    return sparse_rows(*_tally(numbers, firsts, starts), firsts[-1])


@kernel
def _tally(
    numbers: np.ndarray, firsts: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indptr, tally = np.zeros(len(starts), np.int64), np.zeros(firsts[-1], np.int64)
    indices, values = np.empty(numbers.size + 1, np.int32), np.empty(numbers.size, np.float64)
    n = 0
    for row in range(len(starts) - 1):
        for length in range(len(numbers)):
            for number in numbers[length, starts[row] : starts[row + 1]]:
                if number >= 0:
                    column = firsts[length] + number
                    indices[n] = column
                    n += tally[column] == 0
                    tally[column] += 1
        for k in range(indptr[row], n):
            values[k], tally[indices[k]] = tally[indices[k]], 0
        indptr[row + 1] = n
    return indptr, indices[:n], values[:n]
