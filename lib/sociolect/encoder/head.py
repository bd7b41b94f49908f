"""The closed-form head: the directions in which authors differ most, for how much their own posts vary."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from threadpoolctl import threadpool_limits

from sociolect.encoder.tokens import bounds

# Added to the within-author covariance, as shares of its mean variance.
_RIDGE, _RIDGE_WHEN_SCARCE = 0.15, 3.0
# Directions with a lower ratio of between- to within-author variance are mostly noise, and are scaled down.
_WEAK_RATIO = 0.25


@dataclass(frozen=True)
class Moments:
    """Sums over authors, which add up across executors."""

    authors: int
    posts: int
    means: np.ndarray
    """The sum of the authors' means."""
    between: np.ndarray
    """The sum of those means' outer products."""
    within: np.ndarray
    """The sum of the outer products of posts less their author's mean."""

    def __add__(self, other: Moments) -> Moments:
        return Moments(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )


def _group_means(vectors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The float64 mean of each group of consecutive rows."""
    return np.add.reduceat(vectors, bounds(sizes)[:-1], dtype=np.float64) / sizes[:, None]


def moments(vectors: np.ndarray, sizes: np.ndarray) -> Moments:
    """The sums for authors who have `sizes` consecutive rows each."""
    means = _on_grid(_group_means(vectors, sizes))
    spread = _on_grid(vectors) - np.repeat(means, sizes, axis=0)
    return Moments(len(sizes), len(vectors), means.sum(0), means.T @ means, spread.T @ spread)


def fit_head(sums: Moments, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the projection, onto fewer dimensions if there are too few authors for `dimensions`."""
    centre = sums.means / sums.authors
    width = len(centre)
    freedom = sums.posts - sums.authors
    within = sums.within / freedom
    # An author's mean is of few posts, so part of the means' spread is only that of the posts.
    between = sums.between / sums.authors - np.outer(centre, centre) - within * sums.authors / sums.posts
    ridge = (_RIDGE + _RIDGE_WHEN_SCARCE * width / freedom) * np.trace(within) / width + 1e-12
    kept = min(dimensions, width, sums.authors - 1)
    with threadpool_limits(1):  # More threads would round differently, and so change the encoder's id.
        ratios, directions = scipy.linalg.eigh(
            between, within + ridge * np.eye(width), subset_by_index=(width - kept, width - 1)
        )
    ratios = np.maximum(ratios, 1e-4)
    signs = np.sign(directions[np.abs(directions).argmax(0), np.arange(kept)])
    projection = directions * signs * np.sqrt(ratios / (ratios + _WEAK_RATIO))
    return centre.astype(np.float32), np.ascontiguousarray(projection[:, ::-1], np.float32)


def project(vectors: np.ndarray, centre: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """Pooled vectors through the head, to unit length."""
    projected = (vectors - centre).astype(np.float64) @ projection
    return unit(projected).astype(np.float32)


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def _on_grid(values: np.ndarray) -> np.ndarray:
    """Products of multiples of 1/1024 add up exactly in float64, so the sums are the same in any order."""
    return np.rint(values.astype(np.float64) * 1024) / 1024
