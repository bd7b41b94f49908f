"""The embed command."""

import time

from pyspark.sql import DataFrame, SparkSession

from sociolect.encoder.folder import Encoder
from sociolect.encoder.spark.choice import open_encoder
from sociolect.encoder.spark.embedding import write_embeddings
from sociolect.encoder.spark.stored import read_previous
from sociolect.inputs.spark.posts import load_posts
from sociolect.planning.spark.encoding import time_embedding
from sociolect.planning.spark.forecast import Forecast
from sociolect.planning.spark.survey import survey_posts
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft, publishes
from sociolect.runtime.storage import locate
from sociolect.settings.encoder import EmbedSettings


@publishes
def embed(spark: SparkSession, settings: EmbedSettings, draft: Draft) -> None:
    """Write the embeddings table."""
    posts = load_posts(spark, settings, draft)
    encoder = open_encoder(spark, settings, posts, settings.lang)
    if settings.encoder is None:
        say(
            "embed: this is plain DistilBERT, the paper's frozen baseline. An encoder trained on your posts tells "
            "authors apart far better, and is faster: run `train-encoder --layers 0`, then name it with --encoder"
        )
    previous = _previous(spark, settings, encoder)
    write_embeddings(posts, encoder, settings.precision, previous, draft, settings.level, settings.device)


def dry_run(spark: SparkSession, settings: EmbedSettings, forecast: Forecast) -> None:
    """Read the posts, and time the encoder on samples of them."""
    posts, started = survey_posts(spark, settings, forecast).posts, time.perf_counter()
    encoder = open_encoder(spark, settings, posts, settings.lang)
    forecast.steps["opening the encoder"] = round(time.perf_counter() - started, 1)
    time_embedding(posts, encoder, settings, _previous(spark, settings, encoder), settings.level, forecast)


def _previous(spark: SparkSession, settings: EmbedSettings, encoder: Encoder) -> DataFrame | None:
    if not settings.previous:
        return None
    return read_previous(locate(spark, settings.previous), locate(spark, settings.out), encoder.id)
