"""Posts, labels and lists of users, from what a caller has."""

# `public` reads the signatures, and evaluating their annotations would import Spark.
from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack, overload

import pyarrow as pa
lazy import pandas as pd
lazy from pyspark.sql import DataFrame, SparkSession

from sociolect.errors import SettingsError
from sociolect.inputs.id_lists import near_miss_note, near_misses
from sociolect.inputs.ids import RoundedIdError, rounded_ids_error, user_id_text
from sociolect.inputs.local import LocalPosts, frame_posts, local_labels, read_local_posts
from sociolect.inputs.user_tables import arrow_user_table
from sociolect.library.frames import check_frame, collected, to_pandas
from sociolect.library.keywords import ReadKeywords
from sociolect.library.options import READ
from sociolect.library.signatures import Keywords, public
from sociolect.library.types import Path
from sociolect.runtime.progress import say
from sociolect.settings.base import Settings
from sociolect.settings.inputs import LabelsOptions, PostsOptions
from sociolect.settings.keywords import as_keywords
from sociolect.tables import Labels


@dataclass(frozen=True)
class Call[S: Settings]:
    """One call's settings, and the users to exclude if they were given as ids and not as a file."""

    settings: S
    exclude: list[str] | None


def called_with[S: Settings](keywords: Keywords[S], options: Mapping[str, Any], **names: Any) -> Call[S]:
    """Check a call's keywords."""
    exclude = listed_users(options.get("exclude_users"))
    rest = {name: value for name, value in options.items() if exclude is None or name != "exclude_users"}
    return Call(keywords.settings(rest, **names), exclude)


def listed_users(given: Any) -> list[str] | None:
    """The ids in a list or a frame; None if they are in a file, or there are none."""
    if given is None or is_path(given):
        return None
    if hasattr(type(given), "columns"):
        return sorted(arrow_user_table("exclude_users", collected(given)).user_ids)
    if not isinstance(given, Iterable):
        raise SettingsError("--exclude-users takes a file, a frame or a list of user ids.")
    user_ids = given.to_pylist() if hasattr(given, "to_pylist") else list(given)
    if not all(each is None or isinstance(each, str) or hasattr(each, "__float__") for each in user_ids):
        raise SettingsError("--exclude-users takes one file, or a list of user ids as text or numbers.")
    try:
        texts = {user_id_text(each.item() if hasattr(each, "item") else each) for each in user_ids}
    except RoundedIdError as error:
        raise rounded_ids_error("--exclude-users", str(error)) from None
    return sorted(filter(None, texts))


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def posts_table(frame: object, call: Call[Any]) -> pa.Table:
    """The posts table of a pandas, Polars or Arrow frame."""
    check_frame(frame, "posts")
    return _announced(frame_posts(frame, call.settings, call.exclude))


def read_labels(
    given: object,
    settings: LabelsOptions,
    exclude: list[str] | None,
    extra_columns: Sequence[str] = (),
    known_kinds: Mapping[str, str] | None = None,
) -> Labels:
    """The labels in a frame of any kind, or in a file on this machine."""
    if not is_path(given):
        check_frame(given, "labels")
        given = collected(given)
    labels, notes = local_labels(given, settings, extra_columns, known_kinds, exclude)
    tell("labels", notes)
    return labels


def tell(subject: str, notes: Iterable[str]) -> None:
    for note in notes:
        say(f"{subject}: {as_keywords(note)}")


def tell_near_misses(unmatched: Sequence[str], posts: pa.Table) -> None:
    """Say which labelled ids that found no posts nearly name a user."""
    if unmatched and (pairs := near_misses(unmatched, posts["user_id"].unique().to_pylist())):
        tell("labels", [near_miss_note(pairs)])


@overload
def read_posts(path: Path, *, spark: None = None, **options: Unpack[ReadKeywords]) -> pd.DataFrame: ...
@overload
def read_posts(path: Path, *, spark: SparkSession, **options: Unpack[ReadKeywords]) -> DataFrame: ...
@public(READ)
def read_posts(path: Path, *, spark: SparkSession | None = None, **options: Unpack[ReadKeywords]) -> Any:
    """Read a file, folder or glob of posts in any supported format, as `ingest` does.

    It returns the posts table: in pandas, or with `spark` as a DataFrame of that session. What was dropped,
    and why, goes to standard error.
    """
    call: Call[PostsOptions] = called_with(READ, options, posts=path)
    if spark is None:
        return to_pandas(_announced(read_local_posts(call.settings, call.exclude)))
    from sociolect.library.spark import read_spark_posts

    return read_spark_posts(spark, call)


def _announced(posts: LocalPosts) -> pa.Table:
    tell("posts", posts.notes)
    return posts.table
