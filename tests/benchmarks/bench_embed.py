"""`embed` through Spark: against the bare encoder, with one prolific user, and with --previous.

python -m tests.benchmarks.bench_embed
python -m tests.benchmarks.bench_embed --users 5000     # a full run of about ten minutes on two cores
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import sociolect
from sociolect.encoder.sources import assemble
from sociolect.runtime.session import start
from sociolect.settings.encoder import ENGLISH_ENCODER
from tests.benchmarks.bench_encoder import ours, real_texts
from tests.benchmarks.harness import CORES, timed

POSTS_A_USER = 50


def measure(users, name, scratch):
    count = users * POSTS_A_USER
    texts = real_texts("pan17-en/train.parquet", count)
    posts = pd.DataFrame({"user_id": [f"u{row // POSTS_A_USER}" for row in range(count)], "text": texts})
    prolific = pd.DataFrame({"user_id": "prolific", "text": [f"{text} again" for text in texts]})
    changed = posts.copy()
    changed.loc[:: 100 * POSTS_A_USER, "text"] += " edited"
    spark = start("bench_embed")

    def embed(table, out, **settings):
        table.to_parquet(path := scratch / f"{out}.parquet")
        job = {"spark": spark, "posts": path, "encoder": name, "out": scratch / out, **settings}
        record, seconds, _ = timed(lambda: sociolect.embed(**job))
        return record["counts"]["posts_embedded"], seconds

    bare, sample = ours(assemble(name, scratch), "auto", "cpu"), texts[:5000]
    bare(sample[:500])
    rows = {"The bare encoder": (len(sample), timed(lambda: bare(sample))[1])}
    rows["First job: starts the workers, loads the encoder"] = embed(
        posts.groupby("user_id").head(1), "first"
    )
    rows["`embed`"] = embed(posts, "full")
    rows["`embed`, one user with half of all posts"] = embed(pd.concat([posts, prolific]), "skewed")
    rows["`embed --previous`, 1% of users changed"] = embed(changed, "next", previous=scratch / "full")

    # A user's vector depends on their own posts alone, so a full run differs only in the changed users.
    edited = changed[changed.user_id.isin(changed.user_id[changed.text != posts.text])]
    embed(edited, "edited")
    full, fresh, kept = (
        pd.read_parquet(scratch / out).set_index("user_id") for out in ("full", "edited", "next")
    )
    expected = pd.concat([full.drop(fresh.index), fresh]).loc[kept.index]
    return rows, np.abs(np.stack(expected.embedding) - np.stack(kept.embedding)).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--users", type=int, default=600)
    parser.add_argument("--encoder", type=Path, default=None, help="a folder, instead of the default encoder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows, difference = measure(options.users, options.encoder or ENGLISH_ENCODER, Path(scratch))
    bare, full = np.divide(*rows["The bare encoder"]), rows["`embed`"][1]
    print(
        f"| Tweets, {CORES} cores | Posts embedded | Seconds | Posts/s | Of the bare rate | Speed-up on `embed` |"
    )
    print("|---|---|---|---|---|---|")
    for name, (posts, seconds) in rows.items():
        speed_up = f"{full / seconds:.2f}" if name.startswith("`embed") else ""
        rate = posts / seconds
        print(f"| {name} | {posts:,} | {seconds:.1f} | {rate:,.0f} | {rate / bare:.0%} | {speed_up} |")
    print(f"\nThe largest difference between --previous and a full run is {difference:.1g}.")


if __name__ == "__main__":
    main()
