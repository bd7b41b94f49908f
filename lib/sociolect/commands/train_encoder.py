"""The train-encoder command."""

from pyspark.sql import SparkSession

from sociolect.encoder.spark.authors import sample_authors
from sociolect.encoder.spark.choice import open_encoder
from sociolect.encoder.spark.finetuning import check_processes
from sociolect.encoder.spark.training import write_trained
from sociolect.inputs.spark.posts import load_posts
from sociolect.runtime.publishing import Draft, publishes
from sociolect.settings.encoder import TrainEncoderSettings


@publishes
def train_encoder(spark: SparkSession, settings: TrainEncoderSettings, draft: Draft) -> None:
    """Write an encoder folder."""
    check_processes(spark, settings.processes, settings.device)
    posts = load_posts(spark, settings, draft)
    base = open_encoder(spark, settings, posts, settings.lang)
    authors = sample_authors(posts, settings.sampled_posts, settings.seed).persist()
    try:
        write_trained(base, authors, settings, settings, draft)
    finally:
        authors.unpersist()
