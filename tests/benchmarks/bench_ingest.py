"""Ingest against Spark's own readers, its memory on a growing .zst, and many small XML files.

Run as `python -m tests.benchmarks.bench_ingest`, with SOCIOLECT_CORPORA set. The records are made up from
real Reddit texts and the fields of a real Pushshift dump.
"""

import argparse
import bz2
import csv
import json
import shutil
import subprocess
import sys
import tempfile
from compression import zstd
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import functions as F

import sociolect
from sociolect.inputs.local import frame_posts
from sociolect.runtime.session import start
from sociolect.settings.inputs import PostsOptions
from tests.benchmarks.harness import corpora, timed

REDDIT_SCHEMA = "author string, id string, link_id string, created_utc long, body string"
PLAIN_NAMES = "user_id,post_id,thread_id,created_at,text"
STREAM = """
import sys
from sociolect.inputs.posts import read_records
from sociolect.inputs.records import Reading
count = sum(1 for _ in read_records(sys.argv[1], open(sys.argv[1], "rb"), Reading()))
print(count, next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def comments(count):
    fields = json.loads(
        bz2.decompress((corpora() / "formats/reddit/RC_2006-01.bz2").read_bytes()).splitlines()[0]
    )
    texts = pq.read_table(corpora() / "reddit/posts.parquet", columns=["text"])["text"].to_pylist()
    for n in range(count):
        m = n - 1 if n % 100 == 99 else n  # One in a hundred is a repeat.
        yield fields | {
            "author": f"user{m * 7919 % 50_021}",
            "id": f"{m:x}",
            "link_id": f"t3_{m // 20:x}",
            "created_utc": 1_600_000_000 + m,
            "body": texts[m % len(texts)],
        }


def best(jobs, out, runs):
    """Each job's least wall and CPU seconds, taking turns."""
    times = [[] for _ in jobs]
    for _ in range(runs):
        for job, own in zip(jobs, times, strict=True):
            shutil.rmtree(out, ignore_errors=True)
            own.append(timed(job)[1:])
    return [tuple(map(min, zip(*own, strict=True))) for own in times]


def write_like_ingest(frame, out):
    frame.select(
        F.col("author").alias("user_id"),
        F.col("id").alias("post_id"),
        F.col("link_id").alias("thread_id"),
        F.lit(None).cast("string").alias("lang"),
        F.timestamp_seconds("created_utc").alias("created_at"),
        F.col("body").alias("text"),
    ).dropDuplicates(["user_id", "post_id"]).write.parquet(str(out))


def against_spark(spark, folder, count, runs):
    lines, table, out = folder / "comments.jsonl", folder / "comments.csv", folder / "out"
    names = [field.split()[0] for field in REDDIT_SCHEMA.split(",")]
    with open(lines, "w") as as_json, open(table, "w", newline="") as as_csv:
        writer = csv.writer(as_csv)
        writer.writerow(names)
        for n, comment in enumerate(comments(count)):
            as_json.write(json.dumps(comment, separators=(",", ":")) + "\n")
            if n < count // 4:
                writer.writerow([comment[name] for name in names])
    plain, parquet = folder / "plain.csv", folder / "plain.parquet"
    plain.write_bytes(table.read_bytes().replace(",".join(names).encode(), PLAIN_NAMES.encode(), 1))
    read = spark.read.schema(REDDIT_SCHEMA)
    read.json(str(lines)).toDF(*PLAIN_NAMES.split(",")).write.parquet(str(parquet))

    def from_csv(path):
        return read.csv(str(path), header=True, multiLine=True, escape='"')

    cases = [
        (f"{count:,} Reddit records, JSON Lines", lines, lambda: read.json(str(lines))),
        (f"{count // 4:,} Reddit records, CSV", table, lambda: from_csv(table)),
        (f"{count // 4:,} plain rows, CSV", plain, lambda: from_csv(plain)),
        (f"{count:,} plain rows, Parquet", parquet, lambda: spark.read.parquet(str(parquet)).toDF(*names)),
    ]
    print(
        "| Input | ingest, s (CPU s) | Spark's reader with a schema, s (CPU s) | Ratio |\n|---|---|---|---|"
    )
    for name, path, peer in cases:
        ours, theirs = best(
            [
                lambda path=path: sociolect.ingest(posts=path, out=out, spark=spark),
                lambda peer=peer: write_like_ingest(peer(), out),
            ],
            out,
            runs,
        )
        cells = [f"{wall:.1f} ({cpu:.1f})" for wall, cpu in (ours, theirs)]
        print(f"| {name} | {' | '.join(cells)} | {ours[0] / theirs[0]:.2f} ({ours[1] / theirs[1]:.2f}) |")
    return lines


def small_files(spark, folder, runs):
    authors = [path.read_bytes() for path in sorted((corpora() / "formats/pan17-xml").glob("*.xml"))]
    (folder / "xml").mkdir()
    for n in range(10_000):
        documents = authors[n % len(authors)].split(b"</document>")
        (folder / "xml" / f"{n}.xml").write_bytes(b"</document>".join([*documents[:10], documents[-1]]))
    out = folder / "out"
    [(wall, cpu)] = best([lambda: sociolect.ingest(posts=folder / "xml", out=out, spark=spark)], out, runs)
    print(f"| 10,000 XML files of 10 posts | {wall:.1f} ({cpu:.1f}) | | |")


def frames(folder, runs):
    """A caller's frame to the posts table, in this process."""
    table = pq.read_table(folder / "plain.parquet")
    print(f"\n| Frame of {len(table):,} rows | Two columns, s (CPU s) | With ids and times |\n|---|---|---|")
    for name, convert in {"Arrow": pa.table, "pandas": pa.Table.to_pandas, "Polars": pl.from_arrow}.items():
        given = [convert(table.select(["user_id", "text"])), convert(table)]
        jobs = [partial(frame_posts, frame, PostsOptions(posts="posts")) for frame in given]
        cells = [f"{wall:.2f} ({cpu:.2f})" for wall, cpu in best(jobs, folder / "out", runs)]
        print(f"| {name} | {' | '.join(cells)} |")


def memory(lines, folder):
    """The peak of a process that does what a task does with an archive. It grows only to fill the window."""
    print("\n| .zst | Window, MiB | Decompressed, MiB | Reader's peak memory, MiB |\n|---|---|---|---|")
    for window_log in (23, 31):
        for share in (10, 1):
            size = lines.stat().st_size // share
            settings = {zstd.CompressionParameter.window_log: window_log}
            archive = folder / "comments.zst"
            with open(lines, "rb") as source, zstd.open(archive, "wb", options=settings) as sink:
                while source.tell() < size:
                    sink.write(source.read(2**20) + source.readline())
            report = subprocess.run([sys.executable, "-c", STREAM, archive], capture_output=True, check=True)
            count, peak = map(int, report.stdout.split())
            print(f"| {count:,} records | {2**window_log >> 20:,} | {size >> 20:,} | {peak >> 10:,} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=2)
    given = parser.parse_args()
    spark = start("bench_ingest")
    with tempfile.TemporaryDirectory() as name:
        lines = against_spark(spark, Path(name), given.records, given.runs)
        small_files(spark, Path(name), given.runs)
        frames(Path(name), given.runs)
        memory(lines, Path(name))


if __name__ == "__main__":
    main()
