"""Times as people and programs spell them. One without a zone is in UTC."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from dateutil import parser

from sociolect.errors import DataError
from sociolect.inputs.records import Reading

EPOCH_UNITS = ((1e11, 1e6), (1e14, 1e3), (1e17, 1.0), (1e20, 1e-3))
"""A count since 1970 below each bound is in seconds, milli-, micro- or nanoseconds: so many microseconds."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LATEST = (datetime(9999, 1, 1, tzinfo=UTC) - _EPOCH) // _MICROSECOND
_SPREADSHEET_DAYS = (25_569, 73_051)  # 1970 to 2100, counted from 1899-12-30.
_MISSING = {"", "na", "n/a", "nan", "nat", "null", "none", "-", "#n/a", "\\n"}
_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE]\+?\d+)?")
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?")  # 20240131 or 20240131120000
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d)")
_TWITTER = re.compile(r"\w{3} (\w{3}) (\d\d) ([\d:]{8}) ([+-]\d{4}) (\d{4})")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_NAMED_OFFSET = re.compile(r"\b(?:GMT|UTC)(?=[+-]\d)| \([A-Za-z ]+\)$")  # dateutil takes GMT+2 for -02:00.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7}
_LONGEST = 80


def microseconds(value: object, date_order: str = "auto") -> int | None:
    """A time as microseconds since 1970; None if it is missing. Raises ValueError if it is no time."""
    try:
        if isinstance(value, str):
            return _from_text(value.strip(), date_order)
        if isinstance(value, date):
            return _from_text(value.isoformat(), date_order)
        if value is None or value != value:
            return None
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _from_number(value)
    except OverflowError:
        pass
    raise ValueError("not a time")


def moment(value: object, date_order: str = "auto") -> int | str | None:
    """As `microseconds`, but what is no time comes back as text: it matters only if a flag needs the time."""
    if (
        type(value) is str and len(value) == 10 and value.isdecimal()
    ):  # Seconds since 1970, the commonest count.
        return int(value) * 10**6
    try:
        return microseconds(value, date_order)
    except ValueError:
        return str(value)[:_LONGEST]


def settle_date_order(source: str, values: Iterable[object], reading: Reading) -> str:
    """Whether dates such as 01/02/2024 have the day first, as told by those that can be read only one way.

    If they do not tell, it stays "auto", under which such a date is unreadable.
    """
    if reading.date_order != "auto":
        return reading.date_order
    dates = [found for value in values if (found := _DAY_AND_MONTH.match(str(value).strip()))]
    orders = {order for found in dates if (order := _evident_order(found))}
    doubtful = [found[0] for found in dates if int(found[1]) != int(found[3])]
    if len(orders) != 1 and doubtful and reading.needs_time:
        raise DataError(
            f'{source}: the date "{doubtful[0]}" could have the day or the month first. '
            "Add --date-order dmy or --date-order mdy."
        )
    return orders.pop() if len(orders) == 1 else "auto"


def time_advice(unreadable: str) -> str:
    """What to do about a time that could not be read. In a shifted row it may be a post, which is not shown."""
    if _DAY_AND_MONTH.match(unreadable):
        return f'One is "{unreadable}". Give the order of day and month with --date-order dmy or mdy'
    words = re.findall(r"[^\W\d_]+", unreadable)
    is_safe = len(words) <= 1 or (len(words) <= 5 and re.search(r"\d", unreadable))
    shown = f'One is "{unreadable}". ' if is_safe else ""
    return f"{shown}Write them as in 2024-01-31T12:00+01:00, or name another column with --time-column"


def looks_like_time(text: str) -> bool:
    """Whether text that is no plain number is a date or a time of day."""
    if _DAY_AND_MONTH.match(text) or re.fullmatch(r"\d{1,2}:\d\d(:\d\d)?( ?[aApP][mM])?", text):
        return True
    try:
        return bool(re.search(r"\d{4}", text) and not _NUMBER.fullmatch(text) and _from_text(text, "dmy"))
    except ValueError, OverflowError:
        return False


def _evident_order(found: re.Match[str]) -> str | None:
    if int(found[3]) > 12:
        return "mdy"
    return "dmy" if int(found[1]) > 12 or found[2] == "." else None


def _from_number(number: float) -> int | None:
    if type(number) is int and _COMPACT.fullmatch(str(number)):
        return _from_text(str(number), "auto")
    if _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
        return round((number - _SPREADSHEET_DAYS[0]) * 86_400) * 10**6
    for bound, unit in EPOCH_UNITS:
        if abs(number) < bound:
            instant = round(number * int(unit)) if unit >= 1 else int(number // 1000)
            if 0 <= instant < _LATEST:
                return instant
            break
    raise ValueError("not a time")


def _from_text(text: str, date_order: str) -> int | None:
    if _NUMBER.fullmatch(text) and not _COMPACT.fullmatch(text):
        return _from_number(int(text) if text.isdigit() else float(text.replace(",", ".")))
    try:
        instant = datetime.fromisoformat(
            f"{text[:8]}T{text[8:]}" if text[8:].isdigit() and text.isdigit() else text
        )
    except ValueError:
        if text.lower() in _MISSING:
            return None
        instant = _spelled_out(text, date_order)
    return ((instant if instant.tzinfo else instant.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def _spelled_out(text: str, date_order: str) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError("not a time")
    if found := _DAY_AND_MONTH.match(text):
        order = date_order if date_order != "auto" else _evident_order(found)
        day, month = (int(found[1]), int(found[3]))[:: -1 if order == "mdy" else 1]
        if order is None and day != month:
            raise ValueError("ambiguous")
        year = int(found[4]) if len(found[4]) == 4 else datetime.strptime(found[4], "%y").year
        text = date(year, month, day).isoformat() + text[found.end() :]
    elif (found := _TWITTER.fullmatch(text)) and found[1] in _MONTHS:
        text = f"{found[5]}-{_MONTHS.index(found[1]) + 1:02}-{found[2]} {found[3]}{found[4]}"
    if found:  # These come by the million, and dateutil is slow.
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    text = _NAMED_OFFSET.sub("", text)
    instant = parser.parse(text, default=datetime(1, 1, 1), tzinfos=_zone)
    if instant.year == 1:
        raise ValueError("no date")
    return instant


def _zone(name: str | None, offset: int | None) -> int:
    if offset is not None or name is None:
        return offset or 0
    if name not in _ZONE_HOURS:
        raise ValueError("unknown zone")
    return _ZONE_HOURS[name] * 3600
