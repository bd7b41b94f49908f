"""Posts in any supported format to the posts table."""

from pyspark.sql import SparkSession

from sociolect.inputs.spark.posts import write_posts
from sociolect.runtime.publishing import Draft, publishes
from sociolect.settings.inputs import IngestSettings


@publishes
def ingest(spark: SparkSession, settings: IngestSettings, draft: Draft) -> None:
    """Write the posts table."""
    write_posts(spark, settings, draft)
