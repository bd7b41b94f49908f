"""Writing the profiles table, and applying the gates."""

from typing import Any

from pyspark.sql import DataFrame

from sociolect.encoder.spark.stored import Embeddings
from sociolect.errors import DataError, SettingsError
from sociolect.inputs.spark.posts import ID_KEY_ENTRY
from sociolect.runtime.parquet import write_table
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft
from sociolect.runtime.shipping import ship
from sociolect.runtime.totals import Totals
from sociolect.settings.traits import MAX_POSTS, ScoringOptions
from sociolect.tables import Status
from sociolect.traits.features.featuriser import Featuriser, recorded_featuriser
from sociolect.traits.profiles import Scoring
from sociolect.traits.spark.pan import check_pan_targets, write_pan_answers
from sociolect.traits.spark.scoring import ModelRef, score_users
from sociolect.traits.spark.stored import StoredModel
from sociolect.traits.storage.weights import load_models
from sociolect.xrce.spark.annotators import with_annotator


def write_profiles(
    posts: DataFrame,
    stored: StoredModel | None,
    embeddings: Embeddings | None,
    settings: ScoringOptions,
    lang: str | None,
    draft: Draft,
) -> None:
    """Fill the draft with the profiles table. Without a model, it only describes the users."""
    if stored:
        check_encoder(stored, embeddings.encoder_id if embeddings else None)
    if embeddings:
        draft.record["encoder_id"] = embeddings.encoder_id
    if settings.pan_answers:
        check_pan_targets(stored.manifest.targets if stored else ())
    posts, model, featuriser = _prepared(posts, settings, lang, stored)
    other_ids = stored is not None and _has_other_ids(stored, draft.record.get(ID_KEY_ENTRY))
    scoring = Scoring(featuriser, lang, settings.min_words, other_ids)
    totals = Totals(posts.sparkSession)
    with draft.step("scoring users"):
        vectors = embeddings.rows if embeddings else None
        write_table(score_users(posts, model, vectors, scoring, totals), draft.folder)
    draft.checks.append(lambda: _conclude(totals.result(), settings, stored, draft))
    if settings.pan_answers:
        write_pan_answers(draft.folder)


def check_encoder(stored: StoredModel, encoder_id: str | None) -> None:
    """Refuse embeddings of another encoder than the model's, and a fused model without any."""
    expected = stored.manifest.encoder_id
    if encoder_id is None and stored.manifest.recipe == "fused":
        raise SettingsError(f"A fused model needs --embeddings, from the encoder {expected}.")
    if None not in (expected, encoder_id) and expected != encoder_id:
        raise SettingsError(
            f"The model goes with the encoder {expected}, and this job's is {encoder_id}. Embed with the "
            "encoder that the model was trained with; `run` finds it in the model if given no encoder flags."
        )


def _prepared(
    posts: DataFrame, settings: ScoringOptions, lang: str | None, stored: StoredModel | None
) -> tuple[DataFrame, ModelRef, Featuriser]:
    """The posts with any annotations that the model needs, and the model as tasks can load it."""
    if stored is None:
        return posts, ModelRef(), Featuriser(MAX_POSTS)
    spark, manifest, annotator = posts.sparkSession, stored.manifest, None
    if recorded := manifest.features["annotator"]:
        posts, annotator = with_annotator(spark, posts, settings, lang, recorded)
    model = ModelRef(ship(spark, stored.folder, manifest.model_id), manifest.model_id, manifest.targets)
    return posts, model, recorded_featuriser(manifest.features, annotator)


def _has_other_ids(stored: StoredModel, user_id_key: str | None) -> bool:
    """Whether these ids are hashed otherwise than the training users' were."""
    if user_id_key == stored.manifest.user_id_key:
        return False
    models = load_models(stored.folder, stored.manifest.model_id).values()
    if any(model.members and not len(model.members.post_hashes) for model in models):
        raise SettingsError(
            "The model knows its training users only by their ids, and these are hashed otherwise, so it would "
            "give away their labels. Use --hash-user-ids, and its key, as in training, or train with --shareable."
        )
    return True


def _conclude(
    totals: dict[tuple[str, str], Any], settings: ScoringOptions, stored: StoredModel | None, draft: Draft
) -> None:
    """Record what the tasks counted, and apply the gates."""
    users = {status.value: totals.get(("users", status), 0) for status in Status}
    draft.counts["users"] = {"out": sum(users.values()), **users}
    draft.counts["posts"]["over_max_posts"] = totals.get(("posts", "over_max_posts"), 0)
    say("users: " + ", ".join(f"{count:,} {status}" for status, count in users.items() if count))
    if seen := totals.get(("users", "in_training"), 0):
        say(f"users: {seen:,} were in training, and each is scored by a model that never saw them")
    draft.counts["users"]["in_training"] = seen
    if "encoder_id" in draft.record:
        lacking = draft.counts["users"]["without_embedding"] = totals["users", "without_embedding"]
        if lacking == sum(users.values()):
            raise DataError("--embeddings has none of these users. Embed the same posts.")
    if users[Status.SCORED] < settings.min_scored:
        raise DataError(
            f"Only {users[Status.SCORED]:,} users are scored, and --min-scored is {settings.min_scored:,}."
        )
    if stored is None:
        return
    manifest = stored.manifest
    drift = {
        lang: model.markers.measure(totals["markers", lang], n)
        for lang, model in load_models(stored.folder, manifest.model_id).items()
        if (n := totals.get(("scored", lang)))
    }
    beats = {
        lang: {name: target.beats_baseline for name, target in figures.targets.items()}
        for lang, figures in manifest.figures.items()
    }
    draft.record |= {"model_id": manifest.model_id, "beats_baseline": beats, "drift": drift}
    # Weighted by users, so that a handful in a minor language, whose shares are noisy, fail no job.
    overall = sum(each["users"] * each["drift"] for each in drift.values()) / max(users[Status.SCORED], 1)
    if settings.max_drift is not None and overall > settings.max_drift:
        raise DataError(
            f"These posts have drifted by {overall:.3f} from the training posts, and --max-drift is "
            f"{settings.max_drift}. Check the input, or train on posts like these."
        )
