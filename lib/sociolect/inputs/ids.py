"""User ids: their text, the damage that spreadsheets do to them, and their keyed hash."""

import hmac
import re

from sociolect.errors import DataError

EXACT_BELOW = 2**53
"""A floating-point number this large may have lost its last digits."""

NO_ID = frozenset({"NA", "N/A", "NaN", "nan", "<NA>", "null", "NULL", "None", "\\N", "-"})
"""Words for a missing id of a post or thread."""

ROUNDED = r"^(?:\d[.,]\d+[eE]\+?\d{1,2}|\d[eE]\+\d{1,2})$"
WHOLE_WITH_ZEROS = r"^(-?\d+)\.0+$"
_ROUNDED, _WHOLE_WITH_ZEROS = re.compile(ROUNDED, re.ASCII), re.compile(WHOLE_WITH_ZEROS, re.ASCII)


class RoundedIdError(Exception):
    """Holds the id. Whoever knows the file's name makes a `rounded_ids_error` of it."""


def id_text(value: object) -> str | None:
    """An id as text, or None if there is none. A whole number has no ".0", which pandas gives it."""
    if type(value) is str:
        text = value.strip()
        return (_WHOLE_WITH_ZEROS.sub(r"\1", text) if ".0" in text else text) or None
    if value is None or value != value:
        return None
    if isinstance(value, float) and abs(value) >= EXACT_BELOW:
        return f"{value:.5E}"
    if isinstance(value, dict | list | bool):
        raise TypeError("not an id")
    return id_text(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def user_id_text(value: object) -> str | None:
    """A user's id. A rounded one would make one user of many."""
    text = value if type(value) is str and value.isidentifier() else id_text(value)  # Most need no tidying.
    if text and text[1:2] in ".,eE" and _ROUNDED.match(text):
        raise RoundedIdError(text)
    return text


def optional_id(value: object) -> str | None:
    """The id of a post or thread. A rounded one, or a word for none, would make copies of different posts."""
    if type(value) is str and (value.isalnum() or value.isidentifier()):  # Most need no tidying.
        return None if value in NO_ID else value
    text = id_text(value)
    return None if text is None or text in NO_ID or (text[1:2] in ".,eE" and _ROUNDED.match(text)) else text


def rounded_ids_error(source: str, example: str) -> DataError:
    return DataError(
        f'{source}: a spreadsheet or a floating-point column has rounded the user ids (one is "{example}"). '
        "Export that column again from the original, as text."
    )


def hashed_id(key: bytes, user_id: str) -> str:
    """The first 128 bits of HMAC-SHA-256, in hexadecimal."""
    return hmac.digest(key, user_id.encode(), "sha256")[:16].hex()


def without_user(key: bytes, user_id: str, other_id: str | None) -> str | None:
    """The id of a post or thread, hashed if it gives a user away, as ana-17 or an address does."""
    if other_id is None:
        return None
    names_user = user_id.lower() in other_id.lower() and re.search(
        rf"(?<![^\W_]){re.escape(user_id)}(?![^\W_])", other_id, re.IGNORECASE
    )
    return hashed_id(key, other_id) if names_user or "/" in other_id or "@" in other_id else other_id
