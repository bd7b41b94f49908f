"""The embed command."""

from pyspark.sql import SparkSession

from sociolect.encoder.spark.choice import open_encoder
from sociolect.encoder.spark.embedding import write_embeddings
from sociolect.encoder.spark.stored import read_previous
from sociolect.inputs.spark.posts import load_posts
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
    previous = None
    if settings.previous:
        previous = read_previous(locate(spark, settings.previous), locate(spark, settings.out), encoder.id)
    write_embeddings(posts, encoder, settings.precision, previous, draft, settings.level, settings.device)
