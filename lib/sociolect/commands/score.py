"""`score`: the profiles table."""

from pyspark.sql import SparkSession

from sociolect.analysis.spark.scoring_job import likeness_check
from sociolect.encoder.spark.stored import open_embeddings
from sociolect.inputs.spark.posts import load_posts
from sociolect.planning.spark.forecast import Forecast
from sociolect.planning.spark.scoring import time_scoring
from sociolect.planning.spark.survey import survey_posts
from sociolect.runtime.publishing import Draft, publishes
from sociolect.settings.traits import ScoreSettings
from sociolect.traits.compatibility import check_encoder
from sociolect.traits.spark.features import warm_for_counting
from sociolect.traits.spark.profiles import write_profiles
from sociolect.traits.spark.stored import open_model


@publishes
def score(spark: SparkSession, settings: ScoreSettings, draft: Draft) -> None:
    """Write the profiles table."""
    model = open_model(spark, settings.model)
    warm_for_counting(spark, settings.lang)
    embeddings = open_embeddings(spark, settings.embeddings) if settings.embeddings else None
    posts = load_posts(spark, settings, draft)
    write_profiles(posts, model, embeddings, settings, settings.lang, draft, likeness_check(model))


def dry_run(spark: SparkSession, settings: ScoreSettings, forecast: Forecast) -> None:
    """Read the posts, and time scoring on samples of the users."""
    model = open_model(spark, settings.model)
    embeddings = open_embeddings(spark, settings.embeddings) if settings.embeddings else None
    check_encoder(model.manifest, embeddings.encoder_id if embeddings else None)
    time_scoring(survey_posts(spark, settings, forecast), model, settings, settings.lang, forecast)
