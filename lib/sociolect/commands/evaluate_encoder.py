"""The evaluate-encoder command."""

from typing import Any

from pyspark.sql import SparkSession

from sociolect.encoder.metrics import MEASURES, POSTS_AN_AUTHOR
from sociolect.encoder.spark.authors import authors_to_measure, measure_encoder
from sociolect.encoder.spark.choice import open_encoder
from sociolect.encoder.spark.tasks import share
from sociolect.errors import DataError
from sociolect.inputs.spark.posts import load_posts
from sociolect.runtime.devices import place_tasks
from sociolect.runtime.progress import say
from sociolect.settings.encoder import EvaluateEncoderSettings


def evaluate_encoder(spark: SparkSession, settings: EvaluateEncoderSettings) -> dict[str, Any]:
    """The encoder's scores on a sample of the posts' authors."""
    placement = place_tasks(spark, settings.device)
    posts = load_posts(spark, settings, None)
    encoder = open_encoder(spark, settings, posts, settings.lang)
    authors = authors_to_measure(posts, settings.authors, settings.seed).persist()
    try:
        if (count := authors.count()) < 2:
            raise DataError(
                f"{settings.posts}: measuring needs 2 authors with {POSTS_AN_AUTHOR} different posts, "
                f"each in another thread, and there are {count}. Give more posts by each author."
            )
        say(f"evaluate-encoder: embedding {count * POSTS_AN_AUTHOR:,} posts with {encoder.name}")
        return {
            "encoder_id": encoder.id,
            **measure_encoder(authors, share(spark, encoder, settings.precision, placement)),
        }
    finally:
        authors.unpersist()


def render(result: dict[str, Any]) -> str:
    width = max(map(len, MEASURES.values()))
    rows = [f"{title:<{width}}  {result[name]:.3f}" for name, title in MEASURES.items()]
    return "\n".join([f"Encoder {result['encoder_id']}, on {result['authors']:,} authors", *rows])
