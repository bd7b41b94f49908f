"""Training an encoder on sampled authors, and filling its folder."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sociolect.encoder.folder import HEAD_PARTS, WORDS, Encoder
from sociolect.encoder.head import fit_head
from sociolect.encoder.spark.authors import (
    collect_texts,
    first_authors,
    first_posts,
    measurable,
    measure_encoder,
    sum_moments,
)
from sociolect.encoder.spark.choice import describe
from sociolect.encoder.spark.embedding import announce_time
from sociolect.encoder.spark.finetuning import run_plan
from sociolect.encoder.spark.tasks import share
from sociolect.encoder.tokens import load_tokenizer, readable, tokenize
from sociolect.encoder.training.examples import Examples
from sociolect.encoder.training.plan import Plan
from sociolect.encoder.training.saving import narrowed, save_encoder, write_card
from sociolect.encoder.training.vocabulary import add_style_tokens
from sociolect.errors import DataError, SettingsError
from sociolect.runtime.commit import beside
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft
from sociolect.runtime.storage import Place, locate, scratch_folder
from sociolect.settings.encoder import EncoderTrainingOptions, Precision

_LEAST_AUTHORS = 3
# The sample for the head that contrastive fine-tuning starts from.
_START_AUTHORS, _START_POSTS = 2000, 12


def write_trained(
    base: Encoder, authors: DataFrame, settings: EncoderTrainingOptions, precision: Precision, draft: Draft
) -> None:
    """Train on some of the sampled `authors`, measure on others, and fill the draft."""
    spark, layers = authors.sparkSession, base.config["n_layers"]
    if (settings.layers or 0) > layers or settings.freeze_layers >= layers:
        raise SettingsError(f"{base.name} has only {layers} layers. Lower --layers or --freeze-layers.")
    with draft.step("sampling authors"):
        training, held_out = _split(authors, settings, draft)
    pooling = settings.pooling or ("mean" if settings.method == "contrastive" or settings.layers else "cls")
    weights = narrowed(base, settings.hidden_units)
    encoder = save_encoder(base, scratch_folder(), weights, layers=settings.layers, pooling=pooling)

    if settings.method != "triplet":
        with draft.step("fitting the head"):
            sample = training
            if settings.method == "contrastive":
                sample = first_posts(first_authors(training, _START_AUTHORS), _START_POSTS)
            encoder = _with_head(encoder, sample, settings.dimensions, precision)
    if settings.method != "head":
        with draft.step("fine-tuning"):
            encoder = _fine_tuned(encoder, training, settings, draft)

    scores = None
    if held_out is not None:
        with draft.step("measuring on held-out authors"):
            scores = measure_encoder(held_out, share(spark, encoder, precision))
        say(
            f"{draft.record['command']}: triplet accuracy {scores['triplet_accuracy_10']:.3f} with 10 anchors"
        )
    write_card(encoder, settings.method, draft.counts, scores)
    draft.record |= {**describe(encoder), "method": settings.method, "scores": scores}
    draft.folder.upload(encoder.folder)


def _split(
    authors: DataFrame, settings: EncoderTrainingOptions, draft: Draft
) -> tuple[DataFrame, DataFrame | None]:
    """The authors to train on, and those to measure on if there are enough."""
    count = min(settings.validation_authors, measurable(authors).count() // 5)
    held_out = first_authors(measurable(authors), count) if count >= 2 else None
    training = authors if held_out is None else authors.join(held_out, "user_id", "left_anti")
    training = first_posts(first_authors(training, settings.train_authors), settings.train_posts)
    trained_on, posts = training.agg(F.count("*"), F.sum(F.size("texts"))).collect()[0]
    if trained_on < _LEAST_AUTHORS:
        raise DataError(
            f"Training needs at least {_LEAST_AUTHORS} authors with 2 different posts in "
            f"different threads, and there are {trained_on}. Give more posts by each author."
        )
    draft.counts.update(
        training_authors=trained_on, training_posts=posts, validation_authors=0 if held_out is None else count
    )
    return training, held_out


def _with_head(encoder: Encoder, authors: DataFrame, dimensions: int, precision: Precision) -> Encoder:
    shared = share(authors.sparkSession, encoder, precision)
    announce_time(authors, shared, authors.agg(F.sum(F.size("texts"))).collect()[0][0])
    head = dict(zip(HEAD_PARTS, fit_head(sum_moments(authors, shared), dimensions), strict=True))
    return save_encoder(encoder, scratch_folder(), encoder.weights() | head)


def _fine_tuned(
    encoder: Encoder, authors: DataFrame, settings: EncoderTrainingOptions, draft: Draft
) -> Encoder:
    texts = [readable(pa.array(posts), encoder.manifest) for posts in collect_texts(authors)]
    tokenizer = load_tokenizer(encoder)
    weights = encoder.weights() | dict(zip(HEAD_PARTS, encoder.head() or (), strict=False))
    if settings.method == "contrastive" and not settings.freeze_layers:
        weights[WORDS] = add_style_tokens(tokenizer, weights[WORDS], (posts.to_pylist() for posts in texts))
    folder = scratch_folder()
    Examples(tokenize(pa.concat_arrays(texts), tokenizer), np.array([len(posts) for posts in texts])).save(
        folder
    )
    start = save_encoder(encoder, folder, weights, tokenizer=tokenizer)

    plan = _plan(
        locate(authors.sparkSession, draft.record["out"]),
        settings,
        f"{draft.record['fingerprint']}-{start.id}",
    )
    trained = save_encoder(
        start, scratch_folder(), run_plan(authors.sparkSession, folder, plan, settings.processes)
    )
    draft.checks.append(lambda: plan.checkpoint.unlink(missing_ok=True))
    return trained


def _plan(out: Place, settings: EncoderTrainingOptions, job: str) -> Plan:
    """A checkpoint is named for its `job`, so that no other resumes from it."""
    if settings.checkpoints:
        checkpoint = Path(settings.checkpoints).absolute() / f"{job}.safetensors"
    elif out.is_local:
        checkpoint = Path(beside(out, f"checkpoint-{job}.safetensors").location)
    else:
        say("train-encoder: --out is not on a disk, so only with --checkpoints can a stopped run resume")
        checkpoint = scratch_folder() / f"{job}.safetensors"
    return Plan(
        settings.method,
        settings.steps,
        *settings.step_settings,
        settings.freeze_layers,
        settings.seed,
        checkpoint,
        settings.checkpoint_steps,
    )
