"""Scoring and explaining in this process."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sociolect.analysis.threads import batches_by_user
from sociolect.errors import DataError, SettingsError
from sociolect.inputs.ids import hashed_id, user_id_text
from sociolect.library.drift import Drift
from sociolect.library.embeddings import with_embeddings
from sociolect.runtime.shards import in_threads
from sociolect.settings.linguistics import AnnotatorOptions
from sociolect.settings.traits import ScoreSettings
from sociolect.tables import EMBEDDING, Status
from sociolect.text.batches import user_batch
from sociolect.traits.assess.drift import is_unlike_training
from sociolect.traits.attribution import explain_user
from sociolect.traits.compatibility import has_other_ids
from sociolect.traits.features.featuriser import clean_users, recorded_featuriser
from sociolect.traits.features.rows import as_matrix
from sociolect.traits.model import LanguageModel
from sociolect.traits.profiles import Scoring, ignore, profile_batch, score_batch
from sociolect.traits.storage.manifest import ModelManifest
from sociolect.xrce.annotator import Annotator

Models = Mapping[str, LanguageModel]
_BATCH_BYTES = 4 << 20  # Counts take twenty times the space of text, and larger batches wait for fresh pages.


def local_annotator(options: AnnotatorOptions, recorded: Mapping[str, Any] | None = None) -> Annotator:
    """The annotator of the xrce recipe. Only the built-in one, with its stock files, runs without Spark."""
    annotator = Annotator()
    asks_for_more = options.annotator == "sparknlp" or options.taggers or options.normalisation
    if asks_for_more or (recorded and (recorded["kind"] != annotator.kind or recorded["contents"])):
        raise SettingsError(
            "Spark NLP, --taggers and --normalisation need a Spark session, and so does a model that was "
            "trained with them. Give the posts as a Spark DataFrame, or call the command."
        )
    if recorded and recorded["id"] != annotator.id:
        raise SettingsError(
            f"The model was trained with annotator {recorded['id']}, and this one is {annotator.id}: the "
            "version of sociolect or simplemma differs. Use the same versions, or train the model again."
        )
    return annotator


def local_scoring(manifest: ModelManifest, models: Models, settings: ScoreSettings) -> Scoring:
    recorded = manifest.features["annotator"]
    featuriser = recorded_featuriser(manifest.features, recorded and local_annotator(settings, recorded))
    other_ids = has_other_ids(manifest, models, settings.id_key_name)
    return Scoring(featuriser, settings.lang, settings.min_words, other_ids)


def score_table(
    posts: pa.Table, embeddings: pa.Table | None, manifest: ModelManifest, models: Models, scoring: Scoring
) -> tuple[pa.Table, dict[Any, Any]]:
    """The profiles table, sorted by user, and the sums that a command's tasks would have kept."""
    noted: list[dict[Any, Any]] = []

    def score(batch: pa.RecordBatch) -> pa.RecordBatch:
        users = user_batch(batch).capped(scoring.featuriser.max_posts)
        scored = score_batch(users, models, scoring, noted.append)
        scored = scored if embeddings is None else with_embeddings(scored, embeddings)
        return profile_batch(scored, models, manifest.targets, manifest.model_id)

    each = map if scoring.featuriser.annotator else in_threads  # An annotator's vocabulary is for one thread.
    batches = batches_by_user(posts.select(["user_id", "lang", "text"]), _BATCH_BYTES)
    profiles = pa.Table.from_batches(each(score, batches))
    if embeddings is not None and profiles[EMBEDDING.name].null_count == len(profiles):
        raise DataError("--embeddings has none of these users. Embed the same posts.")
    totals: dict[Any, Any] = {}
    for key, amount in (item for sums in noted for item in sums.items()):
        totals[key] = totals.get(key, 0) + amount
    return profiles.sort_by("user_id"), totals


def describe_users(totals: Mapping[Any, Any], drift: Drift) -> Iterator[str]:
    """Lines that tell the user who was scored, and whether they are like the training users."""
    yield ", ".join(f"{count:,} {status}" for status in Status if (count := totals.get(("users", status))))
    if seen := totals.get(("users", "in_training")):
        yield f"{seen:,} were in training, and each is scored by a model that never saw them"
    if any(map(is_unlike_training, drift.values())):
        from sociolect.analysis.estimates.unlike import unlike_training_line

        yield str(unlike_training_line([], drift)).replace("estimate --labels", "estimates, as --labels")


def spellings_of(user_id: object, id_key: bytes | None) -> list[str]:
    """How a user may be called in the posts table. If ids are hashed, either form may have been given."""
    text = user_id_text(user_id) or ""
    return [text, hashed_id(id_key, text)] if id_key else [text]


def explain_table(
    posts: pa.Table,
    user_ids: list[str],
    embeddings: pa.Table | None,
    models: Models,
    scoring: Scoring,
    top: int,
) -> pa.Table:
    """The contributions to the predictions of the user who has one of `user_ids`."""
    batches = batches_by_user(posts.filter(pc.is_in(posts["user_id"], pa.array(user_ids))))
    if not batches:
        raise DataError(f'The posts have none by the user "{user_ids[0]}".')
    users = user_batch(batches[0]).capped(scoring.featuriser.max_posts)
    scored = score_batch(users, models, scoring, ignore)
    [row] = scored.to_pylist()
    if row["status"] != Status.SCORED:
        raise DataError(f'The user "{user_ids[0]}" has no predictions to explain: {row["status"]}.')
    model, embedding = models[row["lang"]].for_fold(row["fold"]), None
    for block in model.scorer.from_embeddings().blocks:
        assert embeddings is not None
        embedding = as_matrix(with_embeddings(scored, embeddings)[EMBEDDING.name], len(block.weights))
    user = clean_users(users, scoring.lang, scoring.featuriser.tokenizer)
    return explain_user(user, embedding, model, scoring.featuriser, top)
