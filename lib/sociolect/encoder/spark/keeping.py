"""How `run` chooses or fits its encoder, once, and keeps it."""

import json

from pyspark.sql import DataFrame, SparkSession

from sociolect.encoder.architectures import read_architecture
from sociolect.encoder.folder import CONFIG, Encoder
from sociolect.encoder.spark.authors import count_posts, sample_authors
from sociolect.encoder.spark.choice import describe, open_encoder
from sociolect.encoder.spark.training import compact, write_trained
from sociolect.errors import SettingsError
from sociolect.runtime.devices import place_tasks
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft
from sociolect.runtime.storage import locate
from sociolect.settings.encoder import TRAINED_WINDOWS, EncoderOptions, EncoderTrainingOptions

# On tweets, a fit to even this few beats the frozen network by a wide margin.
LEAST_AUTHORS, LEAST_POSTS = 20, 500
# With one layer, more feed-forward units take 2.6 times as long and tell authors apart no better.
_COMPACT_UNITS = 256
# With the limit on the branch's posts, these bound the fit's cost whatever the corpus's size.
_FIT = EncoderTrainingOptions(method="head", steps=1000, validation_authors=200)


def keep_encoder(
    posts: DataFrame, settings: EncoderOptions, lang: str | None, draft: Draft, layers: int | None = None
) -> None:
    """Write a folder that `embed --encoder` needs no other flag for, and no hub.

    It holds the named encoder; or `layers` of the default one, trained if the posts have enough authors.
    """
    encoder = open_encoder(posts.sparkSession, settings, posts, lang)
    if settings.encoder is None:
        fit = _fit_settings(encoder, layers, place_tasks(posts.sparkSession, settings.device).has_gpus)
        authors = sample_authors(posts, fit.sampled_posts, fit.seed).persist()
        try:
            count, their_posts = count_posts(authors)
            if count >= LEAST_AUTHORS and their_posts >= LEAST_POSTS:
                write_trained(encoder, authors, fit, settings, draft)
                return
        finally:
            authors.unpersist()
        say(
            f"it stays untrained, which takes {LEAST_AUTHORS} authors of several posts and {LEAST_POSTS:,} posts: "
            f"there are {count:,} and {their_posts:,}"
        )
        encoder = compact(encoder, fit, settings.windows or TRAINED_WINDOWS)
    draft.record |= {**describe(encoder), "method": None, "scores": None}
    draft.folder.upload(encoder.folder)


def kept_at_depth(spark: SparkSession, kept: str, layers: int, required: bool) -> str | None:
    """The folder `kept` by an earlier run, if it has these `layers`; None if another is to be fitted.

    It is `required` where a model or earlier embeddings are in its space.
    """
    architecture = read_architecture(json.loads((locate(spark, kept) / CONFIG).read_bytes()))
    if architecture and architecture.layers == layers:
        return kept
    if required:
        raise SettingsError(
            f"--layers is {layers}, but --model or --previous needs the encoder in {kept}, which has another "
            "depth. Leave out --layers to keep that one."
        )
    say(f"that encoder does not have {layers} layers, so it is replaced")
    return None


def _fit_settings(base: Encoder, layers: int | None, has_gpus: bool) -> EncoderTrainingOptions:
    """Choose the depth, and say which it is and why."""
    whole = base.architecture.layers
    reason = "as --layers says"
    if layers is None:
        layers, reason = (
            (whole, "since there are GPUs") if has_gpus else (1, "to be quick on CPUs (see --layers)")
        )
    say(f"no encoder was named, so one is made from {layers} of the {whole} layers of {base.name}, {reason}")
    return _FIT.model_copy(update={"layers": layers, "hidden_units": _COMPACT_UNITS if layers == 1 else None})
