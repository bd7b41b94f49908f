"""Training an encoder on sampled authors, and filling its folder."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sociolect.encoder.architectures import WORDS
from sociolect.encoder.folder import HEAD_PARTS, Encoder
from sociolect.encoder.head import fit_head
from sociolect.encoder.inference.groups import sizes_of
from sociolect.encoder.spark.authors import (
    collect_projected,
    collect_texts,
    count_posts,
    first_authors,
    first_posts,
    measurable,
    measure_encoder,
    sum_moments,
)
from sociolect.encoder.spark.choice import describe
from sociolect.encoder.spark.embedding import announce_time
from sociolect.encoder.spark.finetuning import run_plan
from sociolect.encoder.spark.tasks import EncoderRef, share
from sociolect.encoder.tokens import TextTokenizer, load_tokenizer, readable
from sociolect.encoder.training.examples import Examples
from sociolect.encoder.training.plan import FineTuningPlan
from sociolect.encoder.training.saving import narrowed, save_encoder, write_card
from sociolect.encoder.training.vocabulary import add_style_tokens
from sociolect.errors import DataError, SettingsError
from sociolect.runtime.commit import beside
from sociolect.runtime.devices import place_tasks
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft
from sociolect.runtime.storage import Place, locate, scratch_folder
from sociolect.settings.devices import Device
from sociolect.settings.encoder import TRAINED_WINDOWS, EncoderOptions, EncoderTrainingOptions

_LEAST_AUTHORS = 3
# The sample for a head that further training starts from: its most authors, and its most posts in all.
_START_AUTHORS, _START_POSTS = 2000, 30_000
# The driver holds the posts that the character branch is trained on: no more than this.
_MOST_BRANCH_POSTS = 400_000
_LEAST_BRANCH_POSTS_EACH = 20


def write_trained(
    base: Encoder, authors: DataFrame, settings: EncoderTrainingOptions, options: EncoderOptions, draft: Draft
) -> None:
    """Train on some of the sampled `authors`, measure on others, and fill the draft."""
    spark = authors.sparkSession
    sharing = partial(share, spark, precision=options.precision, placement=place_tasks(spark, options.device))
    encoder = compact(base, settings)
    with draft.step("sampling authors"):
        training, held_out = _split(authors, settings, draft)
    if settings.method != "triplet":
        encoder = _with_head(encoder, training, settings, sharing(encoder), draft)
    if settings.method != "head":
        with draft.step("fine-tuning"):
            encoder = _fine_tuned(encoder, training, settings, options.device, draft)
    windows = options.windows or (TRAINED_WINDOWS if settings.has_characters else base.manifest.windows)
    encoder.manifest.model_copy(update={"windows": windows}).write(encoder.folder)
    encoder = Encoder(encoder.folder, encoder.name)

    scores = None
    if held_out is not None:
        with draft.step("measuring on held-out authors"):
            scores = measure_encoder(held_out, sharing(encoder))
        say(
            f"{draft.record['command']}: triplet accuracy {scores['triplet_accuracy_10']:.3f} with 10 anchors"
        )
    write_card(encoder, settings.method, draft.counts, scores)
    draft.record |= {**describe(encoder), "method": settings.method, "scores": scores}
    draft.folder.upload(encoder.folder)


def compact(base: Encoder, settings: EncoderTrainingOptions, windows: int = 1) -> Encoder:
    """The network alone, cut as the settings say."""
    layers = base.architecture.layers
    if (settings.layers or 0) > layers or settings.freeze_layers >= max(layers, 1):
        raise SettingsError(f"{base.name} has only {layers} layers. Lower --layers or --freeze-layers.")
    wants_mean = settings.method == "contrastive" or settings.layers is not None
    pooling = settings.pooling or ("mean" if wants_mean else base.manifest.pooling)
    if pooling == "cls" and not layers:
        raise SettingsError(
            f"{base.name} has no layers, so [CLS] is the same for every post. Use --pooling mean."
        )
    weights = narrowed(base, settings.hidden_units)
    return save_encoder(
        base, scratch_folder(), weights, layers=settings.layers, pooling=pooling, windows=windows
    )


def _split(
    authors: DataFrame, settings: EncoderTrainingOptions, draft: Draft
) -> tuple[DataFrame, DataFrame | None]:
    """The authors to train on, and those to measure on if there are enough."""
    count = min(settings.validation_authors, measurable(authors).count() // 5)
    held_out = first_authors(measurable(authors), count) if count >= 2 else None
    training = authors if held_out is None else authors.join(held_out, "user_id", "left_anti")
    training = first_posts(first_authors(training, settings.train_authors), settings.train_posts)
    trained_on, posts = count_posts(training)
    if settings.method == "head" and settings.characters and posts > _MOST_BRANCH_POSTS:
        each = max(_MOST_BRANCH_POSTS // trained_on, _LEAST_BRANCH_POSTS_EACH)
        training = first_posts(first_authors(training, _MOST_BRANCH_POSTS // each), each)
        trained_on, posts = count_posts(training)
    if trained_on < _LEAST_AUTHORS:
        raise DataError(
            f"Training needs at least {_LEAST_AUTHORS} authors with 2 different posts in "
            f"different threads, and there are {trained_on}. Give more posts by each author."
        )
    draft.counts.update(
        training_authors=trained_on, training_posts=posts, validation_authors=0 if held_out is None else count
    )
    return training, held_out


def _with_head(
    encoder: Encoder,
    authors: DataFrame,
    settings: EncoderTrainingOptions,
    shared: EncoderRef,
    draft: Draft,
) -> Encoder:
    """The encoder with a head, and with a character branch if it is to have one: trained, or for fine-tuning."""
    with draft.step("fitting the head"):
        is_final = settings.method == "head" and not settings.characters
        each = _START_POSTS // min(draft.counts["training_authors"], _START_AUTHORS)
        sample = authors if is_final else first_posts(first_authors(authors, _START_AUTHORS), each)
        if is_final:
            announce_time(sample, shared, draft.counts["training_posts"])
        head = fit_head(sum_moments(sample, shared), settings.dimensions)
    weights = encoder.weights() | dict(zip(HEAD_PARTS, head, strict=True))
    if not settings.characters:
        return save_encoder(encoder, scratch_folder(), weights)

    from sociolect.encoder.training.branch import fit_branch, new_branch  # They import torch.

    if settings.method == "contrastive":
        weights |= new_branch(head[1].shape[1], settings.dimensions, settings.seed)
        return save_encoder(encoder, scratch_folder(), weights)
    with draft.step("training the character branch"):
        announce_time(authors, shared, draft.counts["training_posts"])
        projected, texts = collect_projected(authors, shared, head)
        weights |= fit_branch(
            projected,
            texts.flatten(),
            sizes_of(texts),
            dimensions=settings.dimensions,
            max_tokens=encoder.manifest.max_tokens,
            most_steps=settings.steps,
            seed=settings.seed,
            # The branch trains in under a minute on a CPU, so a cluster's driver needs no GPU for it.
            device="cuda" if shared.placement.local_gpus else "cpu",
        )
    return save_encoder(encoder, scratch_folder(), weights)


def _fine_tuned(
    encoder: Encoder, authors: DataFrame, settings: EncoderTrainingOptions, device: Device, draft: Draft
) -> Encoder:
    texts = [readable(pa.array(posts), encoder.manifest) for posts in collect_texts(authors)]
    tokenizer, weights = load_tokenizer(encoder), encoder.weights() | encoder.head_weights()
    if settings.method == "contrastive" and not settings.freeze_layers:
        weights[WORDS] = add_style_tokens(tokenizer, weights[WORDS], (posts.to_pylist() for posts in texts))
    folder, joined = scratch_folder(), pa.concat_arrays(texts)
    tokens = TextTokenizer(tokenizer, encoder.manifest)(joined)
    Examples(joined, tokens, np.array([len(posts) for posts in texts])).save(folder)
    start = save_encoder(encoder, folder, weights, tokenizer=tokenizer)

    plan = _plan(
        locate(authors.sparkSession, draft.record["out"]),
        settings,
        f"{draft.record['fingerprint']}-{start.id}",
    )
    trained = save_encoder(
        start, scratch_folder(), run_plan(authors.sparkSession, folder, plan, settings.processes, device)
    )
    draft.checks.append(lambda: plan.checkpoint.unlink(missing_ok=True))
    return trained


def _plan(out: Place, settings: EncoderTrainingOptions, job: str) -> FineTuningPlan:
    """A checkpoint is named for its `job`, so that no other resumes from it."""
    if settings.checkpoints:
        checkpoint = Path(settings.checkpoints).absolute() / f"{job}.safetensors"
    elif out.is_local:
        checkpoint = Path(beside(out, f"checkpoint-{job}.safetensors").location)
    else:
        say("train-encoder: --out is not on a disk, so only with --checkpoints can a stopped run resume")
        checkpoint = scratch_folder() / f"{job}.safetensors"
    return FineTuningPlan(
        settings.method,
        settings.steps,
        *settings.step_settings,
        settings.freeze_layers,
        settings.seed,
        checkpoint,
        settings.checkpoint_steps,
    )
