"""`score` against the usual scikit-learn UDF, and how it scales.

python -m tests.benchmarks.bench_score [peers] [scale]
"""

import os
import shutil
import sys
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from pyspark.sql import functions as F

import sociolect
from sociolect.runtime.session import start
from tests.benchmarks import inputs
from tests.benchmarks.experiments import pan17, train
from tests.benchmarks.harness import CORES, WORK, family, markdown, peak_memory, seconds

OUT = WORK / "timed"


def fresh_out():
    shutil.rmtree(OUT, ignore_errors=True)
    return str(OUT)


def score(posts):
    """With its language detected, and no user left unscored for having few words."""
    return sociolect.score(posts=posts, model=WORK / "pan17" / "model", min_words=1, out=fresh_out())


def hashing_vectorizer(posts):
    """The same n-grams in a pandas UDF, summed for each user and multiplied by a weight matrix."""

    def scored(batches):
        from scipy.sparse import hstack
        from sklearn.feature_extraction.text import HashingVectorizer

        shared = {"n_features": 2**20, "alternate_sign": False, "dtype": np.float32}
        words = HashingVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|\S", **shared)
        characters = HashingVectorizer(analyzer="char", ngram_range=(2, 5), lowercase=False, **shared)
        weights = np.ones((2**21, 8), np.float32)
        for users in batches:
            vectors = hstack([words.transform(users.text), characters.transform(users.text)], "csr")
            yield pd.DataFrame({"user_id": users.user_id, "score": (vectors @ weights)[:, 0]})

    documents = posts.groupBy("user_id").agg(F.concat_ws("\n", F.collect_list("text")).alias("text"))
    documents.repartition(CORES).mapInPandas(scored, "user_id string, score float").write.parquet(fresh_out())


def handing_over(posts):
    """Spark merely reading, grouping and handing the text to Python."""

    def counted(batches):
        return (batch.select(["user_id"]).slice(0, 1) for batch in batches)

    grouped = posts.repartition("user_id").sortWithinPartitions("user_id")
    grouped.mapInArrow(counted, "user_id string").write.parquet(fresh_out())


def rows_in(folder):
    return sum(pq.read_metadata(path).num_rows for path in folder.glob("*.parquet"))


def peers(spark):
    """Each side gets all the posts, and the better of two tries after one on other posts."""

    def sides(folder):
        posts = spark.read.parquet(str(folder))
        return partial(score, folder), partial(hashing_vectorizer, posts), partial(handing_over, posts)

    # Enough posts that each side starts a worker on every core.
    for side in sides(inputs.even(100_000 * CORES)):
        side()
    cases, rows = {"Tweets": inputs.tweets, "Reddit posts": inputs.reddit, "Blog posts": inputs.blogs}, []
    for name, make_posts in cases.items():
        folder = inputs.shuffled(make_posts.__name__, make_posts())
        total = rows_in(folder)
        ours, peer, limit = (total / seconds(side, 2) for side in sides(folder))
        rows.append(
            [name, *(f"{each:,.0f}" for each in (total, ours, peer)), f"{ours / peer:.1f}", f"{limit:,.0f}"]
        )
    rates = ["`score`, posts/s", "`HashingVectorizer` in a pandas UDF, posts/s", "Times as fast"]
    print(markdown(["Shuffled", "Posts", *rates, "Spark only handing the text to Python, posts/s"], rows))


def pin(cores):
    """Confine this process, the JVM and the workers to some cores."""
    for member in family():
        for thread in member.glob("task/*"):
            os.sched_setaffinity(int(thread.name), cores)


def scale(spark):
    million = 1_000_000
    half = np.arange(million) // 100 * (np.arange(million) % 2)
    cases = {
        "1M posts, 100 a user": inputs.even(million),
        "1M posts, one user with half": inputs.spliced("skewed", half),
        "1M posts, one a user": inputs.even(million, 1),
        "10M posts, 100 a user": inputs.even(10 * million),
    }
    score(inputs.even(million))
    rows, times = [], []
    for name, folder in cases.items():
        with peak_memory() as peaks:
            times.append(seconds(lambda folder=folder: score(folder), 1 if "10M" in name else 2))
        rows.append([name, f"{times[-1]:.1f}", f"{times[-1] / times[0]:.2f}", peaks["worker"]])
    cores = os.sched_getaffinity(0)
    pin({min(cores)})
    alone = seconds(lambda: score(inputs.even(million)), 2)
    pin(cores)
    rows.append(["1M posts, 100 a user, on one core", f"{alone:.1f}", f"{alone / times[0]:.2f}", None])
    print(markdown(["`score`", "Seconds", "Against the first row", "A Python worker's peak MiB"], rows))


def main():
    spark = start("bench_score")
    train("pan17", pan17("train"))
    for part in sys.argv[1:] or ("peers", "scale"):
        {"peers": peers, "scale": scale}[part](spark)


if __name__ == "__main__":
    main()
