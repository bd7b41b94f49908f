"""One language's training users, wherever their shards are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from sociolect.runtime.shards import Shards
from sociolect.traits.features.featuriser import Featuriser
from sociolect.traits.features.shards import UserShard
from sociolect.traits.features.users import UserFeatures


@dataclass(frozen=True)
class Translated:
    """A shard of the authors that --augment adds, who may have the ids of training users."""

    shard: UserShard


@dataclass(frozen=True)
class CorpusPart:
    """The users of one shard who belong to a corpus."""

    positions: np.ndarray
    shard: UserShard
    embeddings: np.ndarray | None

    def take(self, rows: np.ndarray) -> CorpusPart:
        embeddings = None if self.embeddings is None else self.embeddings[rows]
        return CorpusPart(self.positions[rows], self.shard.take(rows), embeddings)

    def whole(self) -> UserFeatures:
        return replace(self.shard.whole(), embeddings=self.embeddings)

    def excerpts(self) -> UserFeatures:
        """An excerpt has no embedding: its user's would tell what the rest of their posts say."""
        missing = None if self.embeddings is None else np.full_like(self.embeddings, np.nan)
        return replace(self.shard.excerpts(), embeddings=missing)


@dataclass(frozen=True)
class Roster:
    """Gives each user a position: first the corpus's own users, sorted by id, and then the translated."""

    own: pd.Index
    translated: pd.Index
    embeddings: np.ndarray | None = None
    """Users x dimensions."""

    def part_of(self, shard: UserShard | Translated) -> CorpusPart | None:
        ids, first = self.own, 0
        if isinstance(shard, Translated):
            shard, ids, first = shard.shard, self.translated, len(self.own)
        found = ids.get_indexer(shard.summary["user_id"].to_numpy(zero_copy_only=False))
        if not len(rows := np.flatnonzero(found >= 0)):
            return None
        positions = first + found[rows]
        return CorpusPart(
            positions, shard.take(rows), None if self.embeddings is None else self.embeddings[positions]
        )


@dataclass(frozen=True)
class Corpus:
    """Arrays about users follow the roster. `shards` may hold other languages' users too."""

    shards: Shards[UserShard | Translated]
    roster: Roster
    words: np.ndarray
    featuriser: Featuriser

    def __len__(self) -> int:
        return len(self.words)

    @property
    def n_own(self) -> int:
        return len(self.roster.own)

    def map[R](self, function: Callable[[CorpusPart], R | None]) -> Iterator[R]:
        return self.shards.map(partial(_on_part, self.roster, function))

    def transform[R](self, function: Callable[[CorpusPart], R]) -> Shards[R]:
        return self.shards.transform(partial(_on_part, self.roster, function))

    def document_frequencies(self) -> np.ndarray:
        """How many users have each feature."""
        add = partial(_add_frequencies, replace(self.roster, embeddings=None))
        return self.shards.total(add, (self.featuriser.n_columns,))


def _on_part[R](
    roster: Roster, function: Callable[[CorpusPart], R | None], shard: UserShard | Translated
) -> R | None:
    part = roster.part_of(shard)
    return function(part) if part else None


def _add_frequencies(roster: Roster, shard: UserShard | Translated, frequencies: np.ndarray) -> None:
    if part := roster.part_of(shard):
        np.add.at(frequencies, part.whole().user_counts.indices, np.float32(1))
