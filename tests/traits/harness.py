"""Training and scoring on pandas tables, with no JVM, through the very plan that the commands use."""

import pandas as pd
import pyarrow as pa

from sociolect.settings.traits import MAX_POSTS, LearningOptions
from sociolect.tables import Labels, Target
from sociolect.text.batches import user_batch, whole_users
from sociolect.traits.features.featuriser import Featuriser
from sociolect.traits.fit.local import labelled_users
from sociolect.traits.fit.training import Training
from sociolect.traits.profiles import Scoring, profile_batch, score_batch

NGRAMS = Featuriser(MAX_POSTS)


def as_table(frame):
    return pa.Table.from_pandas(frame.sort_values("user_id", kind="stable"), preserve_index=False)


def users_of(posts):
    return user_batch(as_table(posts).combine_chunks().to_batches()[0])


def labels_of(frame, group="auto"):
    targets = []
    for name, column in frame.drop(columns=["user_id", group], errors="ignore").items():
        if column.dtype.kind == "f":
            targets.append(Target(name, "numeric"))
        elif column.notna().any():
            kind = "ordered" if name == "age_group" else "categorical"
            targets.append(Target(name, kind, tuple(sorted(column.dropna().unique()))))
    return Labels("labels", tuple(targets), as_table(frame))


def trained(posts, labels, featuriser=NGRAMS, lang="en", embeddings=None, **options):
    options = LearningOptions(**options)
    users = labelled_users(as_table(posts), labels_of(labels, options.group), featuriser, lang)
    return Training(users, featuriser, options, embeddings=embeddings).run()


def figures_of(result):
    [figures] = result.figures.values()
    return figures.targets


def scored(posts, result, featuriser=NGRAMS, lang="en", **scoring):
    scoring, parts = Scoring(featuriser, lang, **scoring), []
    for users in whole_users(as_table(posts).to_batches(20_000), featuriser.max_posts):
        scores = score_batch(users, result.models, scoring, lambda _: None)
        parts.append(profile_batch(scores, result.models, result.targets, "test"))
    return pa.Table.from_batches(parts).to_pandas().set_index("user_id").sort_index()


def probability(profiles, target, name):
    return pd.Series([dict(row)[name] for row in profiles[f"{target}_probabilities"]], profiles.index)
