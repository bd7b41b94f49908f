import numpy as np
import pandas as pd
import pytest

import sociolect
from sociolect import DataError
from sociolect.synthetic import synthetic_corpus
from tests.library.frames import LOCAL_KINDS, assert_same

BY = ["region", "target", "class"]


@pytest.fixture(scope="module")
def profiles(study):
    posts, _ = synthetic_corpus(200, seed=1, most_posts=24)
    scored = study.model.score(posts)
    return scored.assign(region=np.where(scored.index % 2, "north", "south"))


@pytest.fixture(scope="module")
def expected(study, profiles):
    return sociolect.estimates(profiles, study.model, by=["region"])


def test_estimates_have_the_labels_classes_and_start_from_the_mean_probability(profiles, expected):
    north = profiles.query("region == 'north' and status == 'scored'")
    row = expected.set_index(BY).sort_index().loc["north", "gender", "Female"]
    assert (row.n, row.status) == (len(north), "ok")
    assert row.predicted == pytest.approx(north.gender_probabilities.str.get("Female").mean())
    assert row.low < 0.5 < row.high


def test_profiles_may_be_of_any_kind_and_may_have_been_saved(study, profiles, expected, tmp_path):
    profiles.to_parquet(tmp_path / "profiles.parquet")
    profiles.to_csv(tmp_path / "profiles.csv")
    saved = [pd.read_parquet(tmp_path / "profiles.parquet"), pd.read_csv(tmp_path / "profiles.csv")]
    for frame in (*saved, LOCAL_KINDS["polars"](profiles)):
        found = sociolect.estimates(frame, study.model, by="region")
        assert type(found) is type(frame)
        assert_same(found, expected, BY)
    posts = LOCAL_KINDS["polars"](study.posts)
    native = sociolect.estimates(study.model.score(posts), study.model)
    assert_same(native, sociolect.estimates(study.profiles, study.model), BY[1:])
    with pytest.raises(DataError, match='no column "county"'):
        sociolect.estimates(profiles, study.model, by="county")


def test_drift_is_remembered_through_a_join_and_a_sample_of_labels_overrules_it(study, capsys):
    posts, truth = synthetic_corpus(150, seed=2, most_posts=24)
    profiles = study.model.score(posts.assign(text=posts.text.str.replace("the ", "a ")))
    assert "unlike the training users" in capsys.readouterr().err
    joined = profiles.merge(truth[["user_id", "birth_season"]])[10:]
    assert set(sociolect.estimates(joined, study.model, targets="gender").status) == {"unlike_training"}
    found = sociolect.estimates(joined, study.model, targets="gender", labels=truth[::2]).set_index("class")
    assert set(found.status) == {"ok"}
    assert found.low["Female"] < (truth.gender[10::2] == "female").mean() < found.high["Female"]


def test_one_foreign_result_is_not_hidden_by_a_larger_one(study, profiles):
    posts = synthetic_corpus(40, seed=3, most_posts=24)[0]
    foreign = study.model.score(posts.assign(text=posts.text.str.replace("the ", "a ")))
    found = sociolect.estimates(pd.concat([profiles, foreign]), study.model, targets="gender")
    assert set(found.status) == {"unlike_training"}


def test_users_who_were_picked_by_their_prediction_are_declined(study):
    profiles = study.model.score(synthetic_corpus(900, seed=4, most_posts=24)[0])
    found = sociolect.estimates(profiles[profiles.gender == "Female"], study.model, targets="gender")
    assert set(found.status) == {"unlike_training"}


def test_spark_and_the_commands_take_a_frame_of_profiles(spark, study, profiles, expected, tmp_path):
    profiles.to_parquet(tmp_path / "profiles.parquet")
    on_spark = spark.read.parquet(str(tmp_path / "profiles.parquet"))
    assert_same(sociolect.estimates(on_spark, study.model, by="region"), expected, BY)

    study.model.save(tmp_path / "model")
    given = {"profiles": profiles.drop(columns="region"), "groups": profiles[["user_id", "region"]]}
    sociolect.estimate(**given, by="region", model=tmp_path / "model", out=tmp_path / "out", spark=spark)
    stored = expected.assign(**{"class": expected["class"].str.lower()})
    assert_same(pd.read_parquet(tmp_path / "out"), stored, BY)

    scores = sociolect.evaluate(profiles=study.profiles, labels=study.labels, spark=spark)["targets"]
    both = study.profiles.query("status == 'scored'").merge(study.labels, on="user_id")
    for name in ("gender", "is_young", "condition"):
        assert scores[name]["accuracy"] == pytest.approx((both[f"{name}_x"] == both[f"{name}_y"]).mean())
