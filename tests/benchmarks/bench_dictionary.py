"""A dictionary of 10,000 entries against the `liwc` package on one core, and how the command scales.

python -m tests.benchmarks.bench_dictionary [peer] [scale]
"""

import os
import re
import shutil
import sys
import time
from collections import Counter

import liwc
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import sociolect
from sociolect.analysis.dictionaries.dictionary import Dictionary
from sociolect.analysis.tokenized import tokenize
from tests.benchmarks import inputs
from tests.benchmarks.harness import WORK, corpora, markdown, peak_memory, timed

N_ENTRIES, N_CATEGORIES = 10_000, 70
PEER_USERS = 2000
DIC = WORK / "benchmark.dic"


def blogs():
    return pq.read_table(corpora() / "blogs" / "train.parquet", columns=["user_id", "text"])


def write_dictionary():
    """The blogs' commonest words, each in one to four categories, and a third of the long ones as stems.

    No entry overlaps another, since `liwc` prefers the shortest stem where LIWC prefers the exact word.
    """
    tokens = tokenize(blogs()["text"][:20_000].combine_chunks())
    words = tokens.types.take(np.argsort(-np.bincount(tokens.type_ids), kind="stable")).to_pylist()
    random, entries, beginnings = np.random.default_rng(0), set(), set()
    lines = ["%", *(f"{n}\tcategory{n}" for n in range(N_CATEGORIES)), "%"]
    for word in filter(re.compile("[a-z']*[a-z]").fullmatch, words):
        prefixes = [word[:n] for n in range(1, len(word) + 1)]
        if len(entries) < N_ENTRIES and not any(f"{prefix}*" in entries for prefix in prefixes):
            entry = word + "*" * (len(word) > 4 and word not in beginnings and random.random() < 1 / 3)
            entries.add(entry)
            beginnings.update(prefixes)
            numbers = random.choice(N_CATEGORIES, random.integers(1, 5), replace=False)
            lines.append("\t".join([entry, *map(str, numbers)]))
    WORK.mkdir(parents=True, exist_ok=True)
    DIC.write_text("\n".join(lines))


def cpu_seconds(function):
    """The least of three tries."""
    tries = []
    for _ in range(3):
        started = time.process_time()
        function()
        tries.append(time.process_time() - started)
    return min(tries)


def peer():
    pa.set_cpu_count(1)
    os.sched_setaffinity(0, [min(cores := os.sched_getaffinity(0))])
    ours, (parse, _) = Dictionary.load(DIC), liwc.load_token_parser(DIC)
    tweets = pq.read_table(corpora() / "pan17-en" / "train.parquet", columns=["user_id", "text"])
    rows = []
    for name, posts in {"Blogs": blogs(), "Tweets": tweets}.items():
        posts = posts.filter(pa.compute.is_in(posts["user_id"], posts["user_id"].unique()[:PEER_USERS]))
        by_user = posts.to_pandas().groupby("user_id", sort=False).text.agg(" ".join).to_list()

        def as_its_readme_does(by_user=by_user):
            tokens = (re.findall(r"[\w']+", text.lower()) for text in by_user)
            return [Counter(category for token in each for category in parse(token)) for each in tokens]

        scores = ours.score(posts).to_pandas()
        tokens = tokenize(posts["text"].combine_chunks())
        words = tokens.types.take(tokens.type_ids).to_pylist()
        expected = Counter(category for token in words for category in parse(token))
        counts = {category: round((scores[category] * scores.n_words).sum()) for category in ours.categories}
        total = scores.n_words.sum()
        mine = total / cpu_seconds(lambda posts=posts: ours.score(posts))
        theirs = total / cpu_seconds(as_its_readme_does)
        same = "yes" if Counter(counts) == expected else "NO"
        rows.append([name, f"{total:,}", f"{mine:,.0f}", f"{theirs:,.0f}", f"{mine / theirs:.1f}", same])
    header = ["Words a CPU second, warm", "Words", "`Dictionary.score`", "`liwc`", "Ratio", "Same counts"]
    print(markdown(header, rows))
    os.sched_setaffinity(0, cores)


def scale():
    def command(posts):
        shutil.rmtree(WORK / "timed", ignore_errors=True)
        sociolect.dictionary(posts=posts, dictionary=DIC, out=WORK / "timed")

    folders = {n: inputs.even(n) for n in (500_000, 5_000_000)}
    command(folders[500_000])
    rows = []
    for n, folder in folders.items():
        with peak_memory() as peaks:
            _, wall, cpu = timed(lambda folder=folder: command(folder))
        rows.append([f"{n:,}", wall, cpu, peaks["driver"], peaks["worker"]])
    print(
        markdown(
            [
                "`dictionary`, warm: tweets",
                "Seconds",
                "CPU seconds",
                "Driver's peak MiB",
                "A worker's peak MiB",
            ],
            rows,
        )
    )


if __name__ == "__main__":
    write_dictionary()
    for part in sys.argv[1:] or ("peer", "scale"):
        {"peer": peer, "scale": scale}[part]()
