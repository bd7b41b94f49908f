"""From a target's out-of-fold scores to its verdict, its calibrations and its figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.metrics import confusion_matrix

from sociolect.tables import SMALLEST_GROUP
from sociolect.traits.assess.breakdowns import Breakdowns
from sociolect.traits.assess.calibration import Calibration, Trials, calibrate
from sociolect.traits.assess.figures import LabelSummary, TargetFigures
from sociolect.traits.assess.folds import Splits
from sociolect.traits.assess.metrics import Bootstrap, measure, measure_recalls
from sociolect.traits.assess.reference import Predictions, Reference, fit_reference
from sociolect.traits.assess.verdict import judge
from sociolect.traits.labels import TargetLabels

_CALIBRATION_SCORES = 400_000  # Trials x classes: more do not change a calibration.
_LARGEST_SCORE = 1e6


@dataclass(frozen=True)
class Assessment:
    calibration: Calibration
    """For new users."""
    fold_calibrations: tuple[Calibration, ...]
    """For each fold's users, fitted without them."""
    reference: Reference | None
    figures: TargetFigures


def assess(
    trials: Trials,
    labels: TargetLabels,
    splits: Splits,
    groups: np.ndarray,
    targets: Sequence[TargetLabels],
    *,
    fixed_rule: bool,
    shareable: bool,
) -> Assessment:
    """`trials` are of the tested users who have this label. The classes of all `targets` make subgroups."""
    whole = trials.where(trials.is_whole)
    n_groups = len(np.unique(groups[whole.users]))
    verdict = judge(whole.scores, labels, whole.users, groups)

    fit = partial(
        calibrate,
        limits=_limits(labels, whole.users, shareable),
        keep=verdict.kept_share,
        fixed_rule=fixed_rule,
    )
    sample = trials.where(trials.users % -(-trials.scores.size // _CALIBRATION_SCORES) == 0)
    fold_calibrations, scores = [], np.empty_like(trials.scores)
    for fold in range(splits.n_folds):
        calibration = fit(sample.where(splits.folds[sample.users] != fold), labels, n_groups)
        held = splits.folds[trials.users] == fold
        scores[held] = calibration.apply(trials.scores[held], trials.words[held])
        fold_calibrations.append(calibration)

    predictions, truth = labels.predictions(scores), labels.values[trials.users]
    breakdowns = Breakdowns(replace(trials, scores=scores), labels, groups)
    figures = TargetFigures(
        kind=labels.target.kind,
        classes=labels.target.classes,
        n=len(whole.users),
        groups=n_groups,
        folds=len(np.unique(splits.folds[whole.users])),
        beats_baseline=verdict.beats_baseline,
        p_value=verdict.p_value,
        kept_share=verdict.kept_share,
        metrics={},
        labels=_summary(labels, whole.users),
        reliability=breakdowns.reliability(),
        subgroups=breakdowns.subgroups(targets),
        curve=breakdowns.curve(),
    )
    # Estimates compare new users with these, so both have the same calibration.
    calibration = fit(sample, labels, n_groups)
    as_new = labels.predictions(calibration.apply(trials.scores, trials.words))
    rows = Predictions(as_new, trials.words, truth, groups[trials.users])
    return Assessment(
        calibration,
        tuple(fold_calibrations),
        fit_reference(rows.take(trials.is_whole), rows.take(~trials.is_whole)),
        _with_metrics(
            figures, truth[trials.is_whole], predictions[trials.is_whole], groups[whole.users], shareable
        ),
    )


def _limits(labels: TargetLabels, users: np.ndarray, shareable: bool) -> np.ndarray:
    """The range of predictions. A shareable model's has ten users at each end, since an extreme is a label."""
    if not labels.is_numeric:
        return np.array([-_LARGEST_SCORE, _LARGEST_SCORE])
    values = np.sort(labels.values[users])
    end = SMALLEST_GROUP if shareable else 1
    return np.array([values[:end].mean(), values[-end:].mean()])


def _summary(labels: TargetLabels, users: np.ndarray) -> LabelSummary:
    if labels.is_numeric:
        return LabelSummary(mean=float(labels.values[users].mean()), sd=float(labels.values[users].std()))
    return LabelSummary(shares=tuple(labels.matrix[users].mean(axis=0).tolist()))


def _with_metrics(
    figures: TargetFigures, truth: np.ndarray, predictions: np.ndarray, groups: np.ndarray, shareable: bool
) -> TargetFigures:
    bootstrap = Bootstrap(groups)
    if figures.kind == "numeric":
        return replace(figures, metrics=measure(truth, predictions[:, 0], bootstrap))
    truth = truth.astype(int)
    counts = confusion_matrix(truth, predictions.argmax(axis=1), labels=range(len(figures.classes)))
    hidden = range(1, SMALLEST_GROUP) if shareable else range(0)
    return replace(
        figures,
        metrics=measure(truth, predictions, bootstrap),
        recalls=measure_recalls(truth, predictions, figures.classes, groups, SMALLEST_GROUP),
        confusion=tuple(tuple(None if n in hidden else n for n in row) for row in counts.tolist()),
    )
