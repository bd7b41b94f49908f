"""What the job that wrote a profiles table recorded, as far as estimates depend on it."""

from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sociolect.analysis.estimates.plan import make_plan
from sociolect.analysis.estimates.unlike import LikenessCheck
from sociolect.analysis.spark.estimates import estimate_frame
from sociolect.inputs.spark.labels import load_labels
from sociolect.runtime.publishing import RunRecord, read_record
from sociolect.runtime.storage import Place, locate
from sociolect.settings.inputs import LabelsOptions
from sociolect.tables import Labels, Status
from sociolect.traits.spark.stored import StoredModel
from sociolect.traits.storage.weights import load_models


def scoring_record(profiles: Place) -> RunRecord:
    """The record of the `run` or the `score` that wrote `profiles`; empty if there is none."""
    whole_run = read_record(profiles.parent) if profiles.name == "profiles" else None
    return whole_run if whole_run and whole_run["command"] == "run" else read_record(profiles) or {}


def labels_of_run(profiles: Place, record: RunRecord) -> Labels | None:
    """The labels that a `run` trained on, if they are still there. Format 1 marks their users nowhere else."""
    location = record.get("inputs", {}).get("labels", {}).get("location")
    if not location or not locate(profiles.spark, location).files():
        return None
    theirs = {name: value for name, value in record["settings"].items() if name in LabelsOptions.model_fields}
    reading = LabelsOptions(**theirs | {"hash_user_ids": bool(theirs["hash_user_ids"])})
    return load_labels(profiles.spark, location, reading)


def estimates_by_language(
    profiles: DataFrame, model: StoredModel, drift: Mapping[str, Mapping[str, float]]
) -> list[dict[str, Any]]:
    """The rows of `estimate --by lang`, for the scored users."""
    models = load_models(model.folder, model.manifest.model_id)
    plan = make_plan(model.manifest, models, ["lang"], drift=drift)
    scored = profiles.where(F.col("status") == Status.SCORED.value)
    return [row.asDict() for row in estimate_frame(scored, plan).collect()]


def likeness_check(model: StoredModel) -> LikenessCheck:
    return LikenessCheck(
        make_plan(model.manifest, load_models(model.folder, model.manifest.model_id), ["lang"])
    )
