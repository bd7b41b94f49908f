"""Predictions against labels."""

from typing import Any

import numpy as np
import pandas as pd

from sociolect.errors import DataError
from sociolect.tables import PAN_CLASSES, PAN_TRAITS
from sociolect.traits.assess.figures import Metric
from sociolect.traits.assess.metrics import Bootstrap, measure, measure_recalls


def compare(truth: pd.DataFrame, profiles: pd.DataFrame, languages: pd.Series) -> dict[str, Any]:
    """Each target's metrics, and PAN 2015's score where the targets are PAN's. All three share one index."""
    result: dict[str, Any] = {"targets": {name: _compare(truth[name], profiles) for name in truth}}
    if {"gender", *PAN_TRAITS} <= set(truth):
        scores = {
            lang: _pan_score(truth.loc[users.index], profiles.loc[users.index])
            for lang, users in languages.groupby(languages)
        }
        if known := {lang: score for lang, score in scores.items() if score is not None}:
            result["pan"] = {
                "score": float(np.mean([each["score"] for each in known.values()])),
                "languages": known,
            }
    return result


def as_record(metrics: dict[str, Metric], recalls: dict[str, Metric]) -> dict[str, Any]:
    """Metrics as JSON: `NAME` and `NAME_interval` for each, and `recall` and `recall_interval` by class."""
    record: dict[str, Any] = {}
    for name, metric in metrics.items():
        record |= {name: metric.value, f"{name}_interval": [metric.low, metric.high]}
    record["baselines"] = {name: metric.baseline for name, metric in metrics.items()}
    if recalls:
        record["recall"] = {name: metric.value for name, metric in recalls.items()}
        record["recall_interval"] = {name: [metric.low, metric.high] for name, metric in recalls.items()}
    return record


def _compare(truth: pd.Series, profiles: pd.DataFrame) -> dict[str, Any]:
    """The baseline is the majority class, or the mean, of the very users who are compared."""
    both = truth.notna() & profiles[truth.name].notna()
    result = {"n": int(both.sum()), "coverage": float(both.sum() / truth.notna().sum())}
    truth, profiles = truth[both], profiles[both]
    headline = "rmse" if truth.dtype.kind == "f" else "accuracy"
    if truth.empty:
        return result | {headline: None, "baseline": None}
    bootstrap, recalls = Bootstrap(np.arange(len(truth))), {}
    if headline == "rmse":
        metrics = measure(truth.to_numpy(), profiles[truth.name].to_numpy(float), bootstrap)
    else:
        by_class = pd.DataFrame([dict(row) for row in profiles[f"{truth.name}_probabilities"]])
        if by_class.columns.intersection(truth.unique()).empty:
            raise DataError(
                f'"{truth.name}" has the classes {", ".join(sorted(set(truth))[:5])} in the labels, and '
                f"{', '.join(by_class.columns[:5])} in the profiles. Write the labels as they were in training."
            )
        classes = list(dict.fromkeys([*by_class.columns, *sorted(set(truth))]))
        probabilities = by_class.reindex(columns=classes).fillna(0.0).to_numpy()
        codes = pd.Index(classes).get_indexer(truth)
        metrics = measure(codes, probabilities, bootstrap)
        recalls = measure_recalls(codes, probabilities, classes, np.arange(len(codes)))
    return result | {"baseline": metrics[headline].baseline} | as_record(metrics, recalls)


def _pan_score(truth: pd.DataFrame, predicted: pd.DataFrame) -> dict[str, float] | None:
    """(1 - mean RMSE + joint accuracy) / 2. A user without a prediction is wrong about every class."""
    errors = [np.sqrt(np.square(truth[name] - predicted[name].astype(float)).mean()) for name in PAN_TRAITS]
    if np.isnan(errors).any():
        return None
    classes = [name for name in PAN_CLASSES if name in truth]
    joint = float(((truth[classes] == predicted[classes]) | truth[classes].isna()).all(axis=1).mean())
    rmse = float(np.mean(errors))
    return {"score": (1 - rmse + joint) / 2, "joint_accuracy": joint, "rmse": rmse}
