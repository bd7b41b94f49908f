"""What every reader of files yields, and why a record may not become a post."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from msgspec import Struct

MAX_RECORD_BYTES = 32 * 2**20
HEAD_BYTES = 2**20
"""How much of a file is looked at to tell its format, dialect and columns."""

WITHDRAWAL = 2**62
"""The `version` of a notice that a post was deleted, which outranks every copy of the post."""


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

REJECTED = (*BROKEN, Reason.NO_USER_ID, Reason.NO_TEXT)
"""These are faults in the input, so each is listed with its place. Other drops are only counted."""


class Record(Struct, gc=False):
    """A post, or with a `reason` something that is none. `created_at` is in microseconds since 1970.

    Of several copies of a post, the one with the highest `version` stands.
    """

    user_id: str | None = None
    post_id: str | None = None
    thread_id: str | None = None
    lang: str | None = None
    created_at: int | None = None
    text: str | None = None
    version: int | None = None
    reason: Reason | None = None
    line: int | None = None


def withdrawal(user_id: str, post_id: str) -> Record:
    """A notice that a post was deleted."""
    return Record(user_id, post_id, version=WITHDRAWAL)


@dataclass(frozen=True)
class Reading:
    """What the user has said about the files. `columns` gives the name for some of the posts' columns."""

    format: str = "auto"
    encoding: str = "utf-8"
    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: str = "auto"
