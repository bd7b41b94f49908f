"""Scoring users on the executors."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa
from pyspark.sql import DataFrame

from sociolect.runtime.jvm import Shipped
from sociolect.runtime.parquet import spark_schema
from sociolect.runtime.totals import Totals
from sociolect.tables import EMBEDDING, ENCODER_ID, ClassValues, Target, profiles_schema
from sociolect.text.batches import UserBatch
from sociolect.text.spark.users import map_users
from sociolect.traits.class_values import as_labelled
from sociolect.traits.model import LanguageModel
from sociolect.traits.profiles import SCORES, Note, Scoring, ignore, profile_batch, score_batch
from sociolect.traits.spark.features import needed_columns
from sociolect.traits.storage.weights import load_models


@dataclass(frozen=True)
class ModelRef:
    """What a task needs to score with. Without a folder, every user's status is `no_model`."""

    folder: Shipped | None = None
    model_id: str | None = None
    targets: tuple[Target, ...] = ()

    def models(self) -> dict[str, LanguageModel]:
        return load_models(self.folder.path, self.model_id) if self.folder else {}


class ProfileCheck(Protocol):
    """A check of all the profiles that needs only sums over them, and so no pass of its own."""

    def sums(self, profiles: pa.RecordBatch) -> dict[Any, Any]: ...

    def conclude(self, totals: Mapping[Any, Any], drift: Mapping[str, Mapping[str, float]]) -> None: ...


def score_users(
    posts: DataFrame,
    model: ModelRef,
    embeddings: DataFrame | None,
    scoring: Scoring,
    totals: Totals | None = None,
    class_values: ClassValues | None = None,
    check: ProfileCheck | None = None,
) -> DataFrame:
    """Predict every user's traits, lazily: one row a user, in the profiles schema.

    The tasks count into `totals`. With `class_values`, classes come as they were in the labels.
    """
    note, values = totals.add if totals else ignore, class_values or {}
    schema = as_labelled(profiles_schema(model.targets).empty_table(), values).schema

    def finish(scored: pa.RecordBatch) -> pa.RecordBatch:
        profiles = profile_batch(scored, model.models(), model.targets, model.model_id)
        if check:
            note(check.sums(profiles))
        return as_labelled(profiles, values)

    if embeddings is None:
        return partial_scores(posts, model, scoring, note, finish, schema)

    def finish_all(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            note({("users", "without_embedding"): batch[EMBEDDING.name].null_count})
            yield finish(batch)

    # Joined any earlier, an embedding would be copied to each of its user's posts.
    joined = partial_scores(posts, model, scoring, note).join(embeddings, "user_id", "left")
    return joined.mapInArrow(finish_all, spark_schema(pa.schema([*schema, EMBEDDING, ENCODER_ID])))


def partial_scores(
    posts: DataFrame,
    model: ModelRef,
    scoring: Scoring,
    note: Note,
    finish: Callable[[pa.RecordBatch], pa.RecordBatch] = lambda scored: scored,
    schema: pa.Schema = SCORES,
) -> DataFrame:
    """Each user's status and scores from counts alone, which the same pass may `finish` into rows of `schema`."""

    def score(users: UserBatch) -> pa.RecordBatch:
        return finish(score_batch(users, model.models(), scoring, note))

    return map_users(needed_columns(posts, scoring.featuriser), score, schema, scoring.featuriser.max_posts)
