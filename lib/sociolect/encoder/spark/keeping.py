"""How `run` chooses or fits its encoder, once, and keeps it."""

from pyspark.sql import DataFrame

from sociolect.encoder.spark.authors import measurable, sample_authors
from sociolect.encoder.spark.choice import describe, open_encoder
from sociolect.encoder.spark.training import write_trained
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft
from sociolect.settings.encoder import EncoderOptions, EncoderTrainingOptions

LEAST_AUTHORS = 200
# These bound the fit's cost, whatever the corpus's size.
_HEAD = EncoderTrainingOptions(method="head", train_authors=2000, train_posts=20, validation_authors=200)


def keep_encoder(posts: DataFrame, settings: EncoderOptions, lang: str | None, draft: Draft) -> None:
    """Write a folder that `embed --encoder` needs no other flag for, and no hub.

    It holds the named encoder; or the default one, with a head if the posts have enough authors to fit one.
    """
    encoder = open_encoder(posts.sparkSession, settings, posts, lang)
    if settings.encoder is None:
        authors = sample_authors(posts, _HEAD.sampled_posts, _HEAD.seed).persist()
        try:
            if (count := measurable(authors).count()) >= LEAST_AUTHORS:
                say(f"no encoder was named, so a head for {encoder.name} is fitted to these posts and kept")
                write_trained(encoder, authors, _HEAD, settings.precision, draft)
                return
        finally:
            authors.unpersist()
        say(f"{encoder.name} is used as it is: a head needs {LEAST_AUTHORS} authors of 11 posts, not {count}")
    draft.record |= {**describe(encoder), "method": None, "scores": None}
    draft.folder.upload(encoder.folder)
