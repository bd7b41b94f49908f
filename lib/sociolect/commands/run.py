"""`run`: every stage, each written inside one folder that then moves into place as a whole."""

from collections.abc import Callable
from functools import partial

from pyspark.sql import DataFrame, SparkSession

from sociolect.encoder.folder import Encoder
from sociolect.encoder.spark.embedding import write_embeddings
from sociolect.encoder.spark.keeping import keep_encoder, kept_at_depth
from sociolect.encoder.spark.stored import Embeddings, open_embeddings, read_previous
from sociolect.errors import DataError
from sociolect.inputs.spark.labels import no_match, of_labelled_users
from sociolect.inputs.spark.posts import ID_KEY_ENTRY, write_posts
from sociolect.reporting.spark import report_page, write_card
from sociolect.runtime.parquet import read_table
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft, RunRecord, find_result, publishes, read_record
from sociolect.runtime.storage import Place, locate
from sociolect.settings.run import NO_ENCODER, RunSettings
from sociolect.tables import Labels
from sociolect.traits.compatibility import check_encoder
from sociolect.traits.fit.training import FEWEST_USERS
from sociolect.traits.spark.out_of_fold import check_out_of_fold, write_out_of_fold
from sociolect.traits.spark.pan import check_pan_targets
from sociolect.traits.spark.profiles import write_profiles
from sociolect.traits.spark.stored import StoredModel, open_model, upload_model
from sociolect.traits.spark.training import from_posts, training_labels, write_model
from sociolect.traits.storage.manifest import ENCODER

REPORT = "report.html"


@publishes
def run(spark: SparkSession, settings: RunSettings, draft: Draft) -> None:
    """Write the posts, the encoder, the embeddings, the model, the profiles and the report."""
    folder = draft.folder
    check_out_of_fold(spark, settings)
    model = open_model(spark, settings.model) if settings.model else None
    labels = training_labels(spark, settings.labels, settings) if settings.labels else None
    if settings.pan_answers:  # Now, not after hours of embedding.
        check_pan_targets(labels.targets if labels else model.manifest.targets if model else ())

    ingested = draft.part("posts", "ingest", partial(write_posts, spark, settings))
    draft.counts["posts"], draft.record[ID_KEY_ENTRY] = ingested["counts"]["posts"], ingested[ID_KEY_ENTRY]
    draft.record["reading"] = ingested.get("reading", [])
    if excluded := ingested["counts"].get("exclude_users"):
        draft.counts["exclude_users"] = excluded
    posts = read_table(folder / "posts", [], "posts")
    if labels:
        _check_enough_labelled(posts, labels)

    embeddings = None if settings.encoder == NO_ENCODER else _embed(posts, settings, model, draft)
    if model:
        upload_model(model.folder, model.manifest, folder / "model")
    elif labels:
        _stage(draft, "model", "train", partial(_train, posts, labels, embeddings, settings, draft))
        model = open_model(spark, str(folder / "model"))
    if model and embeddings:
        (folder / "model" / ENCODER).delete()  # A crash may have left a part of it.
        (folder / "model" / ENCODER).upload((folder / ENCODER).download())

    scoring = partial(write_profiles, posts, model, embeddings, settings, settings.lang)
    scored = _stage(draft, "profiles", "score", scoring)
    draft.record |= {
        key: scored[key] for key in scored.keys() & {"model_id", "encoder_id", "beats_baseline", "drift"}
    }
    draft.counts["users"] = scored["counts"]["users"]
    with draft.step("writing the report"):
        location = str(folder / "model") if model else None
        page = report_page(folder / "profiles", location, labels, draft.record, settings.title)
        (folder / REPORT).write_bytes(page)


def _stage(run: Draft, name: str, command: str, write: Callable[[Draft], None]) -> RunRecord:
    """Write a part that is made from the run's posts table, of which it keeps every row."""

    def write_from_posts(part: Draft) -> None:
        kept = run.counts["posts"]["kept"]
        part.counts["posts"] = {"in": kept, "kept": kept, "dropped": {}}
        part.record[ID_KEY_ENTRY] = run.record[ID_KEY_ENTRY]
        write(part)

    return run.part(name, command, write_from_posts)


def _train(
    posts: DataFrame,
    labels: Labels,
    embeddings: Embeddings | None,
    settings: RunSettings,
    run: Draft,
    part: Draft,
) -> None:
    data = from_posts(posts, labels, settings, settings.lang)
    manifest, out_of_fold = write_model(data, labels, embeddings, settings, part)
    write_card(manifest, part)
    write_out_of_fold(out_of_fold, manifest.model_id, settings, run)


def _check_enough_labelled(posts: DataFrame, labels: Labels) -> None:
    matched = of_labelled_users(posts, labels).select("user_id").distinct().count()
    if not matched:
        raise no_match(labels, posts)
    if matched < FEWEST_USERS:
        raise DataError(
            f"{labels.source}: only {matched} labelled users have posts, and a model needs {FEWEST_USERS}."
        )


def _embed(posts: DataFrame, settings: RunSettings, model: StoredModel | None, draft: Draft) -> Embeddings:
    """Keep the run's encoder in its folder, and embed the posts with it."""
    spark = posts.sparkSession
    out = locate(spark, draft.record["out"])
    previous = _previous_embeddings(settings, out)
    name = settings.encoder or _kept_encoder(spark, settings, [previous and previous.parent, out])
    if name and settings.layers is not None:
        name = kept_at_depth(spark, name, settings.layers, required=bool(model or previous))
    options = settings.model_copy(update={"encoder": name})
    keep = partial(keep_encoder, posts, options, settings.lang, layers=settings.layers)
    kept = _stage(draft, ENCODER, "keep-encoder", keep)
    encoder = Encoder((draft.folder / ENCODER).download(), kept["encoder"]["name"])
    if model:
        check_encoder(model.manifest, encoder.id)
    earlier = read_previous(previous, out, encoder.id) if previous else None
    write = partial(write_embeddings, posts, encoder, settings.precision, earlier, device=settings.device)
    _stage(draft, "embeddings", "embed", write)
    return open_embeddings(spark, str(draft.folder / "embeddings"))


def _previous_embeddings(settings: RunSettings, out: Place) -> Place | None:
    """The table that --previous means. It may name the run's own --out, which the first night lacks."""
    if not settings.previous:
        return None
    named_out = locate(out.spark, settings.out)
    if locate(out.spark, settings.previous) in (named_out, named_out / "embeddings"):
        return out / "embeddings" if (out / "embeddings").exists() else None
    return find_result(out.spark, settings.previous, "--previous", "embeddings")


def _kept_encoder(spark: SparkSession, settings: RunSettings, earlier_runs: list[Place | None]) -> str | None:
    """The encoder of the model, or else of an earlier run, so that embeddings stay in one space."""
    model = find_result(spark, settings.model, "--model", "model") if settings.model else None
    for folder in filter(None, [model, *earlier_runs]):
        if read_record(folder / ENCODER):
            say(f"reusing the encoder in {folder / ENCODER}")
            return str(folder / ENCODER)
    return None
