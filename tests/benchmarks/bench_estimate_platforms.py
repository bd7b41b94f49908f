"""A model of tweets on the blogs, and the reverse: `estimate` alone, and with 200 labels.

`python -m tests.benchmarks.bench_estimate_platforms`. It uses the product's trainer, without Spark.
"""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.stats import binomtest

from sociolect.analysis.estimates.plan import make_plan
from sociolect.analysis.estimates.table import estimate_table
from sociolect.text.batches import whole_users
from sociolect.traits.profiles import Scoring, profile_batch, score_batch
from tests.benchmarks.harness import corpora, markdown
from tests.traits.harness import NGRAMS, as_table, labels_of, trained

TRAINING, SAMPLE, TRIALS = 1000, 200, 1000


def read(corpus, split, size=None):
    labels = pd.read_csv(corpora() / corpus / f"{split}-labels.csv", dtype=str)[["user_id", "gender"]]
    labels = labels.sample(size or len(labels), random_state=0)
    posts = pd.read_parquet(corpora() / corpus / f"{split}.parquet", columns=["user_id", "text"])
    return posts[posts.user_id.isin(labels.user_id)], labels


def profiles_and_drift(posts, model):
    notes, parts = [], []
    for users in whole_users(as_table(posts).to_batches(20_000), NGRAMS.max_posts):
        scores = score_batch(users, model.models, Scoring(NGRAMS, "en"), notes.append)
        parts.append(profile_batch(scores, model.models, model.targets, "test"))
    total, n_users = (sum(note.get((key, "en"), 0) for note in notes) for key in ("markers", "scored"))
    profiles = pa.Table.from_batches(parts).filter(pc.field("status") == "scored")
    return profiles, {"en": model.models["en"].markers.measure(total, n_users)}


def across(source, destination):
    model, (posts, truth) = trained(*read(source, "train", TRAINING)), read(destination, "test")
    profiles, drift = profiles_and_drift(posts, model)
    truth = truth[truth.user_id.isin(profiles["user_id"].to_pylist())]
    manifest = SimpleNamespace(
        model_id="test",
        targets=model.targets,
        figures=model.figures,
        format_version=2,
        features={"max_posts": None},
    )

    def women(**given):
        return estimate_table(profiles, make_plan(manifest, model.models, **given)).to_pylist()[0]

    share, results = (truth.gender == "female").mean(), []
    for trial in range(TRIALS):
        sample = truth.sample(SAMPLE, random_state=trial)
        row = women(drift=drift, labels=labels_of(sample))
        alone = binomtest(int((sample.gender == "female").sum()), SAMPLE).proportion_ci(method="wilson")
        results.append([row["low"] <= share <= row["high"], row["high"] - row["low"], alone.high - alone.low])
    statuses = women(drift=drift)["status"], women()["status"]
    return [
        source,
        destination,
        drift["en"]["drift"],
        drift["en"]["limit"],
        *statuses,
        *np.mean(results, axis=0),
    ]


def main():
    header = ["Model", "Users", "Drift", "Limit", "Status", "With no record", "Held", "Width", "Labels alone"]
    print(markdown(header, [across("pan17-en", "blogs"), across("blogs", "pan17-en")]))


if __name__ == "__main__":
    main()
