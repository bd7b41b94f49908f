"""Which words and feature families a model leans on."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from sociolect.tables import SMALLEST_GROUP, Target
from sociolect.text.clean import LINK, MENTION
from sociolect.traits.features.ngrams import word_columns
from sociolect.traits.features.users import UserFeatures
from sociolect.traits.linear import CountInput, LinearMap

_SHOWN = 12


def shared_words(vocabularies: Sequence[set[str]], groups: np.ndarray, tokenizer: int) -> dict[int, str]:
    """Names for the columns of words that many different people use. No other word may be shown."""
    people: dict[int, set[str]] = {}
    for words, group in zip(vocabularies, groups, strict=True):
        people.setdefault(group, set()).update(words)
    counts = Counter(word for words in people.values() for word in words)
    least = max(SMALLEST_GROUP, len(people) // 100)
    names = sorted((n, word) for word, n in counts.items() if n >= least and word not in (LINK, MENTION[1:]))
    columns = word_columns(pa.array([word for _, word in names], pa.string()), tokenizer)
    return {int(column): word for column, (_, word) in zip(columns, names, strict=True) if column >= 0}


class Explanation:
    """The parts of every score on some training users, by family and by named word."""

    def __init__(
        self, scorer: LinearMap, features: UserFeatures, families: Mapping[str, range], names: dict[int, str]
    ) -> None:
        self.names = list(names.values())
        self.parts: dict[str, np.ndarray] = {}
        self.effects = np.zeros((len(names), len(scorer.bias)))
        for block in scorer.blocks:
            vectors = block.source.vectors(features)
            if not isinstance(block.source, CountInput):
                members = {block.source.family: np.ones(len(block.weights), bool)}
            else:
                columns = block.source.weighting.columns
                members = {name: (columns >= r.start) & (columns < r.stop) for name, r in families.items()}
                _, slots, named = np.intersect1d(columns, list(names), return_indices=True)
                if len(slots):
                    some = vectors[:, slots]
                    spread = np.sqrt(((some * some).mean(axis=0) - some.mean(axis=0) ** 2).clip(0))
                    self.effects[named, block.outputs] += spread[:, None] * block.weights[slots]
            for family, member in members.items():
                if member.any():
                    part = self.parts.setdefault(family, np.zeros((len(features), len(scorer.bias))))
                    part[:, block.outputs] += vectors @ (block.weights * member[:, None])

    def families(self, outputs: slice) -> dict[str, float]:
        """Each family's share of the spread of one target's scores."""
        spreads = {
            family: _contrasts(part[:, outputs]).std(axis=0).sum() for family, part in self.parts.items()
        }
        return {name: float(spread / sum(spreads.values())) for name, spread in spreads.items() if spread}

    def words(self, target: Target, outputs: slice) -> dict[str, tuple[str, ...]]:
        """The words that most raise each class, or that most raise and lower the value."""
        effects = _contrasts(self.effects[:, outputs])
        return {
            name: tuple(self.names[k] for k in np.argsort(-effect)[:_SHOWN] if effect[k] > 0)
            for name, effect in zip(target.classes or ("higher", "lower"), effects.T, strict=True)
        }


def _contrasts(scores: np.ndarray) -> np.ndarray:
    """Only differences between classes matter; a number has two directions."""
    return (
        np.hstack([scores, -scores]) if scores.shape[1] == 1 else scores - scores.mean(axis=1, keepdims=True)
    )
