"""Predictions against labels."""

from typing import Any

import numpy as np
import pandas as pd

PAN_CLASSES = ("age_group", "gender")
PAN_TRAITS = ("extroverted", "stable", "agreeable", "conscientious", "open")


def compare(truth: pd.DataFrame, predicted: pd.DataFrame, languages: pd.Series) -> dict[str, Any]:
    """Each target's result, and PAN 2015's score where the targets are PAN's. All three share one index."""
    result: dict[str, Any] = {"targets": {name: _compare(truth[name], predicted[name]) for name in truth}}
    if {"gender", *PAN_TRAITS} <= set(truth):
        scores = {
            lang: _pan_score(truth.loc[users.index], predicted.loc[users.index])
            for lang, users in languages.groupby(languages)
        }
        if known := {lang: score for lang, score in scores.items() if score is not None}:
            result["pan"] = {
                "score": float(np.mean([each["score"] for each in known.values()])),
                "languages": known,
            }
    return result


def _compare(truth: pd.Series, predicted: pd.Series) -> dict[str, Any]:
    """The baseline is the majority class, or the mean, of the very users who are compared."""
    both = truth.notna() & predicted.notna()
    result = {"n": int(both.sum()), "coverage": float(both.sum() / truth.notna().sum())}
    truth, predicted = truth[both], predicted[both]
    metric = "rmse" if truth.dtype.kind == "f" else "accuracy"
    if truth.empty:
        return result | {metric: None, "baseline": None}
    if metric == "rmse":
        value, baseline = np.sqrt(np.square(truth - predicted).mean()), truth.std(ddof=0)
    else:
        value, baseline = (truth == predicted).mean(), truth.value_counts(normalize=True).max()
    return result | {metric: float(value), "baseline": float(baseline)}


def _pan_score(truth: pd.DataFrame, predicted: pd.DataFrame) -> dict[str, float] | None:
    """(1 - mean RMSE + joint accuracy) / 2. A user without a prediction is wrong about every class."""
    errors = [
        _compare(truth[name], predicted[name])["rmse"] for name in PAN_TRAITS if truth[name].notna().any()
    ]
    if len(errors) < len(PAN_TRAITS) or None in errors:
        return None
    classes = [name for name in PAN_CLASSES if name in truth]
    joint = float(((truth[classes] == predicted[classes]) | truth[classes].isna()).all(axis=1).mean())
    rmse = float(np.mean(errors))
    return {"score": (1 - rmse + joint) / 2, "joint_accuracy": joint, "rmse": rmse}
