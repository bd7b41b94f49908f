"""What a model keeps of its out-of-fold predictions, for estimates of populations."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Reference:
    """A row for each whole user, and for one excerpt of most."""

    predictions: np.ndarray
    """Rows x classes of probabilities, or rows x 1 of values."""
    labels: np.ndarray
    words: np.ndarray
    groups: np.ndarray
    is_whole: np.ndarray


def fit_reference(
    predictions: np.ndarray,
    labels: np.ndarray,
    words: np.ndarray,
    groups: np.ndarray,
    is_whole: np.ndarray,
    *,
    shareable: bool,
) -> Reference | None:
    """`labels` are numbers, or positions among the classes."""
    return None if shareable else Reference(predictions.astype(np.float32), labels, words, groups, is_whole)
