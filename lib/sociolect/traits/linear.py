"""A collapsed model: whatever was fitted, scoring is a weighting of counts and a matrix product."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from sociolect.traits.features.ngrams import VARIATION
from sociolect.traits.features.users import UserFeatures
from sociolect.vectors.product import times
from sociolect.vectors.weighting import Weighting, presence

_FARTHEST = 3.0  # Standard deviations.


@dataclass(frozen=True, eq=False)
class CountInput:
    """Weighted counts of each user, or the mean of those of their posts, which averages post decisions."""

    weighting: Weighting
    per_post: bool = False
    presence: bool = False
    """Whether the vectors tell only which of the kept features occur."""

    @property
    def width(self) -> int:
        return len(self.weighting.columns)

    def vectors(self, features: UserFeatures) -> csr_array:
        if self.per_post:
            return features.per_user(self.weighting.apply(features.counts), mean=True)
        vectors = features.weighted(self.weighting)
        return presence(vectors) if self.presence else vectors


@dataclass(frozen=True, eq=False)
class DenseInput:
    """Standardised values, faded toward the mean for users who wrote less than `full_words`."""

    family: ClassVar[str]
    mean: np.ndarray
    scales: np.ndarray
    full_words: float

    @property
    def width(self) -> int:
        return len(self.mean)

    @classmethod
    def fit(cls, values: np.ndarray, words: np.ndarray, spread: float = 1.0) -> Self:
        """The input that gives each column of the training users' `values` this standard deviation."""
        deviations = values.std(axis=0, dtype=np.float64)
        scales = np.divide(spread, deviations, out=np.zeros_like(deviations), where=deviations > 1e-9)
        mean, full_words = values.mean(axis=0, dtype=np.float64), max(float(np.quantile(words, 0.25)), 1.0)
        return cls(mean.astype(np.float32), scales.astype(np.float32), full_words)

    def _faded(self, standardised: np.ndarray, words: np.ndarray) -> np.ndarray:
        return standardised * np.minimum(words / self.full_words, 1).astype(np.float32)[:, None]


class EmbeddingInput(DenseInput):
    family = "embeddings"

    def vectors(self, features: UserFeatures) -> np.ndarray:
        return self._faded(np.nan_to_num((features.embeddings - self.mean) * self.scales), features.words)


class VariationInput(DenseInput):
    """The measures of how a user's posts vary. They are clipped, as another platform's may be far out."""

    family = "variation"

    def vectors(self, features: UserFeatures) -> np.ndarray:
        return self.of_measures(MEASURES.vectors(features).toarray(), features.words)

    def of_measures(self, measures: np.ndarray, words: np.ndarray) -> np.ndarray:
        return self._faded(((measures - self.mean) * self.scales).clip(-_FARTHEST, _FARTHEST), words)


MEASURES = CountInput(
    Weighting(
        VARIATION.start,
        VARIATION.stop,
        np.array(VARIATION, np.int32),
        np.ones(len(VARIATION) + 1, np.float32),
        "absolute",
        "none",
    )
)
"""The measures of variation as they are."""
Input = CountInput | EmbeddingInput | VariationInput


@dataclass(frozen=True)
class Block:
    """Weights from one input's vectors to the scores from `first` on."""

    source: Input
    weights: np.ndarray
    first: int = 0
    step: np.ndarray | None = None
    """For weights that are 16-bit integers: what one unit is worth, for each score."""

    @property
    def outputs(self) -> slice:
        return slice(self.first, self.first + self.weights.shape[1])

    def quantised(self) -> Block:
        """The same weights in half the space."""
        largest = np.maximum(self.weights.max(axis=0, initial=0), -self.weights.min(axis=0, initial=0))
        step = largest.clip(1e-30) / np.float32(np.iinfo(np.int16).max)
        return Block(self.source, np.rint(self.weights / step).astype(np.int16), self.first, step)


@dataclass(frozen=True)
class LinearMap:
    """Scores as a sum of blocks."""

    blocks: tuple[Block, ...]
    bias: np.ndarray

    def scores(self, features: UserFeatures) -> np.ndarray:
        total = np.tile(self.bias.astype(np.float64), (len(features), 1))
        for block in self.blocks:
            products = times(block.source.vectors(features), block.weights)
            total[:, block.outputs] += products if block.step is None else products * block.step
        return total

    def from_counts(self) -> LinearMap:
        """The part that needs no embeddings, with the bias."""
        return LinearMap(tuple(b for b in self.blocks if not isinstance(b.source, EmbeddingInput)), self.bias)

    def from_embeddings(self) -> LinearMap:
        """The rest."""
        blocks = tuple(b for b in self.blocks if isinstance(b.source, EmbeddingInput))
        return LinearMap(blocks, np.zeros_like(self.bias))


def side_by_side(maps: Sequence[LinearMap]) -> LinearMap:
    """The map whose scores are those of `maps`, one after another."""
    firsts = np.cumsum([0, *(len(each.bias) for each in maps)])
    blocks = [
        Block(block.source, block.weights, block.first + int(first))
        for each, first in zip(maps, firsts, strict=False)
        for block in each.blocks
    ]
    return _merged(blocks, np.concatenate([each.bias for each in maps]))


def _merged(blocks: list[Block], bias: np.ndarray) -> LinearMap:
    """One block for each input, so that scoring weighs it once."""
    merged = []
    for source in dict.fromkeys(block.source for block in blocks):
        parts = [block for block in blocks if block.source is source]
        first, end = min(part.first for part in parts), max(part.outputs.stop for part in parts)
        weights = np.zeros((len(parts[0].weights), end - first), np.float32)
        for part in parts:
            weights[:, part.first - first : part.outputs.stop - first] += part.weights
        merged.append(Block(source, weights, first))
    return LinearMap(tuple(merged), bias)
