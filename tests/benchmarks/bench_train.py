"""`train` against one fit of the usual scikit-learn pipeline, and on many users, wordy users and many classes.

python -m tests.benchmarks.bench_train [peer | blogs | large [many] [wordy]]
"""

import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from sociolect.runtime.session import start
from tests.benchmarks import inputs
from tests.benchmarks.experiments import official, pan17, score, train
from tests.benchmarks.harness import WORK, corpora, markdown, peak_memory, seconds

TARGETS = ("gender", "variety")
HEADER = ["PAN 2017", "Seconds", "Gender, test", "Variety, test", "Peak MiB: driver's Python, JVM, a worker"]


def row(title, took, name, peaks, test):
    result = official(name, test)["targets"]
    accuracies = (f"{result[target]['accuracy']:.4f}" for target in TARGETS)
    return [title, f"{took:.0f}", *accuracies, ", ".join(f"{peak:,}" for peak in peaks.values())]


def documents(split, posts):
    texts = posts.groupby("user_id").text.agg("\n".join)
    return pd.read_csv(pan17(split)["labels"]).join(texts, "user_id", how="inner")


def peer():
    posts = {split: inputs.real_posts(f"pan17-en/{split}.parquet") for split in ("train", "test")}
    known, unseen = (documents(split, theirs) for split, theirs in posts.items())
    shared = {"sublinear_tf": True, "min_df": 2, "dtype": np.float32}
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|\S", **shared)
    characters = TfidfVectorizer(analyzer="char", ngram_range=(2, 5), lowercase=False, **shared)
    pipeline, models = make_union(words, characters), []

    def fit():
        vectors = pipeline.fit_transform(known.text)
        models.extend(LinearSVC().fit(vectors, known[target]) for target in TARGETS)

    training, test = (
        pan17(split) | {"posts": inputs.as_saved(f"pan17-{split}", theirs)} for split, theirs in posts.items()
    )
    shutil.rmtree(WORK / "timed-exact", ignore_errors=True)
    with peak_memory() as peaks:
        took = seconds(lambda: train("timed-exact", training))
    rows = [row("`train`, with 5-fold cross-validation", took, "timed-exact", peaks, test)]
    with peak_memory() as peaks:
        took = seconds(fit)
    vectors = pipeline.transform(unseen.text)
    accuracies = (
        f"{model.score(vectors, unseen[target]):.4f}" for model, target in zip(models, TARGETS, strict=True)
    )
    rows.append(
        [
            "One fit of `TfidfVectorizer` and `LinearSVC`",
            f"{took:.0f}",
            *accuracies,
            f"{peaks['driver']:,}",
        ]
    )
    print(markdown(HEADER, rows))


def spliced_users(name, n_users, n_posts):
    """Users whose posts are spliced from the training tweets of authors with the same labels."""
    labels = pd.read_csv(pan17("train")["labels"])
    labels["kind"] = labels.groupby(list(TARGETS)).ngroup()
    kinds = np.random.default_rng(0).integers(labels.kind.max() + 1, size=n_users)
    pool = inputs.real_posts("pan17-en/train.parquet").merge(labels)
    posts = inputs.spliced(f"labelled-{n_users}", np.arange(n_posts * n_users) // n_posts, pool, kinds)
    theirs = labels.drop_duplicates("kind").set_index("kind").loc[kinds].assign(user_id=np.arange(n_users))
    if name == "wordy":
        theirs["hundred"] = [f"class {user % 100}" for user in range(n_users)]
    theirs.to_csv(WORK / f"{name}-labels.csv", index=False)
    return posts


def spliced_bloggers(n_users=11_000, n_words=100_000_000):
    """Users whose posts are spliced from those of real bloggers of the same gender and age."""
    labels = pd.read_csv(corpora() / "blogs/train-labels.csv", dtype={"user_id": str})[
        ["user_id", "gender", "age"]
    ]
    labels["kind"] = labels.groupby(["gender", "age"]).ngroup()
    theirs = labels.sample(n_users, replace=True, random_state=0).assign(user_id=np.arange(n_users))
    pool = inputs.blogs().merge(labels)
    n_posts = round(n_words / n_users / (pool.text.str.count(" ") + 1).mean())
    owners = np.arange(n_posts * n_users) // n_posts
    theirs.drop(columns="kind").to_csv(WORK / "bloggers-labels.csv", index=False)
    posts = inputs.spliced(f"bloggers-{n_users}", owners, pool, theirs.kind.to_numpy())
    return {"posts": posts, "labels": WORK / "bloggers-labels.csv"}


def blogs():
    """`train` beside `score` on the same posts. Both are whole commands, in a warm session."""
    data = spliced_bloggers()
    shutil.rmtree(WORK / "timed-blogs", ignore_errors=True)
    training = seconds(lambda: train("timed-blogs", data))
    scoring = seconds(lambda: score("timed-blogs", data["posts"]))
    words = pd.read_parquet(WORK / "timed-blogs" / "profiles", columns=["n_words"]).n_words
    row = [
        f"{words.sum():,} words by {len(words):,} users",
        f"{training:.0f}",
        f"{scoring:.0f}",
        f"{training / scoring:.1f}",
    ]
    print(markdown(["Spliced from the blogs", "`train`, s", "`score`, s", "Ratio"], [row]))


LARGE = {
    "many": ("200,000 users of 20 posts", 200_000, 20),
    "wordy": ("150 users of 5,000 posts, with a third target of 100 classes", 150, 5_000),
}


def large(*names):
    """Each in a process of its own, whose memory holds nothing else."""
    rows, sociolect = [], [sys.executable, "-m", "sociolect"]
    spark = "--driver-memory 1g --conf spark.driver.host=127.0.0.1 --conf spark.ui.enabled=false"
    environment = os.environ | {"PYSPARK_SUBMIT_ARGS": f"{spark} pyspark-shell"}
    for name in names or LARGE:
        title, n_users, n_posts = LARGE[name]
        out, labels = WORK / f"timed-{name}" / "model", WORK / f"{name}-labels.csv"
        shutil.rmtree(out.parent, ignore_errors=True)
        flags = ["--posts", spliced_users(name, n_users, n_posts), "--labels", labels, "--out", out]
        flags += ["--kinds", "hundred=categorical", "--targets", "gender,variety,hundred"] * (name == "wordy")
        job = subprocess.Popen([*sociolect, "train", *flags], env=environment, stdout=subprocess.DEVNULL)
        with peak_memory(job.pid) as peaks:
            took = seconds(job.wait)
        assert job.returncode == 0
        rows.append(row(title, took, out.parent.name, peaks, pan17("test")))
    print(markdown(["Spliced from PAN 2017", *HEADER[1:]], rows))


def main(part=None, *names):
    WORK.mkdir(parents=True, exist_ok=True)
    if part == "large":
        return large(*names)
    start("bench_train", {"spark.driver.memory": "2g"})
    pd.read_csv(pan17("train")["labels"])[:200].to_csv(WORK / "few-labels.csv", index=False)
    shutil.rmtree(WORK / "warm-up", ignore_errors=True)
    train("warm-up", pan17("train") | {"labels": WORK / "few-labels.csv"})
    for benchmark in {"peer": [peer], "blogs": [blogs], None: [peer, blogs]}[part]:
        benchmark()
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
