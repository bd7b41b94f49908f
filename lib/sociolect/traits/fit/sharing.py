"""A shareable model: a student that is fitted to out-of-fold scores, and never to a label.

A ridge regression repeats whatever it was fitted to. What it repeats of a user is then only what other
users' labels predict for them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.metrics import accuracy_score, root_mean_squared_error

from sociolect.tables import Target
from sociolect.traits.assess.folds import Splits
from sociolect.traits.fit.fitted import Fitted, quantised
from sociolect.traits.fit.lanczos import regressions_on
from sociolect.traits.fit.recipe import Recipe, StackedTarget, linear_map
from sociolect.traits.fit.solvers import strips
from sociolect.traits.fit.views import Prior, RidgeView
from sociolect.traits.labels import TargetLabels
from sociolect.traits.linear import LinearMap

_STUDENT_PENALTY = 0.02
_RANDOM_LABELS = 4


def fit_shareable(
    recipe: Recipe, targets: Sequence[TargetLabels], splits: Splits, rank: int, seed: int
) -> Fitted:
    """A fold's student learns from the inner scores, which no user of that fold has had a part in."""
    student = RidgeView("student", recipe.vectors, {_STUDENT_PENALTY: Prior(0.0)}, 2 * rank)
    random = np.random.default_rng([seed, 2])
    decoys = [
        TargetLabels(
            Target("random", "categorical", ("no", "yes")), random.permutation(len(splits.folds)) % 2.0
        )
        for _ in range(_RANDOM_LABELS)
    ]
    stacked = recipe.fit([*targets, *decoys], splits)
    teachers, decoy_teachers = stacked[: len(targets)], stacked[len(targets) :]

    fold_scorers = [
        quantised(_distilled(student, np.hstack([teacher.scores(fold, inner) for teacher in teachers])))
        for fold, inner in enumerate(splits.inner)
    ]
    scorer = _distilled(student, np.hstack([teacher.out_of_fold() for teacher in teachers]))
    return replace(
        Fitted(scorer, fold_scorers, [recipe.view_shares(teacher) for teacher in teachers]),
        before_sharing=[_result(teacher) for teacher in teachers],
        recovery=_recovery(student, decoy_teachers),
    )


def _distilled(student: RidgeView, scores: np.ndarray) -> LinearMap:
    """The student's fit to users x scores, which are NaN for the users that it must not learn from."""
    trains = ~np.isnan(scores[:, 0])
    regressions = regressions_on(scores, trains)
    weights, biases = [], []
    for strip in strips(len(regressions), student.strip_width):
        solutions = student.fit(regressions[strip])
        weights.append(student.weights(regressions[strip], solutions, np.ones_like(solutions.biases)))
        biases.append(solutions.biases[0])
    return linear_map(student.vectors, np.hstack(weights), scores[trains].mean(axis=0) + np.hstack(biases))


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
    scorer = _distilled(student, np.column_stack([teacher.out_of_fold()[:, 1] for teacher in teachers]))
    scores = student.vectors.times(np.vstack([block.weights for block in scorer.blocks]))[tested]
    truth = np.column_stack([teacher.labels.values[tested] for teacher in teachers])
    agreements = ((scores > np.median(scores, axis=0)) == truth).mean(axis=0)
    return float(np.maximum(agreements, 1 - agreements).mean())
