"""Which of a table's columns is which."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import product

from sociolect.errors import DataError

NO_COLUMN = "none"
REQUIRED = ("user_id", "text")
FLAGS = {
    "user_id": "--user-column",
    "post_id": "--post-id-column",
    "thread_id": "--thread-column",
    "lang": "--lang-column",
    "created_at": "--time-column",
    "text": "--text-column",
}

HANDLE = "handle"
"""A further role: the user's name beside the id, by which a list of exclusions may know them."""

_KINDS_OF_POST = ("tweet", "post", "comment", "status", "message")
_WORDS_FOR_TIME = ("created", "createdat", "createdutc", "timestamp", "datetime", "time", "date")
# For each role, ranks of names. The best rank that occurs decides, and two names in it are ambiguous.
_NAMES = {
    "user_id": (
        "userid",
        "authorid accountid useridstr uid did participantid respondentid subjectid authid",
        "user author username authorname screenname userscreenname handle account participant respondent",
    ),
    "post_id": ("postid", "tweetid commentid statusid messageid", "idstr", "id"),
    "thread_id": ("threadid", "conversationid linkid thread"),
    "lang": ("lang", "language", "languagecode langcode"),
    "created_at": (
        "tweetcreated tweetcreatedat statuscreatedat messagecreatedat",
        "createdat",
        "createdutc",
        " ".join(map("".join, product(_KINDS_OF_POST, _WORDS_FOR_TIME))),
        "timestamp datetime created postedat publishedat createdtime",
        "date",
        "createddate datecreated creationdate creationtime createdon createtime posted dateposted published",
        "time",
    ),
    "text": (
        "fulltext",
        "text",
        "body content message tweet post comment selftext tweettext posttext commenttext rawcontent",
    ),
    HANDLE: ("screenname userscreenname username authorusername handle",),
}
_RANKS = {role: [set(rank.split()) for rank in ranks] for role, ranks in _NAMES.items()}
_MOST_LISTED = 30


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without what people vary: case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def candidates(names: Sequence[str], role: str, chosen: str | None = None) -> list[int]:
    """The positions of the columns that fit `role` best, or that have the `chosen` name."""
    if chosen in names:
        return [at for at, name in enumerate(names) if name == chosen]
    if chosen == NO_COLUMN:
        return []
    keys = [key(name) for name in names]
    for rank in [{key(chosen)}] if chosen else _RANKS[role]:
        if found := [at for at, name in enumerate(keys) if name in rank]:
            return found
    return []


class NoColumnError(DataError):
    """A file lacks a column that posts must have, so it may not be a file of posts at all."""


def find_column(source: str, names: Sequence[str], role: str, chosen: str | None, flag: str) -> int:
    """The position of the one column for `role`."""
    found = candidates(names, role, chosen)
    if len(found) > 1:
        raise DataError(f"{source}: {doubt_about(role, [names[at] for at in found], flag)}")
    if not found:
        wanted = f'"{chosen}"' if chosen else f"for {role}"
        otherwise = f" If each row is one user, give {flag} none." if role == "user_id" and not chosen else ""
        raise NoColumnError(f"{source} has no column {wanted}. {_offer(names, flag, otherwise)}")
    return found[0]


def find_columns(
    source: str,
    names: Sequence[str],
    chosen: Mapping[str, str],
    needed: Sequence[str] = REQUIRED,
    are_equal: Callable[[list[int]], bool] = lambda _: False,
    partition: str | None = None,
) -> tuple[dict[str, str], list[str]]:
    """The name of each of the posts' columns that the table has, and a line for each that is in doubt.

    No column serves twice. Two that fit equally well, and differ, are an error only for a `needed` role.
    The `partition` column is the time if no other is.
    """
    taken = {at for role, name in chosen.items() for at in candidates(names, role, name)}
    free = ["" if at in taken or name == partition else name for at, name in enumerate(names)]
    if "post_id" not in chosen and {"postid", "commentid"} <= set(map(key, free)):
        # In a table of comments, the post is what they are under.
        thread = "threadid" if not candidates(free, "thread_id") else ""
        free = [thread if key(name) == "postid" else name for name in free]
    columns, doubts = {}, []
    for role, flag in FLAGS.items():
        name, offered = chosen.get(role), names if role in chosen else free
        if name == NO_COLUMN and name not in names and role != "text":
            continue
        found = candidates(offered, role, name)
        if len(found) == 1 or (found and are_equal(found)):
            columns[role] = names[found[0]]
        elif name or (role in needed and (found or role in REQUIRED)):
            find_column(source, offered, role, name, flag)
        elif found:
            doubts.append("none is taken, as " + doubt_about(role, [names[at] for at in found], flag))
    if partition in names:
        columns.setdefault("created_at", str(partition))
    unused = ["" if name in columns.values() else name for name in names]
    if handles := candidates(unused, HANDLE):
        columns[HANDLE] = names[handles[0]]
    return columns, doubts


def doubt_about(role: str, names: Sequence[str], flag: str) -> str:
    return (
        f"{role} could be any of the columns {listing(names)}. Choose one with {flag}, or rename the others."
    )


def is_unsure_id(name: str | None, chosen: Mapping[str, str]) -> bool:
    """Whether a column was taken for the post's id on the strength of the bare name id."""
    return name is not None and key(name) == "id" and "post_id" not in chosen


def listing(names: Sequence[str]) -> str:
    """Names, quoted, for a message."""
    shown = ", ".join(f'"{name}"' for name in names[:_MOST_LISTED])
    return shown + (f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else "")


def _offer(names: Sequence[str], flag: str, otherwise: str) -> str:
    """In a table without a header the "names" are somebody's post, which a message must not quote."""
    names = [name for name in names if name.strip()]
    plausible = [name for name in names if len(name) <= 40 and len(name.split()) <= 3]
    if not names or 2 * len(plausible) <= len(names) or any(name.isdigit() for name in names):
        return "It needs a header that names its columns."
    return f"Its columns are {listing(plausible)}. Name the right one with {flag}.{otherwise}"
