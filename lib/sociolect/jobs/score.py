"""`score`: the profiles table."""

from typing import Any

from pyspark.sql import DataFrame, SparkSession

from sociolect.bundle.weights import load_models
from sociolect.errors import DataError, SettingsError
from sociolect.features.featuriser import Featuriser
from sociolect.jobs.annotators import with_annotator
from sociolect.jobs.featurize import recorded_featuriser
from sociolect.jobs.inputs import load_posts
from sociolect.jobs.pan import check_pan_targets, write_pan_answers
from sociolect.jobs.publishing import Draft, publishes
from sociolect.jobs.stored import StoredModel, open_embeddings, open_model
from sociolect.progress import say
from sociolect.settings.traits import MAX_POSTS, ProfileSettings
from sociolect.spark.parquet import write_table
from sociolect.spark.shipping import ship
from sociolect.spark.totals import Totals
from sociolect.stages.score import ModelRef, score_users
from sociolect.tables import Status


@publishes
def score(spark: SparkSession, settings: ProfileSettings, draft: Draft) -> None:
    """Write the profiles table."""
    stored = open_model(spark, settings.model) if settings.model else None
    embeddings = _embeddings(spark, settings, stored, draft)
    if settings.pan_answers:
        check_pan_targets(stored.manifest.targets if stored else ())
    posts = load_posts(spark, settings, draft)
    posts, model = _reference(spark, posts, settings, stored)
    totals = Totals(spark)
    with draft.step("scoring users"):
        write_table(
            score_users(posts, model, embeddings, settings.lang, settings.min_words, totals), draft.folder
        )
    draft.checks.append(lambda: _conclude(totals.result(), settings, stored, draft))
    if settings.pan_answers:
        write_pan_answers(draft.folder)


def _embeddings(
    spark: SparkSession, settings: ProfileSettings, stored: StoredModel | None, draft: Draft
) -> DataFrame | None:
    expected = stored.manifest.encoder_id if stored else None
    if not settings.embeddings:
        if stored and stored.manifest.recipe == "fused":
            raise SettingsError(f"A fused model needs --embeddings, from the encoder {expected}.")
        return None
    embeddings, encoder_id = open_embeddings(spark, settings.embeddings)
    if expected not in (None, encoder_id):
        raise SettingsError(
            f"The model goes with the encoder {expected}, and these embeddings are from {encoder_id}. "
            "Embed with the encoder that the model was trained with."
        )
    draft.record["encoder_id"] = encoder_id
    return embeddings


def _reference(
    spark: SparkSession, posts: DataFrame, settings: ProfileSettings, stored: StoredModel | None
) -> tuple[DataFrame, ModelRef]:
    if stored is None:
        return posts, ModelRef(Featuriser(MAX_POSTS))
    manifest, annotator = stored.manifest, None
    if recorded := manifest.features["annotator"]:
        posts, annotator = with_annotator(spark, posts, settings, settings.lang, recorded)
    folder = ship(spark, stored.folder, manifest.model_id)
    return posts, ModelRef(
        recorded_featuriser(manifest.features, annotator), folder, manifest.model_id, manifest.targets
    )


def _conclude(
    totals: dict[tuple[str, str], Any], settings: ProfileSettings, stored: StoredModel | None, draft: Draft
) -> None:
    """Record what the tasks counted, and apply the gates."""
    users = {status.value: totals.get(("users", status), 0) for status in Status}
    draft.counts["users"] = {"out": sum(users.values()), **users}
    draft.counts["posts"]["over_max_posts"] = totals.get(("posts", "over_max_posts"), 0)
    say("users: " + ", ".join(f"{count:,} {status}" for status, count in users.items() if count))
    if settings.embeddings:
        lacking = draft.counts["users"]["without_embedding"] = totals["users", "without_embedding"]
        if lacking == sum(users.values()):
            raise DataError(
                f"--embeddings {settings.embeddings} has none of these users. Embed the same posts."
            )
    if users[Status.SCORED] < settings.min_scored:
        raise DataError(
            f"Only {users[Status.SCORED]:,} users are scored, and --min-scored is {settings.min_scored:,}."
        )
    if stored is None:
        return
    manifest = stored.manifest
    drift = {
        lang: {"users": n, "drift": model.markers.drift(totals["markers", lang] / n)}
        for lang, model in load_models(stored.folder, manifest.model_id).items()
        if (n := totals.get(("scored", lang)))
    }
    beats = {
        lang: {name: target["beats_baseline"] for name, target in figures["targets"].items()}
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
