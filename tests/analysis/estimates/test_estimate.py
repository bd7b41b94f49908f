"""The command, on a real model of synthetic users and on a population in which women are rare."""

import io
import shutil
from contextlib import redirect_stderr
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import sociolect
from sociolect import DataError, SettingsError
from sociolect.synthetic import synthetic_corpus
from sociolect.traits.assess.drift import is_unlike_training

FORMAT_1 = Path(__file__).parents[2] / "jobs" / "format-1"


@pytest.fixture(scope="module")
def study(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    posts, labels = synthetic_corpus(300)
    posts.to_parquet(folder / "training.parquet", coerce_timestamps="us")
    labels.to_csv(folder / "labels.csv", index=False)
    sociolect.train(
        posts=folder / "training.parquet", labels=folder / "labels.csv", folds=3, out=folder / "model"
    )
    posts, truth = synthetic_corpus(900, seed=1)
    truth = truth[(truth.gender == "male") | (truth.index % 4 == 0)]
    posts = posts[posts.user_id.isin(truth.user_id)]
    logs = {}
    for name, text in (("same", posts.text), ("other", posts.text + " lol so yeah lol")):
        posts.assign(text=text).to_parquet(folder / f"{name}.parquet", coerce_timestamps="us")
        with redirect_stderr(io.StringIO()) as said:
            sociolect.score(posts=folder / f"{name}.parquet", model=folder / "model", out=folder / name)
        logs[name] = said.getvalue()
    scored = pd.read_parquet(folder / "same").query("status == 'scored'").user_id
    return SimpleNamespace(folder=folder, truth=truth[truth.user_id.isin(scored)], logs=logs)


def estimates(study, out, profiles="same", **settings):
    record = sociolect.estimate(
        profiles=study.folder / profiles, model=study.folder / "model", out=out, **settings
    )
    return pd.read_parquet(out), record


def test_estimates_hold_the_truth_and_a_target_without_signal_declines(study, tmp_path):
    table, record = estimates(study, tmp_path / "out")
    assert table.columns.tolist() == [
        "target",
        "class",
        "n",
        "predicted",
        "estimate",
        "low",
        "high",
        "status",
    ]
    women, share = table[table["class"] == "female"].iloc[0], (study.truth.gender == "female").mean()
    assert women.n == len(study.truth)
    assert women.low < share < women.high < women.predicted
    mean = table[table["class"].isna()].iloc[0]
    assert mean.low < study.truth.extroverted.mean() < mean.high
    seasons = table[table.target == "birth_season"]
    assert set(seasons.status) == {"weak_model"}
    assert seasons[["estimate", "low", "high"]].isna().all(axis=None)
    assert record["counts"]["estimates"] == {
        "ok": 6,
        "too_few_users": 0,
        "weak_model": 4,
        "unlike_training": 0,
    }


@pytest.mark.parametrize("name", ["groups.csv", "groups.parquet"])
def test_a_user_may_be_in_several_groups_or_in_none(study, tmp_path, name):
    ids = study.truth.user_id
    members = {"all but 20": ids[20:], "men": ids[20:][study.truth.gender == "male"], "five": ids[20:25]}
    groups = pd.concat(pd.DataFrame({"Author": users, "Forum": forum}) for forum, users in members.items())
    groups = pd.concat([groups, groups[:7], pd.DataFrame({"Author": ["stranger"], "Forum": ["men"]})])
    (groups.to_csv if name.endswith("csv") else groups.to_parquet)(tmp_path / name, index=False)
    table, record = estimates(
        study, tmp_path / "out", groups=tmp_path / name, by="forum,lang", targets="gender"
    )
    women = (
        table[(table["class"] == "female") & (table.lang == "en")]
        .fillna({"forum": "none"})
        .set_index("forum")
    )
    assert women.n.to_dict() == {forum: len(users) for forum, users in members.items()} | {"none": 20}
    assert women.status["five"] == "too_few_users"
    assert women.high["men"] < women.estimate["all but 20"]
    assert record["counts"]["groups"]["without_profile"] == 1


def test_drifted_users_decline_until_a_sample_of_them_is_labelled(study, tmp_path, capsys):
    table, _ = estimates(study, tmp_path / "declined", "other")
    assert set(table[table.target != "birth_season"].status) == {"unlike_training"}
    sociolect.report(
        profiles=study.folder / "other", model=study.folder / "model", out=tmp_path / "report.html"
    )
    assert "unlike the training users (en: drift is" in capsys.readouterr().err
    assert "Any prediction in en." in (tmp_path / "report.html").read_text()

    sample = study.truth.sample(150, random_state=0)[["user_id", "gender", "extroverted"]]
    sample.assign(gender=sample.gender.str.title()).to_csv(tmp_path / "sample.csv", index=False)
    table, _ = estimates(study, tmp_path / "out", "other", labels=tmp_path / "sample.csv")
    women, mean = table[table["class"] == "female"].iloc[0], table[table["class"].isna()].iloc[0]
    assert women.low < (study.truth.gender == "female").mean() < women.high
    assert mean.low < study.truth.extroverted.mean() < mean.high
    assert set(table[table.target == "age_group"].status) == {"unlike_training"}


def test_score_warns_only_of_unlike_users(study):
    assert "unlike the training users" in study.logs["other"]
    assert "unlike" not in study.logs["same"]


def test_users_picked_by_their_own_prediction_get_no_estimate_of_it(study, tmp_path):
    table, _ = estimates(study, tmp_path / "out", by="gender", targets="gender")
    assert set(table.dropna(subset="gender").status) == {"unlike_training"}


def test_mistakes_are_named(study, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(DataError, match='no column "region"'):
        estimates(study, out, by="region")
    with pytest.raises(SettingsError, match='no target "height"'):
        estimates(study, out, targets="height")
    pd.DataFrame({"user_id": ["nobody"], "region": ["x"]}).to_csv(tmp_path / "groups.csv", index=False)
    with pytest.raises(DataError, match="none of its 1 user ids"):
        estimates(study, out, groups=tmp_path / "groups.csv", by="region")
    study.truth.assign(gender=study.truth.gender.str[0]).to_csv(tmp_path / "sample.csv", index=False)
    with pytest.raises(DataError, match="are f, m, and the model's are female, male"):
        estimates(study, out, labels=tmp_path / "sample.csv")
    shutil.copytree(study.folder / "same", tmp_path / "twice")
    shutil.copy(next((study.folder / "other").glob("*.parquet")), tmp_path / "twice")
    with pytest.raises(DataError, match="more than one row"):
        estimates(study, out, tmp_path / "twice")
    assert not out.exists()


def test_a_model_of_format_1_gives_no_mean(spark, tmp_path):
    given = {"profiles": FORMAT_1 / "profiles", "model": FORMAT_1 / "model"}
    sociolect.estimate(**given, out=tmp_path / "out")
    table = pd.read_parquet(tmp_path / "out")
    assert set(table[table["class"].isna()].status) == {"weak_model"}
    assert np.isclose(table[table.target == "gender"].predicted.sum(), 1)
    sociolect.report(**given, out=tmp_path / "report.html")
    assert "not measured" in (tmp_path / "report.html").read_text()


def test_few_users_are_not_taken_to_have_drifted():
    assert is_unlike_training({"users": 1000, "drift": 0.17})
    assert not is_unlike_training({"users": 12, "drift": 0.17})
    assert not is_unlike_training({"users": 3, "drift": 0.4, "limit": 0.1})
