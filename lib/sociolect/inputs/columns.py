"""Which of a table's columns is which."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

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
        "createdat",
        "createdutc",
        "timestamp datetime created postedat publishedat createdtime",
        "date",
        "time",
    ),
    "text": (
        "fulltext",
        "text",
        "body content message tweet post comment selftext tweettext posttext commenttext rawcontent",
    ),
}
_RANKS = {role: [set(rank.split()) for rank in ranks] for role, ranks in _NAMES.items()}
_MOST_LISTED = 30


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


def find_column(source: str, names: Sequence[str], role: str, chosen: str | None, flag: str) -> int | None:
    """The position of the one column for `role`; None if it is optional and absent."""
    found = candidates(names, role, chosen)
    if len(found) > 1:
        raise DataError(
            f"{source}: {role} could be any of the columns {listing([names[at] for at in found])}. "
            f"Choose one with {flag}, or rename the others."
        )
    if not found and (role in REQUIRED or chosen not in (None, NO_COLUMN)):
        wanted = f'"{chosen}"' if chosen else f"for {role}"
        raise DataError(f"{source} has no column {wanted}. {_offer(names)} Name the right one with {flag}.")
    return found[0] if found else None


def find_columns(source: str, names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """The position of each of the posts' columns that the table has. No column serves twice."""
    taken = {at for role, name in chosen.items() for at in candidates(names, role, name)}
    free = ["" if at in taken else name for at, name in enumerate(names)]
    found = {
        role: find_column(source, names if role in chosen else free, role, chosen.get(role), flag)
        for role, flag in FLAGS.items()
    }
    return {role: at for role, at in found.items() if at is not None}


def is_unsure_id(name: str | None, chosen: Mapping[str, str]) -> bool:
    """Whether a column was taken for the post's id on the strength of the bare name id."""
    return name is not None and key(name) == "id" and "post_id" not in chosen


def listing(names: Sequence[str]) -> str:
    """Names, quoted, for a message."""
    shown = ", ".join(f'"{name}"' for name in names[:_MOST_LISTED])
    return shown + (f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else "")


def _offer(names: Sequence[str]) -> str:
    """In a table without a header the "names" are somebody's post, which a message must not quote."""
    names = [name for name in names if name.strip()]
    plausible = [name for name in names if len(name) <= 40 and len(name.split()) <= 3]
    if not names or 2 * len(plausible) <= len(names) or any(name.isdigit() for name in names):
        return "It needs a header that names its columns."
    return f"Its columns are {listing(plausible)}."
