"""`train`: a model for each language."""

from functools import partial

from pyspark.sql import SparkSession

from sociolect.encoder.spark.stored import open_embeddings
from sociolect.inputs.spark.posts import load_posts
from sociolect.planning.spark.forecast import Forecast
from sociolect.planning.spark.survey import survey_posts
from sociolect.planning.spark.training import time_training
from sociolect.reporting.spark import write_card
from sociolect.runtime.publishing import Draft, publishes
from sociolect.settings.traits import TrainSettings
from sociolect.traits.spark.features import warm_for_counting
from sociolect.traits.spark.out_of_fold import check_out_of_fold, write_out_of_fold
from sociolect.traits.spark.training import (
    from_features,
    from_posts,
    training_labels,
    write_model,
)


@publishes
def train(spark: SparkSession, settings: TrainSettings, draft: Draft) -> None:
    """Write a model folder."""
    check_out_of_fold(spark, settings)
    if not settings.features:
        warm_for_counting(spark, settings.lang)
    labels = training_labels(spark, settings.labels, settings)
    if settings.features:
        data = from_features(spark, settings.features, labels, settings)
    else:
        data = from_posts(load_posts(spark, settings, draft), labels, settings, settings.lang)
    embeddings = open_embeddings(spark, settings.embeddings) if settings.embeddings else None
    manifest, out_of_fold = write_model(data, labels, embeddings, settings, draft)
    write_card(manifest, draft)
    write_out_of_fold(out_of_fold, manifest.model_id, settings, draft)


def dry_run(spark: SparkSession, settings: TrainSettings, forecast: Forecast) -> None:
    """Read the posts, and time training on samples of the labelled users."""
    check_out_of_fold(spark, settings)
    labels = training_labels(spark, settings.labels, settings)
    embeddings = open_embeddings(spark, settings.embeddings) if settings.embeddings else None
    if settings.features:
        data_for = partial(from_features, spark, settings.features, settings=settings)
    else:
        posts = survey_posts(spark, settings, forecast).posts
        data_for = partial(from_posts, posts, options=settings, lang=settings.lang)
    time_training(data_for, labels, embeddings, settings, forecast)
