"""From posts or features, and labels, to a model folder."""

import json
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.encoder.spark.stored import Embeddings
from sociolect.errors import DataError, SettingsError
from sociolect.inputs.spark.labels import load_labels, no_match, of_labelled_users
from sociolect.inputs.spark.posts import excluded_users, load_posts
from sociolect.runtime.parquet import read_table
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft, find_result, read_record
from sociolect.runtime.session import configured
from sociolect.runtime.storage import scratch_folder
from sociolect.settings.inputs import PostsOptions
from sociolect.settings.run import RunSettings
from sociolect.settings.traits import LearningOptions, TrainSettings
from sociolect.tables import EMBEDDING, FEATURES, Labels
from sociolect.traits.features.featuriser import Featuriser, describe_featuriser, recorded_featuriser
from sociolect.traits.fit.xrce import choice_for
from sociolect.traits.spark.counts import write_counts
from sociolect.traits.spark.features import SMALL_BATCHES, choose_featuriser, pack_users
from sociolect.traits.spark.fitting import Fitting, Labelled, Trained
from sociolect.traits.storage.manifest import WEIGHTS, ModelManifest, digest, write_manifest
from sociolect.traits.storage.weights import write_weights
from sociolect.xrce.annotator import Annotator
from sociolect.xrce.spark.annotators import with_annotator

_SCRATCH = "_counts"
_SUMMARY = ("n", "metric", "value", "interval", "baseline", "beats_baseline")


@dataclass(frozen=True)
class LabelledCounts:
    """The labelled users' counts, how they were made, and the table that they came from."""

    rows: DataFrame
    featuriser: Featuriser
    source: DataFrame


def write_model(
    counts: LabelledCounts,
    labels: Labels,
    embeddings: Embeddings | None,
    settings: TrainSettings | RunSettings,
    draft: Draft,
) -> ModelManifest:
    """Fill the draft with a model folder, all but its card."""
    users, featuriser, source, spark = counts.rows, counts.featuriser, counts.source, counts.rows.sparkSession
    encoder_id = embeddings.encoder_id if embeddings else None
    if embeddings and settings.recipe == "fused":
        users = users.join(embeddings.rows.select("user_id", EMBEDDING.name), "user_id", "left")
    elif embeddings:
        say("the model records its encoder; only --recipe fused learns from embeddings")

    with (
        draft.step("counting features"),
        configured(spark, SMALL_BATCHES if "indices" in source.columns else {}),
    ):
        own = Labelled(write_counts(users, draft.folder / _SCRATCH / "own"), labels)
        found = own.counts.summary()
    draft.conclude()  # The gates on the posts, before the slow part.
    if not len(found):
        raise no_match(labels, source)
    say(f"labels: {len(found):,} of {len(labels.table):,} users matched")
    if posts := draft.counts.get("posts"):
        posts["of_unlabelled_users"] = posts["kept"] - pc.sum(found["n_posts"]).as_py()
    added = _translated(spark, settings, labels, featuriser, draft)
    with configured(spark, SMALL_BATCHES):
        trained = Fitting(own, added, featuriser, settings, draft).fit(found)
    (draft.folder / _SCRATCH).delete()
    return _save(trained, labels, settings, featuriser, encoder_id, draft)


def training_labels(spark: SparkSession, location: str, settings: LearningOptions) -> Labels:
    """The labels, if every target in them can be learnt with these settings."""
    grouping = [] if settings.group in ("auto", "none") else [settings.group]
    labels = load_labels(spark, location, settings, grouping)
    for name in settings.xrce.keys() - {target.name for target in labels.targets}:
        raise SettingsError(f'--xrce names "{name}", which is not a target in {labels.source}.')
    if settings.augment:
        find_result(spark, settings.augment, "--augment", "posts")
    for target in labels.targets:
        choice_for(target, settings)
        if pc.count_distinct(labels.table[target.name]).as_py() < 2:
            raise DataError(
                f'{labels.source}: "{target.name}" has only one class or value, so there is nothing to learn. '
                "Add users with another, or leave it out of --targets."
            )
    return labels


def count_posts(
    posts: DataFrame, labels: Labels, options: LearningOptions, lang: str | None
) -> LabelledCounts:
    """The counts of the labelled users' posts."""
    theirs, featuriser = choose_featuriser(
        posts.sparkSession, of_labelled_users(posts, labels), options, lang
    )
    return LabelledCounts(pack_users(theirs, featuriser, lang), featuriser, posts)


def read_counts(
    spark: SparkSession, location: str, labels: Labels, settings: TrainSettings
) -> LabelledCounts:
    """The labelled users' rows of a features table."""
    place = find_result(spark, location, "--features", "features")
    source, record = read_table(place, FEATURES.names, "features"), read_record(place)
    if not record or "features" not in record:
        raise DataError(
            f"{place} has no record of how its features were counted. Give the --out of featurize."
        )
    described = record["features"]["annotator"]
    if bool(described) != (settings.recipe == "xrce"):
        raise SettingsError(
            f"{place} was made for --recipe {record['settings']['recipe']}. Give the same here."
        )
    if settings.since or settings.until:
        raise SettingsError("--since and --until choose posts: give them to featurize, not with --features.")
    annotator = described and Annotator(
        described["kind"], json.dumps(described["options"]), described["contents"]
    )
    excluded = pc.is_in(labels.table["user_id"], pa.array(excluded_users(spark, settings), pa.string()))
    users = of_labelled_users(source, replace(labels, table=labels.table.filter(pc.invert(excluded))))
    if settings.lang:
        users = users.withColumn("lang", F.lit(settings.lang))
    return LabelledCounts(users, recorded_featuriser(record["features"], annotator), source)


def _translated(
    spark: SparkSession,
    settings: TrainSettings | RunSettings,
    labels: Labels,
    featuriser: Featuriser,
    draft: Draft,
) -> Labelled | None:
    """The counts and labels of the authors in --augment."""
    if not settings.augment:
        return None
    if settings.augment_labels:
        kinds = {target.name: target.kind for target in labels.targets}
        labels = load_labels(spark, settings.augment_labels, settings, known_kinds=kinds)
    private = {"exclude_users": settings.exclude_users, "hash_user_ids": settings.hash_user_ids}
    source = load_posts(spark, PostsOptions(posts=settings.augment, **private), None)
    posts = of_labelled_users(source, labels)
    if featuriser.annotator:
        posts, _ = with_annotator(spark, posts, settings, None, featuriser.annotator.description)
    added = write_counts(pack_users(posts, featuriser, None), draft.folder / _SCRATCH / "added")
    if not len(added.summary()):
        raise no_match(labels, source)
    return Labelled(added, labels)


def _save(
    trained: dict[str, Trained],
    labels: Labels,
    settings: TrainSettings | RunSettings,
    featuriser: Featuriser,
    encoder_id: str | None,
    draft: Draft,
) -> ModelManifest:
    folder = scratch_folder()
    languages = write_weights(folder, {lang: model for lang, (model, _) in trained.items()})
    figures = {lang: each for lang, (_, each) in trained.items()}
    learnt = {name for each in figures.values() for name in each["targets"]}
    targets = tuple(target for target in labels.targets if target.name in learnt)
    features = describe_featuriser(featuriser)
    manifest = ModelManifest(
        settings.recipe, features, encoder_id, targets, languages, figures, digest(folder / WEIGHTS)
    )
    write_manifest(folder, manifest)
    draft.folder.upload(folder)
    draft.record["model_id"] = manifest.model_id
    draft.record["languages"] = {
        lang: {
            "grouping": each["grouping"],
            "targets": {
                name: {key: target[key] for key in _SUMMARY} for name, target in each["targets"].items()
            },
        }
        for lang, each in figures.items()
    }
    return manifest
