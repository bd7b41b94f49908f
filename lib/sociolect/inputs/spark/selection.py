"""Which records become posts. Each step gives rows a `reason` and drops none, so that all can be counted."""

from collections.abc import Collection
from datetime import datetime

import pandas as pd
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from sociolect.inputs.ids import hashed_id
from sociolect.inputs.platforms.reddit import DELETED_TEXTS, DROPPED_AUTHORS
from sociolect.inputs.records import UNSURE_ID, WITHDRAWAL, Reason
from sociolect.settings.languages import language_codes


def mark_placeholders(records: DataFrame) -> DataFrame:
    """Reddit's stand-ins for what was deleted outlive the dump, in every table made from it."""
    reason = F.when(F.col("text").isin(*sorted(DELETED_TEXTS)), Reason.DELETED_POST.value)
    for author, why in DROPPED_AUTHORS.items():
        reason = F.when(F.col("user_id") == author, why.value).otherwise(reason)
    return _marked(records, reason)


def mark_period(records: DataFrame, since: datetime | None, until: datetime | None) -> DataFrame:
    """Mark posts outside [since, until), and those without a time. A withdrawal holds whenever it came."""
    time = F.col("created_at")
    outside = (time < since if since else F.lit(False)) | (time >= until if until else F.lit(False))
    reason = F.when(time.isNull(), Reason.NO_TIME.value).when(outside, Reason.OUTSIDE_PERIOD.value)
    return _marked(records, F.when(~is_withdrawal(), reason))


def mark_excluded(records: DataFrame, user_ids: Collection[str]) -> DataFrame:
    """Mark these users' records. A join keeps their ids out of the query's plan, which Spark logs."""
    users = records.sparkSession.createDataFrame([(user,) for user in user_ids], "excluded_id string")
    joined = records.join(F.broadcast(users), F.col("user_id") == F.col("excluded_id"), "left")
    reason = F.when(F.col("excluded_id").isNotNull(), Reason.EXCLUDED_USER.value)
    return joined.withColumn("reason", F.coalesce(reason, F.col("reason"))).drop("excluded_id")


def mark_repeats(posts: DataFrame, with_withdrawals: bool) -> DataFrame:
    """Mark all copies of a post but one, in the shuffle by user that the stages need anyway.

    The latest version stands, then the longest text; a hash settles the rest whatever the rows' order.
    """
    keys = {
        "sameness": F.when(F.col("version") == UNSURE_ID, F.xxhash64("text")),
        "tie": F.xxhash64("text", "created_at", "lang", "thread_id"),
    }
    posts = posts.withColumns(keys).repartition("user_id")
    best_first = (F.desc("version"), F.desc(F.octet_length("text")), "tie")
    copies = Window.partitionBy("user_id").orderBy("post_id", "sameness", *best_first)
    same_id = F.lag("post_id").over(copies) == F.col("post_id")
    same_text = F.coalesce(F.lag("sameness").over(copies) == F.col("sameness"), F.lit(True))
    reason = F.when(same_id & same_text, Reason.DUPLICATE.value)
    if with_withdrawals:  # A notice sorts just before the copies of its post.
        so_far = copies.rowsBetween(Window.unboundedPreceding, Window.currentRow)
        last_withdrawn = F.last(F.when(is_withdrawal(), F.col("post_id")), ignorenulls=True).over(so_far)
        reason = (
            F.when(is_withdrawal(), Reason.NOT_A_POST.value)
            .when(last_withdrawn == F.col("post_id"), Reason.DELETED_POST.value)
            .otherwise(reason)
        )
    return posts.withColumn("reason", reason)


def is_withdrawal() -> Column:
    return F.col("version").eqNullSafe(WITHDRAWAL)


def with_hashed_ids(posts: DataFrame, key: bytes) -> DataFrame:
    """Hash in Python: in a SQL expression the key would show in the query's plan, which Spark logs."""

    @F.pandas_udf("string")  # type: ignore[call-overload]
    def hashed(user_ids: pd.Series) -> pd.Series:
        return user_ids.map({user_id: hashed_id(key, user_id) for user_id in user_ids.dropna().unique()})

    return posts.withColumn("user_id", hashed("user_id"))


def without_ids_in_paths(records: DataFrame) -> DataFrame:
    """A file or folder may be named after its user, and a rejected record is listed with its path."""
    masked = "replace(replace(file, '/' || user_id || '.', '/USER.'), '=' || user_id || '/', '=USER/')"
    return records.withColumn("file", F.expr(f"if(user_id is null, file, {masked})"))


def normal_language() -> Column:
    """The ISO 639 code of `lang`, or null. Spark scans a map, so plain codes go round it."""
    codes = language_codes()
    plain = ", ".join(f"'{code}'" for code in sorted(codes) if codes[code] == code)
    others = ",".join(f"{spelling}:{code}" for spelling, code in sorted(codes.items()) if spelling != code)
    primary = "substring_index(replace(lower(trim(lang)), '_', '-'), '-', 1)"
    return F.expr(
        f"case when lang is null or lang in ({plain}) then lang when lang in ('', 'und', 'zxx') then null "
        f"when {primary} in ({plain}) then {primary} "
        f"else try_element_at(str_to_map('{others}'), {primary}) end"
    )


def _marked(records: DataFrame, reason: Column) -> DataFrame:
    return records.withColumn("reason", F.coalesce(F.col("reason"), reason))
