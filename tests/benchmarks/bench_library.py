"""The library on frames, with no JVM: a new process, a million tweets, and fitting.

python -m tests.benchmarks.bench_library [start] [million] [fit]
"""

import os
import shutil
import subprocess
import sys
from functools import cache
from multiprocessing import get_context
from time import perf_counter

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

import sociolect
from tests.benchmarks import inputs
from tests.benchmarks.harness import CORES, WORK, corpora, markdown, timed

FOLDER = WORK / "library"
MODEL = FOLDER / "model"
NEW_PROCESS = """
import pandas, sociolect
profiles = sociolect.Model.load("model").score(pandas.read_parquet("some.parquet"){})
assert (profiles.status == "scored").sum() == 100
"""


def pan17():
    return corpora() / "pan17-en" / "train.parquet", corpora() / "pan17-en" / "train-labels.csv"


def in_new_process(*arguments, java=True):
    """Wall-clock and CPU seconds. Those of a JVM are not counted."""
    environment = os.environ if java else os.environ | {"PATH": "", "JAVA_HOME": "/none"}
    before, started = os.times(), perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=FOLDER, env=environment, check=True, capture_output=True)
    return perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])


def fit():
    posts, labels = pan17()
    program = (
        f"import pandas, sociolect\nposts, labels = pandas.read_parquet('{posts}'), pandas.read_csv('{labels}')\n"
        "sociolect.Model.fit(posts, labels).save('model', overwrite=True)"
    )
    shutil.rmtree(FOLDER / "trained", ignore_errors=True)
    ours, _ = in_new_process("-c", program, java=False)
    flags = ["--posts", posts, "--labels", labels, "--out", "trained"]
    command, _ = in_new_process("-m", "sociolect", "train", *flags)
    rows = [["`Model.fit` and `save`, without Java", f"{ours:.1f}"], ["`sociolect train`", f"{command:.1f}"]]
    print(markdown(["PAN 2017, in a new process", "Seconds"], rows))


def saved_model():
    if not MODEL.exists():
        posts, labels = pan17()
        sociolect.Model.fit(pd.read_parquet(posts), labels).save(MODEL)
    return sociolect.Model.load(MODEL)


def start():
    posts = pd.read_parquet(corpora() / "pan17-en" / "test.parquet", columns=["user_id", "text"])
    some = posts[posts.user_id.isin(posts.user_id.unique()[:100])]
    some.to_parquet(FOLDER / "some.parquet")
    saved_model().score(some)  # The first use after installing compiles the kernels.
    rows = []
    for name, options in (("Languages detected", ""), ('`lang="en"`', ", lang='en'")):
        runs = [in_new_process("-c", NEW_PROCESS.format(options), java=False) for _ in range(3)]
        rows.append([name, *(f"{seconds:.2f}" for seconds in np.median(runs, axis=0))])
    header = [
        "A new process imports, loads the PAN 2017 model and scores 100 users",
        "Seconds",
        "CPU seconds",
    ]
    print(markdown(header, rows))


@cache
def peer_model():
    from sklearn.feature_extraction.text import HashingVectorizer

    shared = {"n_features": 2**20, "alternate_sign": False, "dtype": np.float32}
    words = HashingVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|\S", **shared)
    characters = HashingVectorizer(analyzer="char", ngram_range=(2, 5), lowercase=False, **shared)
    return [(each, np.ones((2**20, 9), np.float32)) for each in (words, characters)]


def peer_scores(documents):
    """The same n-grams of each user's joined posts, times a weight matrix."""
    return sum(vectorizer.transform(documents) @ weights for vectorizer, weights in peer_model())


def million():
    model, table = saved_model(), pq.read_table(inputs.even(1_000_000))
    posts = table.to_pandas()

    def peer():
        documents = posts.groupby("user_id").text.agg("\n".join).to_numpy()
        return pool.map(peer_scores, np.array_split(documents, 100 * CORES))

    with get_context("spawn").Pool(CORES, peer_model) as pool:
        pool.map(peer_scores, [["warming up"]] * 10 * CORES, 1)
        wall, cpu = timed(peer)[1:]
    theirs = len(posts) / wall, len(posts) / cpu
    model.score(posts[:10_000])
    rows = []
    for name, frame in (("pandas", posts), ("Arrow", table)):
        wall, cpu = timed(lambda frame=frame: model.score(frame))[1:]
        rates = zip((len(posts) / wall, len(posts) / cpu), theirs, strict=True)
        rows.append(
            [f"`model.score`, {name}", *(f"{ours:,.0f} ({ours / peer:.1f}x)" for ours, peer in rates)]
        )
    name = f"`HashingVectorizer` and a linear model in {CORES} processes"
    rows.append([name, *(f"{rate:,.0f}" for rate in theirs)])
    print(markdown(["A million spliced tweets in random order, warm", "Posts/s", "Posts a CPU second"], rows))


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[1:] or ("fit", "start", "million"):
        {"start": start, "million": million, "fit": fit}[part]()


if __name__ == "__main__":
    main()
