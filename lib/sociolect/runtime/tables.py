"""Moving a table that fits in the driver's memory between Arrow and Spark. Spark 3.5 has only pandas for it."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from sociolect.runtime.session import configured

_THROUGH_ARROW = {"spark.sql.execution.arrow.pyspark.enabled": "true", "spark.sql.session.timeZone": "UTC"}


def from_arrow(spark: SparkSession, table: pa.Table) -> DataFrame:
    """The table as a DataFrame, which executors can read wherever they are."""
    rows = table.to_pandas(integer_object_nulls=True, maps_as_pydicts="strict", ignore_metadata=True)
    with configured(spark, _THROUGH_ARROW):
        return spark.createDataFrame(rows, from_arrow_schema(table.schema))


def to_arrow(frame: DataFrame) -> pa.Table:
    """Collect a DataFrame. Its batches travel whole, since pandas would round long ids that have gaps."""

    def serialised(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as writer:
                writer.write_batch(batch)
            yield pa.record_batch({"batch": [sink.getvalue().to_pybytes()]})

    rows = frame.mapInArrow(serialised, "batch binary").collect()
    tables = [pa.ipc.open_stream(row["batch"]).read_all() for row in rows]
    return pa.concat_tables(tables) if tables else to_arrow_schema(frame.schema).empty_table()
