"""The users on whom each target is tested in each language, and the least squares that remove the controls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sociolect.analysis.correlations.variables import Question, Variable, design_matrix
from sociolect.errors import DataError
from sociolect.inputs.columns import listing
from sociolect.tables import SMALLEST_GROUP

FEWEST_USERS = 2 * SMALLEST_GROUP
"""In a sample, besides one for each column of its controls."""
_LEAST_SHARE_OF_USERS = 0.01
_NEGLIGIBLE = 1e-6  # Of a column's length: what is left of it is rounding.
# Shuffled labels beyond these limits gave false discoveries by the t-test in most trials. They admit the ages
# of bloggers, and a class with a quarter of the users.
_MOST_SKEWNESS, _MOST_EXCESS_KURTOSIS = 1.25, 1.5
_MOST_TILT = 0.25  # As when one of two equal classes writes 1.7 times as much as the other.


@dataclass(frozen=True)
class TestedUsers:
    """The users of one language who have a target and its controls.

    `design_matrix(variables)` times `to_basis` is an orthonormal basis of the controls over these users. Times
    `to_residuals`, it is what the controls leave of each class, at length one.
    """

    lang: str
    variables: tuple[Variable, ...]
    """The controls, and last the target."""
    is_member: np.ndarray
    """For each row of the labels."""
    classes: tuple[str | None, ...]
    """Those that can be tested; only None for a numeric target."""
    to_basis: np.ndarray
    to_residuals: np.ndarray
    sampling_weights: np.ndarray
    """For each class, the sum of the squared residuals, each over its user's words."""
    is_lopsided: bool
    """Whether the t-test would mislead: a class is rare, a tail is long, or one end writes much less."""
    is_mirrored: bool
    """Whether every user is in one of two classes."""

    @property
    def target(self) -> str:
        return self.variables[-1].name

    @property
    def n(self) -> int:
        return int(self.is_member.sum())

    @property
    def degrees_of_freedom(self) -> int:
        return self.n - self.to_basis.shape[1] - 1

    @property
    def least_users(self) -> int:
        """How many must use a feature."""
        return max(SMALLEST_GROUP, math.ceil(round(_LEAST_SHARE_OF_USERS * self.n, 6)))


def draw_samples(
    source: str, questions: Sequence[Question], languages: dict[str, np.ndarray], n_words: np.ndarray
) -> tuple[list[TestedUsers], list[str]]:
    """The samples, and notes on what cannot be tested. `languages` marks each one's rows of the labels."""
    samples, notes = [], []
    anyone = np.any(list(languages.values()), axis=0)
    for question in questions:
        is_known = question.is_known
        _check_controls(source, question, np.flatnonzero(anyone & is_known))
        for lang, writes_it in languages.items():
            sample, remarks = _sample(lang, question, writes_it & is_known, n_words)
            samples += [sample] if sample else []
            notes += [f"{question.target.name} ({lang}): {remark}" for remark in remarks]
    return samples, notes


def _check_controls(source: str, question: Question, rows: np.ndarray) -> None:
    """Refuse controls that are redundant among all of a target's users. In one language they may be, harmlessly."""
    if len(rows) < FEWEST_USERS:
        return
    among = f'among the {len(rows):,} users who are tested on "{question.target.name}"'
    variables, rank = (*question.controls, question.target), 1
    for at, variable in enumerate(variables):
        is_target, earlier = variable is question.target, listing([other.name for other in variables[:at]])
        own_rank = _rank([variable], rows) - 1
        rank_before, rank = rank, _rank(variables[: at + 1], rows)
        if len(rows) - rank_before + 1 < FEWEST_USERS:
            return  # With too few users, anything is collinear.
        if is_target and own_rank and rank == rank_before:
            raise DataError(
                f'{source}: the controls ({earlier}) determine the target "{variable.name}", so nothing is left '
                "of it to correlate. Leave one out of --controls, or the target out of --targets."
            )
        if not is_target and not own_rank:
            raise DataError(
                f'{source}: the control "{variable.name}" is constant {among}. Leave it out of --controls.'
            )
        # Two categorical controls that merely share a class, such as "unknown", still each add something.
        if not is_target and rank in (rank_before, own_rank + 1) and at:
            raise DataError(
                f'{source}: the control "{variable.name}" is collinear with {earlier} {among}. '
                "Leave one of them out of --controls."
            )


def _rank(variables: Sequence[Variable], rows: np.ndarray) -> int:
    return _orthonormalizer(design_matrix(variables, rows)).shape[1]


def _orthonormalizer(columns: np.ndarray) -> np.ndarray:
    """The matrix that takes `columns` to an orthonormal basis of their span. Its width is their rank."""
    lengths = np.linalg.norm(columns, axis=0)
    lengths[lengths == 0] = 1
    _, singular_values, directions = np.linalg.svd(np.linalg.qr(columns / lengths, "r"), full_matrices=False)
    kept = singular_values > _NEGLIGIBLE
    return directions[kept].T / singular_values[kept] / lengths[:, None]


def _sample(
    lang: str, question: Question, is_member: np.ndarray, n_words: np.ndarray
) -> tuple[TestedUsers | None, list[str]]:
    rows, target = np.flatnonzero(is_member), question.target.target
    too_few = f"not tested, as {len(rows):,} users are too few"
    if len(rows) < FEWEST_USERS:
        return None, [too_few]
    controls, coded = design_matrix(question.controls, rows), question.target.coded(rows)
    to_basis = _orthonormalizer(controls)
    if len(rows) - to_basis.shape[1] + 1 < FEWEST_USERS:
        return None, [f"{too_few} for these controls"]
    coefficients = to_basis @ ((controls @ to_basis).T @ coded)
    residuals = coded - controls @ coefficients
    lengths = np.linalg.norm(residuals, axis=0)
    varies = lengths > _NEGLIGIBLE * np.linalg.norm(coded, axis=0)

    notes = []
    classes: tuple[str | None, ...] = target.classes or (None,)
    sizes = coded.sum(axis=0) if target.classes else np.array([len(rows) // 2])
    is_large = np.minimum(sizes, len(rows) - sizes) >= SMALLEST_GROUP
    if small := [str(classes[at]) for at in np.flatnonzero(~is_large & (sizes > 0))]:
        notes.append(
            f"not tested on {listing(small)}: under {SMALLEST_GROUP} users are in a class, or outside it"
        )
    if fixed := [classes[at] or target.name for at in np.flatnonzero(is_large & ~varies)]:
        notes.append(f"not tested on {listing(fixed)}: constant, or determined by the controls")
    tested = np.flatnonzero(is_large & varies)
    if not len(tested):
        return None, notes
    sample = TestedUsers(
        lang=lang,
        variables=(*question.controls, question.target),
        is_member=is_member,
        classes=tuple(classes[at] for at in tested),
        to_basis=np.vstack([to_basis, np.zeros((len(classes), to_basis.shape[1]))]),
        to_residuals=np.vstack([-coefficients, np.eye(len(classes))])[:, tested] / lengths[tested],
        sampling_weights=(1 / n_words[rows]) @ np.square(residuals[:, tested] / lengths[tested]),
        is_lopsided=_is_lopsided(residuals[:, tested], n_words[rows]),
        is_mirrored=bool(len(tested) == 2 and sizes[tested].sum() == len(rows)),
    )
    return sample, notes


def _is_lopsided(residuals: np.ndarray, n_words: np.ndarray) -> bool:
    """`residuals` is users x classes. The tilt is their mean, weighted by the sampling noise in users' shares."""
    standard = residuals / residuals.std(axis=0)
    skewness, excess_kurtosis = np.mean(standard**3, axis=0), np.mean(standard**4, axis=0) - 3
    tilt = np.average(standard, axis=0, weights=1 / n_words)
    is_misshapen = (abs(skewness) > _MOST_SKEWNESS) | (excess_kurtosis > _MOST_EXCESS_KURTOSIS)
    return bool((is_misshapen | (abs(tilt) > _MOST_TILT)).any())
