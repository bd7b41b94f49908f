"""What kind of target a column of labels is, if it is one."""

import re
import unicodedata
from collections.abc import Sequence

from sociolect.errors import DataError
from sociolect.inputs.columns import listing
from sociolect.inputs.times import looks_like_time
from sociolect.tables import Target

MOST_CLASSES = 50
_FEW_CLASSES = 12
_ENOUGH_TO_TELL = 10  # Among fewer users, even a measurement may take only three values.
_MISSING = {"", "na", "n/a", "n.a.", "nan", "null", "<na>", "-", "--", ".", "?", "xx", "xx-xx", "\\n"}
_MISSING |= {"consent_revoked", "data_expired", "consent revoked", "data expired"}  # Prolific's.
_LARGEST = 1e15
_SPREADSHEET_ERROR = re.compile(r"#(n/a|null!|div/0!|value!|ref!|name\?|num!)")
_NUMBER = re.compile(r"[+-]?(\d[\d.,' ]*|[.,]\d+)(e[+-]?\d+)? ?%?")
_FRACTION = re.compile(r"\d[.,]\d")
_ACCOUNTING = re.compile(r"\((\d+[.,]\d+)\)|(\d+[.,]\d+)-")  # Ways to write a negative number.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
_RANGE = re.compile(
    r"(\d+(?:[.,]\d+)?)(?: ?(?:-|to) ?(?:\d+(?:[.,]\d+)?|xx)|\+|s| (?:or|and) [a-z]+)?(?: [a-z ]+)?"
)
_BOUND = re.compile(
    r"(<=?|≤|under|below|less than|younger than|>=?|≥|over|above|more than|older than) ?(\d+)[a-z ]*"
)
_BELOW = ("<", "≤", "under", "below", "less", "younger")
_SCALES = (
    ("very low", "low", "medium", "high", "very high"),
    ("never", "rarely", "sometimes", "often", "always"),
    ("strongly disagree", "disagree", "neutral", "neither agree nor disagree", "agree", "strongly agree"),
)
_TIME_NAME = re.compile(r"(^|_)(timestamp|datetime|date|created|submitted|updated|epoch)($|_)|_at$|^time$")
_ID_NAME = re.compile(
    r"(^|_)(id|uuid|email|e_mail|url|phone)$|^(index|row|unnamed_\d+|name|user_?name|screen_name|)$"
)
_CLASS_NAME = re.compile(
    r"(^|_)(gender|sex|geslacht|geschlecht|sexo|sesso|genero|race|ethnicity|ethnic|region|country|state|nationality"
    r"|party|religion|marital|occupation|industry|language|variety|dialect|condition|group|class|category|type"
    r"|cluster|label|diagnosis|orientation|employment)(_(code|cat|num|status|id|\d+))?$"
)
_AMOUNT_NAME = re.compile(
    r"(^|_)(n|num|number|count|score|scale|rating|level|age|years?|children|total)($|_)"
)
_TEXT_NAME = re.compile(r"(^|_)(comments?|notes?|feedback|remarks?|text|bio|description)$")

Cells = Sequence[str | None]


def target_name(header: str) -> str:
    """A header as a column's name: "Age Group" is age_group."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", header).casefold()).strip("_")


def tidied(cell: str) -> str:
    """A label without what people vary: case, spaces and kinds of dash."""
    text = " ".join(re.sub("[‐-―−]", "-", unicodedata.normalize("NFKC", cell)).casefold().split())
    return f"-{found[1] or found[2]}" if (found := _ACCOUNTING.fullmatch(text)) else text


def label_text(cell: str) -> str | None:
    """A tidied label, or None if it is a usual word for a missing one."""
    text = tidied(cell)
    return None if text in _MISSING or _SPREADSHEET_ERROR.fullmatch(text) else text


def as_number(text: str) -> float | None:
    """The value of a plainly written number."""
    return float(text.replace(",", ".")) if re.fullmatch(r"[+-]?\d+([.,]\d+)?", text, re.ASCII) else None


def why_no_target(name: str, cells: Cells) -> str | None:
    """Why a column should not become a target unless the user says so."""
    values = [cell for cell in cells if cell is not None]
    distinct = set(values)
    are_numbers = _are_numbers(values)
    if _TIME_NAME.search(name) or 2 * sum(map(looks_like_time, values[:200])) > len(values[:200]):
        return "it holds times"
    if _ID_NAME.search(name):
        return "it holds ids or names"
    if are_numbers:
        return "it holds times" if all(re.fullmatch(r"1\d{9}(\d{3})?(\.\d+)?", v) for v in distinct) else None
    is_wordy = sum(len(value.split()) for value in distinct) > 4 * len(distinct)
    rarely_repeats = 2 * len(distinct) > len(values) and (len(values) >= 20 or is_wordy)
    if (
        _TEXT_NAME.search(name)
        or len(distinct) > MOST_CLASSES
        or (rarely_repeats and not natural_order(distinct))
    ):
        return "it holds free text, or too many different values"
    return None


def make_target(
    source: str, name: str, cells: Cells, kind: str | None, decimal_mark: str
) -> tuple[Target, Sequence[str | float | None]]:
    """A target of the given or the evident `kind`, and its values."""
    values = [cell for cell in cells if cell is not None]
    if kind == "numeric" or (kind is None and _are_numbers(values) and not _has_ranges(values)):
        numbers = _numbers(source, name, cells, decimal_mark)
        distinct = {number for number in numbers if number is not None}
        if kind or not _are_class_codes(name, distinct):
            is_doubtful = distinct in ({0, 1, 2}, {1, 2, 3}) and not _AMOUNT_NAME.search(name)
            if is_doubtful and not kind and len(values) >= _ENOUGH_TO_TELL:
                raise DataError(
                    f'{source}: "{name}" has only {", ".join(f"{n:g}" for n in sorted(distinct))}, which '
                    f"may be codes for classes. Add --kinds {name}=categorical, {name}=ordered or {name}=numeric."
                )
            return Target(name, "numeric"), numbers
    if _share_of_numbers(values) == 1:  # 1 and 1.0 are one class.
        cells = [cell and re.sub(r"[.,]0{1,2}$", "", cell) for cell in cells]
        kind = kind or ("ordered" if "age" in name.split("_") else "categorical")
    spellings = set(cells)
    cells = [cell[:-1] if cell and cell.endswith(".") and cell[:-1] in spellings else cell for cell in cells]
    classes = {cell for cell in cells if cell is not None}
    if kind and kind not in ("categorical", "ordered"):
        order = [text for part in kind.split("<") if (text := tidied(part))]
        if unknown := sorted(classes - set(order)):
            raise DataError(f'{source}: the order that --kinds gives for "{name}" lacks {listing(unknown)}.')
        return Target(name, "ordered", tuple(text for text in dict.fromkeys(order) if text in classes)), cells
    if kind != "categorical" and (natural := natural_order(classes)):
        return Target(name, "ordered", natural), cells
    if kind == "ordered":
        raise DataError(
            f'{source}: the classes of "{name}" ({listing(sorted(classes))}) have no evident order. '
            f"Give it, as in --kinds '{name}=low<mid<high'."
        )
    return Target(name, "categorical", tuple(sorted(classes))), cells


def _are_class_codes(name: str, distinct: set[float]) -> bool:
    """Two codes are classes under any name, and more of them under a name such as gender."""
    most = MOST_CLASSES if _CLASS_NAME.fullmatch(name) and name != "label" else _FEW_CLASSES
    are_codes = len(distinct) <= most and all(number.is_integer() for number in distinct)
    return distinct in ({0, 1}, {1, 2}, {-1, 1}) or (are_codes and _CLASS_NAME.search(name) is not None)


def _share_of_numbers(values: Sequence[str]) -> float:
    return sum(_NUMBER.fullmatch(value) is not None for value in values) / max(len(values), 1)


def _are_numbers(values: Sequence[str]) -> bool:
    """Whether these are meant as numbers, though some may be mistyped."""
    share = _share_of_numbers(values)
    return share >= 0.8 or (share >= 0.5 and any(_FRACTION.search(value) for value in values))


def _has_ranges(values: Sequence[str]) -> bool:
    """As in 0, 1, 2, 3+."""
    distinct = set(values)
    return len(distinct) <= _FEW_CLASSES and _share_of_numbers(values) < 1 and bool(natural_order(distinct))


def _numbers(source: str, name: str, cells: Cells, decimal_mark: str) -> list[float | None]:
    plain = [cell and re.sub("[' %]", "", cell) for cell in cells]
    if decimal_mark == "auto":
        decimal_mark = _evident_mark(
            source, name, [text for text in plain if text and _NUMBER.fullmatch(text)]
        )
    mark, grouping = (",", ".") if decimal_mark == "comma" else (".", ",")
    numbers: list[float | None] = []
    for cell, text in zip(cells, plain, strict=True):
        try:
            if text and re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([{mark}]\d+)?", text):
                text = text.replace(grouping, "")
            numbers.append(None if text is None else float(text.replace(",", ".")))
            if not abs(numbers[-1] or 0) < _LARGEST:
                raise ValueError
        except ValueError:
            raise DataError(
                f'{source}: "{name}" is numeric, but one of its values is "{str(cell)[:40]}". A label must be a '
                f"number, and below {_LARGEST:.0e}. Correct that cell, declare it with --missing, leave the column "
                f"out of --targets, or add --kinds {name}=categorical."
            ) from None
    return numbers


def _evident_mark(source: str, name: str, texts: list[str]) -> str:
    commas = [text for text in texts if "," in text]
    if any(text.count(",") == 1 and not _GROUPED.match(text) for text in commas):
        return "comma"
    if any(re.search(r",\d{4,}$", text) for text in commas) or any(text.count(".") > 1 for text in texts):
        return "comma"
    if commas and not any("." in text or text.count(",") > 1 for text in texts):
        raise DataError(
            f'{source}: in "{name}", the comma of "{commas[0]}" could mark decimals or thousands. '
            "Add --decimal-mark comma or --decimal-mark point."
        )
    return "point"


def natural_order(classes: set[str]) -> tuple[str, ...]:
    """The classes in their natural order; empty if they have none."""
    for scale in _SCALES:
        if len(classes) > 1 and classes <= set(scale):
            return tuple(step for step in scale if step in classes)
    places = {}
    for text in classes:
        if found := _BOUND.fullmatch(text):
            places[text] = float(found[2]) + (-0.25 if found[1].startswith(_BELOW) else 0.25)
        elif found := _RANGE.fullmatch(text.removeprefix("-")):
            places[text] = float(found[1].replace(",", ".")) * (-1 if text.startswith("-") else 1)
        else:
            return ()
    return tuple(sorted(classes, key=lambda text: (places[text], text)))
