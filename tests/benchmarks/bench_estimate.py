"""`estimate` on a million profiles in 3,000 groups, beside a loop over QuaPy's EMQ, which gives no intervals.

`python -m tests.benchmarks.bench_estimate [PROFILES]`. The model has three targets that beat their baselines
and one that does not. The profiles are those of 2,000 synthetic users, drawn with replacement under new ids.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from quapy.method.aggregative import EMQ

from sociolect.synthetic import synthetic_corpus
from tests.benchmarks.harness import CORES, WORK, markdown, timed

GROUPS, FILES = 3000, 8


def sociolect(*arguments):
    subprocess.run([sys.executable, "-m", "sociolect", *map(str, arguments)], check=True, stdout=sys.stderr)


def prepare(folder, size):
    if (folder / "profiles").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    posts, labels = synthetic_corpus(3000)
    posts.to_parquet(folder / "posts.parquet", coerce_timestamps="us")
    labels[:1000].to_csv(folder / "labels.csv", index=False)
    inputs = ["--posts", folder / "posts.parquet", "--labels", folder / "labels.csv"]
    sociolect("run", *inputs, "--encoder", "none", "--out", folder / "run", "--overwrite")
    # Spark would believe its own schema in the metadata, and miss the added column.
    scored = pq.read_table(folder / "run" / "profiles").replace_schema_metadata().sort_by("user_id")[1000:]
    random = np.random.default_rng(0)
    (folder / "profiles").mkdir()
    for part, ids in enumerate(np.array_split(np.arange(size), FILES)):
        rows = scored.take(random.integers(len(scored), size=len(ids)))
        rows = rows.set_column(0, "user_id", pa.array(ids).cast(pa.string()))
        rows = rows.append_column("region", pa.array(random.integers(GROUPS, size=len(ids))))
        pq.write_table(rows, folder / "profiles" / f"part-{part}.parquet")


def with_quapy(folder):
    """Point estimates of the two categorical targets that can be predicted."""
    profiles = pq.read_table(folder / "profiles", filters=[("status", "=", "scored")])
    members = profiles.select(["region"]).to_pandas().groupby("region").indices
    labels = pd.read_csv(folder / "labels.csv")
    for target in ("gender", "age_group"):
        prior = labels[target].value_counts(normalize=True).sort_index().to_numpy()
        column = profiles[f"{target}_probabilities"].combine_chunks()
        probabilities = column.items.to_numpy().reshape(len(column), -1)
        for rows in members.values():
            EMQ.EM(prior, probabilities[rows])


def main(size=1_000_000):
    folder = WORK / "estimate" / f"profiles-{size}"
    prepare(folder, size)
    with tempfile.TemporaryDirectory() as scratch:
        given = ["--profiles", folder / "profiles", "--model", folder / "run", "--by", "region"]
        _, ours, _ = timed(lambda: sociolect("estimate", *given, "--out", Path(scratch) / "estimates"))
    _, theirs, _ = timed(lambda: with_quapy(folder))
    rows = [
        ["`sociolect estimate`, the whole command: 4 targets, with intervals", f"{ours:.1f}"],
        ["QuaPy's EMQ in a loop, warm: 2 targets, no intervals", f"{theirs:.1f}"],
    ]
    print(markdown([f"{size:,} profiles in {GROUPS:,} groups, {CORES} cores", "Seconds"], rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
