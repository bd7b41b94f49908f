"""Posts and labels, as every job reads them."""

import io
from collections.abc import Mapping, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.errors import DataError, SettingsError
from sociolect.formats.ids import hashed_id
from sociolect.formats.labels import make_labels
from sociolect.formats.records import BROKEN, REJECTED, Reading, Reason
from sociolect.formats.streams import explained
from sociolect.formats.user_tables import MAX_BYTES, read_user_ids, read_user_table
from sociolect.jobs.publishing import Draft, read_record
from sociolect.progress import say
from sociolect.settings.inputs import ID_KEY_VARIABLE, LabelsOptions, PostsOptions
from sociolect.spark.parquet import named, read_table, write_table
from sociolect.spark.readers import selection
from sociolect.spark.readers.finding import data_files, find_source, label_files
from sociolect.spark.readers.source import RECORDS, Source
from sociolect.spark.readers.tables import own_source, read_catalog, table_source
from sociolect.spark.readers.tally import REJECTION, Flow, Tally
from sociolect.spark.storage import File, Place, locate
from sociolect.tables import POSTS, Labels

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


def load_labels(
    spark: SparkSession,
    location: str,
    settings: LabelsOptions,
    extra_columns: Sequence[str] = (),
    known_kinds: Mapping[str, str] | None = None,
) -> Labels:
    """Read labels on the driver, and say how each column was taken.

    With `known_kinds`, such as a model's, the targets are those of its names that have labels here.
    """
    place = locate(spark, location)
    encoding = settings.labels_encoding or settings.encoding
    tables = [
        read_user_table(file.location, _small_file(spark, file), encoding, settings.labels_user_column)
        for file in label_files(place)
    ]
    labels, notes = make_labels(place.location, tables, settings, extra_columns, known_kinds)
    for note in notes:
        say(f"labels: {note}")
    return labels


def no_match_error(labels: Labels, sample_of_post_user_ids: Sequence[str]) -> DataError:
    """The error for labels that match no user, with an id from each side and the likely cause."""
    ours, theirs = labels.table["user_id"].to_pylist(), sorted(sample_of_post_user_ids)
    examples = f'labels: "{ours[0]}"' + (f'; posts: "{theirs[0]}"' if theirs else "")

    def loosely(user_ids: Sequence[str]) -> set[str]:
        return {user_id.casefold().removeprefix("u/").lstrip("@0") for user_id in user_ids}

    def are_hashed(user_ids: Sequence[str]) -> bool:
        return all(len(user_id) == 32 and not user_id.strip("0123456789abcdef") for user_id in user_ids)

    if loosely(ours) & loosely(theirs):
        fix = "They differ in letter case, leading zeros or a prefix such as @. Write them alike."
    elif all(user_id.isdigit() and len(user_id) > 15 and user_id.endswith("0") for user_id in ours):
        fix = "A spreadsheet has rounded the ids. Export that column as text."
    elif theirs and are_hashed(theirs) != are_hashed(ours):
        fix = "If one side's ids are hashed, give --hash-user-ids and the same key to every command."
    else:
        fix = "Both must use the same kind of id: see --labels-user-column and --user-column."
    return DataError(
        f"{labels.source}: none of its {len(ours):,} user ids occurs in the posts ({examples}). {fix}"
    )


def excluded_users(spark: SparkSession, settings: PostsOptions) -> set[str]:
    """The ids that --exclude-users lists, and with --hash-user-ids their hashes too."""
    if settings.exclude_users is None:
        return set()
    files = data_files(locate(spark, settings.exclude_users), "--exclude-users")
    user_ids = {
        user_id
        for file in files
        for user_id in read_user_ids(file.location, _small_file(spark, file), settings.encoding)
    }
    key = settings.id_key
    return user_ids | {hashed_id(key, user_id) for user_id in user_ids if key}


def _small_file(spark: SparkSession, file: File) -> bytes:
    if file.size > MAX_BYTES:
        raise DataError(
            f"{file.location} is over {MAX_BYTES >> 30} GiB. Keep only the columns that are needed."
        )
    with explained(file.location, "utf-8"):
        return Place(spark, file.location).read_bytes()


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
