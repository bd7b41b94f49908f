"""Which labels are targets and which are controls, and how each is coded as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sociolect.errors import DataError, SettingsError
from sociolect.inputs.columns import key, listing
from sociolect.tables import Labels, Target


@dataclass(frozen=True)
class Variable:
    """A column of the labels. `values` has a standard score or a class's position for each row, or NaN."""

    target: Target
    values: np.ndarray

    @property
    def name(self) -> str:
        return self.target.name

    def coded(self, rows: np.ndarray) -> np.ndarray:
        """Rows x 1 values, or rows x classes of 1 against 0."""
        values = self.values[rows, None]
        return (
            values if self.target.kind == "numeric" else 1.0 * (values == np.arange(len(self.target.classes)))
        )


@dataclass(frozen=True)
class Question:
    """A target, and what is held constant."""

    target: Variable
    controls: tuple[Variable, ...]

    @property
    def is_known(self) -> np.ndarray:
        """For each row of the labels, whether it has the target and every control."""
        return ~np.isnan(sum((control.values for control in self.controls), self.target.values))


def questions(labels: Labels, targets: Sequence[str], controls: Sequence[str]) -> list[Question]:
    """A question for each of `targets`, or without any for each label that is no control."""
    held = [_variable(labels, target) for target in _named(labels, controls, "--controls")]
    held_names = [control.name for control in held]
    asked = _named(labels, targets, "--targets") or [t for t in labels.targets if t.name not in held_names]
    if not asked or [target.name for target in asked] == held_names == [asked[0].name]:
        raise SettingsError(
            f"There is no target but the controls ({listing(held_names)}). Name another in --targets."
        )
    return [
        Question(_variable(labels, target), tuple(control for control in held if control.name != target.name))
        for target in asked
    ]


def design_matrix(variables: Sequence[Variable], rows: np.ndarray) -> np.ndarray:
    """A column of ones, and then each variable's columns."""
    return np.column_stack([np.ones(len(rows)), *(variable.coded(rows) for variable in variables)])


def _named(labels: Labels, names: Sequence[str], flag: str) -> list[Target]:
    known = {key(target.name): target for target in labels.targets}
    known |= {target.name: target for target in labels.targets}
    for name in names:
        if key(name) not in known:
            raise DataError(
                f'{labels.source} has no labels named "{name}", which {flag} names. '
                f"It has {listing([target.name for target in labels.targets])}."
            )
    return list(dict.fromkeys(known.get(name, known[key(name)]) for name in names))


def _variable(labels: Labels, target: Target) -> Variable:
    values = labels.encoded(target)
    known = values[~np.isnan(values)]
    if target.kind == "numeric" and len(known):
        # The median, since taking the mean from a constant can leave rounding errors for the scale to magnify.
        values = (values - np.median(known)) / ((known - np.median(known)).std() or 1.0)
    return Variable(target, values)
