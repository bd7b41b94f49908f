"""Writing the profiles table, and applying the gates."""

from typing import Any

from pyspark.sql import DataFrame

from sociolect.encoder.spark.stored import Embeddings
from sociolect.errors import DataError
from sociolect.inputs.spark.posts import ID_KEY_ENTRY
from sociolect.runtime.parquet import write_table
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft
from sociolect.runtime.shipping import ship
from sociolect.runtime.totals import Totals
from sociolect.settings.traits import MAX_POSTS, ScoringOptions
from sociolect.tables import Status
from sociolect.traits.compatibility import check_encoder, has_other_ids
from sociolect.traits.features.featuriser import Featuriser, recorded_featuriser
from sociolect.traits.profiles import Scoring, measure_drift
from sociolect.traits.spark.pan import check_pan_targets, write_pan_answers
from sociolect.traits.spark.scoring import ModelRef, ProfileCheck, partial_scores, score_users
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
    check: ProfileCheck | None = None,
) -> None:
    """Fill the draft with the profiles table. Without a model, it only describes the users."""
    if stored:
        check_encoder(stored.manifest, embeddings.encoder_id if embeddings else None)
    if embeddings:
        draft.record["encoder_id"] = embeddings.encoder_id
    if settings.pan_answers:
        check_pan_targets(stored.manifest.targets if stored else ())
    posts, model, featuriser = prepare_scoring(posts, settings, lang, stored)
    scoring = Scoring(
        featuriser, lang, settings.min_words, _other_ids(stored, draft.record.get(ID_KEY_ENTRY))
    )
    totals = Totals(posts.sparkSession, draft.folder)
    with draft.step("scoring users"):
        vectors = embeddings.rows if embeddings else None
        write_table(score_users(posts, model, vectors, scoring, totals, check=check), draft.folder)
    draft.checks.append(lambda: _conclude(totals.result(), settings, stored, draft, check))
    if settings.pan_answers:
        write_pan_answers(draft.folder)


def check_gates(
    posts: DataFrame,
    stored: StoredModel | None,
    settings: ScoringOptions,
    lang: str | None,
    id_key: str | None,
) -> None:
    """Fail now if scoring these posts would, whatever their embeddings. A gate that is set takes a pass."""
    other_ids = _other_ids(stored, id_key)
    if not settings.min_scored and settings.max_drift is None:
        return
    posts, model, featuriser = prepare_scoring(posts, settings, lang, stored)
    totals = Totals(posts.sparkSession)
    scores = partial_scores(
        posts, model, Scoring(featuriser, lang, settings.min_words, other_ids), totals.add
    )
    scores.write.format("noop").mode("append").save()
    _apply_gates(totals.result(), settings, stored)


def prepare_scoring(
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


def _other_ids(stored: StoredModel | None, id_key: str | None) -> bool:
    if stored is None:
        return False
    return has_other_ids(stored.manifest, load_models(stored.folder, stored.manifest.model_id), id_key)


def _conclude(
    totals: dict[tuple[str, str], Any],
    settings: ScoringOptions,
    stored: StoredModel | None,
    draft: Draft,
    check: ProfileCheck | None,
) -> None:
    """Record what the tasks counted, and apply the gates."""
    users = {status.value: totals.get(("users", status), 0) for status in Status}
    draft.counts["users"] = {"out": sum(users.values()), **users}
    draft.counts["posts"]["over_max_posts"] = totals.get(("posts", "over_max_posts"), 0)
    say("users: " + ", ".join(f"{count:,} {status}" for status, count in users.items() if count))
    if seen := totals.get(("users", "in_training"), 0):
        say(f"users: {seen:,} in training, each scored by a model that never saw them")
    draft.counts["users"]["in_training"] = seen
    if "encoder_id" in draft.record:
        lacking = draft.counts["users"]["without_embedding"] = totals["users", "without_embedding"]
        if lacking == sum(users.values()):
            raise DataError("--embeddings has none of these users. Embed the same posts.")
    drift = _apply_gates(totals, settings, stored)
    if stored is None:
        return
    manifest = stored.manifest
    beats = {
        lang: {name: target.beats_baseline for name, target in figures.targets.items()}
        for lang, figures in manifest.figures.items()
    }
    draft.record |= {"model_id": manifest.model_id, "beats_baseline": beats, "drift": drift}
    if check:
        check.conclude(totals, drift)


def _apply_gates(
    totals: dict[tuple[str, str], Any], settings: ScoringOptions, stored: StoredModel | None
) -> dict[str, dict[str, float]]:
    """Refuse too few scored users, or too much drift. Returns each language's drift."""
    scored = totals.get(("users", Status.SCORED), 0)
    if scored < settings.min_scored:
        raise DataError(
            f"Only {scored:,} {'user is' if scored == 1 else 'users are'} scored, "
            f"and --min-scored is {settings.min_scored:,}."
        )
    drift = measure_drift(load_models(stored.folder, stored.manifest.model_id), totals) if stored else {}
    # Weighted by users, so that a handful in a minor language, whose shares are noisy, fail no job.
    overall = sum(each["users"] * each["drift"] for each in drift.values()) / max(scored, 1)
    if settings.max_drift is not None and overall > settings.max_drift:
        raise DataError(
            f"These posts have drifted by {overall:.3f} from the training posts, and --max-drift is "
            f"{settings.max_drift}. Check the input, or train on posts like these."
        )
    return drift
