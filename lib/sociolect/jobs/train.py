"""`train`: a model for each language."""

import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.bundle.manifest import CARD, WEIGHTS, Manifest, digest, write_manifest
from sociolect.bundle.weights import write_weights
from sociolect.errors import DataError, SettingsError
from sociolect.features.featuriser import Featuriser
from sociolect.jobs.annotators import with_annotator
from sociolect.jobs.corpora import write_counts
from sociolect.jobs.featurize import choose_featuriser, describe_featuriser, recorded_featuriser
from sociolect.jobs.fitting import Fitting, Labelled, Trained
from sociolect.jobs.inputs import excluded_users, load_labels, load_posts
from sociolect.jobs.labelled import no_match, of_labelled_users
from sociolect.jobs.publishing import Draft, publishes, read_record
from sociolect.jobs.stored import find_result, open_embeddings
from sociolect.progress import say
from sociolect.reporting.card import model_card
from sociolect.settings.inputs import PostsOptions
from sociolect.settings.traits import LearningOptions, TrainSettings
from sociolect.spark.parquet import read_table
from sociolect.spark.session import configured
from sociolect.spark.storage import scratch_folder
from sociolect.stages.features import SMALL_BATCHES, pack_users
from sociolect.tables import EMBEDDING, FEATURES, Labels
from sociolect.text.annotator import Annotator
from sociolect.traits.xrce import choice_for

_SCRATCH = "_counts"
_SUMMARY = ("n", "metric", "value", "interval", "baseline", "beats_baseline")


@publishes
def train(spark: SparkSession, settings: TrainSettings, draft: Draft) -> None:
    """Write a model folder."""
    labels = training_labels(spark, settings.labels, settings)
    users, featuriser, source = _users(spark, settings, labels, draft)
    encoder_id = None
    if settings.embeddings:
        embeddings, encoder_id = open_embeddings(spark, settings.embeddings)
        if settings.recipe == "fused":
            users = users.join(embeddings.select("user_id", EMBEDDING.name), "user_id", "left")
        else:
            say("the model records its encoder; only --recipe fused learns from embeddings")

    with draft.step("counting features"), configured(spark, SMALL_BATCHES if settings.features else {}):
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
    _save(trained, labels, settings, featuriser, encoder_id, draft)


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


def _users(
    spark: SparkSession, settings: TrainSettings, labels: Labels, draft: Draft
) -> tuple[DataFrame, Featuriser, DataFrame]:
    """The labelled users' counts, how they were made, and the table that they came from."""
    if not settings.features:
        source = load_posts(spark, settings, draft)
        posts, featuriser = choose_featuriser(
            spark, of_labelled_users(source, labels), settings, settings.lang
        )
        return pack_users(posts, featuriser, settings.lang), featuriser, source
    place = find_result(spark, settings.features, "--features", "features")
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
    return users, recorded_featuriser(record["features"], annotator), source


def _translated(
    spark: SparkSession, settings: TrainSettings, labels: Labels, featuriser: Featuriser, draft: Draft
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
    settings: TrainSettings,
    featuriser: Featuriser,
    encoder_id: str | None,
    draft: Draft,
) -> None:
    folder = scratch_folder()
    languages = write_weights(folder, {lang: model for lang, (model, _) in trained.items()})
    figures = {lang: each for lang, (_, each) in trained.items()}
    learnt = {name for each in figures.values() for name in each["targets"]}
    targets = tuple(target for target in labels.targets if target.name in learnt)
    features = describe_featuriser(featuriser)
    manifest = Manifest(
        settings.recipe, features, encoder_id, targets, languages, figures, digest(folder / WEIGHTS)
    )
    write_manifest(folder, manifest)
    (folder / CARD).write_text(model_card(manifest), encoding="utf-8")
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
