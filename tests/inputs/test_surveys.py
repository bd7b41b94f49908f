"""Labels as survey tools and statistics packages save them."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from sociolect.errors import DataError
from sociolect.inputs.local import local_labels
from sociolect.inputs.missing import likely_codes
from sociolect.settings.inputs import LabelsOptions
from sociolect.tables import Target
from tests.inputs.reading import SAMPLES


def labels_of(given, **options):
    if isinstance(given, dict):
        given = pd.DataFrame(given).rename(index="u{:03}".format).rename_axis("user_id")
    return local_labels(given, LabelsOptions(**options))


def kinds(labels):
    return {target.name: target.classes or target.kind for target in labels.targets}


def test_prolific():
    labels, _ = labels_of(SAMPLES / "surveys/prolific.csv")
    assert kinds(labels) == {"age": "numeric", "sex": ("female", "male"), "student_status": ("no", "yes")}
    assert [len(labels.table[name].drop_null()) for name in ("age", "sex")] == [26, 26]


def test_codes_for_missing_labels_must_be_declared():
    path = SAMPLES / "surveys/missing-codes.csv"
    with pytest.raises(DataError, match="--missing=999,-99,-9"):
        labels_of(path)
    with pytest.raises(DataError, match=r'\("gender" has -9\)'):
        labels_of(path, missing="999.0,extraversion=-99")
    labels, _ = labels_of(path, missing="999,-99,-9")
    assert kinds(labels) == {"age": "numeric", "extraversion": "numeric", "gender": ("1", "2")}
    assert max(labels.table["age"].drop_null().to_pylist()) < 60
    assert 999 in labels_of(path, missing="age=", targets="age")[0].table["age"].to_pylist()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*range(18, 60), 99, 99, -1], ["-1", "99"]),
        ([1, 2, 3, 4, 5, 9, 9], ["9"]),
        ([1, 2, 3, 4, 5, -1], ["-1"]),
        ([0, 1, 0, 1, -8, 98, 9999], ["-8", "98", "9999"]),
        ([-0.5, 0.2, 1.1, -1.3, -99], ["-99"]),
        (["f", "m", "f", "m", -99], ["-99"]),
        ([*range(101)], []),
        ([*range(-3, 4)], []),
        ([-2, -1, 1, 2, 2], []),
        ([-1, 1, 1, -1, 1], []),
        ([*range(1, 10)], []),
        ([500, 999, 1200, 40_000, 77], []),
    ],
)
def test_what_looks_like_a_code(values, codes):
    assert likely_codes(list(map(str, values))) == codes


def test_ordinary_measurements_are_seldom_taken_for_codes():
    random = np.random.default_rng(0)
    draws = [
        lambda n: random.integers(13, 90, n),
        lambda n: random.normal(60, 15, n).round().clip(0, 100),
        lambda n: random.normal(0, 3, n).round(),
        lambda n: random.poisson(4, n),
        lambda n: random.lognormal(4, 1, n).round(),
        lambda n: random.integers(1, 11, n),
    ]
    alarms = [
        bool(likely_codes(list(map(str, draw(n))))) for draw in draws for n in (30, 300) for _ in range(50)
    ]
    assert np.mean(alarms) < 0.02


def test_numbered_classes_are_not_a_quantity():
    codes = [1, 2, 3] * 4
    labels, _ = labels_of({"gender": codes, "age_group": codes, "n_children": codes})
    assert [target.kind for target in labels.targets] == ["categorical", "ordered", "numeric"]
    with pytest.raises(DataError, match=r"1, 2, 3.*--kinds q5=categorical"):
        labels_of({"q5": codes})


def test_na_is_north_america_only_where_the_user_says_so():
    table = {"region": ["NA", "EU", "AS"], "sex": ["NA", "F", "M"]}
    with pytest.raises(DataError, match=r'"region" has NA\).*--missing=NA.*--kinds region=categorical'):
        labels_of(table)
    labels, _ = labels_of(table, kinds="region=categorical,sex=categorical")
    assert kinds(labels) == {"region": ("as", "eu", "na"), "sex": ("f", "m")}
    assert kinds(labels_of(table, missing="NA")[0])["region"] == ("as", "eu")


def test_a_huge_label_is_a_clear_error():
    with pytest.raises(DataError, match=r"e\+40.*--missing"):
        labels_of({"y": [0.5, 1.5, 1e40]})


def test_gender_is_the_field_that_holds_female_and_male():
    assert kinds(labels_of(SAMPLES / "surveys/truth.txt")[0]) == {
        "kind": ("bot", "human"),
        "gender": ("female", "male"),
    }


def test_a_column_that_varies_within_a_user_is_left_out_unless_asked_for():
    path = SAMPLES / "surveys/labels-on-every-post.csv"
    labels, notes = labels_of(path)
    assert kinds(labels) == {"score": "numeric"}
    assert "left out network_size: it varies within a user" in notes
    with pytest.raises(DataError, match="conflicting"):
        labels_of(path, targets="network_size")


def test_stata():
    path = SAMPLES / "surveys/stata.dta"
    assert labels_of(path)[0].table == labels_of(pd.read_stata(path))[0].table


def test_spss_has_value_labels_and_declared_codes(tmp_path):
    frame = pd.DataFrame(
        {
            "id": [1, 2, 3, 4, 5],
            "sex": [1, 2, 9, 1, -1],
            "degree": [3, 1, 2, 1, 1],
            "age": [20, 999, 30, 40, 50],
        }
    )
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "a.sav",
        variable_value_labels={
            "sex": {1: "Male", 2: "Female", 9: "Refused", -1: "Skipped"},
            "degree": {1: "School", 2: "BSc", 3: "MSc"},
            "age": {999: "Refused"},
        },
        missing_ranges={"sex": [9], "age": [999]},
        variable_measure={"degree": "ordinal"},
    )
    labels, _ = labels_of(path, missing="-1")
    assert labels.targets[1] == Target("degree", "ordered", ("school", "bsc", "msc"))
    assert labels.table.drop_columns("degree").to_pydict() == {
        "user_id": ["1", "2", "3", "4", "5"],
        "sex": ["male", "female", None, "male", None],
        "age": [20, None, 30, 40, 50],
    }


def test_a_frames_ordered_classes_keep_their_order():
    sizes = pd.Categorical(["S", "L", None, "M"], ["S", "M", "L"], ordered=True)
    assert labels_of({"size": sizes})[0].targets == (Target("size", "ordered", ("s", "m", "l")),)
