"""How `run` chooses or fits its encoder, once, and keeps it."""

from pyspark.sql import SparkSession

from sociolect.jobs.encoder_choice import describe, open_encoder
from sociolect.jobs.inputs import load_posts
from sociolect.jobs.publishing import Draft, publishes
from sociolect.jobs.train_encoder import write_trained
from sociolect.progress import say
from sociolect.settings.encoder import KeepEncoderSettings, TrainEncoderSettings
from sociolect.stages.authors import measurable, sample_authors

LEAST_AUTHORS = 200
# These bound the fit's cost, whatever the corpus's size.
_HEAD_SAMPLE = {"train_authors": 2000, "train_posts": 20, "validation_authors": 200}


@publishes
def keep_encoder(spark: SparkSession, settings: KeepEncoderSettings, draft: Draft) -> None:
    """Write a folder that `embed --encoder` needs no other flag for, and no hub.

    It holds the named encoder; or the default one, with a head if the posts have enough authors to fit one.
    """
    posts = load_posts(spark, settings, draft)
    encoder = open_encoder(spark, settings, posts, settings.lang)
    if settings.encoder is None:
        fitting = TrainEncoderSettings(**dict(settings), method="head", **_HEAD_SAMPLE)
        authors = sample_authors(posts, fitting.sampled_posts, fitting.seed).persist()
        try:
            if (count := measurable(authors).count()) >= LEAST_AUTHORS:
                say(f"no encoder was named, so a head for {encoder.name} is fitted to these posts and kept")
                write_trained(encoder, authors, fitting, draft)
                return
        finally:
            authors.unpersist()
        say(f"{encoder.name} is used as it is: a head needs {LEAST_AUTHORS} authors of 11 posts, not {count}")
    draft.record |= {**describe(encoder), "method": None, "scores": None}
    draft.folder.upload(encoder.folder)
