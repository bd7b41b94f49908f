"""`report`: one HTML page."""

from typing import Any

from pyspark.sql import SparkSession

from sociolect.errors import SettingsError
from sociolect.jobs.inputs import load_labels
from sociolect.jobs.labelled import of_users
from sociolect.jobs.publishing import Record, check_replacing, read_record
from sociolect.jobs.stored import find_result, open_model
from sociolect.reporting.page import SIGNATURE, Findings, render_page
from sociolect.settings.commands import resolve
from sociolect.settings.inputs import LabelsOptions
from sociolect.settings.results import ReportSettings
from sociolect.spark.commit import publish_file
from sociolect.spark.parquet import read_table
from sociolect.spark.storage import Place, locate
from sociolect.stages.population import count_users, summarise_predictions
from sociolect.tables import PROFILES, SMALLEST_GROUP, Labels, Status


def report(spark: SparkSession, settings: ReportSettings) -> dict[str, Any]:
    """Write the report on a profiles table, or on the folder of a `run`."""
    out, place = locate(spark, settings.out), find_result(spark, settings.profiles, "--profiles", "profiles")
    if out.exists() and (out.is_folder() or SIGNATURE.encode() not in out.read_bytes(1000)):
        raise SettingsError(
            f"{out} exists and is not a report of sociolect's. Name a new .html file in --out."
        )
    record, model, reading = read_record(place) or {}, settings.model, settings
    if (
        place.name == "profiles"
        and (whole_run := read_record(place.parent))
        and whole_run["command"] == "run"
    ):
        record = whole_run
        model = model or (str(place.parent) if "model_id" in record else None)
        if "labels" in record["inputs"] and not settings.labels:
            theirs = {name: record["settings"][name] for name in LabelsOptions.model_fields}
            theirs |= {
                "labels": record["inputs"]["labels"]["location"],
                "hash_user_ids": bool(theirs["hash_user_ids"]),
            }
            reading = resolve("report", dict(settings) | theirs)  # type: ignore[assignment]
    labels = load_labels(spark, reading.labels, reading) if reading.labels else None
    page = report_page(place, model, labels, record, settings.title)
    if not (out.exists() and out.read_bytes() == page):
        if out.exists():
            check_replacing(out, settings.overwrite)
        publish_file(out, page)
    return {"out": out.location}


def report_page(place: Place, model: str | None, labels: Labels | None, record: Record, title: str) -> bytes:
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
