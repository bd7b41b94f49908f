import numpy as np
import pandas as pd
import pytest

from sociolect.traits.assess.evaluation import PAN_TRAITS, compare


def test_a_user_without_a_prediction_lowers_coverage_and_one_without_a_label_does_not():
    truth = pd.DataFrame({"kind": ["a", "a", "b", "b", None], "size": [0.0, 2.0, 1.0, np.nan, np.nan]})
    predicted = pd.DataFrame({"kind": ["a", "b", "b", None, "a"], "size": [3.0, 6.0, np.nan, 1.0, 1.0]})
    assert compare(truth, predicted, pd.Series(["en"] * 5)) == {
        "targets": {
            "kind": {"n": 3, "coverage": 0.75, "accuracy": 2 / 3, "baseline": 2 / 3},
            "size": {"n": 2, "coverage": 2 / 3, "rmse": np.sqrt(12.5), "baseline": 1.0},
        }
    }


def test_pans_score_is_the_mean_over_languages_and_needs_no_age():
    traits = dict.fromkeys(PAN_TRAITS, 0.0)
    truth = pd.DataFrame({"gender": list("fmfm"), "age_group": ["y", "o", None, None], **traits})
    predicted = pd.DataFrame(
        {"gender": list("fmfm"), "age_group": ["y", "y", None, None], **traits, "open": 0.5}
    )
    pan = compare(truth, predicted, pd.Series(["en", "en", "it", "it"]))["pan"]
    assert [each["score"] for each in pan["languages"].values()] == pytest.approx([0.7, 0.95])
    assert pan["score"] == pytest.approx(0.825)
