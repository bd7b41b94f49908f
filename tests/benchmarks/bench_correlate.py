"""`correlate` against DLATK on the bloggers, how it scales, and how often shuffled labels give a discovery.

python -m tests.benchmarks.bench_correlate [peer] [targets] [scale] [shuffled] [--dlatk ENV] [--bloggers N]

ENV is a virtual environment of its own with `pip install dlatk==1.3.15`. DLATK_ENV may name it instead.
Without it, `peer` times only our side.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import false_discovery_control, spearmanr

import sociolect
from sociolect.analysis.correlations.in_process import correlate_table
from sociolect.analysis.correlations.study import Study
from sociolect.settings.words import CorrelationOptions
from tests.analysis.correlations.corpus import as_labels
from tests.benchmarks import inputs
from tests.benchmarks.harness import WORK, corpora, markdown, peak_memory, timed

FOLDER = WORK / "correlate"
EACH_FOR_THE_OTHER = {"age": "gender", "gender": "age"}


def bloggers(n):
    labels = pd.read_csv(corpora() / "blogs" / "train-labels.csv", dtype={"user_id": str})[:n]
    posts = pd.read_parquet(corpora() / "blogs" / "train.parquet", columns=["user_id", "text"])
    return pa.Table.from_pandas(posts[posts.user_id.isin(labels.user_id)], preserve_index=False), labels


def run(command, **options):
    """A command's wall-clock seconds, and the CPU seconds of the processes that it waited for."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True, cwd=FOLDER, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter() - started, sum(after[:2]) - sum(before[:2])])


def dlatk(environment, posts, labels):
    """Its seconds, without those for loading the posts into its database, and its r for each target."""
    messages = posts.to_pandas().rename(columns={"text": "message"}).rename_axis("message_id")
    messages.to_csv(FOLDER / "msgs.csv")
    outcomes = labels.assign(gender=1 * (labels.gender == "male"))[["user_id", *EACH_FOR_THE_OTHER]]
    outcomes.to_csv(FOLDER / "users.csv", index=False)

    def call(flags):
        program = [environment / "bin" / "python", environment / "bin" / "dlatkInterface.py"]
        own_home = os.environ | {"HOME": str(FOLDER), "PYTHONPATH": ""}  # It keeps its database there.
        return run([*program, "-t", "msgs.csv", "-c", "user_id", *flags.split()], env=own_home)

    call("--describe_tables")
    taken, found = call("--add_ngrams -n 1 --feat_occ_filter --set_p_occ 0.01"), {}
    for target, control in EACH_FOR_THE_OTHER.items():
        taken += call(
            f"-f feat$1gram$msgs$user_id$0_01 --outcome_table users.csv --outcomes {target} "
            f"--controls {control} --group_freq_thresh 500 --correlate --csv --output_name {target}"
        )
        table = pd.read_csv(FOLDER / f"{target}.csv", skiprows=2, usecols=[0, 1], keep_default_na=False)
        found[target] = pd.to_numeric(table.set_index("feature")[target], errors="coerce").dropna()
    return taken, found


def peer(arguments):
    posts, labels = bloggers(arguments.bloggers)
    both = tuple(EACH_FOR_THE_OTHER)
    study = Study(as_labels(labels), CorrelationOptions(controls=both, min_words=500), both, lang="en")
    ours = correlate_table(posts, study).table.to_pandas()
    times = {"`correlations`, warm": timed(lambda: correlate_table(posts, study))[1:]}
    posts.to_pandas().to_parquet(FOLDER / "posts.parquet")
    labels.to_csv(FOLDER / "labels.csv", index=False)
    flags = "--posts posts.parquet --labels labels.csv --targets age,gender --controls age,gender"
    command = [sys.executable, "-m", "sociolect", "correlate", *flags.split()]
    times["The whole command"] = run([*command, "--min-words", 500, "--lang", "en", "--out", "out"])[0], None
    if arguments.dlatk:
        times["DLATK"], theirs = dlatk(arguments.dlatk.absolute(), posts, labels)
        rows = []
        for target, r in theirs.items():
            mine = ours[(ours.target == target) & (ours["class"] != "female")].set_index("feature").r
            shared = mine.index.intersection(r.index)
            rows.append(
                [target, len(mine), len(r), len(shared), spearmanr(mine[shared], r[shared]).statistic]
            )
        print(markdown(["Target", "Our words", "DLATK's", "Both", "Rank correlation of r"], rows))
    slowest = times.get("DLATK", [None])[0]
    rows = [[name, wall, cpu, slowest and f"{slowest / wall:.1f}"] for name, (wall, cpu) in times.items()]
    print(markdown([f"{len(labels):,} bloggers", "Seconds", "CPU seconds", "Times as fast as DLATK"], rows))


def targets(arguments):
    """Each of the ten targets lacks other users' labels, which is the costly case."""
    posts, labels = bloggers(arguments.bloggers)
    random, names = np.random.default_rng(0), [f"scale_{n}" for n in range(10)]
    for name in names:
        labels[name] = np.where(random.random(len(labels)) < 0.1, np.nan, random.normal(size=len(labels)))
    rows = []
    for n_targets, ngrams in [(1, 1), (1, 1), (10, 1), (1, 3), (10, 3)]:
        options = CorrelationOptions(controls=("age", "gender"), ngrams=ngrams)
        study = Study(as_labels(labels), options, names[:n_targets])
        found, wall, cpu = timed(lambda study=study: correlate_table(posts, study))
        rows.append([n_targets, ngrams, f"{found.findings[0].n_features:,}", wall, cpu])
    print(markdown(["Targets", "`--ngrams`", "Features", "Seconds, warm", "CPU seconds"], rows[1:]))


def scale(arguments):
    def command(n_posts):
        shutil.rmtree(FOLDER / "out", ignore_errors=True)
        labels = FOLDER / f"labels-{n_posts}.csv"
        sociolect.correlate(posts=inputs.even(n_posts), labels=labels, ngrams=2, out=FOLDER / "out")

    sizes, rows = (arguments.posts, 10 * arguments.posts), []
    for n_posts in sizes:
        inputs.even(n_posts)
        scores = pd.DataFrame({"score": np.random.default_rng(0).normal(size=n_posts // 100)})
        scores.rename_axis("user_id").to_csv(FOLDER / f"labels-{n_posts}.csv")
    command(sizes[0])
    for n_posts in sizes:
        with peak_memory() as peaks:
            _, wall, cpu = timed(lambda n_posts=n_posts: command(n_posts))
        rows.append([f"{n_posts:,}", wall, cpu, peaks["driver"], peaks["worker"]])
    print(
        markdown(
            [
                "`correlate --ngrams 2`, warm: tweets",
                "Seconds",
                "CPU seconds",
                "Driver's MiB",
                "A worker's MiB",
            ],
            rows,
        )
    )


def shuffled(arguments, trials=40):
    """No word goes with a shuffled label, so at most 5% of the trials should have a discovery."""
    posts, labels = bloggers(arguments.bloggers)
    random, rows = np.random.default_rng(0), []
    labels["log_normal"] = random.lognormal(size=len(labels))
    for target in ["gender", "age", "log_normal", "sign", "industry"]:
        by_p, by_q = [], []
        for _ in range(trials // 5):
            copies = {f"copy_{n}": random.permutation(labels[target]) for n in range(5)}
            study = Study(as_labels(labels[["user_id"]].assign(**copies)), CorrelationOptions())
            for finding in correlate_table(posts, replace(study, lang="en")).findings:
                by_p.append((false_discovery_control(finding.table["p"]) < 0.05).sum())
                by_q.append(len(finding.significant))
        rows.append([target, np.count_nonzero(by_p), f"{np.mean(by_p):.1f}", np.count_nonzero(by_q)])
    header = ["Trials with a discovery by the t-test alone", "Its mean discoveries", "Trials with one by `q`"]
    print(markdown([f"{trials} shuffles, {len(labels):,} bloggers", *header], rows))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["peer", "targets", "scale"])
    parser.add_argument("--dlatk", type=Path, metavar="ENV", default=os.environ.get("DLATK_ENV"))
    parser.add_argument("--bloggers", type=int, default=6000)
    parser.add_argument("--posts", type=int, default=500_000, help="The smaller size for `scale`")
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part in ("peer", "scale"):
            shutil.rmtree(FOLDER, ignore_errors=True)
            FOLDER.mkdir(parents=True)
        {"peer": peer, "targets": targets, "scale": scale, "shuffled": shuffled}[part](arguments)


if __name__ == "__main__":
    main()
