"""How posts and labels are read."""

import hashlib
import os
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_serializer, model_validator

from sociolect.settings.base import COMMAS, INPUT, Location, OutputOptions, Settings
from sociolect.settings.languages import Language

ID_KEY_VARIABLE = "SOCIOLECT_ID_KEY"
_SHORTEST_KEY = 16

Format = Literal[
    "auto",
    "parquet",
    "catalog",
    "csv",
    "json",
    "xlsx",
    "pan",
    "text",
    "table",
    "reddit",
    "twitter",
    "bluesky",
    "mastodon",
]


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f'"{name}" is not a text encoding; try cp1252 or utf-16') from None
    return name


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _iso_time(value: Any) -> Any:
    """Pydantic alone would take "2024" or "20240131" for seconds since 1970."""
    try:
        return value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError("give a time such as 2024-01-31 or 2024-01-31T12:00+01:00") from None


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [part.partition("=") for part in value.split(",") if part.strip()]
    return {name.strip(): kind.strip() for name, _, kind in pairs}


def _codes(value: Any) -> Any:
    codes = (
        value.split(",") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]
    )
    return [text for code in codes if (text := str(code).strip())]


def _known_kinds(kinds: dict[str, str]) -> dict[str, str]:
    for name, kind in kinds.items():
        if kind not in ("categorical", "ordered", "numeric") and "<" not in kind:
            raise ValueError(f"write {name}=categorical, =ordered, =numeric, or an order: '=low<mid<high'")
    return kinds


Encoding = Annotated[str, AfterValidator(_known_encoding)]
Moment = Annotated[datetime, BeforeValidator(_iso_time), AfterValidator(_in_utc)]


@cache
def _name_of(key: bytes) -> str:
    """Slow to compute, so that a record does not help to guess the key."""
    return "key-" + hashlib.pbkdf2_hmac("sha256", key, b"sociolect id key", 200_000).hex()[:16]


class ReadingOptions(Settings):
    """What posts and labels share."""

    encoding: Encoding = Field("utf-8", description="The encoding of text files")
    hash_user_ids: bool = Field(
        False, description=f"Replace user ids by a keyed hash, with the key in ${ID_KEY_VARIABLE}"
    )

    @property
    def id_key(self) -> bytes | None:
        """The key for user ids, if they are hashed. It is no field, so that nothing can record it."""
        return os.fsencode(os.environ.get(ID_KEY_VARIABLE, "")) if self.hash_user_ids else None

    @property
    def id_key_name(self) -> str | None:
        """Tells keys apart without revealing them."""
        return _name_of(self.id_key) if self.id_key else None

    @field_serializer("hash_user_ids", when_used="json")
    def _record_which_key(self, _: bool) -> str | bool:
        return self.id_key_name or False

    @model_validator(mode="after")
    def _has_key(self) -> Self:
        if self.id_key is not None and len(self.id_key) < _SHORTEST_KEY:
            raise ValueError(
                f"--hash-user-ids needs a secret of {_SHORTEST_KEY} or more characters in the environment "
                f"variable {ID_KEY_VARIABLE}. `openssl rand -hex 32` makes one"
            )
        return self


class PostsOptions(ReadingOptions):
    """Which posts to read, and how."""

    posts: Annotated[Location, INPUT] = Field(description="A file, folder or glob of posts")
    format: Format = Field("auto", description="The posts' format; with catalog, --posts names a table")
    lang: Language | None = Field(None, description="Every user's language, instead of tags or detection")
    user_column: str | None = Field(
        None, description="The posts' column of user ids, or none if each row is a user"
    )
    text_column: str | None = Field(None, description="The posts' column of text")
    post_id_column: str | None = Field(None, description="The posts' column of post ids, or none")
    thread_column: str | None = Field(None, description="The posts' column of thread ids, or none")
    lang_column: str | None = Field(None, description="The posts' column of language tags, or none")
    time_column: str | None = Field(None, description="The posts' column of times, or none")
    date_order: Literal["auto", "dmy", "mdy"] = Field("auto", description="How to read 01/02/2024")
    since: Moment | None = Field(None, description="Keep posts from this time on (UTC unless it says)")
    until: Moment | None = Field(None, description="Keep posts before this time")
    partition_column: str | None = Field(
        None,
        description="A date partition, of which only the days within --since and --until are read; "
        "it is the time of posts that have no other",
    )
    exclude_users: Annotated[Location | None, INPUT] = Field(
        None, description="A file of user ids to leave out of everything"
    )
    min_posts: int = Field(1, ge=1, description="Fail if fewer posts than this are kept")
    max_broken: float = Field(
        0.05,
        ge=0,
        le=1,
        description="Fail if more than this share of the records is broken, or lacks a user or text",
    )

    @field_serializer("posts", when_used="json")
    def _record_when_read(self, posts: str) -> str:
        """A catalog table has no files to show a change, so no earlier result may pass for up to date."""
        return f"{posts} as of {datetime.now(UTC).isoformat()}" if self.format == "catalog" else posts

    @model_validator(mode="after")
    def _is_a_period(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise ValueError("--since must be earlier than --until")
        return self


class LabelsOptions(ReadingOptions):
    """How to read the labels. Each command declares `labels` itself, as required or not."""

    targets: Annotated[tuple[str, ...], COMMAS] = Field(
        (), description="The label columns to use, as a,b,c (default: all that look like labels)"
    )
    kinds: Annotated[dict[str, str], BeforeValidator(_pairs), AfterValidator(_known_kinds)] = Field(
        {}, description="Targets' kinds, as a=categorical,b=numeric,c=ordered,d=low<mid<high"
    )
    missing: Annotated[tuple[str, ...], BeforeValidator(_codes)] = Field(
        (),
        description="Further codes for a missing label, as 999,refused; age=99 for one column; age= for none",
    )
    labels_user_column: str | None = Field(
        None, description="The labels' column of user ids, or none to number the rows"
    )
    labels_encoding: Encoding | None = Field(None, description="The labels' encoding, if not --encoding")
    decimal_mark: Literal["auto", "point", "comma"] = Field("auto", description="How to read a label 1,234")

    @model_validator(mode="before")
    @classmethod
    def _number_rows_as_the_posts_do(cls, given: Any) -> Any:
        is_one_table = isinstance(given, dict) and str(given.get("labels")) == str(given.get("posts"))
        if is_one_table and given.get("user_column") == "none" and not given.get("labels_user_column"):
            return given | {"labels_user_column": "none"}
        return given


class IngestSettings(OutputOptions, PostsOptions):
    """Read posts in any supported format and write the posts table."""
