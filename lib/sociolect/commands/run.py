"""`run`: every stage, each written inside one folder that then moves into place as a whole.

Embedding takes the longest, so all that can fail comes before it. Each stage is known by what it depends on, so
that a retry keeps it even if a gate, or a setting of a later stage, was changed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pyspark.sql import DataFrame, SparkSession

from sociolect.encoder.folder import Encoder
from sociolect.encoder.spark.embedding import USER_EMBEDDINGS, write_embeddings
from sociolect.encoder.spark.keeping import keep_encoder, kept_at_depth
from sociolect.encoder.spark.stored import Embeddings, open_embeddings, read_previous
from sociolect.errors import DataError
from sociolect.inputs.spark.labels import no_match, of_labelled_users
from sociolect.inputs.spark.posts import ID_KEY_ENTRY, write_posts
from sociolect.planning.spark.encoding import time_embedding, time_keeping_encoder
from sociolect.planning.spark.forecast import Forecast
from sociolect.planning.spark.scoring import time_scoring
from sociolect.planning.spark.survey import survey_posts
from sociolect.planning.spark.training import time_training
from sociolect.reporting.spark import report_page, write_card
from sociolect.runtime.parquet import read_table, spark_schema
from sociolect.runtime.progress import counted, say
from sociolect.runtime.publishing import Draft, RunRecord, find_result, publishes, read_record
from sociolect.runtime.storage import Place, locate
from sociolect.settings.encoder import EncoderOptions
from sociolect.settings.inputs import PostsOptions
from sociolect.settings.run import NO_ENCODER, RunSettings
from sociolect.settings.traits import LearningOptions
from sociolect.tables import Labels
from sociolect.traits.compatibility import check_encoder
from sociolect.traits.fit.training import FEWEST_USERS
from sociolect.traits.spark.features import warm_for_counting
from sociolect.traits.spark.out_of_fold import check_out_of_fold, write_out_of_fold
from sociolect.traits.spark.pan import check_pan_targets
from sociolect.traits.spark.profiles import check_gates, write_profiles
from sociolect.traits.spark.stored import StoredModel, open_model, upload_model
from sociolect.traits.spark.training import from_posts, training_labels, write_model
from sociolect.traits.storage.manifest import ENCODER

REPORT = "report.html"
_LABELLED = "labelled-embeddings"
"""What a fused model is trained on. It is removed once everyone is embedded."""


@publishes
def run(spark: SparkSession, settings: RunSettings, draft: Draft) -> None:
    """Write the posts, the encoder, the model, the embeddings, the profiles and the report."""
    folder = draft.folder
    _clear_leftovers(settings, draft)
    if not (settings.labels and read_record(folder / "model")):  # Or the table is this run's own.
        check_out_of_fold(spark, settings)
    warm_for_counting(spark, settings.lang)
    model, labels = _model_and_labels(spark, settings)
    stages = _Stages(settings, draft, _ingest(spark, settings, draft))
    if labels:
        _check_enough_labelled(stages.posts, labels)

    encoder = earlier = None
    if settings.encoder != NO_ENCODER:
        encoder, earlier = stages.keep_encoder(model)
    if model:
        upload_model(model.folder, model.manifest, folder / "model")
    elif labels:
        model = stages.train(labels, encoder, earlier)
    embeddings = None
    if encoder:
        if settings.min_scored or settings.max_drift is not None:
            say("run: checking the gates before embedding")
        check_gates(stages.posts, model, settings, settings.lang, draft.record[ID_KEY_ENTRY])
        embeddings = stages.embed_everyone(encoder, earlier)
    if model and embeddings:
        (folder / "model" / ENCODER).delete()  # A crash may have left a part of it.
        (folder / "model" / ENCODER).upload((folder / ENCODER).download())

    stages.score(model, embeddings)
    with draft.step("writing the report"):
        location = str(folder / "model") if model else None
        page = report_page(folder / "profiles", location, labels, draft.record, settings.title)
        (folder / REPORT).write_bytes(page)
    (folder / _LABELLED).delete()


def dry_run(spark: SparkSession, settings: RunSettings, forecast: Forecast) -> None:
    """Time the same stages on samples."""
    check_out_of_fold(spark, settings)
    model, labels = _model_and_labels(spark, settings)
    survey = survey_posts(spark, settings, forecast)
    if labels:
        _check_enough_labelled(survey.posts, labels)
    encoder = earlier = None
    if settings.encoder != NO_ENCODER:
        out = locate(spark, forecast.out)
        options, previous = _encoder_options(settings, out)
        encoder = time_keeping_encoder(survey, options, forecast)
        if model:
            check_encoder(model.manifest, encoder.id)
        earlier = read_previous(previous, out, encoder.id) if previous else None
    if labels:  # Embeddings add little to the time of a fit.
        unfused = (
            settings.model_copy(update={"recipe": "default"}) if settings.recipe == "fused" else settings
        )
        training = partial(from_posts, survey.posts, options=unfused, lang=settings.lang)
        model = time_training(training, labels, None, unfused, forecast)
    if encoder:
        time_embedding(survey.posts, encoder, settings, earlier, "user", forecast)
    has_gates = encoder is not None and (settings.min_scored > 0 or settings.max_drift is not None)
    time_scoring(survey, model, settings, settings.lang, forecast, passes=1 + has_gates)


def _model_and_labels(spark: SparkSession, settings: RunSettings) -> tuple[StoredModel | None, Labels | None]:
    model = open_model(spark, settings.model) if settings.model else None
    labels = training_labels(spark, settings.labels, settings) if settings.labels else None
    if settings.pan_answers:
        check_pan_targets(labels.targets if labels else model.manifest.targets if model else ())
    return model, labels


def _clear_leftovers(settings: RunSettings, draft: Draft) -> None:
    """Remove what an earlier attempt wrote and this one has no stage for, so that it is not published."""
    wanted = {"posts", "profiles"}
    if settings.encoder != NO_ENCODER:
        wanted |= {ENCODER, "embeddings"}
    if settings.labels:
        wanted |= {"model", _out_of_fold_part(settings, draft)}
    if settings.recipe == "fused":
        wanted.add(_LABELLED)
    for name in set(draft.folder.children() if draft.folder.exists() else ()) - wanted:
        (draft.folder / name).delete()


def _out_of_fold_part(settings: RunSettings, draft: Draft) -> str:
    """The subfolder that holds --out-of-fold; empty if it is not inside the result."""
    spark = draft.folder.spark
    table, inside = locate(spark, settings.out_of_fold or settings.out), f"{locate(spark, settings.out)}/"
    return table.location.removeprefix(inside).partition("/")[0] if table.location.startswith(inside) else ""


def _ingest(spark: SparkSession, settings: RunSettings, draft: Draft) -> DataFrame:
    write = partial(write_posts, spark, settings)
    ingested = draft.part("posts", "ingest", write, draft.fingerprint_of(PostsOptions.model_fields))
    draft.counts["posts"], draft.record[ID_KEY_ENTRY] = ingested["counts"]["posts"], ingested[ID_KEY_ENTRY]
    draft.record["reading"] = ingested.get("reading", [])
    if excluded := ingested["counts"].get("exclude_users"):
        draft.counts["exclude_users"] = excluded
    return read_table(draft.folder / "posts", [], "posts")


@dataclass(frozen=True)
class _Stages:
    """The stages that are made from the run's posts table."""

    settings: RunSettings
    run: Draft
    posts: DataFrame

    def keep_encoder(self, model: StoredModel | None) -> tuple[Encoder, DataFrame | None]:
        """The run's encoder, and any --previous embeddings, which are checked to be of it."""
        spark, settings = self.posts.sparkSession, self.settings
        out = locate(spark, self.run.record["out"])
        options, previous = _encoder_options(settings, out)
        keep = partial(keep_encoder, self.posts, options, settings.lang, layers=settings.layers)
        source = (read_record(locate(spark, options.encoder)) if options.encoder else None) or {}
        depends_on = [*EncoderOptions.model_fields, "layers"]
        kept = self._write(ENCODER, "keep-encoder", keep, depends_on, source.get("encoder_id"))
        encoder = Encoder((self.run.folder / ENCODER).download(), kept["encoder"]["name"])
        if model:
            check_encoder(model.manifest, encoder.id)
        return encoder, read_previous(previous, out, encoder.id) if previous else None

    def train(self, labels: Labels, encoder: Encoder | None, earlier: DataFrame | None) -> StoredModel:
        """Only a fused model learns from embeddings, and only from those of the labelled users."""
        spark, settings = self.posts.sparkSession, self.settings
        depends_on, embeddings = [*LearningOptions.model_fields, "labels"], None
        if encoder and settings.recipe == "fused":
            theirs = of_labelled_users(self.posts, labels)
            embeddings = self._embed(_LABELLED, theirs, encoder, earlier, depends_on)
            depends_on += ["precision", "device"]
        elif encoder:
            embeddings = Embeddings(spark.createDataFrame([], spark_schema(USER_EMBEDDINGS)), encoder.id)

        def write(part: Draft) -> None:
            check_out_of_fold(spark, settings)
            if name := _out_of_fold_part(settings, self.run):  # That of an earlier attempt's model.
                (self.run.folder / name).delete()
            data = from_posts(self.posts, labels, settings, settings.lang)
            manifest, out_of_fold = write_model(data, labels, embeddings, settings, part)
            write_card(manifest, part)
            write_out_of_fold(out_of_fold, manifest.model_id, settings, self.run)

        self._write("model", "train", write, depends_on, encoder and encoder.id)
        return open_model(spark, str(self.run.folder / "model"))

    def embed_everyone(self, encoder: Encoder, earlier: DataFrame | None) -> Embeddings:
        if read_record(self.run.folder / _LABELLED):
            labelled = read_table(self.run.folder / _LABELLED, USER_EMBEDDINGS.names, "embeddings")
            earlier = labelled if earlier is None else labelled.unionByName(earlier, allowMissingColumns=True)
        return self._embed("embeddings", self.posts, encoder, earlier, [])

    def score(self, model: StoredModel | None, embeddings: Embeddings | None) -> None:
        write = partial(write_profiles, self.posts, model, embeddings, self.settings, self.settings.lang)
        sources = model and model.manifest.model_id, embeddings and embeddings.encoder_id
        scored = self._write("profiles", "score", write, [], self.run.record["fingerprint"], *sources)
        shown = scored.keys() & {"model_id", "encoder_id", "beats_baseline", "drift"}
        self.run.record |= {key: scored[key] for key in shown}
        self.run.counts["users"] = scored["counts"]["users"]

    def _embed(
        self, name: str, posts: DataFrame, encoder: Encoder, earlier: DataFrame | None, depends_on: list[str]
    ) -> Embeddings:
        precision, device = self.settings.precision, self.settings.device
        write = partial(write_embeddings, posts, encoder, precision, earlier, device=device)
        self._write(name, "embed", write, [*depends_on, "precision", "device"], encoder.id)
        return open_embeddings(posts.sparkSession, str(self.run.folder / name))

    def _write(
        self, name: str, command: str, write: Callable[[Draft], None], depends_on: list[str], *others: object
    ) -> RunRecord:
        """Write a part that follows from the posts, the settings that it `depends_on`, and `others`."""

        def write_from_posts(part: Draft) -> None:
            kept = self.run.counts["posts"]["kept"]
            part.counts["posts"] = {"in": kept, "kept": kept, "dropped": {}}
            part.record[ID_KEY_ENTRY] = self.run.record[ID_KEY_ENTRY]
            write(part)

        fingerprint = self.run.fingerprint_of([*PostsOptions.model_fields, *depends_on], *others)
        return self.run.part(name, command, write_from_posts, fingerprint)


def _check_enough_labelled(posts: DataFrame, labels: Labels) -> None:
    matched = of_labelled_users(posts, labels).select("user_id").distinct().count()
    if not matched:
        raise no_match(labels, posts)
    if matched < FEWEST_USERS:
        raise DataError(
            f"{labels.source}: the posts have only {counted(matched, 'labelled user')}, "
            f"and a model needs {FEWEST_USERS}."
        )


def _encoder_options(settings: RunSettings, out: Place) -> tuple[RunSettings, Place | None]:
    """The settings with any encoder that is to be reused, and the table that --previous means."""
    previous = _previous_embeddings(settings, out)
    name = settings.encoder or _kept_encoder(out.spark, settings, [previous and previous.parent, out])
    if name and settings.layers is not None:
        name = kept_at_depth(out.spark, name, settings.layers, required=bool(settings.model or previous))
    return settings.model_copy(update={"encoder": name}), previous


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
