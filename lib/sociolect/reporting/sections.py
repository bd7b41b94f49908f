"""What the report shows of each language and target, and what it leaves out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor, log10
from typing import Any

from sociolect.analysis.estimates.intervals import EstimateStatus
from sociolect.tables import SMALLEST_GROUP
from sociolect.traits.assess.drift import drift_limit, is_unlike_training
from sociolect.traits.assess.figures import LanguageFigures, TargetFigures

_MOST_CONFUSED = 10  # Classes in a confusion matrix that can still be read.


@dataclass(frozen=True)
class EstimateRow:
    """A class's share, or the mean: in training, as predicted, and as estimated."""

    name: str | None
    training_users: int
    in_training: float
    predicted: float | None
    estimate: float | None
    low: float | None
    high: float | None
    status: str


@dataclass(frozen=True)
class TargetSection:
    name: str
    figures: TargetFigures
    n: int
    """The scored users behind the estimates."""
    rows: list[EstimateRow]
    """For each class of at least ten training users, or for the mean."""

    @property
    def estimated(self) -> list[EstimateRow]:
        """The rows that have an estimate, the largest first."""
        return sorted(
            (row for row in self.rows if row.estimate is not None), key=lambda row: -(row.estimate or 0)
        )

    @property
    def status(self) -> str:
        """`ok` if any row has an estimate; else why none has."""
        if self.estimated:
            return EstimateStatus.OK
        return self.rows[0].status if self.rows else EstimateStatus.WEAK_MODEL

    @property
    def small_classes(self) -> int:
        return max(len(self.figures.classes) - len(self.rows), 0)

    @property
    def confused(self) -> list[int]:
        """The positions of the classes in the confusion matrix: the largest, in their own order."""
        largest = sorted(self.rows, key=lambda row: -row.training_users)[:_MOST_CONFUSED]
        return sorted(self.figures.classes.index(row.name) for row in largest if row.name is not None)

    def quantity(self, value: float) -> str:
        """A share as a percentage; a number to about a hundredth of the labels' standard deviation."""
        if self.figures.classes:
            return f"{value:.1%}"
        return f"{value:.{max(2 - floor(log10(self.figures.labels.sd or 1)), 0)}f}"


@dataclass(frozen=True)
class Drift:
    value: float
    limit: float
    is_unlike: bool


@dataclass(frozen=True)
class LanguageSection:
    lang: str
    figures: LanguageFigures
    scored: int
    word_quartiles: tuple[float, ...]
    """Of the scored users; empty if they are few."""
    drift: Drift | None
    targets: list[TargetSection]


def language_section(
    lang: str,
    figures: LanguageFigures,
    scored: int,
    word_quartiles: tuple[float, ...],
    drift: Mapping[str, float] | None,
    estimates: Sequence[Mapping[str, Any]],
) -> LanguageSection:
    """`estimates` are this language's rows of the estimates table."""
    enough = scored >= SMALLEST_GROUP
    return LanguageSection(
        lang,
        figures,
        scored,
        word_quartiles if enough else (),
        Drift(drift["drift"], drift_limit(drift), is_unlike_training(drift)) if drift and enough else None,
        [
            _target_section(name, target, {row["class"]: row for row in estimates if row["target"] == name})
            for name, target in figures.targets.items()
        ],
    )


def _target_section(
    name: str, figures: TargetFigures, estimates: Mapping[str | None, Mapping[str, Any]]
) -> TargetSection:
    training: list[tuple[str | None, int, float]] = [(None, figures.n, figures.labels.mean or 0.0)]
    if figures.classes:
        shares = zip(figures.classes, figures.labels.shares, strict=True)
        training = [(label, round(share * figures.n), share) for label, share in shares]
    rows = []
    for label, users, value in training:
        if users >= SMALLEST_GROUP:
            found = estimates.get(label, {})
            predicted, estimate, low, high = map(found.get, ("predicted", "estimate", "low", "high"))
            status = found.get("status", EstimateStatus.TOO_FEW_USERS)
            rows.append(EstimateRow(label, users, value, predicted, estimate, low, high, status))
    return TargetSection(name, figures, max((row["n"] for row in estimates.values()), default=0), rows)
