"""The embed command."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.errors import SettingsError
from sociolect.jobs.encoder_choice import describe, open_encoder
from sociolect.jobs.inputs import load_posts
from sociolect.jobs.publishing import Draft, publishes
from sociolect.settings.encoder import EmbedSettings
from sociolect.spark.parquet import read_table, write_table
from sociolect.spark.storage import locate
from sociolect.stages.embed import (
    USER_EMBEDDINGS,
    announce_time,
    embed_rows,
    sample_users,
    single_posts,
    with_digests,
    with_earlier,
)
from sociolect.stages.embed_tasks import share


@publishes
def embed(spark: SparkSession, settings: EmbedSettings, draft: Draft) -> None:
    """Write the embeddings table."""
    posts = load_posts(spark, settings, draft)
    encoder = open_encoder(spark, settings, posts, settings.lang)
    draft.record |= describe(encoder)
    previous = _read_previous(spark, settings, encoder.id)
    shared = share(spark, encoder, settings.precision)

    by_user = settings.level == "user"
    rows = sample_users(posts, encoder.manifest.embed_posts) if by_user else single_posts(posts)
    rows = with_earlier(with_digests(rows, shared), previous).persist()
    try:
        with draft.step("choosing posts"):
            new, size = F.col("embedding").isNull(), F.size("texts")
            total, reused, used, new_posts = rows.agg(
                F.count("*"), F.count("embedding"), F.sum(size), F.sum(F.when(new, size).otherwise(0))
            ).collect()[0]
        draft.counts.update(rows_out=total, rows_reused=reused, posts_used=used, posts_embedded=new_posts)
        with draft.step(f"embedding with {encoder.name}"):
            announce_time(rows.where(new), shared, new_posts or 0)
            write_table(embed_rows(rows, shared, new_posts), draft.folder)
    finally:
        rows.unpersist()


def _read_previous(spark: SparkSession, settings: EmbedSettings, encoder_id: str) -> DataFrame | None:
    if settings.previous is None:
        return None
    place = locate(spark, settings.previous)
    if not place.exists():
        if place == locate(spark, settings.out):  # A nightly job's first night.
            return None
        raise SettingsError(f"--previous {place} does not exist. Leave it out to embed everyone.")
    previous = read_table(place, USER_EMBEDDINGS.names, "embeddings")
    if other := previous.where(F.col("encoder_id") != encoder_id).select("encoder_id").first():
        raise SettingsError(
            f"--previous {place} is from the encoder {other[0]}, and this job's is {encoder_id}. Use the "
            "same --encoder, --max-tokens and --embed-posts, or leave out --previous to embed everyone anew."
        )
    return previous
