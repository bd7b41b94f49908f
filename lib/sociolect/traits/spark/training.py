"""From posts or features, and labels, to a model folder."""

import json
import shutil
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.encoder.spark.stored import Embeddings
from sociolect.errors import DataError, SettingsError
from sociolect.inputs.spark.labels import load_labels, no_match, of_labelled_users, say_near_misses
from sociolect.inputs.spark.posts import ID_KEY_ENTRY, load_posts
from sociolect.runtime.distributed import ONE_ROW_BATCHES, make_shards
from sociolect.runtime.parquet import read_table
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft, find_result, read_record
from sociolect.runtime.session import configured
from sociolect.runtime.storage import scratch_folder
from sociolect.settings.inputs import PostsOptions
from sociolect.settings.run import RunSettings
from sociolect.settings.traits import LearningOptions, TrainSettings
from sociolect.tables import EMBEDDING, FEATURES, Labels
from sociolect.traits.assess.evaluation import as_record
from sociolect.traits.assess.figures import TargetFigures
from sociolect.traits.features.featuriser import Featuriser, describe_featuriser, recorded_featuriser
from sociolect.traits.fit.training import LabelledUsers, Trained, Training, check_labels, find_users
from sociolect.traits.spark.features import choose_featuriser, shards_of_features, shards_of_posts
from sociolect.traits.spark.stored import upload_model
from sociolect.traits.storage.manifest import ModelManifest
from sociolect.traits.storage.weights import Provenance, save_model
from sociolect.xrce.annotator import Annotator
from sociolect.xrce.spark.annotators import with_annotator


@dataclass(frozen=True)
class TrainingData:
    """The labelled users' posts or features, how they are counted, and the table that they came from."""

    rows: DataFrame
    featuriser: Featuriser
    source: DataFrame
    is_counted: bool = False
    user_id_key: str | None = None
    """For a features table, which key its ids are hashed with."""


def write_model(
    data: TrainingData,
    labels: Labels,
    embeddings: Embeddings | None,
    settings: TrainSettings | RunSettings,
    draft: Draft,
) -> tuple[ModelManifest, pa.Table]:
    """Fill the draft with a model folder, all but its card. Returns the out-of-fold table too."""
    spark, vectors = data.rows.sparkSession, None
    if embeddings and settings.recipe == "fused":
        vectors = _downloaded(of_labelled_users(embeddings.rows, labels))
    elif embeddings and isinstance(settings, TrainSettings):
        say("the model records its encoder; only --recipe fused learns from embeddings")

    with ExitStack() as cleanup, configured(spark, ONE_ROW_BATCHES):
        own = _labelled_users(data, labels, settings.lang, draft, cleanup)
        added = _translated(spark, settings, labels, data.featuriser, cleanup) if settings.augment else None
        trained = Training(own, data.featuriser, settings, added, vectors, draft.step).run()

    provenance = Provenance(
        settings.recipe,
        describe_featuriser(data.featuriser),
        embeddings.encoder_id if embeddings else None,
        settings.shareable,
        draft.record.get(ID_KEY_ENTRY, data.user_id_key),
        labels.class_values,
    )
    folder = scratch_folder()
    manifest = save_model(folder, trained.targets, trained.models, trained.figures, provenance)
    upload_model(folder, manifest, draft.folder)
    shutil.rmtree(folder)
    _record(trained, len(labels.table), draft)
    draft.record["model_id"] = manifest.model_id
    return manifest, trained.out_of_fold


def training_labels(spark: SparkSession, location: str, settings: LearningOptions) -> Labels:
    """The labels, if every target in them can be learnt with these settings."""
    grouping = [] if settings.group in ("auto", "none") else [settings.group]
    labels = load_labels(spark, location, settings, grouping)
    check_labels(labels, settings)
    if settings.augment:
        find_result(spark, settings.augment, "--augment", "posts")
    return labels


def from_posts(posts: DataFrame, labels: Labels, options: LearningOptions, lang: str | None) -> TrainingData:
    """The labelled users' posts."""
    theirs, featuriser = choose_featuriser(
        posts.sparkSession, of_labelled_users(posts, labels), options, lang
    )
    return TrainingData(theirs, featuriser, posts)


def from_features(
    spark: SparkSession, location: str, labels: Labels, settings: TrainSettings
) -> TrainingData:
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
    users = of_labelled_users(source, labels)
    if settings.lang:
        users = users.withColumn("lang", F.lit(settings.lang))
    featuriser = recorded_featuriser(record["features"], annotator)
    return TrainingData(users, featuriser, source, is_counted=True, user_id_key=record.get(ID_KEY_ENTRY))


def _labelled_users(
    data: TrainingData, labels: Labels, lang: str | None, draft: Draft, cleanup: ExitStack
) -> LabelledUsers:
    with draft.step("gathering the labelled users"):
        if data.is_counted:
            shards = shards_of_features(data.rows, len(labels.table), data.featuriser, cleanup)
        else:
            shards = shards_of_posts(data.rows, len(labels.table), data.featuriser, lang, cleanup)
        users = find_users(shards, labels)
    draft.conclude()  # The gates on the posts, before the slow part.
    if not len(users.found):
        raise no_match(labels, data.source)
    say(f"labels: {len(users.found):,} of {len(labels.table):,} users matched")
    say_near_misses(labels.without(users.found["user_id"]), data.source)
    if posts := draft.counts.get("posts"):
        posts["of_unlabelled_users"] = posts["kept"] - pc.sum(users.found["n_posts"]).as_py()
    return users


def _translated(
    spark: SparkSession,
    settings: TrainSettings | RunSettings,
    labels: Labels,
    featuriser: Featuriser,
    cleanup: ExitStack,
) -> LabelledUsers:
    """The authors in --augment."""
    if settings.augment_labels:
        kinds = {target.name: target.kind for target in labels.targets}
        labels = load_labels(spark, settings.augment_labels, settings, known_kinds=kinds)
    private = {"exclude_users": settings.exclude_users, "hash_user_ids": settings.hash_user_ids}
    source = load_posts(spark, PostsOptions(posts=settings.augment, **private), None)
    posts = of_labelled_users(source, labels)
    if featuriser.annotator:
        posts, _ = with_annotator(spark, posts, settings, None, featuriser.annotator.description)
    added = find_users(shards_of_posts(posts, len(labels.table), featuriser, None, cleanup), labels)
    if not len(added.found):
        raise no_match(labels, source)
    return added


def _downloaded(embeddings: DataFrame) -> pa.Table:
    """Embeddings on the driver. They come a partition at a time, which no limit on results applies to."""
    with ExitStack() as cleanup:
        batches = list(make_shards(embeddings.select("user_id", EMBEDDING.name), iter, cleanup).on_driver())
    if not batches:
        raise DataError("--embeddings has none of the labelled users. Embed the same posts.")
    return pa.Table.from_batches(batches)


def _record(trained: Trained, n_labelled: int, draft: Draft) -> None:
    trained_on = sum(figures.users for figures in trained.figures.values())
    draft.counts["users"] = {"labelled": n_labelled, "trained_on": trained_on, "dropped": trained.dropped}
    draft.record["no_model_for"] = trained.skipped
    draft.record["languages"] = {
        lang: {
            "grouping": asdict(figures.grouping),
            "solver": figures.solver,
            "targets": {name: _target_record(target) for name, target in figures.targets.items()},
        }
        for lang, figures in trained.figures.items()
    }


def _target_record(target: TargetFigures) -> dict[str, Any]:
    headline = target.headline
    return {
        "n": target.n,
        "metric": target.metric,
        "value": headline.value,
        "interval": [headline.low, headline.high],
        "baseline": headline.baseline,
        "beats_baseline": target.beats_baseline,
        "p_value": target.p_value,
    } | as_record(target.metrics, target.recalls)
