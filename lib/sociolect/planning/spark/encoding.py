"""How long fitting an encoder and embedding would take."""

import time
from typing import Literal

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sociolect.encoder.folder import Encoder
from sociolect.encoder.spark import embedding
from sociolect.encoder.spark.choice import open_encoder
from sociolect.encoder.spark.keeping import LEAST_AUTHORS, LEAST_POSTS, keep_encoder
from sociolect.encoder.spark.tasks import share
from sociolect.encoder.spark.training import _MOST_BRANCH_POSTS as MOST_BRANCH_POSTS
from sociolect.planning.extrapolation import Sample, extrapolate
from sociolect.planning.spark.forecast import Forecast
from sociolect.planning.spark.survey import Survey, discard
from sociolect.runtime.devices import place_tasks
from sociolect.runtime.progress import counted
from sociolect.runtime.publishing import Draft
from sociolect.settings.encoder import EmbedOptions, EncoderTrainingOptions
from sociolect.settings.run import RunSettings

_ENOUGH_SECONDS, _ENOUGH_SECONDS_OF_FITTING = 4.0, 8.0


def time_embedding(
    posts: DataFrame,
    encoder: Encoder,
    settings: EmbedOptions,
    previous: DataFrame | None,
    level: Literal["user", "post"],
    forecast: Forecast,
) -> None:
    """The time follows the number of posts, among those that `previous` lacks."""
    started, placement = time.perf_counter(), place_tasks(forecast.spark, settings.device)
    shared = share(forecast.spark, encoder, settings.precision, placement)
    rows = (
        embedding.capped_texts(posts, encoder.manifest.embed_posts)
        if level == "user"
        else embedding.single_posts(posts)
    )
    rows = embedding.with_earlier(embedding.with_digests(rows, shared), previous)
    new = forecast.kept(rows.where(F.col("embedding").isNull()))
    n_rows, n_posts = _size(new)
    forecast.steps["choosing posts to embed"] = round(time.perf_counter() - started, 1)
    forecast.counts["posts_to_embed"] = n_posts

    def sample_of(count: int) -> Sample:
        some = forecast.kept(new.orderBy(embedding.DIGEST.name).limit(count))
        theirs = _size(some)[1]
        return Sample(theirs / n_posts, lambda: discard(embedding.embed_rows(some, shared, theirs)))

    if n_posts:
        forecast.add(
            f"embedding {counted(n_posts, 'post')} with {encoder.name}{' on GPUs' * placement.has_gpus}",
            lambda: extrapolate(sample_of, placement.slots(forecast.spark), n_rows, _ENOUGH_SECONDS),
        )


def _size(rows: DataFrame) -> tuple[int, int]:
    """The numbers of rows and of their posts."""
    n_rows, n_posts = rows.agg(F.count("*"), F.sum(F.size("texts"))).collect()[0]
    return n_rows, n_posts or 0


def time_keeping_encoder(survey: Survey, settings: RunSettings, forecast: Forecast) -> Encoder:
    """The encoder that `run` would use, or one of its size that is fitted to a sample."""
    if settings.encoder:
        started = time.perf_counter()
        encoder = open_encoder(forecast.spark, settings, survey.posts, settings.lang)
        forecast.steps["opening the encoder"] = round(time.perf_counter() - started, 1)
        return encoder
    drafts: list[Draft] = []

    def fit(users: DataFrame) -> None:
        drafts.append(forecast.scratch_draft())
        keep_encoder(survey.posts_of(users), settings, settings.lang, drafts[-1], settings.layers)

    def sample_of(count: int) -> Sample:
        users = forecast.kept(survey.first_users(count))
        return Sample(count / n_users, lambda: fit(users))

    # The fit takes so many posts of each author, and so many in all, however many there are.
    each = F.least("n_posts", F.lit(EncoderTrainingOptions().train_posts))
    mean_posts = survey.sizes.agg(F.avg(each)).collect()[0][0]
    n_users = min(survey.n_users, round(MOST_BRANCH_POSTS / mean_posts))
    fewest = 2 * max(LEAST_AUTHORS, round(LEAST_POSTS / mean_posts))
    forecast.add(
        "fitting an encoder", lambda: extrapolate(sample_of, fewest, n_users, _ENOUGH_SECONDS_OF_FITTING)
    )
    return Encoder(drafts[-1].folder.download(), drafts[-1].record["encoder"]["name"])
