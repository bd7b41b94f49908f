"""Which records become posts. Each step gives rows a `reason` and drops none, so that all can be counted."""

from datetime import datetime
from string import ascii_lowercase, ascii_uppercase

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window, WindowSpec
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.types import DateType

from sociolect.inputs.id_lists import IdList
from sociolect.inputs.ids import hashed_id
from sociolect.inputs.partitions import check_partition_column
from sociolect.inputs.platforms.reddit import DELETED_TEXTS, DROPPED_AUTHORS
from sociolect.inputs.records import ACCOUNT, UNSURE_ID, WITHDRAWAL, Reason
from sociolect.inputs.selection import BEST_FIRST, ids_without_users, listed_positions, mapped
from sociolect.runtime.parquet import named
from sociolect.runtime.partitions import DAY, Days
from sociolect.settings.languages import language_codes

LISTED = "listed_at"
"""The column that `mark_excluded` adds: the user's position in the list."""
_LATEST_NOTICE, _POST = "sociolect_latest_notice", "sociolect_post"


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
    reason = (
        F.when(F.col("unreadable_time").isNotNull(), Reason.UNREADABLE_TIME.value)
        .when(time.isNull(), Reason.NO_TIME.value)
        .when(outside, Reason.OUTSIDE_PERIOD.value)
    )
    is_notice = F.col("version").eqNullSafe(WITHDRAWAL) | F.col("post_id").eqNullSafe(ACCOUNT)
    return _marked(records, F.when(~is_notice, reason))


def of_days(source: str, table: DataFrame, days: Days | None) -> DataFrame:
    """A table without the rows of other days, by a filter with which Spark prunes its partitions."""
    if days is None:
        return table
    check_partition_column(source, table.columns, days)
    value = named(days.column)
    if isinstance(table.schema[days.column].dataType, DateType):  # Any table format can prune by this.
        return table.where(value.isNull() | value.between(days.first, days.last))
    text = value.cast("string")
    is_chosen = F.regexp_replace(text, DAY, "$1$2$3").between(*days.digits)
    return table.where(value.isNull() | ~text.rlike(DAY) | is_chosen)


def mark_excluded(records: DataFrame, exclusions: IdList) -> DataFrame:
    """Mark these users' records. Matching in Python keeps their ids out of the query's plan, which Spark logs."""

    @F.pandas_udf(T.IntegerType())  # type: ignore[call-overload]
    def position(user_ids: pd.Series, handles: pd.Series) -> pd.Series:
        return listed_positions(exclusions, _texts(user_ids), _texts(handles)).to_pandas()

    records = records.withColumn(LISTED, position("user_id", "handle"))
    reason = F.when(F.col(LISTED).isNotNull(), Reason.EXCLUDED_USER.value)
    return records.withColumn("reason", F.coalesce(reason, F.col("reason")))


def mark_repeats(posts: DataFrame, with_account_notices: bool) -> DataFrame:
    """Mark notices, what they withdraw, and all copies of a post but one, in the shuffle that stages need anyway.

    A notice sorts just before the copies of its post, and the latest about an account before all of its posts.
    """
    copies, is_gone = _copies("user_id"), F.lit(False)
    if with_account_notices:
        so_far = copies.rowsBetween(Window.unboundedPreceding, Window.currentRow)
        is_gone = F.first(F.when(F.col("post_id") == ACCOUNT, F.col("version"))).over(so_far) % 2 == 1
    return _with_reasons(posts.repartition("user_id"), copies, is_gone)


def mark_repeats_apart(posts: DataFrame, all_posts: DataFrame | None) -> DataFrame:
    """The same in a shuffle by post, which spreads a huge account over all tasks.

    Any notices about accounts are then sought in a pass of their own, over `all_posts`.
    """
    is_gone = F.lit(False)
    if all_posts is not None:
        notices = all_posts.where(F.col("post_id") == ACCOUNT).groupBy("user_id")
        latest = notices.agg(F.max("version").alias(_LATEST_NOTICE))
        posts, is_gone = posts.join(F.broadcast(latest), "user_id", "left"), F.col(_LATEST_NOTICE) % 2 == 1
    # A post without an id is no copy, and may go to any task.
    posts = posts.withColumn(_POST, F.xxhash64(F.coalesce("post_id", "text")))
    return _with_reasons(posts, _copies("user_id", _POST), is_gone)


def _copies(*together: str) -> WindowSpec:
    """The order in which the copies of a post are adjacent, the best first."""
    best_first = [F.desc(F.octet_length("text") if name == "length" else name) for name in BEST_FIRST]
    return Window.partitionBy(*together).orderBy(F.asc_nulls_last("post_id"), "sameness", *best_first)


def _with_reasons(posts: DataFrame, copies: WindowSpec, is_gone: Column) -> DataFrame:
    posts = posts.withColumn("sameness", F.when(F.col("version") == UNSURE_ID, F.xxhash64("text")))
    same_text = F.coalesce(F.lag("sameness").over(copies) == F.col("sameness"), F.lit(True))
    follows = (F.lag("post_id").over(copies) == F.col("post_id")) & same_text
    is_withdrawn = (F.col("version") == WITHDRAWAL) | (
        follows & (F.lag("version").over(copies) == WITHDRAWAL)
    )
    reason = (
        F.when(F.col("text").isNull(), Reason.NOT_A_POST.value)
        .when(is_gone, Reason.DELETED_USER.value)
        .when(is_withdrawn, Reason.DELETED_POST.value)
        .when(follows, Reason.DUPLICATE.value)
    )
    return posts.withColumn("reason", reason)


def with_hashed_ids(posts: DataFrame, key: bytes) -> DataFrame:
    """Hash in Python: in a SQL expression the key would show in the query's plan, which Spark logs."""

    @F.pandas_udf(T.StringType())  # type: ignore[call-overload]
    def without_user(user_ids: pd.Series, other_ids: pd.Series) -> pd.Series:
        return ids_without_users(key, _texts(user_ids), _texts(other_ids)).to_pandas()

    others = {name: without_user("user_id", name) for name in ("post_id", "thread_id")}
    return posts.withColumns(others | {"user_id": hashed(F.col("user_id"), key)})


def hashed(texts: Column, key: bytes) -> Column:
    @F.pandas_udf(T.StringType())  # type: ignore[call-overload]
    def hashes(values: pd.Series) -> pd.Series:
        return mapped(lambda text: hashed_id(key, text), _texts(values)).to_pandas()

    return hashes(texts)


def _texts(values: pd.Series) -> pa.Array:
    return pa.array(values, pa.string())


def normal_language() -> Column:
    """The ISO 639 code of `lang`, or null. Spark scans a map, so plain codes go round it.

    It avoids `lower` and `str_to_map`, whose first use in a JVM spends seconds on ICU's tables.
    """
    codes = language_codes()
    plain = ", ".join(f"'{code}'" for code in sorted(codes) if codes[code] == code)
    others = {spelling: code for spelling, code in sorted(codes.items()) if spelling != code}
    spellings, their_codes = (f"split('{' '.join(words)}', ' ')" for words in (others, others.values()))
    lowered = f"translate(trim(lang), '{ascii_uppercase}_', '{ascii_lowercase}-')"
    primary = f"substring_index({lowered}, '-', 1)"
    return F.expr(
        f"case when lang is null or lang in ({plain}) then lang when lang in ('', 'und', 'zxx') then null "
        f"when {primary} in ({plain}) then {primary} "
        f"else try_element_at(map_from_arrays({spellings}, {their_codes}), {primary}) end"
    )


def _marked(records: DataFrame, reason: Column) -> DataFrame:
    return records.withColumn("reason", F.coalesce(F.col("reason"), reason))
