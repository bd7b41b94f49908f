"""What a recipe learns from, and what it hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sociolect.traits.features.users import UserFeatures
from sociolect.traits.linear import LinearMap


@dataclass(frozen=True)
class Corpus:
    """One language's labelled users."""

    whole: UserFeatures
    excerpts: UserFeatures
    """A few of each user's posts, to measure how predictions fare on less text."""
    user_ids: np.ndarray
    added: np.ndarray
    """Marks the translated authors, who are learnt from and never tested on."""
    vocabularies: Sequence[str] = ()
    """Some words of each user, joined by spaces, from which the widely shared ones get their names."""


@dataclass(frozen=True)
class Fitted:
    """A target's model, and its scores for each user from the folds that left them out."""

    scorer: LinearMap
    whole: np.ndarray
    excerpts: np.ndarray
    untouched: np.ndarray
    """Like `whole`, but with the settings also chosen without the user's fold: fit for a verdict."""
    chosen: dict[str, Any]
    fixed_rule: bool = False
    """Whether calibration must leave the predicted class or value as it is."""
