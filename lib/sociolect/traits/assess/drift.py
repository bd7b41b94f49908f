"""How far new posts have moved from the training posts, by the shares of the commonest words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from sociolect.tables import SMALLEST_GROUP
from sociolect.traits.features.users import UserFeatures
from sociolect.traits.labels import TargetLabels
from sociolect.vectors.weighting import Weighting

_MARKERS = 100
# On real corpora, the users of one class or age drift by up to 0.05, and those of another platform by 0.10 or more.
_LEAST_TOLERANCE, _UNMEASURED_TOLERANCE = 0.06, 0.08
_BEYOND_A_CLASS = 1.5
_BEYOND_CHANCE = 2.0


@dataclass(frozen=True)
class Markers:
    """The commonest features of one family, and their mean shares among the training users."""

    weighting: Weighting
    expected: np.ndarray
    tolerance: float = _UNMEASURED_TOLERANCE
    """The drift that very many users may show and still be like the training users."""
    log_post_length: float | None = None
    """The training users' mean of `log_post_lengths`."""

    def total(self, features: UserFeatures) -> np.ndarray:
        """2 x markers: the sums of the users' shares, and of their squares."""
        return _sums(self.weighting.apply(features.user_counts))

    def measure(self, total: np.ndarray, n_users: int) -> dict[str, float]:
        """What a job records of `n_users`: their drift, and the most that users like those of training show."""
        limit = np.hypot(self.tolerance, _BEYOND_CHANCE * _chance_drift(total, n_users))
        return {"users": n_users, "drift": self.drift(total[0] / n_users), "limit": float(limit)}

    def drift(self, shares: np.ndarray) -> float:
        """Total variation distance: the share of all words that would have to change to match training."""
        differences = shares - self.expected
        return float((np.abs(differences).sum() + abs(differences.sum())) / 2)


def log_post_lengths(users: pa.RecordBatch, max_posts: int | None) -> np.ndarray:
    """The logarithm of each user's words per post: the one sign of their platform that a profile holds."""
    words, posts = (users[name].to_numpy(zero_copy_only=False) for name in ("n_words", "n_posts"))
    return np.log(words.clip(1) / posts.clip(1, max_posts))


def drift_limit(measured: Mapping[str, float]) -> float:
    """The recorded limit. Format 1 recorded none, and gets one for users with short texts."""
    return measured.get("limit") or float(np.hypot(_UNMEASURED_TOLERANCE, 0.7 / np.sqrt(measured["users"])))


def is_unlike_training(measured: Mapping[str, float] | None) -> bool:
    """Whether one language's recorded drift is beyond what chance or another mix of labels would give."""
    return bool(
        measured and measured["users"] >= SMALLEST_GROUP and measured["drift"] > drift_limit(measured)
    )


def fit_markers(features: UserFeatures, family: range, targets: Sequence[TargetLabels] = ()) -> Markers:
    """`targets` label the users of `features`. Users who all have one label must not count as drifted."""

    def of_columns(columns: np.ndarray) -> tuple[Weighting, csr_array]:
        scales = np.ones(len(columns) + 1, np.float32)
        weighting = Weighting(family.start, family.stop, columns.astype(np.int32), scales, "absolute", "sum")
        return weighting, weighting.apply(features.user_counts)

    every = of_columns(np.arange(family.start, family.stop))[1].sum(axis=0, dtype=np.float64)
    weighting, shares = of_columns(np.sort(np.argsort(-every, kind="stable")[:_MARKERS]) + family.start)
    markers = Markers(weighting, _sums(shares)[0] / len(features))
    tolerance = _LEAST_TOLERANCE
    for users in _extreme_populations(targets):
        total = _sums(shares[users])
        beyond_chance = markers.drift(total[0] / len(users)) ** 2 - _chance_drift(total, len(users)) ** 2
        tolerance = max(tolerance, _BEYOND_A_CLASS * np.sqrt(max(beyond_chance, 0)))
    own_noise = _chance_drift(_sums(shares), len(features))
    return replace(markers, tolerance=float(np.hypot(tolerance, _BEYOND_CHANCE * own_noise)))


def _sums(shares: csr_array) -> np.ndarray:
    return np.array([each.sum(axis=0, dtype=np.float64) for each in (shares, shares * shares)])


def _chance_drift(total: np.ndarray, n_users: int) -> float:
    """The drift to expect of a random sample from its population: a mean's absolute error is √(2/π) of its SE."""
    variances = (total[1] - total[0] ** 2 / n_users).clip(0) / max(n_users - 1, 1)
    return float(np.sqrt(2 / np.pi * variances / n_users).sum() / 2)


def _extreme_populations(targets: Sequence[TargetLabels]) -> Iterator[np.ndarray]:
    """The users of each class, and the lowest and highest tenth of each number, where they are enough."""
    fewest = 3 * SMALLEST_GROUP
    for labels in targets:
        if labels.is_numeric:
            ordered = labels.labelled[np.argsort(labels.values[labels.labelled], kind="stable")]
            size = max(len(ordered) // 10, fewest)
            populations = [ordered[:size], ordered[-size:]]
        else:
            populations = [np.flatnonzero(members) for members in labels.matrix.T]
        yield from (users for users in populations if len(users) >= fewest)
