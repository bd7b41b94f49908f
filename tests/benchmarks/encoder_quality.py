"""Train encoders and measure them on 1,000 unseen authors: the table in docs/embeddings.md.

python -m tests.benchmarks.encoder_quality FOLDER                          # the quick rows
python -m tests.benchmarks.encoder_quality FOLDER tweets-run reddit-run:blogs
python -m tests.benchmarks.encoder_quality FOLDER long                     # fine-tuning: two hours of one core

A row is CORPUS-ENCODER, and `:OTHER` measures that encoder on another corpus. Finished encoders in FOLDER are
reused, and stopped ones resume.
"""

import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyspark.sql import SparkSession

import sociolect
from sociolect.encoder.metrics import MEASURES, POSTS_AN_AUTHOR, measure
from sociolect.encoder.spark.authors import authors_to_measure, collect_texts
from sociolect.runtime.session import start
from sociolect.text.clean import clean_texts
from tests.benchmarks.bench_encoder import MINILM, static_model
from tests.benchmarks.harness import corpora

AUTHORS = 1000
TUNED = {"layers": 1, "validation_authors": 0}
FIT = {"steps": 1000, "validation_authors": 200}
PLAIN = {"frozen": None, "minilm": MINILM}
TRAINED = {
    "run": FIT | {"layers": 1, "hidden_units": 256},  # What `run` fits on CPUs.
    "layers0": FIT | {"layers": 0},
    "head": {"characters": False, "train_posts": 24, "precision": "int8", "validation_authors": 0},
    "triplet": TUNED | {"method": "triplet", "steps": 2000},
    "contrastive": TUNED
    | {"method": "contrastive", "characters": False, "steps": 1600, "train_authors": 50_000},
    "joint": {"method": "contrastive", "layers": 1, "hidden_units": 256, "validation_authors": 0},
}
JOINT_STEPS = {"tweets": 2000, "reddit": 1200}
QUICK = [
    *(
        f"{corpus}-{kind}"
        for corpus in ("tweets", "reddit")
        for kind in ("run", "layers0", "minilm", "model2vec")
    ),
    "blogs-layers0",
    "tweets-layers0:reddit",
    "tweets-layers0:blogs",
    "reddit-layers0:tweets",
]
LONG = [f"{corpus}-joint" for corpus in JOINT_STEPS] + ["tweets-joint:reddit"]


def split(corpus, folder):
    """The training and test posts. Reddit's test authors are the first 1,000 with enough threads."""
    if corpus != "reddit":
        source = corpora() / {"tweets": "pan17-en", "blogs": "blogs"}[corpus]
        return source / "train.parquet", source / "test.parquet"
    train, test = folder / "reddit-train.parquet", folder / "reddit-test.parquet"
    if not test.exists():
        posts = pd.read_parquet(corpora() / "reddit/posts.parquet")
        threads = posts.groupby("user_id").thread_id.nunique()  # Ids are hashes, so their order is random.
        # A few more, as some fall short once repeated and deleted posts are dropped.
        unseen = posts.user_id.isin(threads.index[threads >= POSTS_AN_AUTHOR][:1050])
        posts[~unseen].to_parquet(train)
        posts[unseen].to_parquet(test)
    return train, test


def static_scores(path):
    """model2vec's scores, on the very posts that `evaluate-encoder` takes."""
    spark = SparkSession.getActiveSession() or start("encoder_quality")
    posts = sociolect.read_posts(path, lang="en", spark=spark)
    authors = authors_to_measure(posts, AUTHORS, seed=0)
    texts = pa.array([text for theirs in collect_texts(authors) for text in theirs])
    return measure(static_model()(clean_texts(texts).to_pylist()))


def trained_encoder(corpus, kind, folder):
    """The encoder, and the seconds that training it took."""
    if kind in PLAIN:
        return PLAIN[kind], 0
    settings = TRAINED[kind] | ({"steps": JOINT_STEPS[corpus]} if kind == "joint" else {})
    train, out = split(corpus, folder)[0], folder / f"{corpus}-{kind}"
    record = sociolect.train_encoder(posts=train, lang="en", out=out, **settings)
    return record["out"], record["timings"]["total"]


def main(folder, *names):
    (folder := Path(folder)).mkdir(exist_ok=True)
    print(f"| Encoder | Authors | {' | '.join(MEASURES.values())} | Minutes to train |\n{'|---' * 7}|")
    for name in LONG if names == ("long",) else names or QUICK:
        trained, _, other = name.partition(":")
        corpus, kind = trained.split("-")
        test = split(other or corpus, folder)[1]
        if kind == "model2vec":
            scores, seconds = static_scores(test), 0
        else:
            encoder, seconds = trained_encoder(corpus, kind, folder)
            scores = sociolect.evaluate_encoder(posts=test, lang="en", encoder=encoder, authors=AUTHORS)
        cells = " | ".join(f"{scores[each]:.3f}" for each in MEASURES)
        print(f"| {name} | {scores['authors']} | {cells} | {seconds / 60:.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
