"""`train`: a model for each language."""

from pyspark.sql import SparkSession

from sociolect.encoder.spark.stored import open_embeddings
from sociolect.inputs.spark.posts import load_posts
from sociolect.reporting.spark import write_card
from sociolect.runtime.publishing import Draft, publishes
from sociolect.settings.traits import TrainSettings
from sociolect.traits.spark.training import (
    count_posts,
    read_counts,
    training_labels,
    write_model,
)


@publishes
def train(spark: SparkSession, settings: TrainSettings, draft: Draft) -> None:
    """Write a model folder."""
    labels = training_labels(spark, settings.labels, settings)
    if settings.features:
        counts = read_counts(spark, settings.features, labels, settings)
    else:
        counts = count_posts(load_posts(spark, settings, draft), labels, settings, settings.lang)
    embeddings = open_embeddings(spark, settings.embeddings) if settings.embeddings else None
    write_card(write_model(counts, labels, embeddings, settings, draft), draft)
