"""A dictionary, and its scores for users or posts."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from sociolect.analysis.dictionaries.files import read_lexicon
from sociolect.analysis.dictionaries.matching import Patterns, count_matches
from sociolect.analysis.dictionaries.patterns import compile_patterns
from sociolect.analysis.threads import batches_by_user, post_batches
from sociolect.analysis.tokenized import Tokenized, tokenize
from sociolect.errors import DataError, SettingsError
from sociolect.runtime.shards import in_threads
from sociolect.settings.words import Level
from sociolect.tables import N_WORDS, POSTS, USER_ID, column
from sociolect.text.batches import user_batch

ID_COLUMNS = {"user": [USER_ID.name], "post": [USER_ID.name, "post_id"]}
"""The columns of the posts that the scores repeat, at each level."""


@dataclass(frozen=True, eq=False, repr=False)
class Dictionary:
    """Terms in categories. A score is a category's share of the words; or their weighted sum, and an intercept."""

    categories: tuple[str, ...]
    is_weighted: bool
    intercepts: np.ndarray
    patterns: Patterns

    @classmethod
    def load(cls, path: str | os.PathLike[str], encoding: str = "utf-8") -> Dictionary:
        """Read a local .dic, .dicx or CSV file."""
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise SettingsError(f"The dictionary {path} cannot be read: {error.strerror}.") from None
        return cls.from_bytes(os.fspath(path), data, encoding)

    @classmethod
    def from_bytes(cls, source: str, data: bytes, encoding: str = "utf-8") -> Dictionary:
        """Read the content of the file `source`."""
        lexicon = read_lexicon(source, data, encoding)
        if not (lexicon.terms and lexicon.categories):
            raise DataError(f"{source} is an empty dictionary: it has no term in a category.")
        taken = {N_WORDS.name, *ID_COLUMNS["post"]}
        for name in lexicon.categories:
            if name.lower() in taken:  # Spark does not tell names apart by their case.
                raise DataError(
                    f'{source}: the category "{name}" would be a second column so named. Rename it.'
                )
            taken.add(name.lower())
        intercepts = np.array([lexicon.intercepts.get(name, 0.0) for name in lexicon.categories])
        is_weighted = any(weight != 1 for term in lexicon.terms for weight in term.weights.values())
        return cls(lexicon.categories, is_weighted, intercepts, compile_patterns(lexicon))

    def __repr__(self) -> str:
        return f"<Dictionary of {len(self.patterns.entries.spans):,} entries in {len(self.categories)} categories>"

    def schema(self, level: Level) -> pa.Schema:
        """The columns of the scores."""
        doc = "The category's share of the words, or its weighted score; null without words"
        scores = [column(name, pa.float64(), doc) for name in self.categories]
        return pa.schema([*map(POSTS.field, ID_COLUMNS[level]), N_WORDS, *scores])

    def score(self, posts: pa.Table, level: Level = "user") -> pa.Table:
        """Score a table of posts in this process, on all cores."""
        posts = posts.select([*ID_COLUMNS[level], "text"])
        batches = batches_by_user(posts) if level == "user" else post_batches(posts)
        scored = in_threads(lambda batch: list(self.score_batches([batch], level)), batches)
        return pa.Table.from_batches([batch for part in scored for batch in part], self.schema(level))

    def score_batches(self, batches: Iterable[pa.RecordBatch], level: Level) -> Iterator[pa.RecordBatch]:
        """Score a stream of posts. For users, each one's posts must be adjacent, but may span any batches."""
        batches = (batch for batch in batches if batch.num_rows)
        if level == "user":
            yield from (self._scores([ids], totals, level) for ids, totals in self._user_totals(batches))
            return
        for batch in batches:
            totals = self._totals(batch["text"], np.arange(batch.num_rows + 1))
            yield self._scores(batch.select(ID_COLUMNS[level]).columns, totals, level)

    def count(self, tokens: Tokenized, starts: np.ndarray) -> np.ndarray:
        """Summed weights, with a row for each run of texts from `starts[i]` to `starts[i + 1]`."""
        return count_matches(tokens, self.patterns, starts, len(self.categories))

    def _totals(self, texts: pa.Array, starts: np.ndarray) -> np.ndarray:
        """For each run of texts, its words and then its count in each category."""
        tokens = tokenize(texts)
        return np.column_stack([np.add.reduceat(tokens.n_words, starts[:-1]), self.count(tokens, starts)])

    def _user_totals(self, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[pa.Array, np.ndarray]]:
        """A batch's totals wait for the next batch, in which its last user may go on."""
        held: tuple[pa.Array, np.ndarray] | None = None
        for batch in batches:
            users = user_batch(batch)
            ids, totals = users.user_ids, self._totals(batch["text"], users.starts)
            if held:
                held_ids, held_totals = held
                if held_ids[-1] == ids[0]:
                    totals[0] += held_totals[-1]
                    held_ids, held_totals = held_ids[:-1], held_totals[:-1]
                yield held_ids, held_totals
            held = ids, totals
        if held:
            yield held

    def _scores(self, ids: list[pa.Array], totals: np.ndarray, level: Level) -> pa.RecordBatch:
        n_words = totals[:, 0].astype(np.int64)
        scores = np.ascontiguousarray((totals[:, 1:] / n_words.clip(1)[:, None] + self.intercepts).T)
        undefined = None if n_words.all() else n_words == 0
        columns = [*ids, pa.array(n_words), *(pa.array(values, mask=undefined) for values in scores)]
        return pa.record_batch(columns, schema=self.schema(level))
