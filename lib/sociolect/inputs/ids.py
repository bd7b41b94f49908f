"""User ids: their text, the damage that spreadsheets do to them, and their keyed hash."""

import hmac
import re

from sociolect.errors import DataError

EXACT_BELOW = 2**53
"""A floating-point number this large may have lost its last digits."""

NO_ID = frozenset({"NA", "N/A", "NaN", "nan", "<NA>", "null", "NULL", "None", "\\N", "-"})
"""Words for a missing id of a post or thread."""

_SCIENTIFIC = re.compile(r"\d[.,]\d+[eE]\+?\d{1,2}|\d[eE]\+\d{1,2}")


def id_text(value: object) -> str | None:
    """An id as text, or None if there is none. A whole number has no ".0", which pandas gives it."""
    if type(value) is str:
        text = value.strip()
        return (text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text) or None
    if value is None or value != value:
        return None
    if isinstance(value, float) and abs(value) >= EXACT_BELOW:
        return f"{value:.5E}"
    if isinstance(value, dict | list | bool):
        raise TypeError("not an id")
    return id_text(str(value))


def is_rounded(text: str) -> bool:
    """Whether an id looks like 1.29403E+18."""
    return text[1:2] in ".,eE" and _SCIENTIFIC.fullmatch(text) is not None


def rounded_ids_error(source: str, example: str) -> DataError:
    return DataError(
        f'{source}: a spreadsheet or a floating-point column has rounded the user ids (one is "{example}"). '
        "Export that column again from the original, as text."
    )


def hashed_id(key: bytes, user_id: str) -> str:
    """The first 128 bits of HMAC-SHA-256, in hexadecimal."""
    return hmac.digest(key, user_id.encode(), "sha256")[:16].hex()
