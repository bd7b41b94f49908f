"""What a report needs to know of a profiles table: counts and means, and nothing of any one user."""

from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sociolect.spark.parquet import named
from sociolect.tables import Status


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
