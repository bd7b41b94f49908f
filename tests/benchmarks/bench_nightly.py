"""A nightly job: one day of a year's table against that day's folder, and dry runs against real times.

python -m tests.benchmarks.bench_nightly [night] [dry] [COMMAND ...] [CORPUS ...]

`dry` times train, score and embed on pan17-en and blogs, or only those that are named. `run` must be named.
"""

import json
import shutil
import subprocess
import sys
from datetime import date, timedelta

import pandas as pd

import sociolect
from sociolect.settings.commands import flag
from tests.benchmarks import inputs
from tests.benchmarks.harness import WORK, corpora, markdown, seconds

FOLDER = WORK / "nightly"
OUT = FOLDER / "out"
COMMANDS, CORPORA = ("train", "score", "embed"), ("pan17-en", "blogs")
FIRST_DAY, NIGHT, DAY_POSTS = date(2026, 1, 1), date(2026, 7, 1), 20_000
EMBEDDED_POSTS = {"pan17-en": 3, "blogs": 1}  # Of each user: about half a minute of DistilBERT on two cores.


def flags(settings):
    return [str(part) for name, value in settings.items() for part in (flag(name), value)]


def in_shell(command, settings, out=OUT):
    """The seconds of the whole command, with the start of Python and the JVM."""
    shutil.rmtree(out, ignore_errors=True)
    line = [sys.executable, "-m", "sociolect", command, *flags(settings | {"out": out})]
    return seconds(lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL))


def training(corpus):
    return {"posts": corpora() / corpus / "train.parquet", "labels": corpora() / corpus / "train-labels.csv"}


def model(corpus):
    if not (FOLDER / corpus / "_SUCCESS").exists():
        in_shell("train", training(corpus), FOLDER / corpus)
    return FOLDER / corpus


def year():
    """365 days of two files each. The other days are links to the night's files."""
    table = FOLDER / "year"
    if not (table / "_SUCCESS").exists():
        posts = inputs.tweets().sample(DAY_POSTS, random_state=0)
        shutil.rmtree(table, ignore_errors=True)
        for day in (FIRST_DAY + timedelta(number) for number in range(365)):
            (table / f"dt={day}").mkdir(parents=True)
        for part in range(2):
            first = table / f"dt={NIGHT}" / f"{part}.parquet"
            posts[part::2].assign(created_at=pd.Timestamp(NIGHT, tz="UTC", unit="us")).to_parquet(
                first, index=False, coerce_timestamps="us"
            )
            for folder in set(table.iterdir()) - {first.parent}:
                (folder / first.name).hardlink_to(first)
        (table / "_SUCCESS").touch()
    return table


def night():
    table, scorer = year(), {"model": model("pan17-en")}
    period = {"partition_column": "dt", "since": NIGHT, "until": NIGHT + timedelta(1)}
    cases = [scorer | {"posts": table / f"dt={NIGHT}"}, scorer | {"posts": table} | period]

    def in_session(settings):
        shutil.rmtree(OUT, ignore_errors=True)
        return seconds(lambda: sociolect.score(**settings, out=OUT))

    rows = []
    for title, time, rounds in (
        ("The whole command", lambda settings: in_shell("score", settings), 2),
        ("In a warm session", in_session, 5),
    ):
        alone, chosen = map(min, zip(*(map(time, cases) for _ in range(rounds)), strict=True))
        rows.append([title, f"{alone:.2f}", f"{chosen:.2f}", f"{chosen / alone:.2f}"])
    header = [f"Seconds to score {DAY_POSTS:,} tweets", "The day's folder", "One day of 365", "Ratio"]
    print(markdown(header, rows))


def predicted(command, settings):
    shutil.rmtree(OUT, ignore_errors=True)
    program = (
        f"import json, sys, sociolect; print(json.dumps(sociolect.{command}(**json.loads(sys.argv[1]))))"
    )
    given = json.dumps(settings | {"out": OUT, "dry_run": True}, default=str)
    answers = []
    line = [sys.executable, "-c", program, given]
    took = seconds(lambda: answers.append(json.loads(subprocess.check_output(line))))
    print(answers[0]["steps"], file=sys.stderr)
    return answers[0]["seconds"], took


def dry(commands, names):
    rows = []
    for corpus in names:
        few = {"embed_posts": EMBEDDED_POSTS[corpus]}
        for command in commands:
            settings = training(corpus)
            if command == "score":
                settings = {"posts": settings["posts"], "model": model(corpus)}
            elif command == "embed":
                settings = {"posts": corpora() / corpus / "test.parquet"} | few
            forecast, took = predicted(command, settings)
            real = in_shell(command, settings, FOLDER / corpus if command == "train" else OUT)
            times = [f"{forecast:.0f}", f"{real:.0f}", f"{forecast / real:.2f}", f"{took:.0f}"]
            rows.append([f"`{command}`", corpus, *times])
            print(*rows[-1], file=sys.stderr)
    print(markdown(["Command", "Posts", "Predicted seconds", "Real", "Ratio", "The dry run's own"], rows))


def main(*names):
    FOLDER.mkdir(parents=True, exist_ok=True)
    parts = {"night", "dry"} & {*names} or {"night", "dry"}
    if "dry" in parts:  # First, so that no idle JVM of this process takes memory.
        commands = [command for command in (*COMMANDS, "run") if command in names]
        dry(commands or COMMANDS, [corpus for corpus in CORPORA if corpus in names] or CORPORA)
    if "night" in parts:
        night()


if __name__ == "__main__":
    main(*sys.argv[1:])
