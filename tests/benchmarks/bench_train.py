"""`train` against one fit of the usual scikit-learn pipeline, and past the driver's memory.

python -m tests.benchmarks.bench_train [peer] [large]
"""

import shutil
import sys

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from sociolect.runtime.session import start
from tests.benchmarks import inputs
from tests.benchmarks.experiments import official, pan17, train
from tests.benchmarks.harness import WORK, markdown, peak_memory, seconds

TARGETS = ("gender", "variety")
HEADER = ["PAN 2017", "Seconds", "Gender, test", "Variety, test", "Peak MiB: driver's Python, JVM, a worker"]


def ours(title, name, data, **settings):
    shutil.rmtree(WORK / name, ignore_errors=True)
    with peak_memory() as peaks:
        took = seconds(lambda: train(name, data, **settings))
    result = official(name, pan17("test"))["targets"]
    accuracies = (f"{result[target]['accuracy']:.4f}" for target in TARGETS)
    return [title, f"{took:.0f}", *accuracies, ", ".join(f"{peak:,}" for peak in peaks.values())]


def documents(split):
    texts = inputs.real_posts(f"pan17-en/{split}.parquet").groupby("user_id").text.agg("\n".join)
    return pd.read_csv(pan17(split)["labels"]).join(texts, "user_id", how="inner")


def peer():
    known, unseen = documents("train"), documents("test")
    shared = {"sublinear_tf": True, "min_df": 2, "dtype": np.float32}
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|\S", **shared)
    characters = TfidfVectorizer(analyzer="char", ngram_range=(2, 5), lowercase=False, **shared)
    pipeline, models = make_pipeline(make_union(words, characters), TruncatedSVD(500, random_state=0)), []

    def fit():
        vectors = pipeline.fit_transform(known.text)
        models.extend(LinearSVC().fit(vectors, known[target]) for target in TARGETS)

    data = pan17("train") | {
        "posts": inputs.as_saved("pan17-train", inputs.real_posts("pan17-en/train.parquet"))
    }
    train("warm-up", data | {"labels": WORK / "few-labels.csv"})
    rows = [ours("`train`, with 5-fold cross-validation", "timed-exact", data)]
    with peak_memory() as peaks:
        took = seconds(fit)
    vectors = pipeline.transform(unseen.text)
    accuracies = (
        f"{model.score(vectors, unseen[target]):.4f}" for model, target in zip(models, TARGETS, strict=True)
    )
    rows.append(
        [
            "One fit of `TfidfVectorizer`, `TruncatedSVD(500)`, `LinearSVC`",
            f"{took:.0f}",
            *accuracies,
            f"{peaks['driver']:,}",
        ]
    )
    print(markdown(HEADER, rows))


def large(n_users=200_000):
    labels = pd.read_csv(pan17("train")["labels"])
    labels["kind"] = labels.groupby(list(TARGETS)).ngroup()
    kinds = np.random.default_rng(0).integers(labels.kind.max() + 1, size=n_users)
    pool = inputs.real_posts("pan17-en/train.parquet").merge(labels)
    posts = inputs.spliced(f"labelled-{n_users}", np.arange(20 * n_users) // 20, pool, kinds)
    theirs = labels.drop_duplicates("kind").set_index("kind").loc[kinds].assign(user_id=np.arange(n_users))
    theirs.to_csv(WORK / "many-labels.csv", index=False)
    rows = [
        ours(
            "Its 3,600 users, by passes on executors (`--driver-users 3000`)",
            "timed-passes",
            pan17("train"),
            driver_users=3000,
        ),
        ours(
            f"{n_users:,} users of 20 posts, spliced from its training tweets",
            "timed-large",
            {"posts": posts, "labels": WORK / "many-labels.csv"},
        ),
    ]
    print(markdown(HEADER, rows))


def main():
    start("bench_train", {"spark.driver.memory": "2g"})
    WORK.mkdir(parents=True, exist_ok=True)
    pd.read_csv(pan17("train")["labels"])[:200].to_csv(WORK / "few-labels.csv", index=False)
    for part in sys.argv[1:] or ("peer", "large"):
        {"peer": peer, "large": large}[part]()


if __name__ == "__main__":
    main()
