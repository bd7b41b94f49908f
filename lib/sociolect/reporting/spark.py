"""What a report needs to know of a profiles table: counts and means, and nothing of any one user."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sociolect.errors import SettingsError
from sociolect.inputs.spark.labels import of_users
from sociolect.reporting.card import model_card, summary_lines
from sociolect.reporting.page import Findings, render_page
from sociolect.runtime.parquet import read_table
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft, RunRecord
from sociolect.runtime.storage import Place
from sociolect.tables import PROFILES_OF_ANY_FORMAT, SMALLEST_GROUP, Labels, Status
from sociolect.traits.spark.stored import open_model
from sociolect.traits.storage.manifest import CARD, ModelManifest


def write_card(manifest: ModelManifest, draft: Draft) -> None:
    """Add the card to a model's draft, and say its results in brief."""
    (draft.folder / CARD).write_bytes(model_card(manifest).encode())
    for lang, figures in manifest.figures.items():
        for line in summary_lines(lang, figures):
            say(line)


def count_users(profiles: DataFrame) -> list[dict[str, Any]]:
    """Users and posts, by language, status and model."""
    groups = profiles.groupBy("lang", "status", "model_id")
    rows = groups.agg(F.count("*").alias("users"), F.sum("n_posts").alias("posts")).collect()
    return [row.asDict() for row in rows]


def summarise_predictions(profiles: DataFrame, lang: str) -> dict[str, Any]:
    """For one language's scored users: their words' quartiles."""
    scored = profiles.where((F.col("lang") == lang) & (F.col("status") == Status.SCORED.value))
    return {"word_quartiles": scored.agg(F.percentile("n_words", [0.25, 0.5, 0.75])).collect()[0][0]}


def report_page(
    place: Place, model: str | None, labels: Labels | None, record: RunRecord, title: str
) -> bytes:
    """The page on the profiles at `place`, which the job of `record` wrote."""
    profiles = read_table(place, PROFILES_OF_ANY_FORMAT, "profiles")
    manifest = open_model(place.spark, model).manifest if model else None
    users, predictions = count_users(profiles), {}
    for row in users:
        if manifest and row["model_id"] != manifest.model_id:
            raise SettingsError(
                f"{place} was scored by the model {row['model_id']}, and --model is {manifest.model_id}. "
                "Give the model that made the profiles."
            )
    if manifest:
        unseen = of_users(profiles, labels.table["user_id"], "left_anti") if labels else profiles
        for row in count_users(unseen) if labels else users:
            if row["status"] == Status.SCORED and row["users"] >= SMALLEST_GROUP:
                predictions[row["lang"]] = summarise_predictions(unseen, row["lang"])
    return render_page(Findings(title, users, record, manifest, predictions, labels is not None)).encode()
