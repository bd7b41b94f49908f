"""Posts, as every job reads them."""

import io
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.errors import SettingsError
from sociolect.inputs.batches import RECORDS
from sociolect.inputs.counts import Tally, judge
from sociolect.inputs.finding import ID_KEY_ENTRY, WRITERS_OF_POSTS, key_of_own_table, reading_of
from sociolect.inputs.id_lists import IdList
from sociolect.inputs.ids import hashed_id
from sociolect.inputs.local import frame_records
from sociolect.inputs.records import REJECTED
from sociolect.inputs.spark import selection
from sociolect.inputs.spark.finding import files_at, find_source, read_small_file
from sociolect.inputs.spark.skew import table_is_skewed
from sociolect.inputs.spark.source import Source
from sociolect.inputs.spark.tables import own_source, read_catalog, table_source
from sociolect.inputs.spark.tally import REJECTION, Flow
from sociolect.inputs.user_tables import read_exclusions
from sociolect.runtime.parquet import named, read_table, write_table
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft, find_result, read_record
from sociolect.runtime.storage import InMemory, Place, locate, members_of, together
from sociolect.runtime.tables import from_arrow
from sociolect.settings.base import Given
from sociolect.settings.inputs import PostsOptions, ReadingOptions
from sociolect.tables import POSTS
from sociolect.text.spark.users import marked_as_skewed

REJECTED_FOLDER = "_rejected"


def write_posts(spark: SparkSession, settings: PostsOptions, draft: Draft) -> None:
    """Fill the draft with the posts table."""
    with draft.step("reading posts"):
        write_table(load_posts(spark, settings, draft, read_once=True), draft.folder)


def load_posts(
    spark: SparkSession,
    settings: PostsOptions,
    draft: Draft | None,
    *,
    read_once: bool = False,
    frame: DataFrame | None = None,
    exclude: Iterable[object] | None = None,
) -> DataFrame:
    """The posts, lazily. Their counts and gates are left with `draft`; without one they apply at once.

    A caller that only writes the frame out can promise to `read_once`: archives are then not kept on the
    executors' disks, and an empty input shows only when the draft is checked. A `frame` is read in place of
    `settings.posts`, and the ids in `exclude` in place of `settings.exclude_users`.
    """
    exclusions = load_exclusions(spark, settings, exclude)
    if frame is None:
        source, hashed_with = _find(spark, settings, exclusions is not None)
    else:
        source, hashed_with = table_source(settings.posts, "frame", frame, reading_of(settings)), None
    if source.rows is not None and (settings.format == "catalog" or source.formats == ("frame",)):
        # `find_source` samples files itself, and a table of ours carries the mark that it was written with.
        source = replace(source, is_skewed=table_is_skewed(source.rows, reading_of(settings)))
    for note in source.notes:
        say(f"posts: {note}")
    flow = _flow(source, settings, exclusions, hashed_with, keep=source.is_compressed and not read_once)
    if draft is None:
        _judge_and_say(flow, flow.counted(), settings, exclusions)
        return _for_stages(flow.posts(), source)

    # Now, so that no caller has to explain an empty frame. It reads only up to the first post.
    is_certain = source.has_a_post and not (settings.since or settings.until or exclusions)
    if not (is_certain or read_once) and flow.is_empty():
        judge(flow.counted(), settings)
    posts, tally = flow.observed()
    draft.record[ID_KEY_ENTRY] = hashed_with or settings.id_key_name
    draft.checks.append(lambda: _conclude(flow, tally(), settings, exclusions, draft))
    return _for_stages(posts, source)


def _for_stages(posts: DataFrame, source: Source) -> DataFrame:
    posts = posts.select(*POSTS.names, *map(named, source.extra_columns))
    return marked_as_skewed(posts) if source.is_skewed else posts


def lazy_posts(
    frame: DataFrame, settings: PostsOptions, exclude: Iterable[object] | None = None
) -> DataFrame:
    """A caller's DataFrame as the posts table, which messages call by the name in `settings.posts`.

    The same records are dropped as by `load_posts`, but nothing is counted and no gate applies: that takes a job.
    """
    source = table_source(settings.posts, "frame", frame, reading_of(settings), is_lazy=True)
    exclusions = load_exclusions(frame.sparkSession, settings, exclude)
    return _flow(source, settings, exclusions, None, keep=False).posts().select(*POSTS.names)


def load_exclusions(
    spark: SparkSession, settings: ReadingOptions, exclude: Iterable[object] | None = None
) -> IdList | None:
    """The ids in `exclude`, or else those that --exclude-users lists, if the command has it."""
    if exclude is not None:
        return IdList(exclude, settings.id_key)
    if not (location := getattr(settings, "exclude_users", None)):
        return None
    place = locate(spark, location)
    if isinstance(place, InMemory):
        return IdList(place.table["user_id"].to_pylist(), settings.id_key)
    return read_exclusions(
        place.location, files_at(place, "--exclude-users"), partial(read_small_file, spark), settings
    )


def _find(spark: SparkSession, settings: PostsOptions, excludes: bool) -> tuple[Source, str | None]:
    """The source, and the name of the key with which its user ids are hashed already."""
    reading = reading_of(settings)
    if isinstance(settings.posts, Given):
        return _given_source(locate(spark, settings.posts), settings, excludes)
    if settings.format == "catalog":
        return table_source(settings.posts, "catalog", read_catalog(spark, settings.posts), reading), None
    place = locate(spark, settings.posts)
    record = read_record(place)
    if record and record["command"] == "run":
        place = place / "posts"
        record = read_record(place)
    if not record or record["command"] not in WRITERS_OF_POSTS:
        return find_source(place, reading, not settings.hash_user_ids), None
    hashed_with = key_of_own_table(place.location, record, settings, excludes)
    return own_source(read_table(place, ["user_id", "text"], "posts")), hashed_with


def _given_source(place: Place, settings: PostsOptions, excludes: bool) -> tuple[Source, str | None]:
    """The same for a caller's frame or list of paths. Our own tables among those are read as any Parquet is."""
    if isinstance(place, InMemory):
        if isinstance(place.table, DataFrame):
            return table_source(place.location, "frame", place.table, reading_of(settings)), None
        layout, batches = frame_records(place.table, settings)
        records = from_arrow(place.spark, pa.Table.from_batches(batches, RECORDS))
        has_ids = bool(layout.platform) or "post_id" in layout.columns
        formats = (layout.platform or "frame",)
        return Source(records, formats, has_ids, layout.notes, bool(layout.platform), rows=records), None
    if settings.format == "catalog":
        raise SettingsError("--format catalog takes one table. Give the union of several as a DataFrame.")
    members = members_of(find_result(place.spark, settings.posts, "--posts", "posts"))
    keys = {key_of_own_table(each.location, read_record(each) or {}, settings, excludes) for each in members}
    if len(keys) > 1:
        raise SettingsError(
            f"{place}: the user ids of some are hashed and of others not, or with other keys."
        )
    return find_source(together(members), reading_of(settings), not settings.hash_user_ids), keys.pop()


def _flow(
    source: Source, settings: PostsOptions, exclusions: IdList | None, hashed_with: str | None, keep: bool
) -> Flow:
    records = source.records.persist(StorageLevel.DISK_ONLY) if keep else source.records
    if not source.is_ours:
        records = selection.mark_placeholders(records)
    if settings.since or settings.until:
        records = selection.mark_period(records, settings.since, settings.until)
    if exclusions:
        records = selection.mark_excluded(records, exclusions)

    def tidied(posts: DataFrame) -> DataFrame:
        posts = posts.select(*POSTS.names, "version", *map(named, source.extra_columns))
        if settings.lang or not source.is_ours:
            posts = posts.withColumn(
                "lang", F.lit(settings.lang) if settings.lang else selection.normal_language()
            )
        key = settings.id_key
        return selection.with_hashed_ids(posts, key) if key and not hashed_with else posts

    repeats = partial(selection.mark_repeats, with_account_notices=source.may_have_account_notices)
    if source.is_skewed:
        all_posts = (
            tidied(records.where(F.col("reason").isNull())) if source.may_have_account_notices else None
        )
        repeats = partial(selection.mark_repeats_apart, all_posts=all_posts)
    return Flow(source, records, tidied, repeats if source.may_have_post_ids else None)


def _judge_and_say(flow: Flow, tally: Tally, settings: PostsOptions, exclusions: IdList | None) -> None:
    judge(tally, settings)
    if tally.dropped or exclusions or not flow.source.is_ours:
        for note in tally.notes(exclusions, settings):
            say(f"posts: {note}")


def _conclude(
    flow: Flow, tally: Tally, settings: PostsOptions, exclusions: IdList | None, draft: Draft
) -> None:
    try:
        _judge_and_say(flow, tally, settings, exclusions)
        draft.record |= {"formats": list(flow.source.formats), "reading": list(flow.source.notes)}
        draft.counts["posts"] = tally.summary()
        if exclusions:
            found, _ = exclusions.report(tally.excluded, may_name_users=False)
            draft.counts["exclude_users"] = {"listed": len(exclusions.ids), "found": found}
        _write_rejected(flow, tally, settings.id_key, draft.folder / REJECTED_FOLDER)
    finally:
        flow.source.records.unpersist()


def _write_rejected(flow: Flow, tally: Tally, key: bytes | None, folder: Place) -> None:
    """Any part of a path may name a user, so with a `key` the whole of it is hashed."""
    if tally.count(REJECTED) > len(tally.noted):
        rejected = flow.rejected()
        write_table(
            rejected.withColumn("file", selection.hashed(F.col("file"), key)) if key else rejected, folder
        )
    elif tally.noted:
        rows = [row | {"file": hashed_id(key, row["file"])} for row in tally.noted] if key else tally.noted
        pq.write_table(
            pa.Table.from_pylist(rows, pa.schema(map(RECORDS.field, REJECTION))), file := io.BytesIO()
        )
        (folder / "part-00000.parquet").write_bytes(file.getvalue())
