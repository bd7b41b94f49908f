"""What cross-validation found: the figures that a model stores, and that its card and the report show."""

from dataclasses import dataclass, field
from typing import Any

from sociolect.tables import TargetKind


@dataclass(frozen=True)
class Metric:
    """A value with its 95% interval, and what the majority class or the mean would get."""

    value: float
    low: float
    high: float
    baseline: float | None = None


@dataclass(frozen=True)
class ReliabilityBin:
    """Users with about the same confidence or predicted value, and their accuracy or mean label."""

    n: int
    predicted: float
    observed: float
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Subgroup:
    """The accuracy or RMSE among the users of one class, or of one third by amount of text."""

    by: str
    group: str
    n: int
    value: float
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class WordBand:
    """The accuracy or RMSE of whole users and excerpts with `from_words` words or more, up to the next band."""

    from_words: int
    median_words: float
    n: int
    value: float
    baseline: float
    interval: tuple[float, float] | None = None
    confusion: tuple[tuple[int, ...], ...] | None = None
    """Only models of format 1 have it."""


@dataclass(frozen=True)
class LabelSummary:
    """The training users' class shares, or their mean and standard deviation."""

    shares: tuple[float, ...] = ()
    mean: float | None = None
    sd: float | None = None


@dataclass(frozen=True)
class TargetFigures:
    """One target in one language. Every figure is out of fold."""

    kind: TargetKind
    classes: tuple[str, ...]
    n: int
    groups: int
    folds: int
    beats_baseline: bool
    kept_share: float
    """How much of its departure from the baseline a prediction keeps."""
    metrics: dict[str, Metric]
    """By their names in `metrics.TITLES`. A model of format 1 has only its accuracy or RMSE."""
    labels: LabelSummary
    reliability: tuple[ReliabilityBin, ...]
    subgroups: tuple[Subgroup, ...]
    curve: tuple[WordBand, ...]
    p_value: float | None = None
    recalls: dict[str, Metric] = field(default_factory=dict)
    """For each class of at least ten users."""
    confusion: tuple[tuple[int | None, ...], ...] | None = None
    """Labels x predicted classes. A shareable model has None for a count from 1 to 9."""
    chosen: dict[str, Any] = field(default_factory=dict)
    """Each view's share of the stack, or the choices of the xrce recipe."""
    families: dict[str, float] = field(default_factory=dict)
    words: dict[str, tuple[str, ...]] = field(default_factory=dict)
    before_sharing: float | None = None
    """For a shareable model: the accuracy or RMSE of the model that it was distilled from."""

    @property
    def metric(self) -> str:
        """The name of the metric that the breakdowns use."""
        return "rmse" if self.kind == "numeric" else "accuracy"

    @property
    def headline(self) -> Metric:
        return self.metrics[self.metric]


@dataclass(frozen=True)
class Grouping:
    """How many users share a group with another, in how many groups. `by` is auto, none or a column."""

    by: str
    users: int
    groups: int


@dataclass(frozen=True)
class LanguageFigures:
    users: int
    added_users: int
    grouping: Grouping
    word_quartiles: tuple[float, ...]
    min_words: int
    targets: dict[str, TargetFigures]
    solver: str | None = None
    """`gram` or `passes`, for the default and fused recipes."""
    held_out: int | None = None
    """For a model of format 1 that was measured on only some of its users: how many."""
    recovery: float | None = None
    """For a shareable model: the share of a random label that its scores give back. Chance is a half."""
