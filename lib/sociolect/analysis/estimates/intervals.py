"""An estimate with its interval, and the reasons to give none."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

Z = 1.959964
"""The half-width of a 95% normal interval."""


class EstimateStatus(StrEnum):
    """Why a row has an estimate, or has none."""

    OK = "ok"
    TOO_FEW_USERS = "too_few_users"
    WEAK_MODEL = "weak_model"
    UNLIKE_TRAINING = "unlike_training"


@dataclass(frozen=True)
class Estimates:
    """Each class's share, or one mean, with 95% intervals. The figures are NaN unless the status is ok."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    status: np.ndarray


def declined(size: int, status: EstimateStatus) -> Estimates:
    nothing = np.full(size, np.nan)
    return Estimates(nothing, nothing, nothing, np.full(size, status.value, object))


def accepted(
    value: np.ndarray, low: np.ndarray, high: np.ndarray, weak: np.ndarray | bool = False
) -> Estimates:
    """These figures, less those that are `weak`. An interval always holds its own estimate."""
    weak = np.broadcast_to(weak, value.shape)
    figures = np.where(weak, np.nan, [value, np.minimum(low, value), np.maximum(high, value)])
    status = np.where(weak, EstimateStatus.WEAK_MODEL.value, EstimateStatus.OK.value).astype(object)
    return Estimates(figures[0], figures[1], figures[2], status)
