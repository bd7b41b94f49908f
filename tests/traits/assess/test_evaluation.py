import numpy as np
import pandas as pd
import pytest

from sociolect import DataError
from sociolect.tables import PAN_TRAITS
from sociolect.traits.assess.evaluation import compare


def with_probabilities(predicted, *names):
    """The predicted class has 0.8, and the one other class the rest."""
    for name in names:
        classes = predicted[name].dropna().unique()
        rows = [[(each, 0.8 if each == best else 0.2) for each in classes] for best in predicted[name]]
        predicted[f"{name}_probabilities"] = rows
    return predicted


def test_a_user_without_a_prediction_lowers_coverage_and_one_without_a_label_does_not():
    truth = pd.DataFrame({"kind": ["a", "a", "b", "b", None], "size": [0.0, 2.0, 1.0, np.nan, np.nan]})
    predicted = pd.DataFrame({"kind": ["a", "b", "b", None, "a"], "size": [3.0, 6.0, np.nan, 1.0, 1.0]})
    kind, size = compare(truth, with_probabilities(predicted, "kind"), pd.Series(["en"] * 5))[
        "targets"
    ].values()
    expected = {"n": 3, "coverage": 0.75, "accuracy": 2 / 3, "baseline": 2 / 3, "balanced_accuracy": 0.75}
    expected |= {"auc": 0.75, "macro_f1": 2 / 3, "log_loss": -np.log([0.8, 0.2, 0.8]).mean()}
    assert {name: kind[name] for name in expected} == pytest.approx(expected)
    assert kind["recall"] == {"a": 0.5, "b": 1.0}
    expected = {
        "n": 2,
        "coverage": 2 / 3,
        "rmse": np.sqrt(12.5),
        "baseline": 1.0,
        "mae": 3.5,
        "r": 1,
        "r2": -11.5,
    }
    assert {name: size[name] for name in expected} == pytest.approx(expected)
    assert size["mae_interval"] == [3, 4]


def test_a_class_that_the_model_lacks_counts_as_missed():
    predicted = with_probabilities(pd.DataFrame({"kind": list("abab")}), "kind")
    kind = compare(pd.DataFrame({"kind": list("abac")}), predicted, pd.Series(["en"] * 4))["targets"]["kind"]
    assert (kind["accuracy"], kind["recall"]["c"]) == (0.75, 0)


def test_labels_that_share_no_class_with_the_profiles_are_refused():
    predicted = with_probabilities(pd.DataFrame({"kind": ["true", "false"]}), "kind")
    with pytest.raises(DataError, match="0, 1 in the labels"):
        compare(pd.DataFrame({"kind": ["1", "0"]}), predicted, pd.Series(["en"] * 2))


def test_pans_score_is_the_mean_over_languages_and_needs_no_age():
    traits = dict.fromkeys(PAN_TRAITS, 0.0)
    truth = pd.DataFrame({"gender": list("fmfm"), "age_group": ["y", "o", None, None], **traits})
    predicted = pd.DataFrame(
        {"gender": list("fmfm"), "age_group": ["y", "y", None, None], **traits, "open": 0.5}
    )
    pan = compare(
        truth, with_probabilities(predicted, "gender", "age_group"), pd.Series(["en", "en", "it", "it"])
    )["pan"]
    assert [each["score"] for each in pan["languages"].values()] == pytest.approx([0.7, 0.95])
    assert pan["score"] == pytest.approx(0.825)
