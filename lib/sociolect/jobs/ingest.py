"""Posts in any supported format to the posts table."""

from pyspark.sql import SparkSession

from sociolect.jobs.inputs import load_posts
from sociolect.jobs.publishing import Draft, publishes
from sociolect.settings.inputs import IngestSettings
from sociolect.spark.parquet import write_table


@publishes
def ingest(spark: SparkSession, settings: IngestSettings, draft: Draft) -> None:
    """Write the posts table."""
    with draft.step("reading posts"):
        write_table(load_posts(spark, settings, draft, read_once=True), draft.folder)
