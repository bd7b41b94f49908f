"""`report`: one HTML page."""

from typing import Any

from pyspark.sql import SparkSession

from sociolect.analysis.spark.scoring_job import labels_of_run, scoring_record
from sociolect.errors import SettingsError
from sociolect.inputs.spark.labels import load_labels
from sociolect.reporting.page import SIGNATURE
from sociolect.reporting.spark import report_page
from sociolect.runtime.commit import publish_file
from sociolect.runtime.publishing import check_replacing, find_result, writing_to
from sociolect.runtime.storage import locate
from sociolect.settings.results import ReportSettings
from sociolect.traits.spark.stored import open_model


def report(spark: SparkSession, settings: ReportSettings) -> dict[str, Any]:
    """Write the report on a profiles table, or on the folder of a `run`."""
    out, place = locate(spark, settings.out), find_result(spark, settings.profiles, "--profiles", "profiles")
    if out.exists() and (out.is_folder() or SIGNATURE.encode() not in out.read_bytes(1000)):
        raise SettingsError(
            f"{out} exists and is not a report of sociolect's. Name a new .html file in --out."
        )
    record, model = scoring_record(place), settings.model
    if record.get("command") == "run" and "model_id" in record:
        model = model or str(place.parent)
    labels = None
    if model and open_model(spark, model).manifest.format_version == 1:
        labels = (
            load_labels(spark, settings.labels, settings) if settings.labels else labels_of_run(place, record)
        )
    page = report_page(place, model, labels, record, settings.title)
    if not (out.exists() and out.read_bytes() == page):
        if out.exists():
            check_replacing(out, settings.overwrite)
        with writing_to(out):
            publish_file(out, page)
    return {"out": out.location}
