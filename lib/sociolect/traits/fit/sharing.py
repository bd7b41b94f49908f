"""A shareable model: a student that is fitted to out-of-fold scores in place of the labels.

A ridge regression repeats whatever it was fitted to. What it repeats of a user is then what other users'
labels predict for them, and only a slight nudge toward their own.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import accuracy_score, root_mean_squared_error

from sociolect.tables import Target
from sociolect.traits.assess.folds import Splits
from sociolect.traits.fit.fitted import Fitted, quantised
from sociolect.traits.fit.lanczos import joined, regressions_on
from sociolect.traits.fit.recipe import Recipe, linear_map
from sociolect.traits.fit.solvers import strips
from sociolect.traits.fit.stacking import StackedTarget
from sociolect.traits.fit.views import Keywords, Prior, RidgeView
from sociolect.traits.labels import TargetLabels
from sociolect.traits.linear import LinearMap

_STUDENT_PENALTY, _STUDENT_RANK = 0.1, 16
_STUDENT_KEYWORDS = Keywords(power=0.5, smoothing=5.0)
_NUDGE = 0.1  # In standard deviations of the scores. It gains half a point, and gives 4% more labels away.
_RANDOM_LABELS = 4


def fit_shareable(
    recipe: Recipe, targets: Sequence[TargetLabels], splits: Splits, groups: np.ndarray, seed: int
) -> Fitted:
    """A fold's student learns from the inner scores, which no user of that fold has had a part in."""
    models = {_STUDENT_PENALTY: Prior(0.0)}
    student = RidgeView("student", recipe.student_vectors, models, _STUDENT_RANK, keywords=_STUDENT_KEYWORDS)
    random = np.random.default_rng([seed, 2])
    decoys = [
        TargetLabels(
            Target("random", "categorical", ("no", "yes")), random.permutation(len(splits.folds)) % 2.0
        )
        for _ in range(_RANDOM_LABELS)
    ]
    stacked = recipe.fit([*targets, *decoys], splits, groups)
    teachers, decoy_teachers = stacked[: len(targets)], stacked[len(targets) :]

    def inner_scores(fold: int) -> np.ndarray:
        return np.hstack([_nudged(each.scores(fold, splits.inner[fold]), each.labels) for each in teachers])

    out_of_fold = np.hstack([_nudged(teacher.out_of_fold(), teacher.labels) for teacher in teachers])
    fold_scorers = [
        quantised(scorer)
        for folds in strips(splits.n_folds, max(student.strip_width // out_of_fold.shape[1], 1))
        for scorer in _distilled(student, [inner_scores(fold) for fold in range(folds.start, folds.stop)])
    ]
    return Fitted(
        _distilled(student, [out_of_fold])[0],
        fold_scorers,
        [recipe.view_shares(teacher) for teacher in teachers],
        before_sharing=[_result(teacher) for teacher in teachers],
        recovery=_recovery(student, decoy_teachers),
    )


def _nudged(scores: np.ndarray, labels: TargetLabels) -> np.ndarray:
    """The scores, each moved toward its label by one small step, however rare or extreme that label is."""
    known = labels.labelled[~np.isnan(scores[labels.labelled, 0])]
    if len(known):
        sides = np.sign(labels.matrix[known] - labels.matrix[known].mean(axis=0))
        scores[known] += _NUDGE * scores[known].std(axis=0) * (sides - sides.mean(axis=0))
    return scores


def _distilled(student: RidgeView, scores: Sequence[np.ndarray]) -> list[LinearMap]:
    """The student's fit to each of some users x scores, which are NaN for users it must not learn from."""
    regressions = joined([regressions_on(each, ~np.isnan(each[:, 0])) for each in scores])
    weights, biases = [], []
    for strip in strips(len(regressions), student.strip_width):
        solutions = student.fit(regressions[strip])
        weights.append(student.weights(regressions[strip], solutions, np.ones_like(solutions.biases)))
        biases.append(solutions.biases[0])
    parts = zip(scores, *(np.hsplit(np.hstack(each), len(scores)) for each in (weights, biases)), strict=True)
    return [
        linear_map(student.vectors, slopes, np.nanmean(each, axis=0) + bias) for each, slopes, bias in parts
    ]


def _result(teacher: StackedTarget) -> float:
    """The teacher's out-of-fold accuracy or RMSE."""
    labels = teacher.labels
    users = labels.labelled[teacher.splits.tested[labels.labelled]]
    scores, truth = teacher.out_of_fold()[users], labels.values[users]
    if labels.is_numeric:
        return float(root_mean_squared_error(truth, scores[:, 0]))
    return float(accuracy_score(truth, scores.argmax(axis=1)))


def _recovery(student: RidgeView, teachers: Sequence[StackedTarget]) -> float:
    """The mean share of a random label that a student's scores for its training users give back, up to a sign."""
    tested = teachers[0].splits.tested
    taught = [_nudged(teacher.out_of_fold(), teacher.labels)[:, 1] for teacher in teachers]
    [scorer] = _distilled(student, [np.column_stack(taught)])
    scores = student.vectors.times(np.vstack([block.weights for block in scorer.blocks]))[tested]
    truth = np.column_stack([teacher.labels.values[tested] for teacher in teachers])
    agreements = ((scores > np.median(scores, axis=0)) == truth).mean(axis=0)
    return float(np.maximum(agreements, 1 - agreements).mean())
