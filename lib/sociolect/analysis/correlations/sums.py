"""The sums over users from which every statistic follows, so that no users-by-features matrix is ever whole."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sociolect.analysis.correlations.samples import TestedUsers
from sociolect.analysis.correlations.variables import design_matrix
from sociolect.vectors.weighting import sparse_rows


@dataclass(frozen=True)
class Sums:
    """Over one sample's users, with a row for each feature. `x` is its share, and `e` a class's residual."""

    n_users: np.ndarray
    x: np.ndarray
    xx: np.ndarray
    x_basis: np.ndarray
    """Features x columns of the controls' basis. The others below are features x classes."""
    xe: np.ndarray
    xee: np.ndarray
    xxee: np.ndarray


def sum_shares(shares: csr_array, rows: np.ndarray, samples: Sequence[TestedUsers]) -> np.ndarray:
    """Features x sums, which add up over batches. `shares` is users x features, for these `rows` of the labels.

    All samples share three sparse products, so that a further target costs only further columns.
    """
    by_power: tuple[list[np.ndarray], ...] = ([], [], [])
    for sample in samples:
        is_member = sample.is_member[rows]
        design = design_matrix(sample.variables, rows)
        design[~is_member] = 0
        residuals = design @ sample.to_residuals
        by_power[0].append(is_member)
        by_power[1].extend([is_member, design @ sample.to_basis, residuals, residuals**2])
        by_power[2].extend([is_member, residuals**2])
    products = []
    for power, columns in enumerate(by_power):
        raised = sparse_rows(shares.indptr, shares.indices, shares.data**power, shares.shape[1])
        products.append(raised.T @ np.column_stack(columns).astype(np.float64))
    return np.hstack(products)


def split_sums(totals: np.ndarray, samples: Sequence[TestedUsers]) -> list[Sums]:
    """Each sample's part of the columns that `sum_shares` gives."""
    at = 0

    def take(width: int) -> np.ndarray:
        nonlocal at
        at += width
        return totals[:, at - width : at]

    n_users = [take(1)[:, 0].round().astype(np.int64) for _ in samples]
    linear = [
        [take(width) for width in (1, s.to_basis.shape[1], len(s.classes), len(s.classes))] for s in samples
    ]
    squared = [[take(width) for width in (1, len(s.classes))] for s in samples]
    return [
        Sums(count, x, xx, x_basis, xe, xee, xxee)
        for count, (x, x_basis, xe, xee), (xx, xxee) in zip(n_users, linear, squared, strict=True)
    ]
