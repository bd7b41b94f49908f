"""Training and scoring on pandas tables, with no JVM: the same functions that the stages call."""

import numpy as np
import pandas as pd
import pyarrow as pa

from sociolect.settings.traits import MAX_POSTS, LearningOptions
from sociolect.tables import Target
from sociolect.text.batches import user_batch
from sociolect.traits.features.featuriser import Featuriser, clean_users
from sociolect.traits.features.rows import packed_batch
from sociolect.traits.fit.at_scale import Population
from sociolect.traits.fit.passes import Shard
from sociolect.traits.fit.training import train_language
from sociolect.traits.labels import TargetLabels
from sociolect.traits.profiles import profile_batch, score_batch
from sociolect.traits.spark.counts import as_corpus

NGRAMS = Featuriser(MAX_POSTS)


def users_of(posts):
    table = pa.Table.from_pandas(posts.sort_values("user_id", kind="stable"), preserve_index=False)
    return user_batch(table.combine_chunks().to_batches()[0])


def corpus_of(posts, featuriser=NGRAMS, lang="en"):
    return as_corpus(pa.table(packed_batch(featuriser, lang, users_of(posts))), None, featuriser)


def outcomes_of(labels, corpus):
    targets = []
    for name, column in labels.set_index("user_id").reindex(corpus.user_ids).items():
        if column.dtype.kind == "f":
            targets.append(TargetLabels(Target(name, "numeric"), column.to_numpy()))
        elif column.notna().any():
            codes, classes = pd.factorize(column, sort=True)
            target = Target(name, "ordered" if name == "age_group" else "categorical", tuple(classes))
            targets.append(TargetLabels(target, np.where(codes < 0, np.nan, codes)))
    return targets


def trained(posts, labels, featuriser=NGRAMS, lang="en", **options):
    corpus = corpus_of(posts, featuriser, lang)
    return train_language(corpus, outcomes_of(labels, corpus), LearningOptions(**options), featuriser.ranges)


def trained_at_scale(posts, labels, **options):
    """With shards of 500 users in place of executors, and every fifth user held out."""
    everyone = corpus_of(posts)
    targets, users = outcomes_of(labels, everyone), np.arange(len(everyone.whole))
    shards = [Shard(everyone.whole.take(some), some) for some in np.array_split(users, len(users) // 500 + 1)]

    def passes(function, fixed, varying=None):
        return [
            sum(parts) for parts in zip(*(function(shard, fixed, varying) for shard in shards), strict=True)
        ]

    held = users[::5]
    corpus = corpus_of(posts[posts.user_id.isin(everyone.user_ids[held])])
    population = Population(passes, targets, held, users % 5 == 0)
    tested = [outcomes.take(held) for outcomes in targets]
    return train_language(corpus, tested, LearningOptions(**options), NGRAMS.ranges, None, population)


def scored(posts, model, featuriser=NGRAMS, lang="en", min_words=None):
    models = {lang: model}
    scores = score_batch(clean_users(users_of(posts), lang), featuriser, models, min_words, lambda _: None)
    profiles = profile_batch(scores, models, [head.target for head in model.heads], "test")
    return profiles.to_pandas().set_index("user_id").sort_index()
