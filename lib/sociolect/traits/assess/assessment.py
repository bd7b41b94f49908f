"""How good a target's model is, from out-of-fold scores: the figures of the card and the report."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from sklearn.isotonic import IsotonicRegression

from sociolect.tables import SMALLEST_GROUP
from sociolect.traits.assess.calibration import Trials
from sociolect.traits.assess.folds import Folds
from sociolect.traits.labels import TargetLabels

_FALSE_ALARMS = 0.025  # The chance that any of a language's targets beats its baseline by luck.
_KEPT = (0.05, 0.9)  # Of a prediction's departure from a baseline that it does not beat.
_USEFUL_SHARE = 0.1
Figures = dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    """A target's cross-validated figures, and how much of its predictions to keep."""

    figures: Figures
    keep: float


def judge(
    scores: np.ndarray, outcomes: TargetLabels, folds: Folds, groups: np.ndarray, n_targets: int
) -> Verdict:
    """Compare out-of-fold `scores` with the baseline, resampling whole groups.

    To beat it, the squared error (for classes, the Brier score) must be lower by more than chance allows,
    and the accuracy or RMSE must be better.
    """
    users = folds.tested(outcomes.labelled)
    ignorant = np.zeros_like(scores)
    for rest, held in folds.splits(outcomes.labelled):
        ignorant[held] = outcomes.baseline(rest)
    gains = outcomes.squared_errors(ignorant[users], users) - outcomes.squared_errors(scores[users], users)
    results = _results(scores[users], outcomes, users)

    group_of = np.unique(groups[users], return_inverse=True)[1]
    n_groups = int(group_of.max()) + 1
    sums = np.column_stack([np.bincount(group_of, each) for each in (np.ones(len(users)), results, gains)])
    random = np.random.default_rng(0)
    draws = np.array([sums[random.integers(n_groups, size=n_groups)].sum(axis=0) for _ in range(1000)])
    interval = np.quantile(draws[:, 1] / draws[:, 0], [0.025, 0.975])
    needed = stats.t.isf(_FALSE_ALARMS / n_targets, n_groups - 1) * (draws[:, 2] / draws[:, 0]).std()
    evidence = gains.mean() / max(needed, 1e-12)

    figures = _against_baseline(scores[users], outcomes, users)
    margin = figures["value"] - figures["baseline"]
    beats = bool(evidence > 1 and (margin < 0 if outcomes.is_numeric else margin > 0))
    keep = 1.0 if beats else float(np.clip(evidence, *_KEPT))
    figures |= {
        "metric": "rmse" if outcomes.is_numeric else "accuracy",
        "interval": (np.sqrt(interval) if outcomes.is_numeric else interval).tolist(),
        "groups": n_groups,
        "folds": len(folds.splits(outcomes.labelled)),
        "beats_baseline": beats,
        "kept_share": keep,
    }
    return Verdict(figures, keep)


def describe_labels(outcomes: TargetLabels, users: np.ndarray) -> Figures:
    """The make-up of the training users."""
    if outcomes.is_numeric:
        return {"mean": float(outcomes.values[users].mean()), "sd": float(outcomes.values[users].std())}
    return {"shares": outcomes.matrix[users].mean(axis=0).tolist()}


def reliability(scores: np.ndarray, outcomes: TargetLabels, users: np.ndarray) -> list[Figures]:
    """Predicted against observed, in up to ten equal bins of confidence or of predicted value."""
    predicted = outcomes.predictions(scores).max(axis=1)
    observed = outcomes.values[users] if outcomes.is_numeric else _results(scores, outcomes, users)
    bins = np.array_split(np.argsort(predicted, kind="stable"), np.clip(len(users) // SMALLEST_GROUP, 1, 10))
    return [
        {"n": len(rows), "predicted": float(predicted[rows].mean()), "observed": float(observed[rows].mean())}
        for rows in bins
    ]


def by_subgroup(
    scores: np.ndarray,
    outcomes: TargetLabels,
    users: np.ndarray,
    words: np.ndarray,
    others: list[TargetLabels],
) -> list[Figures]:
    """The result within each class of each target, and by amount of text. Small groups are left out."""
    thirds = np.searchsorted(np.quantile(words, [1 / 3, 2 / 3]), words)
    members = {("text", name): thirds == k for k, name in enumerate(("least", "middle", "most"))}
    for other in others:
        for k, name in enumerate(other.target.classes):
            members[other.target.name, name] = other.values[users] == k
    return [
        {"by": by, "group": name, "n": int(rows.sum()), "value": _value(scores[rows], outcomes, users[rows])}
        for (by, name), rows in members.items()
        if rows.sum() >= SMALLEST_GROUP
    ]


def by_words(trials: Trials, outcomes: TargetLabels) -> list[Figures]:
    """The curve of results against words, in bands that double, merged until each has enough trials."""
    enough = max(3 * SMALLEST_GROUP, len(trials.words) // 20)
    edges = [0]
    for edge in 2 ** np.arange(1, 24):
        inside = (trials.words >= edges[-1]) & (trials.words < edge)
        if inside.sum() >= enough and (trials.words >= edge).sum() >= enough:
            edges.append(int(edge))
    band_of = np.searchsorted(edges, trials.words, side="right") - 1
    return [
        {
            "from_words": edge,
            "median_words": float(np.median(trials.words[band_of == band])),
            **_against_baseline(trials.scores[band_of == band], outcomes, trials.users[band_of == band]),
        }
        for band, edge in enumerate(edges)
    ]


def useful_words(trials: Trials, outcomes: TargetLabels) -> int:
    """The fewest words that give a tenth of the gain over the baseline that typical users' text gives."""
    baseline = np.tile(outcomes.baseline(np.unique(trials.users)), (len(trials.users), 1))
    errors = [outcomes.squared_errors(scores, trials.users) for scores in (baseline, trials.scores)]
    curve = IsotonicRegression().fit_transform(trials.words, errors[0] - errors[1])
    full = np.quantile(curve, 0.75)
    return int(trials.words[curve >= min(_USEFUL_SHARE * full, full)].min())


def _results(scores: np.ndarray, outcomes: TargetLabels, users: np.ndarray) -> np.ndarray:
    """Each user's squared error, or whether their class was right."""
    if outcomes.is_numeric:
        return outcomes.squared_errors(scores, users)
    return (scores.argmax(axis=1) == outcomes.values[users]).astype(np.float64)


def _value(scores: np.ndarray, outcomes: TargetLabels, users: np.ndarray) -> float:
    mean = _results(scores, outcomes, users).mean()
    return float(np.sqrt(mean) if outcomes.is_numeric else mean)


def _against_baseline(scores: np.ndarray, outcomes: TargetLabels, users: np.ndarray) -> Figures:
    baseline = np.tile(outcomes.baseline(users), (len(users), 1))
    figures: Figures = {
        "n": len(users),
        "value": _value(scores, outcomes, users),
        "baseline": _value(baseline, outcomes, users),
    }
    if not outcomes.is_numeric:
        predicted = np.eye(scores.shape[1])[scores.argmax(axis=1)]
        figures["confusion"] = (outcomes.matrix[users].T @ predicted).astype(int).tolist()
    return figures
