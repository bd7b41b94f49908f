"""From a batch of users to their rows in the profiles table, in two steps, between which embeddings join."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sociolect.tables import EMBEDDING, PROFILES, Status, Target, profiles_schema
from sociolect.text.batches import UserBatch
from sociolect.text.language import UNDETERMINED
from sociolect.traits.features.featuriser import CleanedUsers, Featuriser, clean_users
from sociolect.traits.features.rows import as_matrix
from sociolect.traits.features.users import UserFeatures
from sociolect.traits.members import NEW_USER
from sociolect.traits.model import LanguageModel

_DESCRIPTION = list(PROFILES)[:5]
SCORES = pa.schema(
    [*_DESCRIPTION, PROFILES.field("in_training"), ("fold", pa.int64()), ("scores", pa.list_(pa.float64()))]
)
_SURE_OF_LANGUAGE = 5  # Words.

Note = Callable[[dict[Any, Any]], None]


@dataclass(frozen=True)
class Scoring:
    """How users are scored."""

    featuriser: Featuriser
    lang: str | None = None
    min_words: int | None = None
    other_ids: bool = False
    """Whether ids are hashed otherwise than in training, so that training users are known by their posts."""


def ignore(sums: dict[Any, Any]) -> None:
    """The `Note` of a caller who keeps no record."""


def score_batch(
    users: UserBatch, models: Mapping[str, LanguageModel], scoring: Scoring, note: Note
) -> pa.RecordBatch:
    """Each user's status, and their scores from counts. `note` is given the sums for the run's record."""
    everyone = clean_users(users, scoring.lang, scoring.featuriser.tokenizer)
    words, batches = everyone.words, []
    for lang in set(everyone.languages):
        speakers = np.flatnonzero(everyone.languages == lang)
        model = models.get(lang)
        enough = words[speakers] >= (scoring.min_words or (model.min_words if model else _SURE_OF_LANGUAGE))
        status = Status.SCORED if model else Status.UNSUPPORTED_LANGUAGE
        if not models:
            status, enough = Status.NO_MODEL, np.ones(len(speakers), bool)
        elif lang == UNDETERMINED and not model:
            enough[:] = False
        for state, chosen in ((status, speakers[enough]), (Status.TOO_LITTLE_TEXT, speakers[~enough])):
            if len(chosen):
                batches.append(_score_alike(everyone.take(chosen), state, model, scoring, note))
    return pa.concat_batches(batches)


def _score_alike(
    users: CleanedUsers, status: Status, model: LanguageModel | None, scoring: Scoring, note: Note
) -> pa.RecordBatch:
    """The rows of users who have one language and one status."""
    n_users, lang = len(users.users), users.languages[0]
    folds, in_training = np.full(n_users, NEW_USER), np.zeros(n_users, bool)
    if model and model.members:
        folds, in_training = model.members.find(users, by_posts=scoring.other_ids)
    sums: dict[Any, Any] = {
        ("users", status.value): n_users,
        ("users", "in_training"): int(in_training.sum()),
        ("posts", "over_max_posts"): int(users.users.n_posts.sum() - len(users.cleaned)),
    }
    scores = pa.nulls(n_users, SCORES.field("scores").type)
    if model and status == Status.SCORED:
        features = scoring.featuriser.count(users)
        matrix = np.empty((n_users, len(model.scorer.bias)))
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            matrix[rows] = model.for_fold(fold).scorer.from_counts().scores(features.take(rows))
        scores = _as_lists(matrix)
        sums |= {("scored", lang): n_users, ("markers", lang): model.markers.total(features)}
    note(sums)
    columns = [*users.columns(), pa.repeat(status.value, n_users), in_training, folds, scores]
    return pa.record_batch(columns, schema=SCORES)


def measure_drift(
    models: Mapping[str, LanguageModel], totals: Mapping[Any, Any]
) -> dict[str, dict[str, float]]:
    """Each language's drift, from the totals of the sums that `score_batch` noted."""
    return {
        lang: model.markers.measure(totals["markers", lang], n)
        for lang, model in models.items()
        if (n := totals.get(("scored", lang)))
    }


def profile_batch(
    scored: pa.RecordBatch,
    models: Mapping[str, LanguageModel],
    targets: Sequence[Target],
    model_id: str | None,
) -> pa.RecordBatch:
    """Turn scores into predictions. Columns beyond those of `SCORES`, the embedding's, pass through."""
    schema = pa.schema([*profiles_schema(targets), *list(scored.schema)[len(SCORES) :]])
    languages, folds = scored["lang"].to_numpy(zero_copy_only=False), scored["fold"].to_numpy()
    has_scores = scored["scores"].is_valid().to_numpy(zero_copy_only=False)
    batches = []
    for lang, fold, is_scored in set(zip(languages, folds.tolist(), has_scores.tolist(), strict=True)):
        rows = scored.filter((languages == lang) & (folds == fold) & (has_scores == is_scored))
        if is_scored:
            predictions = _predict(rows, models[lang].for_fold(fold), targets)
        else:
            predictions = [pa.nulls(len(rows), field.type) for target in targets for field in target.columns]
        weak = pa.scalar(models[lang].weak_targets if lang in models else [], pa.list_(pa.string()))
        columns = [
            *rows.columns[: len(_DESCRIPTION)],
            pa.repeat(pa.scalar(model_id, pa.string()), len(rows)),
            rows["in_training"],
            pa.repeat(weak, len(rows)),
            *predictions,
            *rows.columns[len(SCORES) :],
        ]
        batches.append(pa.record_batch(columns, schema=schema))
    return pa.concat_batches(batches)


def _predict(rows: pa.RecordBatch, model: LanguageModel, targets: Sequence[Target]) -> list[pa.Array]:
    words, scores = rows["n_words"].to_numpy(), as_matrix(rows["scores"], len(model.scorer.bias))
    fusion = model.scorer.from_embeddings()
    if fusion.blocks:
        embeddings = as_matrix(rows[EMBEDDING.name], len(fusion.blocks[0].weights))
        scores += fusion.scores(UserFeatures(csr_array((len(rows), 0)), words, embeddings=embeddings))
    return model.columns(targets, scores, words)


def _as_lists(matrix: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(
        np.arange(len(matrix) + 1, dtype=np.int32) * matrix.shape[1], matrix.ravel()
    )
