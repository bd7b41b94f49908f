"""Embedding users or posts. Both are rows with a list of `texts`, whose vectors are averaged."""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import partial
from typing import Literal

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sociolect import tables
from sociolect.encoder.folder import Encoder
from sociolect.encoder.inference.groups import TEXT_LISTS, group_means
from sociolect.encoder.spark.choice import describe
from sociolect.encoder.spark.tasks import EncoderRef, share
from sociolect.runtime.devices import Placement, place_tasks
from sociolect.runtime.jvm import possible_slots, task_slots
from sociolect.runtime.parquet import write_table
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft
from sociolect.settings.devices import Device
from sociolect.settings.encoder import Precision

DIGEST = tables.column(
    "posts_digest", pa.string(), "A hash of the texts used, by which --previous finds changes"
)
USER_EMBEDDINGS = tables.EMBEDDINGS.append(DIGEST)
POST_EMBEDDINGS = USER_EMBEDDINGS.insert(1, tables.POSTS.field("post_id"))

_TASK_POSTS = 100_000
LEAST_TASK_POSTS = 2000
"""Fewer are not worth a new executor."""
_LONG_RUN_POSTS = 10_000
_PROBE_POSTS, _GPU_PROBE_POSTS = 200, 5000


def write_embeddings(
    posts: DataFrame,
    encoder: Encoder,
    precision: Precision,
    previous: DataFrame | None,
    draft: Draft,
    level: Literal["user", "post"] = "user",
    device: Device = "auto",
) -> None:
    """Fill the draft with the embeddings table, keeping the rows of `previous` whose posts have not changed."""
    placement = place_tasks(posts.sparkSession, device)
    draft.record |= {**describe(encoder), "device": "cuda" if placement.has_gpus else "cpu"}
    shared = share(posts.sparkSession, encoder, precision, placement)
    by_user = level == "user"
    rows = capped_texts(posts, encoder.manifest.embed_posts) if by_user else single_posts(posts)
    rows = with_earlier(with_digests(rows, shared), previous).persist()
    try:
        with draft.step("choosing posts"):
            new, size = F.col("embedding").isNull(), F.size("texts")
            total, reused, used, new_posts = rows.agg(
                F.count("*"), F.count("embedding"), F.sum(size), F.sum(F.when(new, size).otherwise(0))
            ).collect()[0]
        draft.counts.update(rows_out=total, rows_reused=reused, posts_used=used, posts_embedded=new_posts)
        with draft.step(f"embedding with {encoder.name}{' on GPUs' * placement.has_gpus}"):
            announce_time(rows.where(new), shared, new_posts or 0)
            write_table(embed_rows(rows, shared, new_posts), draft.folder)
    finally:
        rows.unpersist()


def capped_texts(posts: DataFrame, cap: int) -> DataFrame:
    """Each user's `texts`: the `cap` with the lowest hashes, sorted."""
    # Spark applies a limit on row_number before the shuffle too, so a prolific user skews nothing.
    rank = F.row_number().over(Window.partitionBy("user_id").orderBy(F.xxhash64("text"), "text"))
    kept = posts.select("user_id", "text", rank.alias("rank")).where(F.col("rank") <= cap)
    return kept.groupBy("user_id").agg(F.sort_array(F.collect_list("text")).alias("texts"))


def single_posts(posts: DataFrame) -> DataFrame:
    """Every post as a row of its own."""
    return posts.select("user_id", "post_id", F.array("text").alias("texts"))


def with_digests(rows: DataFrame, encoder: EncoderRef) -> DataFrame:
    """Add a hash of all that a row's embedding depends on."""
    content = F.to_json(F.struct(F.lit(f"{encoder.id} {encoder.precision}").alias("encoder"), "texts"))
    return rows.withColumn(DIGEST.name, F.sha2(content, 256).substr(1, 32))


def with_earlier(rows: DataFrame, previous: DataFrame | None) -> DataFrame:
    """Add the `embedding` that `previous` has for the same texts; null if it has none."""
    if previous is None:
        return rows.withColumn("embedding", F.lit(None).cast("array<float>"))
    known = previous.select(DIGEST.name, "embedding").dropDuplicates([DIGEST.name])
    return rows.join(known, DIGEST.name, "left")


def embed_rows(rows: DataFrame, encoder: EncoderRef, new_posts: int) -> DataFrame:
    """Fill in the missing embeddings, which take `new_posts` posts in all, and drop the texts."""

    @F.pandas_udf(T.ArrayType(T.FloatType()))  # type: ignore[call-overload]
    def mean_vector(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        for means in group_means(encoder.load(), (pa.array(batch, TEXT_LISTS) for batch in batches)):
            yield pd.Series(list(means))

    done = rows.where(F.col("embedding").isNotNull())
    if new_posts:
        missing = spread(rows.where(F.col("embedding").isNull()), new_posts, encoder.placement)
        done = done.unionByName(missing.withColumn("embedding", mean_vector("texts")))
    schema = POST_EMBEDDINGS if "post_id" in rows.columns else USER_EMBEDDINGS
    added = {"n_posts_used": F.size("texts").cast("long"), "encoder_id": F.lit(encoder.id)}
    return done.withColumns(added).select(schema.names)


def spread(rows: DataFrame, posts: int, placement: Placement) -> DataFrame:
    """Share rows out among whole waves of tasks, with equal posts together.

    Spark would size tasks by bytes, and give an hour of encoding to one core.
    """
    spark = rows.sparkSession
    slots = placement.tasks(max(task_slots(spark), min(possible_slots(spark), posts // LEAST_TASK_POSTS)))
    tasks = placement.tasks(slots * -(-posts // (slots * _TASK_POSTS)))
    if "post_id" not in rows.columns:
        return rows.repartition(tasks)
    return rows.repartition(tasks, F.xxhash64("texts")).sortWithinPartitions(F.xxhash64("texts"))


def announce_time(rows: DataFrame, encoder: EncoderRef, posts: int) -> None:
    """Say how long many `posts` will take, by timing a few in each task slot. This loads the encoder too."""
    if posts < _LONG_RUN_POSTS:
        return
    slots = encoder.placement.slots(rows.sparkSession)
    wanted = _GPU_PROBE_POSTS if encoder.placement.has_gpus else _PROBE_POSTS
    texts = [row[0] for row in rows.select(F.col("texts")[0]).limit(wanted).collect()]
    probes = rows.sparkSession.range(0, slots, 1, slots).mapInArrow(
        partial(_probe, encoder, texts), "rate double"
    )
    seconds = round(posts / sum(row.rate for row in probes.collect()))
    say(f"embedding {posts:,} posts will take about {timedelta(seconds=seconds)}")


def _probe(
    encoder: EncoderRef, texts: list[str], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    embedder = encoder.load()
    for _ in batches:
        embedder.embed(pa.array(texts[:16]))
        started = time.perf_counter()
        embedder.embed(pa.array(texts))
        yield pa.record_batch({"rate": [len(texts) / (time.perf_counter() - started)]})
