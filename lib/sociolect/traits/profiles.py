"""From a batch of users to their rows in the profiles table, in two steps, between which embeddings join."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sociolect.tables import EMBEDDING, PROFILES, Status, Target, profiles_schema
from sociolect.text.language import UNDETERMINED
from sociolect.traits.features.featuriser import CleanedUsers, Featuriser
from sociolect.traits.features.rows import as_matrix
from sociolect.traits.features.users import UserFeatures
from sociolect.traits.model import LanguageModel

SCORES = pa.schema([*list(PROFILES)[:5], ("scores", pa.list_(pa.float64()))])
_SURE_OF_LANGUAGE = 5  # Words.


def score_batch(
    writers: CleanedUsers,
    featuriser: Featuriser,
    models: Mapping[str, LanguageModel],
    min_words: int | None,
    note: Callable[[dict[Any, Any]], None],
) -> pa.RecordBatch:
    """Each user's status, and their scores from counts. `note` is given the sums for the run's record."""
    words, batches = writers.words, []
    for lang in set(writers.languages):
        users = np.flatnonzero(writers.languages == lang)
        model = models.get(lang)
        enough = words[users] >= (min_words or (model.min_words if model else _SURE_OF_LANGUAGE))
        status = Status.SCORED if model else Status.UNSUPPORTED_LANGUAGE
        if not models:
            status, enough = Status.NO_MODEL, np.ones(len(users), bool)
        elif lang == UNDETERMINED and not model:
            enough[:] = False
        for state, chosen in ((status, users[enough]), (Status.TOO_LITTLE_TEXT, users[~enough])):
            if not len(chosen):
                continue
            some, scores = writers.take(chosen), pa.nulls(len(chosen), SCORES.field("scores").type)
            sums: dict[Any, Any] = {("users", state.value): len(chosen)}
            sums["posts", "over_max_posts"] = int(some.users.n_posts.sum() - len(some.cleaned))
            if model and state == Status.SCORED:
                evidence = featuriser.evidence(some)
                scores = _as_lists(model.scorer.from_counts().scores(evidence))
                sums |= {("scored", lang): len(chosen), ("markers", lang): model.markers.total(evidence)}
            note(sums)
            batches.append(
                pa.record_batch([*some.columns(), pa.repeat(state.value, len(chosen)), scores], schema=SCORES)
            )
    return pa.concat_batches(batches)


def profile_batch(
    scored: pa.RecordBatch,
    models: Mapping[str, LanguageModel],
    targets: Sequence[Target],
    model_id: str | None,
) -> pa.RecordBatch:
    """Turn scores into predictions. Columns beyond those of `SCORES`, the embedding's, pass through."""
    schema = pa.schema([*profiles_schema(targets), *list(scored.schema)[len(SCORES) :]])
    languages = scored["lang"].to_numpy(zero_copy_only=False)
    languages[scored["scores"].is_null().to_numpy(zero_copy_only=False)] = ""
    batches = []
    for lang in set(languages):
        rows = scored.filter(languages == lang)
        if lang:
            predictions = _predict(rows, models[lang], targets)
        else:
            predictions = [pa.nulls(len(rows), field.type) for target in targets for field in target.columns]
        named = pa.repeat(pa.scalar(model_id, pa.string()), len(rows))
        columns = [*rows.columns[: len(SCORES) - 1], named, *predictions, *rows.columns[len(SCORES) :]]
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
