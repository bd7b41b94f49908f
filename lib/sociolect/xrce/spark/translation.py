"""Translating posts on the executors."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sociolect.runtime.devices import Placement, task_cores
from sociolect.runtime.gpus import usable_device
from sociolect.runtime.jvm import Shipped
from sociolect.runtime.parquet import spark_schema
from sociolect.tables import POSTS
from sociolect.text.clean import decode_entities
from sociolect.text.spark.users import map_users
from sociolect.xrce.translation import loaded_translator, translate_texts

_POSTS_PER_TASK = 1000


def sample_posts(posts: DataFrame, cap: int | None) -> DataFrame:
    """At most `cap` posts of each user."""
    return map_users(posts, lambda users: users.posts, POSTS, cap) if cap else posts


def translate_posts(
    posts: DataFrame, count: int, model: Shipped, prompt: str, to: str, placement: Placement
) -> DataFrame:
    """The `count` posts in the language `to`.

    A model's rounding depends on its batch. So the texts alone decide which share a task, and a task sorts
    all of its texts into batches.
    """
    shared_out = posts.repartition(placement.tasks(math.ceil(count / _POSTS_PER_TASK)), "text")
    translated = shared_out.mapInArrow(partial(_translate, model, prompt, placement), spark_schema(POSTS))
    return translated.withColumn("lang", F.lit(to))


def _translate(
    model: Shipped, prompt: str, placement: Placement, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    import torch

    from sociolect.encoder.network import half_type

    if not (held := list(batches)):
        return
    torch.set_num_threads(task_cores())
    device = placement.device()
    # T5 models overflow in float16.
    dtype = "bfloat16" if half_type(usable_device(device)) == torch.bfloat16 else "float32"
    translate = partial(loaded_translator(model.path, device, dtype), prompt)
    posts = pa.concat_batches(held)
    texts = translate_texts(decode_entities(posts["text"]).to_pylist(), translate)
    yield posts.set_column(POSTS.names.index("text"), "text", pa.array(texts, pa.string()))
