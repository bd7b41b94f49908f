"""`score` against the usual Spark pipelines, and how it scales.

python -m tests.benchmarks.bench_score [peers] [scale]
"""

import os
import shutil
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from pyspark.ml import Pipeline
from pyspark.ml.feature import HashingTF, NGram, RegexTokenizer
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


def mllib(posts):
    """The same n-grams, hashed and no more: no weights are applied."""
    documents = posts.groupBy("user_id").agg(F.concat_ws("\n", F.collect_list("text")).alias("text"))
    stages = [
        RegexTokenizer(inputCol="text", outputCol="words", pattern=r"\w+|\S", gaps=False),
        RegexTokenizer(inputCol="text", outputCol="characters", pattern="", toLowercase=False),
        NGram(n=2, inputCol="words", outputCol="grams1"),
        *(NGram(n=n, inputCol="characters", outputCol=f"grams{n}") for n in range(2, 6)),
    ]
    grams = Pipeline(stages=stages).fit(documents).transform(documents.repartition(CORES))
    terms = grams.select("user_id", F.concat("words", *(f"grams{n}" for n in range(1, 6))).alias("terms"))
    hashed = HashingTF(inputCol="terms", outputCol="counts", numFeatures=2**21).transform(terms)
    hashed.select("user_id", "counts").write.format("noop").mode("overwrite").save()


def handing_over(posts):
    """Spark merely reading, grouping and handing the text to Python."""

    def counted(batches):
        return (batch.select(["user_id"]).slice(0, 1) for batch in batches)

    grouped = posts.repartition("user_id").sortWithinPartitions("user_id")
    grouped.mapInArrow(counted, "user_id string").write.parquet(fresh_out())


def rows_in(folder):
    return sum(pq.read_metadata(path).num_rows for path in folder.glob("*.parquet"))


def peers(spark):
    cases = {
        "Real tweets": inputs.as_saved("tweets", inputs.tweets()),
        "Real Reddit posts": inputs.as_saved("reddit", inputs.reddit()),
        "Spliced tweets": inputs.even(1_500_000),
    }
    rows = []
    for name, folder in cases.items():
        total, posts = rows_in(folder), spark.read.parquet(str(folder))
        # The slow peers get a sample of the users, already apart, and are rated by the posts in it.
        sample = WORK / "sample"
        posts.where(F.hash("user_id") % 100 == 0).write.mode("overwrite").parquet(str(sample))
        for warm_up in (hashing_vectorizer, mllib):
            warm_up(spark.read.parquet(str(sample)))
        share = 100_000 / total / (3 if "Reddit" in name else 1)
        posts.where(F.abs(F.xxhash64("user_id")) % 1000 < 1000 * share).write.mode("overwrite").parquet(
            str(sample)
        )
        some = spark.read.parquet(str(sample))
        ours = total / seconds(lambda folder=folder: score(folder), 3)
        limit = total / seconds(lambda posts=posts: handing_over(posts), 3)
        slow = [
            rows_in(sample) / seconds(lambda peer=peer, some=some: peer(some))
            for peer in (hashing_vectorizer, mllib)
        ]
        cells = [f"{rate:,.0f} ({ours / rate:.1f}x)" for rate in slow]
        rows.append(
            [name, f"{total:,}", f"{ours:,.0f}", *cells, f"{limit:,.0f} ({limit / ours:.1f} times ours)"]
        )
    header = [
        "Posts/s",
        "Posts",
        "`score`",
        "`HashingVectorizer` in a pandas UDF",
        "MLlib",
        "Handing over only",
    ]
    print(markdown(header, rows))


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

    rate = 10 * million / times[-1] / CORES
    print(f"A projection from the 10M row's {rate:,.0f} posts/s a core, for executors of 4 cores:\n")
    sizes = [("100M", 10**8, 2), ("100M", 10**8, 8), ("1B", 10**9, 8), ("1B", 10**9, 32)]
    memory = 4 + np.ceil(4 * peaks["worker"] / 1024)
    rows = [[name, n, f"{memory:.0f}", f"{posts / rate / 4 / n / 3600:.2f}"] for name, posts, n in sizes]
    print(markdown(["Tweets to score", "Executors", "GiB each (4 of them heap)", "Hours"], rows))


def main():
    spark = start("bench_score")
    train("pan17", pan17("train"))
    for part in sys.argv[1:] or ("peers", "scale"):
        {"peers": peers, "scale": scale}[part](spark)


if __name__ == "__main__":
    main()
