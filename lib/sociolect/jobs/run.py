"""`run`: every stage, each published inside one folder that then moves into place as a whole."""

import json
from collections.abc import Callable
from typing import Any

from pyspark.sql import SparkSession

from sociolect.bundle.manifest import ENCODER
from sociolect.errors import DataError, SettingsError
from sociolect.jobs.corpora import FEWEST_USERS
from sociolect.jobs.embed import embed
from sociolect.jobs.encoders import keep_encoder
from sociolect.jobs.ingest import ingest
from sociolect.jobs.labelled import no_match, of_labelled_users
from sociolect.jobs.pan import check_pan_targets
from sociolect.jobs.publishing import RECORD, Draft, Record, publishes, read_record
from sociolect.jobs.report import report_page
from sociolect.jobs.score import score
from sociolect.jobs.stored import StoredModel, find_result, open_model
from sociolect.jobs.train import train, training_labels
from sociolect.progress import say
from sociolect.settings.base import OutputOptions
from sociolect.settings.encoder import EmbedSettings, EncoderOptions, KeepEncoderSettings
from sociolect.settings.inputs import IngestSettings, PostsOptions, ReadingOptions
from sociolect.settings.run import NO_ENCODER, RunSettings
from sociolect.settings.traits import ProfileSettings, TrainSettings
from sociolect.spark.parquet import read_table
from sociolect.spark.storage import Place, locate

REPORT = "report.html"
Stage = Callable[..., Record]


@publishes
def run(spark: SparkSession, settings: RunSettings, draft: Draft) -> None:
    """Write the posts, the encoder, the embeddings, the model, the profiles and the report."""
    folder, records = draft.folder, {}
    stored = open_model(spark, settings.model) if settings.model else None
    labels = training_labels(spark, settings.labels, settings) if settings.labels else None
    if settings.pan_answers:  # Now, not after hours of embedding.
        check_pan_targets(labels.targets if labels else stored.manifest.targets if stored else ())

    def stage(job: Stage, cls: type[OutputOptions], name: str, **given: Any) -> Record:
        if name != "posts":
            given = _reading_ingested(folder / "posts") | given
        records[name] = job(spark, settings.for_stage(cls, out=str(folder / name), overwrite=True, **given))
        draft.record["timings"][name] = records[name]["timings"]["total"]
        return records[name]

    stage(ingest, IngestSettings, "posts")
    posts = read_table(folder / "posts", [], "posts")
    if labels:
        matched = of_labelled_users(posts, labels).select("user_id").distinct().count()
        if not matched:
            raise no_match(labels, posts)
        if matched < FEWEST_USERS:
            raise DataError(
                f"{labels.source}: only {matched} labelled users have posts, and a model needs {FEWEST_USERS}."
            )

    embeddings = None
    if settings.encoder != NO_ENCODER:
        _embed(spark, settings, stored, draft, stage)
        embeddings = str(folder / "embeddings")
    if stored:
        (folder / "model").upload(stored.folder)
    elif labels:
        stage(train, TrainSettings, "model", embeddings=embeddings)
    model = str(folder / "model") if stored or labels else None
    if model and embeddings:
        (folder / "model" / ENCODER).delete()  # A crash may have left a part of it.
        (folder / "model" / ENCODER).upload((folder / ENCODER).download())
    profiles = stage(score, ProfileSettings, "profiles", model=model, embeddings=embeddings)

    draft.record |= {
        key: profiles[key] for key in profiles.keys() & {"model_id", "encoder_id", "beats_baseline", "drift"}
    }
    draft.counts.update(posts=records["posts"]["counts"]["posts"], users=profiles["counts"]["users"])
    with draft.step("writing the report"):
        (folder / REPORT).write_bytes(
            report_page(folder / "profiles", model, labels, draft.record, settings.title)
        )
    _point_records_at_out(draft, records)


def _reading_ingested(posts: Place) -> dict[str, Any]:
    """The posts table has had its columns named and its rows chosen, so later stages do neither."""
    done = PostsOptions.model_fields.keys() - {*ReadingOptions.model_fields, "posts", "lang", "exclude_users"}
    return {name: PostsOptions.model_fields[name].default for name in done} | {"posts": str(posts)}


def _embed(
    spark: SparkSession, settings: RunSettings, stored: StoredModel | None, draft: Draft, stage: Stage
) -> None:
    out = locate(spark, draft.record["out"])
    previous = locate(spark, settings.previous) if settings.previous else None
    if previous and previous in (locate(spark, settings.out), locate(spark, settings.out) / "embeddings"):
        previous = out / "embeddings" if (out / "embeddings").exists() else None
    elif previous:
        previous = find_result(spark, str(previous), "--previous", "embeddings")

    encoder = settings.encoder or _kept_encoder(spark, settings, [previous and previous.parent, out])
    encoder_id = stage(keep_encoder, KeepEncoderSettings, ENCODER, encoder=encoder)["encoder_id"]
    if stored and stored.manifest.encoder_id not in (None, encoder_id):
        raise SettingsError(
            f"The model goes with the encoder {stored.manifest.encoder_id}, and this run's is {encoder_id}. "
            "Name the model's with --encoder, or leave out the encoder's flags if the model holds it."
        )
    # The kept folder holds the length, the cap and the tokenizer.
    own = dict.fromkeys(EncoderOptions.model_fields.keys() - {"precision"})
    own |= {"encoder": str(draft.folder / ENCODER), "previous": previous and str(previous)}
    stage(embed, EmbedSettings, "embeddings", **own)


def _kept_encoder(spark: SparkSession, settings: RunSettings, earlier_runs: list[Place | None]) -> str | None:
    """The encoder of the model, or else of an earlier run, so that embeddings stay in one space."""
    model = find_result(spark, settings.model, "--model", "model") if settings.model else None
    for folder in filter(None, [model, *earlier_runs]):
        if read_record(folder / ENCODER):
            say(f"reusing the encoder in {folder / ENCODER}")
            return str(folder / ENCODER)
    return None


def _point_records_at_out(draft: Draft, records: dict[str, Record]) -> None:
    """The stages' records name the draft's folder, which is about to get its lasting name."""
    now, then = (json.dumps(location)[1:-1] for location in (draft.folder.location, draft.record["out"]))
    for name, record in records.items():
        (draft.folder / name / RECORD).write_bytes(json.dumps(record, indent=2).replace(now, then).encode())
