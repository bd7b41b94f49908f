"""Fitting a model in this process."""

from pathlib import Path

import pyarrow as pa

from sociolect.inputs.id_lists import no_match_error
from sociolect.library.embeddings import read_embeddings
from sociolect.library.reading import tell, tell_near_misses
from sociolect.library.scoring import local_annotator
from sociolect.runtime.progress import counted, say, step
from sociolect.settings.linguistics import FAMILIES
from sociolect.settings.traits import TrainSettings
from sociolect.tables import Labels
from sociolect.traits.features.featuriser import Featuriser, describe_featuriser
from sociolect.traits.fit.local import labelled_users
from sociolect.traits.fit.training import LabelledUsers, Training
from sociolect.traits.storage.manifest import ModelManifest
from sociolect.traits.storage.weights import Provenance, save_model


def fit_table(
    posts: pa.Table, labels: Labels, embeddings: object | None, settings: TrainSettings, folder: Path
) -> tuple[ModelManifest, pa.Table]:
    """Write a model into an empty folder, all but its card. Returns the out-of-fold table too."""
    vectors, encoder_id = (None, None) if embeddings is None else read_embeddings(embeddings)
    if vectors is not None and settings.recipe != "fused":
        tell("embeddings", ["the model records its encoder; only --recipe fused learns from embeddings"])
        vectors = None
    featuriser = Featuriser(settings.max_posts)
    if settings.recipe == "xrce":
        families = tuple(family for family in FAMILIES if family not in settings.without)
        featuriser = Featuriser(settings.max_posts, local_annotator(settings), families)
    users = _matched_users(posts, labels, featuriser, settings.lang)
    trained = Training(users, featuriser, settings, embeddings=vectors, step=step).run()
    if trained.dropped:
        say("labels: users left out: " + ", ".join(f"{n:,} {why}" for why, n in trained.dropped.items()))
    provenance = Provenance(
        settings.recipe,
        describe_featuriser(featuriser),
        encoder_id,
        settings.shareable,
        settings.id_key_name,
        labels.class_values,
    )
    return save_model(
        folder, trained.targets, trained.models, trained.figures, provenance
    ), trained.out_of_fold


def _matched_users(
    posts: pa.Table, labels: Labels, featuriser: Featuriser, lang: str | None
) -> LabelledUsers:
    users = labelled_users(posts.select(["user_id", "lang", "text"]), labels, featuriser, lang)
    if not len(users.found):
        raise no_match_error(labels, posts["user_id"].unique().to_pylist())
    say(f"labels: {len(users.found):,} of {counted(len(labels.table), 'user')} matched")
    unmatched = set(labels.table["user_id"].to_pylist()) - set(users.found["user_id"].to_pylist())
    tell_near_misses(sorted(unmatched), posts)
    return users
