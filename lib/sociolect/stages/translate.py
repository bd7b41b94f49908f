"""Translating posts on the executors."""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sociolect.spark.devices import task_cores, task_device
from sociolect.spark.jvm import Shipped, task_slots
from sociolect.spark.parquet import spark_schema
from sociolect.tables import POSTS
from sociolect.text.batches import whole_users
from sociolect.text.clean import decode_entities
from sociolect.text.translation import loaded_translator, translate_texts

_NO_CAP = 2**62
_TASKS_PER_SLOT = 4


def translate_posts(posts: DataFrame, model: Shipped, prompt: str, to: str, cap: int | None) -> DataFrame:
    """The posts in the language `to`, at most `cap` of each user."""
    # Left to itself, Spark would make one task of so little data.
    tasks = _TASKS_PER_SLOT * task_slots(posts.sparkSession)
    by_user = posts.select(POSTS.names).repartition(tasks, "user_id").sortWithinPartitions("user_id")
    translated = by_user.mapInArrow(partial(_translate, model, prompt, cap or _NO_CAP), spark_schema(POSTS))
    return translated.withColumn("lang", F.lit(to))


def _translate(
    model: Shipped, prompt: str, cap: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """A model's batch never mixes users, so its padding and rounding do not depend on partitions."""
    import torch

    torch.set_num_threads(task_cores())
    for users in whole_users(batches, cap):
        translate = partial(loaded_translator(model.path, task_device()), prompt)
        texts = decode_entities(users.posts["text"]).to_pylist()
        bounds = zip(users.starts[:-1], users.starts[1:], strict=True)
        translated = [text for start, end in bounds for text in translate_texts(texts[start:end], translate)]
        yield users.posts.set_column(POSTS.names.index("text"), "text", pa.array(translated, pa.string()))
