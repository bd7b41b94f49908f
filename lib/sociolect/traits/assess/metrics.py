"""The metrics that a paper reports, each with a 95% interval from resampling groups of users.

Values are scikit-learn's. For its interval, each metric is also written as a function of sums over users,
so that a thousand resamples are one matrix product.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy import stats
from scipy.sparse import csr_array
from sklearn import metrics as sk

from sociolect.traits.assess.figures import Metric

_RESAMPLES = 1000
_MOST_BLOCKS = 2000  # More groups than this are merged at random, which leaves the bootstrap valid.
_RESAMPLED_CLASS = 30  # Resampling the users of a smaller class gives too narrow an interval.
_LEAST_PROBABILITY = 1e-15
_Z = stats.norm.isf(0.025)


@lru_cache(1)
def _draws(n_blocks: int) -> np.ndarray:
    """Resamples x blocks: how often each is drawn."""
    return (
        np.random.default_rng(0)
        .multinomial(n_blocks, np.full(n_blocks, 1 / n_blocks), _RESAMPLES)
        .astype(float)
    )


class Bootstrap:
    """Resamples of whole groups."""

    def __init__(self, groups: np.ndarray) -> None:
        random = np.random.default_rng(0)
        group_of = np.unique(groups, return_inverse=True)[1]
        n_blocks = min(int(group_of.max()) + 1, _MOST_BLOCKS)
        blocks = random.permutation(group_of.max() + 1)[group_of] % n_blocks
        self._members = csr_array((np.ones(len(groups)), (blocks, np.arange(len(groups)))))
        self._draws = _draws(n_blocks)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The sum over users, the first axis of `values`, in each resample."""
        return self._draws @ (self._members @ values)

    def means(self, values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """The mean in each resample, over the users that `among` marks; NaN where it has none."""
        among = np.ones(values.shape) if among is None else among
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.sums(values * among) / self.sums(among)


def _percentile_interval(resampled: np.ndarray, value: float) -> tuple[float, float]:
    """The central 95% of the resamples, widened if need be to hold `value`."""
    known = resampled[np.isfinite(resampled)]
    low, high = np.quantile(known, [0.025, 0.975]) if len(known) else (value, value)
    return float(min(low, value)), float(max(high, value))


def mean_interval(values: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """A normal interval for the mean, with a standard error that is robust to groups."""
    margin = _Z * np.linalg.norm(np.bincount(groups, values - values.mean())) / len(values)
    return float(values.mean() - margin), float(values.mean() + margin)


def share_metric(hits: np.ndarray, groups: np.ndarray) -> Metric:
    """The share of `hits`, with Wilson's interval at the sample size that the groups leave."""
    share, (low, high) = float(hits.mean()), mean_interval(hits, groups)
    n = min(len(hits), share * (1 - share) * (2 * _Z / (high - low)) ** 2 if high > low else np.inf)
    centre, margin = share + _Z**2 / (2 * n), _Z * np.sqrt(share * (1 - share) / n + (_Z / (2 * n)) ** 2)
    low, high = np.array([centre - margin, centre + margin]) / (1 + _Z**2 / n)
    return Metric(share, float(np.clip(low, 0, share)), float(np.clip(high, share, 1)))


@dataclass(frozen=True)
class _Definition:
    """Both functions take the labels and the predictions. For classes these are positions and probabilities."""

    title: str
    value: Callable[[np.ndarray, np.ndarray], float]
    resampled: Callable[[np.ndarray, np.ndarray, Bootstrap], np.ndarray]
    least_interval: Callable[[np.ndarray, float], tuple[float, float]] | None = None
    """From the labels and the value, for where users are too few to resample."""


def _correlation(truth: np.ndarray, predicted: np.ndarray) -> float:
    return stats.pearsonr(truth, predicted).statistic if np.ptp(truth) and np.ptp(predicted) else 0.0


def _covariances(first: np.ndarray, second: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    first, second = first - first.mean(), second - second.mean()
    return bootstrap.means(first * second) - bootstrap.means(first) * bootstrap.means(second)


def _resampled_r(truth: np.ndarray, predicted: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    variances = _covariances(truth, truth, bootstrap) * _covariances(predicted, predicted, bootstrap)
    return _covariances(truth, predicted, bootstrap) / np.sqrt(variances)


def _resampled_r2(truth: np.ndarray, predicted: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    return 1 - bootstrap.means(np.square(truth - predicted)) / _covariances(truth, truth, bootstrap)


def _indicators(classes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return classes[:, None] == np.arange(probabilities.shape[1])


def _auc(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean over the classes that occur, each against the rest."""
    present = np.unique(truth)
    return float(np.mean([sk.roc_auc_score(truth == k, probabilities[:, k]) for k in present]))


def _resampled_auc(truth: np.ndarray, probabilities: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """By DeLong's placements: the share of the other side that each user is rightly ordered against."""
    areas = []
    for k in np.unique(truth):
        inside, ranks = truth == k, stats.rankdata(probabilities[:, k])
        placements = np.empty(len(truth))
        placements[inside] = (ranks[inside] - stats.rankdata(ranks[inside])) / (~inside).sum()
        placements[~inside] = 1 - (ranks[~inside] - stats.rankdata(ranks[~inside])) / inside.sum()
        sides = bootstrap.means(placements, inside) + bootstrap.means(placements, ~inside)
        areas.append(sides - placements[inside].mean())
    return np.nanmean(areas, axis=0).clip(0, 1)


def _score_interval(
    truth: np.ndarray, value: float, variance: Callable[..., np.ndarray]
) -> tuple[float, float]:
    """For a mean over classes: the values from which `value` is within 1.96 of their own standard errors.

    `variance` gives one class's, from those values, the class's size and that of the rest.
    """
    sizes, values = np.unique(truth, return_counts=True)[1][:, None], np.linspace(0, 1, 1001)
    variances = variance(values, sizes, len(truth) - sizes).sum(axis=0) / len(sizes) ** 2
    held = values[np.square(values - value) <= _Z**2 * variances]
    return float(held.min(initial=value)), float(held.max(initial=value))


def _auc_variance(auc: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Hanley and McNeil's, in Newcombe's symmetric form (2006)."""
    pairs = 1 + ((inside + outside) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    # Of two classes, the second's area is the first's again, so that their mean varies as much as either.
    return auc * (1 - auc) * pairs / (inside * outside) * (2 if len(inside) == 2 else 1)


def _recall_variance(recall: np.ndarray, inside: np.ndarray, _: np.ndarray) -> np.ndarray:
    return recall * (1 - recall) / inside


def _resampled_recall(truth: np.ndarray, probabilities: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    predicted = _indicators(probabilities.argmax(axis=1), probabilities)
    return np.nanmean(bootstrap.means(predicted, _indicators(truth, probabilities)), axis=1)


def _resampled_f1(truth: np.ndarray, probabilities: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    actual, predicted = (_indicators(each, probabilities) for each in (truth, probabilities.argmax(axis=1)))
    return np.nanmean(
        2 * bootstrap.sums(actual & predicted) / bootstrap.sums(1.0 * actual + predicted), axis=1
    )


def _log_loss(truth: np.ndarray, probabilities: np.ndarray) -> float:
    return sk.log_loss(truth, probabilities, labels=np.arange(probabilities.shape[1]))


def _resampled_log_loss(truth: np.ndarray, probabilities: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    return bootstrap.means(-np.log(probabilities[np.arange(len(truth)), truth].clip(_LEAST_PROBABILITY)))


_NUMERIC = {
    "r": _Definition("r", _correlation, _resampled_r),
    "r2": _Definition("R²", sk.r2_score, _resampled_r2),
    "mae": _Definition("MAE", sk.mean_absolute_error, lambda y, p, boot: boot.means(np.abs(y - p))),
    "rmse": _Definition(
        "RMSE", sk.root_mean_squared_error, lambda y, p, boot: np.sqrt(boot.means(np.square(y - p)))
    ),
}
_CATEGORICAL = {
    "auc": _Definition("AUC", _auc, _resampled_auc, partial(_score_interval, variance=_auc_variance)),
    "balanced_accuracy": _Definition(
        "balanced accuracy",
        lambda y, p: sk.balanced_accuracy_score(y, p.argmax(axis=1)),
        _resampled_recall,
        partial(_score_interval, variance=_recall_variance),
    ),
    "macro_f1": _Definition(
        "macro F1", lambda y, p: sk.f1_score(y, p.argmax(axis=1), average="macro"), _resampled_f1
    ),
    "log_loss": _Definition("log loss", _log_loss, _resampled_log_loss),
    "accuracy": _Definition(
        "accuracy",
        lambda y, p: sk.accuracy_score(y, p.argmax(axis=1)),
        lambda y, p, boot: boot.means(y == p.argmax(axis=1)),
    ),
}
TITLES = {name: definition.title for name, definition in (_NUMERIC | _CATEGORICAL).items()}


def measure(truth: np.ndarray, predictions: np.ndarray, bootstrap: Bootstrap) -> dict[str, Metric]:
    """Every metric that is defined for these users. The baseline predicts their own mean or class shares.

    Numbers and their predictions are both vectors. Classes are positions in users x classes probabilities.
    """
    if predictions.ndim == 1:
        definitions, baseline = _NUMERIC, np.full(len(truth), truth.mean())
    else:
        shares = _indicators(truth, predictions).mean(axis=0)
        definitions, baseline = _CATEGORICAL, np.tile(shares, (len(truth), 1))
    found = {}
    # Resamples without a class, and classes that are never predicted, are expected.
    with warnings.catch_warnings(action="ignore"):
        for name, definition in definitions.items():
            if np.isfinite(value := float(definition.value(truth, predictions))):
                low, high = _percentile_interval(definition.resampled(truth, predictions, bootstrap), value)
                if (
                    definition.least_interval
                    and np.unique(truth, return_counts=True)[1].min() < _RESAMPLED_CLASS
                ):
                    ends = (low, high, *definition.least_interval(truth, value))
                    low, high = min(ends), max(ends)
                found[name] = Metric(value, low, high, float(definition.value(truth, baseline)))
    return found


def measure_recalls(
    truth: np.ndarray, probabilities: np.ndarray, classes: Sequence[str], groups: np.ndarray, fewest: int = 1
) -> dict[str, Metric]:
    """The recall of each class that at least `fewest` users have."""
    hits = truth == probabilities.argmax(axis=1)
    return {
        name: share_metric(hits[members], groups[members])
        for k, name in enumerate(classes)
        if (members := truth == k).sum() >= fewest
    }
