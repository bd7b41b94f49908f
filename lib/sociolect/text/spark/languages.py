"""Each user's language, for stages that need it before they can start."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sociolect.settings.traits import MAX_POSTS
from sociolect.tables import LANG, USER_ID
from sociolect.text.batches import UserBatch
from sociolect.text.clean import clean_texts
from sociolect.text.language import UNDETERMINED, user_languages
from sociolect.text.spark.users import map_users

_SCHEMA = pa.schema([USER_ID, LANG])


def language_shares(posts: DataFrame, lang: str | None) -> dict[str, float]:
    """The share of users who write each language, among those whose language can be told."""
    if lang:
        return {lang: 1.0}
    rows = _languages(posts).where(F.col("lang") != UNDETERMINED).groupBy("lang").count().collect()
    total = sum(row["count"] for row in rows)
    return {row["lang"]: row["count"] / total for row in rows}


def with_user_language(posts: DataFrame, lang: str | None) -> DataFrame:
    """The posts, each tagged with its user's language."""
    if lang:
        return posts.withColumn("lang", F.lit(lang))
    return posts.drop("lang").join(_languages(posts), "user_id").select(posts.columns)


def _languages(posts: DataFrame) -> DataFrame:
    return map_users(posts.select("user_id", "lang", "text"), _language_batch, _SCHEMA, MAX_POSTS)


def _language_batch(users: UserBatch) -> pa.RecordBatch:
    languages = user_languages(users, clean_texts(users.posts["text"]), None)
    return pa.record_batch([users.user_ids, languages], schema=_SCHEMA)
