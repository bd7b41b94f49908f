"""Which labels are missing: the words for it, the codes that the user declares, and those that look like codes."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from sociolect.errors import DataError
from sociolect.inputs.columns import key
from sociolect.inputs.targets import Cells, as_number, label_text, tidied

NOT_AVAILABLE = "na"
# What surveys write for "refused", "don't know" and "not asked".
_HIGH_CODE = re.compile(r"9+[5-9]|7{2,}|8{2,}|6{2,}|[89]")
_LOW_CODE = re.compile(rf"-(?:[1-9]|{_HIGH_CODE.pattern})")
_PLACE_NAME = re.compile(r"region|continent|country|nation|server|market|territory|geo")
_REGIONS = {"EMEA", "APAC", "LATAM"}
_FEWEST_VALUES = 5
_LOPSIDED = 5  # A scale reaches at most this many times as far above 0 as below it.


def declared_codes(missing: Sequence[str], name: str) -> tuple[set[str | float], bool]:
    """The codes that --missing gives for a column, and whether it says, as in age=, that there are no others."""
    pairs = [entry.rpartition("=") for entry in missing]
    codes = [code for column, equals, code in pairs if not equals or key(column) == key(name)]
    return {comparable(tidied(code)) for code in codes if code}, "" in codes


def comparable(text: str) -> str | float:
    """999 and 999.0 are one value."""
    return text if (number := as_number(text)) is None else number


def known_labels(
    cells: Sequence[str], declared: Collection[str | float], codes: Mapping[str, float], keeps_na: bool
) -> list[str | None]:
    """Each cell's label, or None if it is missing. `codes` has the number behind a label, if the file says."""
    labels: dict[str, str | None] = {}
    for cell in set(cells):
        text = tidied(cell)
        is_declared = comparable(text) in declared or codes.get(cell) in declared
        labels[cell] = (
            None if is_declared else text if keeps_na and text == NOT_AVAILABLE else label_text(cell)
        )
    return [labels[cell] for cell in cells]


def may_be_north_america(name: str, cells: Sequence[str]) -> bool:
    """Whether NA stands among places or among codes like itself, such as EU and AS."""
    others = {cell.strip() for cell in set(cells) if label_text(cell)}
    if not others or "NA" not in map(str.strip, cells) or any(as_number(cell) is not None for cell in others):
        return False
    are_codes = all(re.fullmatch("[A-Z]{2,5}", cell) for cell in others)
    return bool(_PLACE_NAME.search(name)) or (
        are_codes and any(len(cell) == 2 or cell in _REGIONS for cell in others)
    )


def likely_codes(labels: Cells) -> list[str]:
    """Values such as 999 or -9 that stand apart from the column's others."""
    counts = Counter(comparable(label) for label in labels if label is not None)
    numbers = {value for value in counts if isinstance(value, float)}
    if counts.total() < _FEWEST_VALUES:
        return []
    suspects = {n for n in numbers if _LOW_CODE.fullmatch(f"{n:.15g}") or _HIGH_CODE.fullmatch(f"{n:.15g}")}
    if not (rest := numbers - suspects):  # Among words, only the long and the negative ones stand out.
        return [f"{n:.15g}" for n in sorted(suspects) if len(numbers) < len(counts) and not 0 < n < 10]
    least, most, codes = min(rest), max(rest), []
    for number in sorted(suspects, key=abs):
        gap, spread = max(least - number, number - most), most - least
        is_apart = gap > 1 and (gap >= spread or (counts[number] > 1 and gap > spread / 4))
        if number < 0 <= least:
            # -1 below ages or counts is a code, but not at the end of a scale such as -2 to 2.
            is_mirrored = -min(numbers) == max(numbers) and -number in rest
            runs_on = least == 0 and number == -1 and most <= _LOPSIDED * -min(numbers)
            is_apart = not (is_mirrored or runs_on)
        if is_apart:
            codes.append(f"{number:.15g}")
        else:
            least, most = min(least, number), max(most, number)
    return codes


def codes_error(source: str, codes: Mapping[str, Sequence[str]], declared: Sequence[str]) -> DataError:
    """The error for the `codes` of some columns, which may be values or stand for missing ones."""
    found = "; ".join(f'"{name}" has {", ".join(values)}' for name, values in codes.items())
    everything = dict.fromkeys([*declared, *(code for values in codes.values() for code in values)])
    name = next(iter(codes))
    as_values = f"--kinds {name}=categorical" if codes[name] == ["NA"] else f"--missing {name}="
    return DataError(
        f"{source}: some labels may be codes for a missing value ({found}). If they are, add "
        f"--missing={','.join(everything)}. If a column's are real values, say so as in {as_values}"
    )
