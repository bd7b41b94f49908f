"""`evaluate`: profiles against labels."""

from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import SparkSession

from sociolect.errors import DataError
from sociolect.inputs.spark.labels import load_labels, no_match, of_labelled_users, say_near_misses
from sociolect.runtime.parquet import named, read_table
from sociolect.runtime.progress import say, table
from sociolect.runtime.publishing import find_result
from sociolect.settings.results import EvaluateSettings
from sociolect.traits.assess.evaluation import compare
from sociolect.traits.assess.metrics import TITLES


def evaluate(spark: SparkSession, settings: EvaluateSettings) -> dict[str, Any]:
    """Compare each target that both the profiles and the labels have."""
    place = find_result(spark, settings.profiles, "--profiles", "profiles")
    profiles = read_table(place, ["user_id", "lang", "status"], "profiles")
    predicted_kinds = {
        name: "numeric" if f"{name}_low" in profiles.columns else "categorical"
        for name in profiles.columns
        if {f"{name}_low", f"{name}_confidence"} & set(profiles.columns)
    }
    # A few labels can look like another kind than the many that the model was trained on.
    labels = load_labels(spark, settings.labels, settings, known_kinds=predicted_kinds)
    names = [target.name for target in labels.targets if target.name in predicted_kinds]
    if not names:
        raise DataError(
            f"{place} predicts {', '.join(predicted_kinds) or 'nothing'}, and {labels.source} has "
            f"{', '.join(target.name for target in labels.targets)}: there is nothing to compare."
        )
    probabilities = [f"{name}_probabilities" for name in names if predicted_kinds[name] != "numeric"]
    matched: pd.DataFrame = of_labelled_users(
        profiles.select("user_id", "lang", *map(named, [*names, *probabilities])), labels
    ).toPandas()
    if matched.empty:
        raise no_match(labels, profiles)
    if matched["user_id"].duplicated().any():
        raise DataError(f"{place} has more than one row for some users. Evaluate one result at a time.")
    say(f"labels: {len(matched):,} of {labels.table.num_rows:,} users have a profile")
    say_near_misses(labels.without(pa.array(matched["user_id"])), profiles)
    truth = labels.table.to_pandas().set_index("user_id")[names]
    predicted = matched.set_index("user_id").reindex(truth.index)
    # PAN scores each language by itself, and a user with no profile must count against one.
    return compare(truth, predicted, predicted["lang"].fillna(matched["lang"].mode()[0]))


def render(result: dict[str, Any]) -> str:
    rows = []
    for name, target in result["targets"].items():
        about = [name, target["n"], target["coverage"]]
        for metric, baseline in target.get("baselines", {}).items():
            rows.append([*about, TITLES[metric], target[metric], *target[f"{metric}_interval"], baseline])
        for label, recall in target.get("recall", {}).items():
            rows.append([*about, f"recall of {label}", recall, *target["recall_interval"][label], None])
        if not target["n"]:
            rows.append([*about, *[None] * 5])
    text = table(["target", "n", "coverage", "metric", "value", "95% low", "95% high", "baseline"], rows)
    return text + (f"\n\nPAN score: {result['pan']['score']:.4f}" if "pan" in result else "")
