"""The library's work on Spark DataFrames."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sociolect.analysis.correlations.study import Correlations, Study
from sociolect.analysis.dictionaries.dictionary import Dictionary
from sociolect.analysis.estimates.plan import EstimatePlan
from sociolect.analysis.spark.correlations import correlate_frame
from sociolect.analysis.spark.dictionaries import score_posts
from sociolect.encoder.folder import Encoder
from sociolect.encoder.spark import embedding
from sociolect.encoder.spark.stored import Embeddings
from sociolect.encoder.spark.tasks import share
from sociolect.errors import DataError
from sociolect.inputs.finding import ID_KEY_ENTRY
from sociolect.inputs.spark.labels import no_match, of_labelled_users, say_near_misses
from sociolect.inputs.spark.posts import lazy_posts, load_posts
from sociolect.library.embeddings import VECTORS, check_embedding_columns, read_embeddings
from sociolect.library.folders import PrivateFolder
from sociolect.library.frames import is_spark
from sociolect.library.profiles import class_targets, stored_class, stored_probabilities
from sociolect.library.reading import Call
from sociolect.runtime.devices import place_tasks
from sociolect.runtime.jvm import possible_slots
from sociolect.runtime.parquet import named, spark_schema
from sociolect.runtime.publishing import Draft
from sociolect.runtime.session import session
from sociolect.runtime.storage import Place
from sociolect.runtime.tables import from_arrow, to_arrow
from sociolect.settings.base import Settings
from sociolect.settings.encoder import EmbedSettings
from sociolect.settings.inputs import PostsOptions
from sociolect.settings.traits import ScoreSettings, TrainSettings
from sociolect.settings.words import CorrelateSettings, DictionarySettings
from sociolect.tables import ENCODER_ID, POSTS, ClassValues, Labels
from sociolect.traits.class_values import with_class_spellings
from sociolect.traits.compatibility import check_encoder, has_other_ids
from sociolect.traits.model import LanguageModel
from sociolect.traits.profiles import Scoring
from sociolect.traits.spark.profiles import prepare_scoring
from sociolect.traits.spark.scoring import score_users
from sociolect.traits.spark.stored import StoredModel, open_model
from sociolect.traits.storage.manifest import ModelManifest

_IN_USE: dict[str, Any] = {}
"""The owners of the folders that lazy DataFrames read, by content. Such a frame may outlive any model."""


def read_spark_posts(spark: SparkSession, call: Call[PostsOptions]) -> DataFrame:
    """The posts at a path. They are counted and judged now, and read again by each action."""
    with session("sociolect", call.settings, spark):
        return load_posts(spark, call.settings, None, exclude=call.exclude).select(*POSTS.names)


def posts_of_users(posts: DataFrame, user_ids: list[str], call: Call[ScoreSettings]) -> pa.Table:
    """Collect some users' posts."""
    with session("sociolect", call.settings, posts.sparkSession):
        return to_arrow(rows_of_users(lazy_posts(posts, call.settings, call.exclude), user_ids))


def rows_of_users(rows: DataFrame, user_ids: list[str]) -> DataFrame:
    return rows.where(F.col("user_id").cast("string").isin(user_ids))


def downloaded_model(spark: SparkSession, location: str) -> Path:
    return open_model(spark, location).folder


def fit_frame(
    posts: DataFrame, labels: Labels, embeddings: object | None, call: Call[TrainSettings], folder: Path
) -> tuple[ModelManifest, pa.Table]:
    """Write a model into an empty folder on the driver, all but its card. Returns the out-of-fold table too."""
    from sociolect.traits.spark.training import from_posts, write_model

    settings = call.settings
    with session("sociolect Model.fit", settings, posts.sparkSession) as spark:
        vectors = None
        if embeddings is not None:
            rows, encoder_id = _embeddings(spark, embeddings)
            encoder_id = encoder_id or _first_encoder_id(rows)
            vectors = Embeddings(_checked(rows, encoder_id), encoder_id)
        checked = load_posts(spark, settings, None, frame=posts, exclude=call.exclude)
        draft = Draft(
            Place(spark, str(folder)), {"command": "fit", "timings": {}, ID_KEY_ENTRY: settings.id_key_name}
        )
        return write_model(
            from_posts(checked, labels, settings, settings.lang), labels, vectors, settings, draft
        )


def score_frame(
    posts: DataFrame,
    folder: PrivateFolder,
    manifest: ModelManifest,
    models: Mapping[str, LanguageModel],
    embeddings: object | None,
    call: Call[ScoreSettings],
) -> DataFrame:
    """The profiles, lazily."""
    settings, vectors = call.settings, None
    stored = StoredModel(_IN_USE.setdefault(manifest.model_id, folder).path, manifest)
    if embeddings is not None:
        rows, encoder_id = _embeddings(posts.sparkSession, embeddings)
        if encoder_id:
            check_encoder(manifest, encoder_id)
        vectors = _checked(rows, manifest.encoder_id)
    tidied = lazy_posts(posts, settings, call.exclude)
    tidied, model, featuriser = prepare_scoring(tidied, settings, settings.lang, stored)
    other_ids = has_other_ids(manifest, models, settings.id_key_name)
    scoring = Scoring(featuriser, settings.lang, settings.min_words, other_ids)
    return score_users(tidied, model, vectors, scoring, class_values=manifest.class_values)


def embed_frame(posts: DataFrame, encoder: Encoder, call: Call[EmbedSettings]) -> DataFrame:
    """The embeddings, lazily, in a task for each slot."""
    spark, settings = posts.sparkSession, call.settings
    encoder = _IN_USE.setdefault(encoder.id, encoder)
    shared = share(spark, encoder, settings.precision, place_tasks(spark, settings.device))
    tidied = lazy_posts(posts, settings, call.exclude)
    if settings.level == "user":
        rows = embedding.capped_texts(tidied, encoder.manifest.embed_posts)
    else:
        rows = embedding.single_posts(tidied)
    rows = embedding.with_earlier(embedding.with_digests(rows, shared), None)
    enough = possible_slots(spark) * embedding.LEAST_TASK_POSTS  # Counting them would take a job.
    return embedding.embed_rows(rows, shared, new_posts=enough).drop(embedding.DIGEST.name)


def correlate_posts(posts: DataFrame, study: Study, call: Call[CorrelateSettings]) -> Correlations:
    with session("sociolect", call.settings, posts.sparkSession) as spark:
        checked = load_posts(spark, call.settings, None, frame=posts, exclude=call.exclude)
        found = correlate_frame(checked, study)
        say_near_misses(found.ids_without_posts, checked)
        return found


def count_frame(posts: DataFrame, dictionary: Dictionary, call: Call[DictionarySettings]) -> DataFrame:
    """A dictionary's scores, lazily."""
    return score_posts(lazy_posts(posts, call.settings, call.exclude), dictionary, call.settings.level)


def estimate_profiles(
    profiles: DataFrame, plan: EstimatePlan, sample: Labels | None, class_values: ClassValues
) -> DataFrame:
    """The estimates, lazily. The profiles are checked now, in a job that reads only who is in which group."""
    from sociolect.analysis.spark.estimates import count_members, estimate_frame

    with session("sociolect", Settings(), profiles.sparkSession):
        if not count_members(profiles, plan):
            raise DataError("The profiles table has no rows.")
        if sample and of_labelled_users(profiles, sample).isEmpty():
            raise no_match(sample, profiles)
    rows = estimate_frame(_with_stored_classes(profiles, keep=plan.by), plan)

    def respelled(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (with_class_spellings(batch, class_values) for batch in batches)

    return rows.mapInArrow(respelled, rows.schema)


def stored_form(name: str, frame: DataFrame) -> DataFrame | pa.Table:
    """What a command reads in place of the DataFrame that its setting `name` was given."""
    if name == "profiles":
        return _with_stored_classes(frame)
    return to_arrow(frame) if name.endswith("labels") else frame


def _with_stored_classes(profiles: DataFrame, keep: Collection[str] = ()) -> DataFrame:
    as_class = F.udf(stored_class, T.StringType(), useArrow=False)
    as_map = F.udf(stored_probabilities, T.MapType(T.StringType(), T.DoubleType()), useArrow=False)
    targets = class_targets(profiles.columns)
    changed = {name: as_class for name in targets if name not in keep}
    changed |= {f"{name}_probabilities": as_map for name in targets}
    return profiles.select(
        *(
            changed[name](named(name)).alias(name) if name in changed else named(name)
            for name in profiles.columns
        )
    )


def _embeddings(spark: SparkSession, given: object) -> tuple[DataFrame, str | None]:
    """The rows of `VECTORS`, and their encoder's id if that can be known without a job."""
    if is_spark(given):
        check_embedding_columns(given.columns)
        return given.select(*VECTORS.names).to(spark_schema(VECTORS)), None
    table, encoder_id = read_embeddings(given)
    return from_arrow(spark, table), encoder_id


def _first_encoder_id(embeddings: DataFrame) -> str:
    if (row := embeddings.select(ENCODER_ID.name).first()) is None:
        raise DataError("--embeddings is empty. Embed the same posts.")
    return row[0]


def _checked(embeddings: DataFrame, encoder_id: str | None) -> DataFrame:
    """The same rows, which fail an action if they repeat a user or are of another encoder."""
    is_repeated = F.count("*").over(Window.partitionBy("user_id")) > 1
    fault = F.when(is_repeated, "embeddings must have one row for each user, and repeats some.")
    if encoder_id:
        is_foreign = ~F.col(ENCODER_ID.name).eqNullSafe(encoder_id)
        fault = fault.when(is_foreign, f"embeddings must all be from the model's encoder, {encoder_id}.")
    is_sound = F.when(F.col("fault").isNull(), True).otherwise(F.raise_error(F.col("fault")))
    return embeddings.withColumn("fault", fault).where(is_sound).drop("fault")
