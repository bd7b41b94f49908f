"""What a recipe hands back."""

from dataclasses import dataclass, field, replace
from typing import Any

from sociolect.traits.linear import LinearMap
from sociolect.traits.link import Link


@dataclass(frozen=True)
class Fitted:
    """Linear maps that have the scores of all the targets side by side, before calibration."""

    scorer: LinearMap
    """For new users."""
    fold_scorers: list[LinearMap]
    chosen: list[dict[str, Any]]
    """For each target, what the recipe chose."""
    links: dict[str, list[Link]] = field(default_factory=dict)
    """For each target that has a link, each fold's."""
    fixed_rule: bool = False
    """Whether calibration must leave the predicted class or value as it is."""
    before_sharing: list[float] | None = None
    recovery: float | None = None
    """These two are for a shareable model: see `TargetFigures` and `LanguageFigures`."""


def quantised(scorer: LinearMap) -> LinearMap:
    return replace(scorer, blocks=tuple(block.quantised() for block in scorer.blocks))
