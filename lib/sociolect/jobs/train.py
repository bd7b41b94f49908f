"""`train`: a model for each language."""

import json
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.bundle.manifest import CARD, WEIGHTS, Manifest, digest, write_manifest
from sociolect.bundle.weights import write_weights
from sociolect.errors import DataError, SettingsError
from sociolect.features.featuriser import Featuriser
from sociolect.jobs.annotators import with_annotator
from sociolect.jobs.corpora import Fetched, as_corpus, fetch, sample_users
from sociolect.jobs.featurize import choose_featuriser, describe_featuriser, recorded_featuriser
from sociolect.jobs.inputs import excluded_users, load_labels, load_posts
from sociolect.jobs.labelled import no_match, of_labelled_users
from sociolect.jobs.publishing import Draft, publishes, read_record
from sociolect.jobs.stored import find_result, open_embeddings
from sociolect.progress import say
from sociolect.reporting.card import model_card, summary_lines
from sociolect.settings.inputs import PostsOptions
from sociolect.settings.traits import LearningOptions, TrainSettings
from sociolect.spark.parquet import read_table
from sociolect.spark.storage import scratch_folder
from sociolect.stages.features import pack_users
from sociolect.tables import EMBEDDING, FEATURES, Labels
from sociolect.text.annotator import Annotator
from sociolect.text.language import UNDETERMINED
from sociolect.traits.corpus import Corpus
from sociolect.traits.model import LanguageModel
from sociolect.traits.outcomes import Outcomes
from sociolect.traits.training import train_language

FEWEST_USERS = 20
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

    scratch = draft.folder / "_counts"
    with draft.step("counting features"):
        own = fetch(users, scratch / "own")
        found = own.read(["user_id", "lang", "n_posts", "n_words"])
    draft.conclude()  # The gates on the posts, before the slow part.
    if not found.num_rows:
        raise no_match(labels, source)
    say(f"labels: {found.num_rows:,} of {labels.table.num_rows:,} users matched")
    added = _translated(spark, settings, labels, featuriser, draft)

    models, figures = {}, {}
    dropped = Counter({"no_posts": labels.table.num_rows - found.num_rows})
    for lang, user_ids in _languages(found, labels, settings, dropped, draft).items():
        corpus, known = _corpus(own, added, lang, user_ids, labels, featuriser)
        if targets := _trainable(known, corpus, lang, draft):
            with draft.step(f"fitting {lang} on {len(user_ids):,} users"):
                groups = _given_groups(known, settings.group)
                models[lang], figures[lang] = train_language(
                    corpus, targets, settings, featuriser.ranges, groups
                )
            for line in summary_lines(lang, figures[lang]):
                say(line)
        else:
            dropped["no_target_to_learn"] += len(user_ids)
    if not models:
        raise DataError(
            f"{labels.source}: nothing can be learnt. A target needs {FEWEST_USERS} labelled users of one "
            f"language, with more than one class or value among them ({_explained(draft)})."
        )
    scratch.delete()
    trained = sum(each["users"] for each in figures.values())
    draft.counts["users"] = {
        "labelled": labels.table.num_rows,
        "trained_on": trained,
        "dropped": dict(+dropped),
    }
    if "posts" in draft.counts:
        draft.counts["posts"]["of_unlabelled_users"] = (
            draft.counts["posts"]["kept"] - pc.sum(found["n_posts"]).as_py()
        )
    _save(models, figures, labels, settings, featuriser, encoder_id, draft)


def training_labels(spark: SparkSession, location: str, settings: LearningOptions) -> Labels:
    """The labels, if every target in them can be learnt."""
    grouping = [] if settings.group in ("auto", "none") else [settings.group]
    labels = load_labels(spark, location, settings, grouping)
    for name in settings.xrce.keys() - {target.name for target in labels.targets}:
        raise SettingsError(f'--xrce names "{name}", which is not a target in {labels.source}.')
    for target in labels.targets:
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
) -> tuple[Fetched, Labels] | None:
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
    added = fetch(pack_users(posts, featuriser, None), draft.folder / "_counts" / "added")
    if not added.read(["user_id"]).num_rows:
        raise no_match(labels, source)
    return added, labels


def _languages(
    found: pa.Table, labels: Labels, settings: TrainSettings, dropped: Counter[str], draft: Draft
) -> dict[str, pa.Array]:
    """The users to train on, by language. The others are counted in `dropped`."""
    known = _labels_of(labels, found["user_id"].to_numpy())
    has_label = ~np.isnan([known.encoded(target) for target in known.targets]).all(axis=0)
    languages = found["lang"].to_numpy()
    has_words = (found["n_words"].to_numpy() > 0) & (languages != UNDETERMINED)
    dropped.update(no_label=int((~has_label).sum()), no_words=int((has_label & ~has_words).sum()))
    chosen = {}
    for lang in np.unique(languages[has_label & has_words]):
        user_ids = found["user_id"].combine_chunks().filter(has_label & has_words & (languages == lang))
        if len(user_ids) < FEWEST_USERS:
            dropped["too_few_in_language"] += len(user_ids)
            _skip(draft, lang, f"only {len(user_ids)} labelled users")
            continue
        chosen[lang] = sample_users(user_ids, settings.max_users)
        if over := len(user_ids) - len(chosen[lang]):
            dropped["over_max_users"] += over
            say(f"{lang}: training on {settings.max_users:,} of {len(user_ids):,} users (--max-users)")
    return chosen


def _corpus(
    own: Fetched,
    added: tuple[Fetched, Labels] | None,
    lang: str,
    user_ids: pa.Array,
    labels: Labels,
    featuriser: Featuriser,
) -> tuple[Corpus, Labels]:
    """One language's users, and their labels in the same order."""
    rows, more = own.read(None, user_ids), None
    if EMBEDDING.name in rows.column_names and rows[EMBEDDING.name].null_count:
        raise DataError(
            f"--embeddings lacks {rows[EMBEDDING.name].null_count:,} labelled users. Embed the same posts."
        )
    known = _labels_of(labels, rows["user_id"].to_numpy())
    if added:
        theirs = (
            added[0].read(["user_id", "lang"]).filter(pc.field("lang") == lang)["user_id"].combine_chunks()
        )
        if len(theirs):
            more = added[0].read(None, theirs)
            table = _labels_of(added[1], more["user_id"].to_numpy()).table
            table = table.select([name for name in known.table.column_names if name in table.column_names])
            known = replace(known, table=pa.concat_tables([known.table, table], promote_options="default"))
    return as_corpus(rows, more, featuriser), known


def _labels_of(labels: Labels, user_ids: np.ndarray) -> Labels:
    rows = pc.index_in(pa.array(user_ids, pa.string()), labels.table["user_id"].combine_chunks())
    return replace(labels, table=labels.table.take(rows))


def _trainable(labels: Labels, corpus: Corpus, lang: str, draft: Draft) -> list[Outcomes]:
    targets = []
    for target in labels.targets:
        outcomes = Outcomes(target, labels.encoded(target)).present()
        values = outcomes.values[~corpus.added & ~np.isnan(outcomes.values)]
        if len(values) < FEWEST_USERS:
            _skip(draft, f"{lang} {target.name}", f"only {len(values)} labelled users")
        elif len(np.unique(values)) < 2:
            _skip(draft, f"{lang} {target.name}", "only one class or value")
        else:
            targets.append(outcomes)
    return targets


def _given_groups(labels: Labels, group: str) -> np.ndarray | None:
    """Group numbers from a column of the labels. A user with an empty cell is a group of one."""
    if group in ("auto", "none"):
        return None
    codes = labels.table[group]
    numbers = pc.index_in(codes, pc.unique(codes).drop_null()).fill_null(-1).to_numpy()
    return np.where(numbers >= 0, numbers, len(numbers) + np.arange(len(numbers)))


def _skip(draft: Draft, what: str, why: str) -> None:
    draft.record.setdefault("no_model_for", {})[what] = why
    say(f"{what}: no model, with {why}")


def _explained(draft: Draft) -> str:
    return (
        "; ".join(f"{what}: {why}" for what, why in draft.record.get("no_model_for", {}).items())
        or "no words"
    )


def _save(
    models: dict[str, LanguageModel],
    figures: dict[str, Any],
    labels: Labels,
    settings: TrainSettings,
    featuriser: Featuriser,
    encoder_id: str | None,
    draft: Draft,
) -> None:
    folder = scratch_folder()
    languages = write_weights(folder, models)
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
