"""What every reader of files yields, and why a record may not become a post."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from urllib.parse import unquote

from msgspec import Struct

from sociolect.runtime.partitions import Days

MAX_RECORD_BYTES = 32 * 2**20
HEAD_BYTES = 2**20
"""How much of a file is looked at to tell its format, dialect and columns."""

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

WITHDRAWAL = 2**62
"""The `version` of a notice that a post was deleted, which outranks every copy of the post."""

ACCOUNT = ""
"""The `post_id` of a notice about a whole account. Its `version` is odd if the account is gone."""

UNSURE_ID = -1
"""The `version` of a post whose id is from a column named just id, which may count rows or name the user.
Such posts are copies only if their texts are equal too."""


class Reason(StrEnum):
    """Why a record is not among the posts."""

    MALFORMED = "malformed"
    NOT_UTF8 = "not_utf8"
    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    UNEXPECTED_FIELDS = "unexpected_fields"
    WRONG_NUMBER_OF_CELLS = "wrong_number_of_cells"
    UNREADABLE_TIME = "unreadable_time"
    XML_ENTITIES = "xml_entities"

    NO_USER_ID = "no_user_id"
    NO_TEXT = "no_text"

    NOT_A_POST = "not_a_post"
    REPOST = "repost"
    NO_OWN_WORDS = "no_own_words"
    DELETED_USER = "deleted_user"
    DELETED_POST = "deleted_post"
    PRIVATE = "private"
    BOT = "bot"
    DUPLICATE = "duplicate"
    EXCLUDED_USER = "excluded_user"
    OUTSIDE_PERIOD = "outside_period"
    NO_TIME = "no_time"


BROKEN = (
    Reason.MALFORMED,
    Reason.NOT_UTF8,
    Reason.TOO_LARGE,
    Reason.TOO_DEEP,
    Reason.UNEXPECTED_FIELDS,
    Reason.WRONG_NUMBER_OF_CELLS,
    Reason.UNREADABLE_TIME,
    Reason.XML_ENTITIES,
)
"""These count towards --max-broken."""

LACKING = (Reason.NO_USER_ID, Reason.NO_TEXT)
"""Any table has a few of these. Many mean that a column was lost or misread."""

REJECTED = (*BROKEN, *LACKING)
"""These are faults in the input, so each is listed with its place. Other drops are only counted."""


class Record(Struct, gc=False):
    """A post, or with a `reason` something that is none.

    `created_at` is in microseconds since 1970, or else is the text that could not be read as a time. Of several
    copies of a post, the one with the highest `version` stands. `handle` is the user's name, where the id is not.
    """

    user_id: str | None = None
    post_id: str | None = None
    thread_id: str | None = None
    lang: str | None = None
    created_at: int | str | None = None
    text: str | None = None
    version: int | None = None
    handle: str | None = None
    reason: Reason | None = None
    line: int | None = None


def withdrawal(user_id: str | None, post_id: str | None) -> Record:
    """A notice that a post was deleted."""
    return Record(user_id, post_id, version=WITHDRAWAL) if post_id else Record(reason=Reason.NOT_A_POST)


def deleted_copy(user_id: str | None, post_id: str | None) -> Record:
    """A post that says it was deleted. Like a notice, it takes the other copies with it."""
    if user_id and post_id:
        return Record(user_id, post_id, text="", version=WITHDRAWAL)
    return Record(reason=Reason.DELETED_POST)


def account_notice(user_id: str | None, time: int | str | None, is_gone: bool) -> Record:
    """A notice that an account was closed, or opened again. A user's latest stands."""
    return Record(user_id, ACCOUNT, version=2 * as_version(time) + is_gone)


def as_version(time: int | str | None) -> int:
    return min(max(time, 0), WITHDRAWAL // 2 - 1) if isinstance(time, int) else 0


def checked(record: Record) -> Record:
    """The record, with a reason if it lacks a user or a text."""
    if record.reason is None:
        text = record.text
        if not record.user_id:
            record.reason = Reason.NO_USER_ID
        elif (not text or text.isspace()) and record.version != WITHDRAWAL and record.post_id != ACCOUNT:
            record.reason = Reason.NO_TEXT
    return record


@dataclass(frozen=True)
class Reading:
    """What the user has said about the files. `columns` gives the name for some of the posts' columns."""

    format: str = "auto"
    encoding: str = "utf-8"
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: str = "auto"
    needs_time: bool = False
    """Whether a flag chooses posts by their times. Only then is a doubt about them an error."""
    partition_column: str | None = None
    """The column that is the time of posts that have no other."""
    days: Days | None = None
    """Those of its partitions that are read, if not all are."""
    root: str | None = None
    """The folder that the user named, below which a path may name an author or a partition."""
    is_parquet: bool = False

    def path_below_root(self, location: str) -> list[str]:
        return location.removeprefix(self.root).strip("/").split("/") if self.root else []

    def partitions(self, location: str) -> dict[str, str]:
        """The columns that a file's folders stand for, as lang=en does."""
        pairs = [unquote(folder).partition("=") for folder in self.path_below_root(location)[:-1]]
        return {name: value.replace(_NULL_PARTITION, "") for name, equals, value in pairs if equals}

    def row_prefix(self, location: str) -> str:
        """What makes a row's number an id among several files."""
        return "/".join(self.path_below_root(location)) + ":" if self.root else ""
