"""`report`: one HTML page."""

from typing import Any

from pyspark.sql import SparkSession

from sociolect.errors import SettingsError
from sociolect.inputs.spark.labels import load_labels
from sociolect.reporting.page import SIGNATURE
from sociolect.reporting.spark import report_page
from sociolect.runtime.commit import publish_file
from sociolect.runtime.publishing import check_replacing, find_result, read_record
from sociolect.runtime.storage import locate
from sociolect.settings.commands import resolve
from sociolect.settings.inputs import LabelsOptions
from sociolect.settings.results import ReportSettings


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
