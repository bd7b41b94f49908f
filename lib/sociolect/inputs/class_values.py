"""What the classes of a target were before they were tidied into text, so that frames can give them back."""

import re
from collections.abc import Sequence

from sociolect.inputs.targets import tidied
from sociolect.tables import Target

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,9})(\.[0-9]{0,3}[1-9])?")


def class_values(
    target: Target, classes: Sequence[object], cells: Sequence[str], is_text: bool
) -> dict[str, str | bool | int | float]:
    """Each class's value in the labels. It is empty if those are the classes, or if one has two spellings.

    `classes` is what became of each of the `cells`. Unless the column `is_text`, it has the type that pandas
    would give it in a CSV. `class_name` is the inverse.
    """
    names = target.classes
    if not is_text:
        if set(names) <= {"true", "false"}:
            return {name: name == "true" for name in names}
        if all(map(_WHOLE.fullmatch, names)):
            return {name: int(name) for name in names}
        if all(map(_DECIMAL.fullmatch, names)):
            return {name: float(name) for name in names}
    spellings = {(name, cell) for name, cell in zip(classes, cells, strict=True) if name in names}
    is_reversible = len(spellings) == len(names) and all(tidied(cell) == name for name, cell in spellings)
    if not is_reversible or all(name == cell for name, cell in spellings):
        return {}
    return {tidied(cell): cell for _, cell in spellings}


def class_name(value: object) -> str:
    """The class, as tables store it, of a value that `class_values` gave or that pandas made a float of."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else tidied(str(value))
