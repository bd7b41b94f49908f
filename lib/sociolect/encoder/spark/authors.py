"""Sampling authors, and what executors compute from them to fit and measure an encoder."""

import operator
from collections.abc import Iterable, Iterator
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from sociolect.encoder.head import Moments, moments, project
from sociolect.encoder.inference.groups import TEXT_LISTS, group_vectors, sizes_of
from sociolect.encoder.inference.reading import first_window
from sociolect.encoder.metrics import POSTS_AN_AUTHOR, measure
from sociolect.encoder.spark.tasks import EncoderRef
from sociolect.encoder.tokens import bounds
from sociolect.text.clean import clean_texts

# Each task sends the driver two square matrices.
_MOST_MOMENT_TASKS = 64
_COLLECTED_PARTS = 4


def sample_authors(posts: DataFrame, cap: int, seed: int) -> DataFrame:
    """Authors with 2 to `cap` `texts`, and a `draw` to order them by. Both orders are random.

    No two of an author's texts share a thread, or read the same once cleaned.
    """
    shuffled = [F.xxhash64("text", F.lit(seed)), F.col("text"), F.col("thread_id")]

    def rank(*by: str) -> Column:
        return F.row_number().over(Window.partitionBy("user_id", *by).orderBy(*shuffled))

    columns = "user_id string, thread_id string, text string, wording string"
    kept = (
        posts.select("user_id", "thread_id", "text").mapInArrow(_with_wording, columns).repartition("user_id")
    )
    kept = kept.withColumn("rank", rank("wording")).where("rank = 1")
    kept = kept.withColumn("rank", rank("thread_id")).where("rank = 1 OR thread_id IS NULL")
    kept = kept.withColumn("rank", rank()).where(F.col("rank") <= cap)
    authors = kept.groupBy("user_id").agg(
        F.sort_array(F.collect_list(F.struct("rank", "text")))["text"].alias("texts")
    )
    return authors.where(F.size("texts") >= 2).withColumn("draw", F.xxhash64("user_id", F.lit(seed)))


def measurable(authors: DataFrame) -> DataFrame:
    """The authors with enough posts to be measured on, with just that many."""
    return first_posts(authors.where(F.size("texts") >= POSTS_AN_AUTHOR), POSTS_AN_AUTHOR)


def authors_to_measure(posts: DataFrame, count: int, seed: int) -> DataFrame:
    """A random sample of the `measurable` authors of the posts."""
    return first_authors(measurable(sample_authors(posts, POSTS_AN_AUTHOR, seed)), count)


def first_posts(authors: DataFrame, count: int) -> DataFrame:
    return authors.withColumn("texts", F.slice("texts", 1, count))


def first_authors(authors: DataFrame, count: int) -> DataFrame:
    """Those with the most posts, and by their `draw` among equals."""
    return authors.orderBy(F.size("texts").desc(), "draw", "user_id").limit(count)


def count_posts(authors: DataFrame) -> tuple[int, int]:
    """The numbers of authors and of their posts."""
    count, posts = authors.agg(F.count("*"), F.sum(F.size("texts"))).collect()[0]
    return count, posts or 0


def collect_texts(authors: DataFrame) -> list[list[str]]:
    """Each author's texts, in an order that does not depend on partitions."""
    return [row.texts for row in authors.orderBy("draw", "user_id").select("texts").toLocalIterator()]


def sum_moments(authors: DataFrame, encoder: EncoderRef) -> Moments:
    """The statistics that a head is fitted from."""
    tasks = min(encoder.placement.slots(authors.sparkSession), _MOST_MOMENT_TASKS)
    columns = "authors long, posts long, means binary, between binary, within binary"
    parts = authors.select("texts").repartition(tasks).mapInArrow(partial(_sum_task, encoder), columns)
    return reduce(operator.add, (_read_moments(*row) for row in parts.collect()))


def collect_projected(
    authors: DataFrame, encoder: EncoderRef, head: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, pa.ListArray]:
    """Every post's float16 vector under the encoder and this head, and each author's posts as they were read.

    Their order does not depend on partitions.
    """
    spread = authors.select("texts").repartition(encoder.placement.slots(authors.sparkSession))
    rows = spread.mapInArrow(partial(_project_task, encoder, head), "texts array<string>, vectors binary")
    # One collect would exceed what Spark lets a small driver receive at once.
    parts = rows.repartition(_COLLECTED_PARTS).toLocalIterator(prefetchPartitions=True)
    texts, vectors = zip(*sorted(map(tuple, parts)), strict=True)
    matrix = np.frombuffer(b"".join(vectors), np.float16).reshape(-1, head[1].shape[1])
    return matrix, pa.array(texts, TEXT_LISTS)


def measure_encoder(authors: DataFrame, encoder: EncoderRef) -> dict[str, float]:
    """The encoder's scores on `measurable` authors."""
    spread = authors.select("texts").repartition(encoder.placement.slots(authors.sparkSession))
    rows = spread.mapInArrow(partial(_vectors_task, encoder), "vectors binary").collect()
    vectors = np.frombuffer(b"".join(sorted(row.vectors for row in rows)), np.float32)
    return measure(vectors.reshape(len(rows) * POSTS_AN_AUTHOR, -1))


def _with_wording(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield batch.append_column("wording", pc.utf8_lower(clean_texts(batch["text"])).cast(pa.string()))


def _sum_task(encoder: EncoderRef, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    total = None
    for vectors, groups in group_vectors(encoder.load(), (batch["texts"] for batch in batches)):
        sums = moments(vectors, sizes_of(groups))
        total = sums if total is None else total + sums
    if total:
        yield pa.record_batch(
            {
                name: [value if isinstance(value, int) else value.tobytes()]
                for name, value in vars(total).items()
            }
        )


def _read_moments(authors: int, posts: int, *arrays: bytes) -> Moments:
    means, between, within = (np.frombuffer(array) for array in arrays)
    return Moments(authors, posts, means, between.reshape(len(means), -1), within.reshape(len(means), -1))


def _vectors_task(encoder: EncoderRef, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for vectors, groups in group_vectors(encoder.load(), (batch["texts"] for batch in batches)):
        yield pa.record_batch({"vectors": _bytes_by_author(vectors, groups)})


def _project_task(
    encoder: EncoderRef, head: tuple[np.ndarray, np.ndarray], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    embedder = encoder.load()
    for vectors, groups in group_vectors(embedder, (batch["texts"] for batch in batches)):
        texts = first_window(groups.flatten(), embedder.manifest).cast(pa.string())
        yield pa.record_batch(
            {
                "texts": pa.ListArray.from_arrays(bounds(sizes_of(groups)), texts),
                "vectors": _bytes_by_author(project(vectors, *head).astype(np.float16), groups),
            }
        )


def _bytes_by_author(vectors: np.ndarray, groups: pa.ListArray) -> list[bytes]:
    return [part.tobytes() for part in np.split(vectors, bounds(sizes_of(groups))[1:-1])]
