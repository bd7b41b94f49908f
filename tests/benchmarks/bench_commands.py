"""The commands through the shell, spark-submit and Python, on small and large inputs.

python -m tests.benchmarks.bench_commands [small] [large]
"""

import shutil
import subprocess
import sys

import pandas as pd

import sociolect
from sociolect.runtime.session import start
from sociolect.settings.commands import flag
from tests.benchmarks import inputs
from tests.benchmarks.experiments import pan15, pan17, train
from tests.benchmarks.harness import ROOT, WORK, corpora, markdown, peak_memory, seconds
from tests.cluster.standalone import SPARK_HOME, environment

OUT = WORK / "timed"
SHELL = [sys.executable, "-m", "sociolect"]
SUBMIT = [SPARK_HOME / "bin" / "spark-submit", "--properties-file", ROOT / "conf/spark/local.conf"]
BARE = """
import sys
from pyspark.sql import SparkSession
SparkSession.builder.getOrCreate().read.parquet(sys.argv[1]).write.parquet(sys.argv[2])
"""


def process(*command):
    """Seconds, and the peak MiB of each kind of process."""
    shutil.rmtree(OUT, ignore_errors=True)
    job = subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with peak_memory(job.pid) as peaks:
        took = seconds(job.wait)
    assert job.returncode in (0, 2 * ("--colour" in command)), command
    return took, peaks


def row(title, command, **settings):
    name = command.replace("-", "_")
    if command not in ("evaluate", "evaluate-encoder"):
        settings["out"] = OUT / "report.html" if command == "report" else OUT
    flags = [str(part) for key, value in settings.items() for part in (flag(key), value)]
    shell, peaks = process(*SHELL, command, *flags)
    submit, _ = process(*SUBMIT, ROOT / "jobs" / f"{name}.py", *flags)
    shutil.rmtree(OUT, ignore_errors=True)
    python = seconds(lambda: getattr(sociolect, name)(**settings))
    memory = ", ".join(f"{peak:,}" for peak in peaks.values())
    return [f"`{command}`", title, *(f"{each:.1f}" for each in (shell, submit, python)), memory]


def small():
    labels = pd.read_csv(pan17("test")["labels"])[:100]
    labels.to_csv(WORK / "100-labels.csv", index=False)
    posts = inputs.as_saved("100-users", inputs.tweets()[inputs.tweets().user_id.isin(labels.user_id)])
    model, profiles, labels = WORK / "pan17" / "model", WORK / "100-profiles", WORK / "100-labels.csv"
    sociolect.score(posts=posts, model=model, out=profiles, overwrite=True)
    few = {"posts": posts, "embed_posts": 2}
    commands = {
        "ingest": {"posts": posts},
        "parse": {"posts": posts},
        "featurize": {"posts": posts},
        "train": {"posts": posts, "labels": labels},
        "score": {"posts": posts, "model": model},
        "evaluate": {"profiles": profiles, "labels": labels},
        "report": {"profiles": profiles, "model": model},
        "embed": few,
        "train-encoder": {"posts": posts, "layers": 1, "train_posts": 11},
        "evaluate-encoder": {"posts": posts, "authors": 20},
        "run": few | {"labels": labels},
    }
    sizes = dict.fromkeys(("embed", "run"), "100 users, 2 tweets each embedded")
    sizes["train-encoder"] = "100 users, a head for one layer"
    sizes["evaluate-encoder"] = "20 users, 11 tweets each"
    rows = [row(sizes.get(command, "100 users"), command, **given) for command, given in commands.items()]
    others = {
        "A bare Spark job that reads and writes the file": [sys.executable, "-c", BARE, posts, OUT],
        "`--help`": [*SHELL, "--help"],
        "A bad flag": [*SHELL, "score", "--colour"],
    }
    return rows + [
        [name, "", f"{process(*command)[0]:.1f}", None, None, None] for name, command in others.items()
    ]


def large():
    train("pan15-none", pan15("train"), group="none")
    english = WORK / "pan17" / "model"
    return [
        row("240,000 tweets", "score", posts=pan17("test")["posts"], model=english),
        row("343,000 Reddit posts", "score", posts=corpora() / "reddit/posts.parquet", model=english),
        row(
            "Spanish XML, 88 users",
            "score",
            posts=pan15("test", "es")["posts"],
            model=WORK / "pan15-none/model",
        ),
        row("240,000 tweets", "featurize", posts=pan17("test")["posts"]),
        row("240,000 tweets", "parse", posts=pan17("test")["posts"]),
    ]


def main():
    start("bench_commands")
    train("pan17", pan17("train"))
    rows = [
        each
        for part in sys.argv[1:] or ("small", "large")
        for each in {"small": small, "large": large}[part]()
    ]
    header = [
        "Seconds",
        "Input",
        "Shell",
        "spark-submit",
        "Python, warm",
        "Shell's peak MiB: driver, JVM, a worker",
    ]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
