"""Train encoders and measure them on 1,000 unseen authors: the table in docs/embeddings.md.

python -m tests.benchmarks.encoder_quality FOLDER [tweets-head reddit-contrastive ...]

All rows take over two hours on one core. Finished encoders in FOLDER are reused, and stopped ones resume.
"""

import sys
from pathlib import Path

import pandas as pd

import sociolect
from sociolect.encoder.metrics import MEASURES, POSTS_AN_AUTHOR
from tests.benchmarks.harness import corpora

HEAD = {"method": "head", "train_posts": 24, "precision": "int8", "validation_authors": 0}
TUNED = {"layers": 1, "validation_authors": 0}
RUNS = {
    "tweets-frozen": None,
    "tweets-head": HEAD,
    "tweets-triplet": TUNED | {"method": "triplet", "steps": 2000},
    "tweets-contrastive": TUNED | {"method": "contrastive", "steps": 1600},
    "reddit-frozen": None,
    "reddit-head": HEAD | {"train_authors": 2000, "layers": 1},
    "reddit-triplet": TUNED | {"method": "triplet", "steps": 900},
    "reddit-contrastive": TUNED | {"method": "contrastive", "steps": 800, "train_authors": 50_000},
}


def split(corpus, folder):
    """The training and test posts. Reddit's test authors are the first 1,000 with enough threads."""
    if corpus == "tweets":
        return corpora() / "pan17-en/train.parquet", corpora() / "pan17-en/test.parquet"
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
    for name in names or RUNS:
        train, test = split(name.partition("-")[0], folder)
        encoder, seconds = None, 0
        if RUNS[name]:
            record = sociolect.train_encoder(posts=train, lang="en", out=folder / name, **RUNS[name])
            encoder, seconds = record["out"], record["timings"]["total"]
        scores = sociolect.evaluate_encoder(posts=test, lang="en", encoder=encoder)
        cells = " | ".join(f"{scores[measure]:.3f}" for measure in MEASURES)
        print(f"| {name} | {scores['authors']} | {cells} | {seconds / 60:.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
