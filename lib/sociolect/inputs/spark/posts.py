"""Posts and labels, as every job reads them."""

import io
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.errors import DataError, SettingsError
from sociolect.inputs.ids import hashed_id
from sociolect.inputs.records import BROKEN, REJECTED, Reading, Reason
from sociolect.inputs.spark import selection
from sociolect.inputs.spark.finding import data_files, find_source, read_small_file
from sociolect.inputs.spark.source import RECORDS, Source
from sociolect.inputs.spark.tables import own_source, read_catalog, table_source
from sociolect.inputs.spark.tally import REJECTION, Flow, Tally
from sociolect.inputs.user_tables import read_user_ids
from sociolect.runtime.parquet import named, read_table, write_table
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft, read_record
from sociolect.runtime.storage import locate
from sociolect.settings.inputs import ID_KEY_VARIABLE, PostsOptions
from sociolect.tables import POSTS

REJECTED_FOLDER = "_rejected"
ID_KEY_ENTRY = "user_id_key"
"""In a record: the name of the key with which the result's user ids are hashed, or null."""

_WRITERS_OF_POSTS = ("ingest", "parse", "translate")
_FIXES = {
    Reason.NOT_UTF8: "Name the files' encoding with --encoding",
    Reason.UNREADABLE_TIME: "Check --date-order, or do without times with --time-column none",
    Reason.TOO_LARGE: "Export the posts as JSON Lines, one a line",
    Reason.UNEXPECTED_FIELDS: "Check --format",
    Reason.WRONG_NUMBER_OF_CELLS: "Put quotes around cells that hold the separator or a line break",
}


def write_posts(spark: SparkSession, settings: PostsOptions, draft: Draft) -> None:
    """Fill the draft with the posts table."""
    with draft.step("reading posts"):
        write_table(load_posts(spark, settings, draft, read_once=True), draft.folder)


def load_posts(
    spark: SparkSession, settings: PostsOptions, draft: Draft | None, *, read_once: bool = False
) -> DataFrame:
    """The posts, lazily. Their counts and gates are left with `draft`; without one they apply at once.

    A caller that only writes the frame out can promise to `read_once`: archives are then not kept on the
    executors' disks, and an empty input shows only when the draft is checked.
    """
    source, hashed_with = _find(spark, settings)
    flow = _flow(spark, source, settings, hashed_with, keep=source.is_compressed and not read_once)
    columns = [*POSTS.names, *map(named, source.extra_columns)]
    if draft is None:
        _judge(flow.counted(), settings)
        return flow.posts().select(*columns)

    # Now, so that no caller has to explain an empty frame. It reads only up to the first post.
    is_certain = source.has_a_post and not (settings.since or settings.until or settings.exclude_users)
    if not (is_certain or read_once) and flow.is_empty():
        _judge(flow.counted(), settings)
    posts, tally = flow.observed()
    draft.record[ID_KEY_ENTRY] = hashed_with or settings.id_key_name
    draft.checks.append(lambda: _conclude(flow, tally(), settings, draft))
    return posts.select(*columns)


def excluded_users(spark: SparkSession, settings: PostsOptions) -> set[str]:
    """The ids that --exclude-users lists, and with --hash-user-ids their hashes too."""
    if settings.exclude_users is None:
        return set()
    files = data_files(locate(spark, settings.exclude_users), "--exclude-users")
    user_ids = {
        user_id
        for file in files
        for user_id in read_user_ids(file.location, read_small_file(spark, file), settings.encoding)
    }
    key = settings.id_key
    return user_ids | {hashed_id(key, user_id) for user_id in user_ids if key}


def _find(spark: SparkSession, settings: PostsOptions) -> tuple[Source, str | None]:
    """The source, and the name of the key with which its user ids are hashed already."""
    columns = {
        "user_id": settings.user_column,
        "post_id": settings.post_id_column,
        "thread_id": settings.thread_column,
        "lang": settings.lang_column,
        "created_at": settings.time_column,
        "text": settings.text_column,
    }
    chosen = {role: name for role, name in columns.items() if name}
    reading = Reading(settings.format, settings.encoding, chosen, settings.date_order)
    if settings.format == "catalog":
        return table_source(settings.posts, "catalog", read_catalog(spark, settings.posts), reading), None
    place = locate(spark, settings.posts)
    record = read_record(place)
    if record and record["command"] == "run":
        place = place / "posts"
        record = read_record(place)
    if not record or record["command"] not in _WRITERS_OF_POSTS:
        return find_source(place, reading), None
    hashed_with = record.get(ID_KEY_ENTRY)
    # Without the key, the ids to exclude would silently match nobody.
    if hashed_with not in (None, settings.id_key_name) and (settings.hash_user_ids or settings.exclude_users):
        raise SettingsError(
            f"The user ids in {place} are hashed. Give --hash-user-ids, with the key that wrote them "
            f"in {ID_KEY_VARIABLE}."
        )
    return own_source(read_table(place, ["user_id", "text"], "posts")), hashed_with


def _flow(
    spark: SparkSession, source: Source, settings: PostsOptions, hashed_with: str | None, keep: bool
) -> Flow:
    records = source.records.persist(StorageLevel.DISK_ONLY) if keep else source.records
    if not source.is_ours:
        records = selection.mark_placeholders(records)
    if settings.since or settings.until:
        records = selection.mark_period(records, settings.since, settings.until)
    if excluded := excluded_users(spark, settings):
        records = selection.mark_excluded(records, excluded)

    if settings.hash_user_ids:
        records = selection.without_ids_in_paths(records)

    def tidied(posts: DataFrame) -> DataFrame:
        if settings.lang or not source.is_ours:
            posts = posts.withColumn(
                "lang", F.lit(settings.lang) if settings.lang else selection.normal_language()
            )
        key = settings.id_key
        return selection.with_hashed_ids(posts, key) if key and not hashed_with else posts

    repeats = partial(selection.mark_repeats, with_withdrawals=source.may_have_withdrawals)
    return Flow(source, records, tidied, repeats if source.may_have_post_ids else None)


def _conclude(flow: Flow, tally: Tally, settings: PostsOptions, draft: Draft) -> None:
    try:
        _judge(tally, settings)
        draft.record["formats"] = list(flow.source.formats)
        draft.counts["posts"] = {"in": tally.records_in, "kept": tally.kept, "dropped": dict(tally.dropped)}
        if tally.dropped or not flow.source.is_ours:
            say(f"posts: kept {tally.kept:,} of {tally.records_in:,} records{_drops(tally)}")
        if settings.exclude_users and not flow.source.is_ours and not tally.dropped[Reason.EXCLUDED_USER]:
            say(f"posts: nobody in {settings.exclude_users} has a post here")
        if tally.count(REJECTED) > len(tally.noted):
            write_table(flow.rejected(), draft.folder / REJECTED_FOLDER)
        elif tally.noted:
            table = pa.Table.from_pylist(tally.noted, pa.schema(map(RECORDS.field, REJECTION)))
            pq.write_table(table, file := io.BytesIO())
            (draft.folder / REJECTED_FOLDER / "part-00000.parquet").write_bytes(file.getvalue())
    finally:
        flow.source.records.unpersist()


def _judge(tally: Tally, settings: PostsOptions) -> None:
    """The gates. One broken record passes unless none may: an interrupted collector leaves one."""
    broken = tally.count(BROKEN)
    allowed = max(settings.max_broken * tally.records_in, 1 if settings.max_broken and tally.kept else 0)
    if broken > allowed:
        commonest = max(BROKEN, key=lambda reason: tally.dropped[reason])
        examples = [row for row in tally.noted if row["reason"] == commonest and not row["from_byte"]]
        places = [f" One is in {row['file']}, line {row.get('line', 1)}." for row in examples]
        raise DataError(
            f"{settings.posts}: {broken:,} of {tally.records_in:,} records are broken, mostly as "
            f"{commonest}, and --max-broken allows {settings.max_broken:.4g} of them.{''.join(places[:1])} "
            f"{_FIXES.get(commonest, 'Repair the files')}, or raise --max-broken to go on without them."
        )
    if not tally.records_in:
        raise DataError(f"{settings.posts} is empty: it holds no posts.")
    if not tally.kept:
        raise DataError(
            f"{settings.posts}: no posts are left of its {tally.records_in:,} records{_drops(tally)}."
        )
    if tally.kept < settings.min_posts:
        raise DataError(
            f"{settings.posts}: only {tally.kept:,} posts are kept of {tally.records_in:,} records"
            f"{_drops(tally)}, and --min-posts is {settings.min_posts:,}. Check that the input is complete."
        )


def _drops(tally: Tally) -> str:
    counts = ", ".join(f"{count:,} {reason}" for reason, count in tally.dropped.most_common())
    return f" (dropped: {counts})" if counts else ""
