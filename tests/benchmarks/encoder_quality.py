"""Train encoders and measure them on 1,000 unseen authors: the table in docs/embeddings.md.

python -m tests.benchmarks.encoder_quality FOLDER                          # the quick rows
python -m tests.benchmarks.encoder_quality FOLDER tweets-run reddit-run:blogs
python -m tests.benchmarks.encoder_quality FOLDER long                     # fine-tuning: hours in all

A row is CORPUS-ENCODER, and `:OTHER` measures that encoder on another corpus. Finished encoders in FOLDER are
reused, and stopped ones resume.
"""

import sys
from pathlib import Path

import pandas as pd

import sociolect
from sociolect.encoder.metrics import MEASURES, POSTS_AN_AUTHOR
from tests.benchmarks.harness import corpora

TUNED = {"layers": 1, "validation_authors": 0}
FIT = {"steps": 1000, "validation_authors": 200}
PLAIN = {"frozen": None, "minilm": "sentence-transformers/all-MiniLM-L6-v2"}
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
    *(f"{corpus}-{kind}" for corpus in ("tweets", "reddit") for kind in ("run", "layers0")),
    "blogs-layers0",
    "tweets-layers0:reddit",
    "reddit-layers0:tweets",
]
LONG = [f"{corpus}-joint" for corpus in JOINT_STEPS]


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


def main(folder, *names):
    (folder := Path(folder)).mkdir(exist_ok=True)
    print(f"| Encoder | Authors | {' | '.join(MEASURES.values())} | Minutes to train |\n{'|---' * 7}|")
    for name in LONG if names == ("long",) else names or QUICK:
        trained, _, other = name.partition(":")
        corpus, kind = trained.split("-")
        encoder, seconds = PLAIN.get(kind), 0
        if kind not in PLAIN:
            train = split(corpus, folder)[0]
            settings = TRAINED[kind] | ({"steps": JOINT_STEPS[corpus]} if kind == "joint" else {})
            record = sociolect.train_encoder(posts=train, lang="en", out=folder / trained, **settings)
            encoder, seconds = record["out"], record["timings"]["total"]
        scores = sociolect.evaluate_encoder(
            posts=split(other or corpus, folder)[1], lang="en", encoder=encoder
        )
        cells = " | ".join(f"{scores[measure]:.3f}" for measure in MEASURES)
        print(f"| {name} | {scores['authors']} | {cells} | {seconds / 60:.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
