"""Estimates on the executors: each task sums its users by group, and each group's sums meet in one task."""

from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import AtomicType, StructType

from sociolect.analysis.estimates.plan import ESTIMATES, EstimatePlan
from sociolect.analysis.estimates.sums import SUMS, key_names, sum_profiles
from sociolect.analysis.estimates.table import check_columns, estimate_sorted, repeated_users_error
from sociolect.errors import SettingsError
from sociolect.runtime.parquet import named, spark_schema


def estimate_frame(profiles: DataFrame, plan: EstimatePlan) -> DataFrame:
    """The estimates table, lazily, from profiles that have the columns of `plan.by`."""
    check_columns(profiles.columns, plan)
    keys = key_names(plan)
    needed = profiles.select(*_keys(plan), *map(named, plan.columns))
    key_fields = needed.schema.fields[: len(keys)]
    for name, field in zip(plan.by, key_fields, strict=True):
        if not isinstance(field.dataType, AtomicType):
            raise SettingsError(
                f'--by names "{name}", which holds {field.dataType.typeName()}s. Name a plain column.'
            )

    def keyed(schema: pa.Schema) -> StructType:
        return StructType([*key_fields, *spark_schema(schema).fields])

    sums = needed.mapInArrow(partial(sum_profiles, plan), keyed(pa.schema([SUMS])))
    if keys:
        # The sums are small and solving them is not, so Spark must not merge these partitions.
        partitions = int(profiles.sparkSession.conf.get("spark.sql.shuffle.partitions") or 1)
        sums = sums.repartition(partitions, *keys).sortWithinPartitions(*keys)
    else:
        sums = sums.repartition(1)
    estimates = sums.mapInArrow(partial(estimate_sorted, plan), keyed(ESTIMATES))
    return estimates.toDF(*plan.by, *ESTIMATES.names)


def count_members(profiles: DataFrame, plan: EstimatePlan) -> dict[str, int]:
    """Rows by the profiles' status. Refuses a user who is twice in one group, and would count as two."""
    check_columns(profiles.columns, plan)
    members = profiles.groupBy(F.col("user_id"), *_keys(plan)).agg(
        F.count("*").alias("rows"), F.first("status").alias("status")
    )
    rows = members.groupBy("status").agg(F.count("*"), F.max("rows")).collect()
    if any(most > 1 for _, _, most in rows):
        raise repeated_users_error()
    return {status: users for status, users, _ in sorted(rows)}


def _keys(plan: EstimatePlan) -> list:
    return [named(name).alias(key) for name, key in zip(plan.by, key_names(plan), strict=True)]
