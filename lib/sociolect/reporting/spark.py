"""What a report needs to know of a profiles table: counts and means, and nothing of any one user."""

from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sociolect.errors import SettingsError
from sociolect.inputs.spark.labels import of_users
from sociolect.reporting.card import model_card, summary_lines
from sociolect.reporting.page import Findings, render_page
from sociolect.runtime.parquet import named, read_table
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft, RunRecord
from sociolect.runtime.storage import Place
from sociolect.tables import PROFILES, SMALLEST_GROUP, Labels, Status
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


def summarise_predictions(profiles: DataFrame, lang: str, figures: dict[str, Any]) -> dict[str, Any]:
    """For one language's scored users: their words' quartiles, and each target's predictions.

    A target's `counts` has a row for each band of its curve, and a column for each class (one if numeric).
    """
    wanted = [F.percentile("n_words", [0.25, 0.5, 0.75])]
    for name, target in figures["targets"].items():
        edges = [band["from_words"] for band in target["curve"]] + [2**62]
        kinds = [named(name) == F.lit(each) for each in target["classes"]] or [F.lit(True)]
        wanted += [_counts(edges, kinds)]
        wanted += [F.lit(0)] * 2 if target["classes"] else [F.mean(named(name)), F.stddev_pop(named(name))]
    scored = profiles.where((F.col("lang") == lang) & (F.col("status") == Status.SCORED.value))
    quartiles, *cells = scored.agg(*wanted).collect()[0]
    targets = {
        name: {"counts": np.array(counts), "mean": mean, "sd": sd}
        for name, counts, mean, sd in zip(
            figures["targets"], cells[::3], cells[1::3], cells[2::3], strict=True
        )
    }
    return {"word_quartiles": quartiles, "targets": targets}


def _counts(edges: list[int], kinds: list[Column]) -> Column:
    bands = [F.col("n_words").between(edges[k], edges[k + 1] - 1) for k in range(len(edges) - 1)]
    return F.array(*(F.array(*(F.count_if(band & kind) for kind in kinds)) for band in bands))


def report_page(
    place: Place, model: str | None, labels: Labels | None, record: RunRecord, title: str
) -> bytes:
    """The page on the profiles at `place`, which the job of `record` wrote."""
    profiles = read_table(place, PROFILES.names, "profiles")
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
                predictions[row["lang"]] = summarise_predictions(
                    unseen, row["lang"], manifest.figures[row["lang"]]
                )
    return render_page(Findings(title, users, record, manifest, predictions, labels is not None)).encode()
