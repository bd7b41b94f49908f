import json

import numpy as np
import pandas as pd
import pytest
from lxml import etree

import sociolect
from sociolect import DataError, SettingsError
from sociolect.runtime import distributed
from sociolect.synthetic import synthetic_corpus
from tests.tables import read, record

pytestmark = pytest.mark.usefixtures("spark")


def figures(model):
    return json.loads((model / "manifest.json").read_text())["figures"]


def test_features_give_the_model_that_posts_give(files, result, tmp_path):
    sociolect.featurize(posts=files.posts, out=tmp_path / "features")
    features = read(tmp_path / "features")
    assert features.n_words.equals(read(result / "profiles").n_words)
    assert all((np.diff(indices) > 0).all() for indices in features["indices"])
    sociolect.train(features=tmp_path / "features", labels=files.labels, folds=3, out=tmp_path / "model")
    sociolect.score(posts=files.posts, model=tmp_path / "model", out=tmp_path / "profiles")
    ours, theirs = (read(folder / "profiles").extroverted for folder in (tmp_path, result))
    pd.testing.assert_series_equal(ours, theirs, atol=1e-3)
    with pytest.raises(SettingsError, match='made for recipe="default"'):
        sociolect.train(
            features=tmp_path / "features", labels=files.labels, recipe="xrce", out=tmp_path / "other"
        )


def test_a_fused_model_uses_embeddings_of_its_own_encoder_only(files, result, tmp_path):
    # These embeddings give away a label that the text does not.
    table = read(result / "embeddings")
    seasons = pd.get_dummies(files.truth.set_index("user_id").birth_season).reindex(
        table.index, fill_value=False
    )
    table["embedding"] = list(seasons.to_numpy(np.float32))
    table.assign(encoder_id="oracle").reset_index().to_parquet(tmp_path / "oracle.parquet")
    given = {"posts": files.posts, "embeddings": tmp_path / "oracle.parquet"}
    sociolect.train(**given, labels=files.labels, recipe="fused", folds=3, out=tmp_path / "model")
    sociolect.score(**given, model=tmp_path / "model", out=tmp_path / "profiles")
    scores = sociolect.evaluate(profiles=tmp_path / "profiles", labels=files.labels)["targets"]
    assert scores["birth_season"]["accuracy"] > 0.9
    for embeddings, message in (
        (None, "needs embeddings="),
        (result / "embeddings", "goes with the encoder oracle"),
    ):
        with pytest.raises(SettingsError, match=message):
            sociolect.score(
                posts=files.posts, model=tmp_path / "model", embeddings=embeddings, out=tmp_path / "no"
            )


def test_xrce_with_added_authors_and_pans_answers(files, tmp_path):
    posts, labels = synthetic_corpus(15, seed=9, lang="es", most_posts=12)
    posts.assign(lang="es").to_parquet(tmp_path / "more.parquet", coerce_timestamps="us")
    labels.to_csv(tmp_path / "more.csv", index=False)
    model = tmp_path / "model"
    sociolect.train(
        posts=files.posts,
        labels=files.labels,
        targets="gender,extroverted",
        recipe="xrce",
        without="tag,entity",
        xrce='{"gender": {"rank": 40}}',
        augment=tmp_path / "more.parquet",
        augment_labels=tmp_path / "more.csv",
        folds=3,
        out=model,
    )
    spanish = figures(model)["es"]
    assert (spanish["users"], spanish["added_users"], spanish["targets"]["gender"]["n"]) == (40, 15, 40)
    assert "tag" not in spanish["targets"]["gender"]["families"]
    assert json.loads((model / "manifest.json").read_text())["features"]["annotator"]["kind"] == "builtin"

    sociolect.score(posts=files.posts, model=model, pan_answers=True, out=tmp_path / "profiles")
    scored = read(tmp_path / "profiles").query("status == 'scored'")
    answers = [etree.parse(path).getroot().attrib for path in (tmp_path / "profiles" / "_pan").iterdir()]
    assert {answer["id"]: answer["gender"] for answer in answers} == scored.gender.to_dict()
    assert (scored.gender == files.truth.set_index("user_id").gender[scored.index]).mean() > 0.65


def test_executors_fit_a_model_that_holds_for_unseen_users(files, tmp_path, monkeypatch):
    monkeypatch.setattr(distributed, "is_local", lambda _: False)
    files.truth[:80].to_csv(tmp_path / "labels.csv", index=False)
    given = {"posts": files.posts, "labels": tmp_path / "labels.csv", "targets": "gender", "folds": 3}
    done = sociolect.train(**given, driver_users=50, rank=2, out=tmp_path / "model")["languages"]["en"]
    assert (done["solver"], done["targets"]["gender"]["n"]) == ("passes", 80)
    posts, labels = synthetic_corpus(200, seed=5, most_posts=24)
    posts.to_parquet(tmp_path / "unseen.parquet", coerce_timestamps="us")
    sociolect.score(posts=tmp_path / "unseen.parquet", model=tmp_path / "model", out=tmp_path / "profiles")
    profiles = read(tmp_path / "profiles").query("status == 'scored'")
    assert not profiles.in_training.any()
    assert (profiles.gender == labels.set_index("user_id").gender[profiles.index]).mean() > 0.75


def test_profiles_of_training_users_are_the_out_of_fold_table_and_both_folders_are_private(result):
    table, profiles = read(result / "out-of-fold"), read(result / "profiles")
    assert set(table.index) == set(profiles.index[profiles.in_training])
    scored = profiles[profiles.status == "scored"]
    columns = ["gender", "gender_confidence", "extroverted", "extroverted_low"]
    pd.testing.assert_frame_equal(scored[columns], table.loc[scored.index, columns], atol=1e-4)
    assert table.groupby(["lang", "group"]).fold.nunique().eq(1).all()
    for path in (result / "model", result / "model" / "folds.npy", result / "out-of-fold"):
        assert not path.stat().st_mode & 0o077
    assert "as private as the labels" in (result / "model" / "README.md").read_text()


def test_a_model_knows_its_users_though_their_ids_are_now_hashed(files, result, tmp_path, monkeypatch):
    monkeypatch.setenv("SOCIOLECT_ID_KEY", "a secret of enough characters")
    sociolect.score(posts=files.posts, model=result, hash_user_ids=True, out=tmp_path / "profiles")
    hashed, plain = (read(folder / "profiles").query("status == 'scored'") for folder in (tmp_path, result))
    assert hashed.in_training.all()
    np.testing.assert_allclose(np.sort(hashed.extroverted), np.sort(plain.extroverted), atol=1e-4)


def test_a_shareable_model_can_be_read_by_others_and_its_card_gives_its_measures(files, tmp_path):
    given = {"posts": files.posts, "labels": files.labels, "targets": "gender", "folds": 3, "shareable": True}
    with pytest.raises(SettingsError, match="inside a shareable model"):
        sociolect.train(**given, out=tmp_path / "model", out_of_fold=tmp_path / "model" / "table")
    with pytest.raises(SettingsError, match="no out-of-fold table"):
        sociolect.train(**given, out=tmp_path / "model", out_of_fold=files.labels)
    sociolect.train(**given, out=tmp_path / "model", out_of_fold=tmp_path / "table")
    assert len(read(tmp_path / "table")) == 120
    assert all(path.stat().st_mode & 0o004 for path in [tmp_path / "model", *(tmp_path / "model").iterdir()])
    assert not (tmp_path / "model" / "folds.npy").exists()
    sociolect.score(posts=files.posts, model=tmp_path / "model", out=tmp_path / "profiles")
    sociolect.estimate(
        profiles=tmp_path / "profiles", model=tmp_path / "model", by="lang", out=tmp_path / "shares"
    )
    women = pd.read_parquet(tmp_path / "shares").set_index(["lang", "class"]).loc["en", "female"]
    assert women.low <= (files.truth.gender[:80] == "female").mean() <= women.high
    card = (tmp_path / "model" / "README.md").read_text()
    assert "Recovery" in card
    assert "before it was distilled for sharing" in card


def test_every_labelled_user_is_trained_on_or_counted(files, tmp_path, capsys):
    labels = files.truth[:90].assign(household=np.arange(90) // 2)
    labels.loc[:4, "gender"] = None
    pd.concat([labels, labels[5:7].assign(user_id=["x", "@SYNTHETIC-es-0-00039"])]).to_csv(
        tmp_path / "labels.csv", index=False
    )
    options = {"targets": "gender", "group": "household", "driver_users": 60, "recipe": "xrce", "folds": 2}
    done = sociolect.train(
        posts=files.posts, labels=tmp_path / "labels.csv", **options, out=tmp_path / "model"
    )
    dropped = {"no_posts": 2, "no_label": 5, "too_few_in_language": 10, "over_driver_users": 15}
    assert done["counts"]["users"] == {"labelled": 92, "trained_on": 60, "dropped": dropped}
    assert "@SYNTHETIC-es-0-00039" in capsys.readouterr().err
    assert list(figures(tmp_path / "model")) == ["en"]
    assert 30 <= figures(tmp_path / "model")["en"]["targets"]["gender"]["groups"] < 45


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda labels: labels.assign(user_id="@" + labels.user_id), "none of its 120 user ids occurs"),
        (lambda labels: labels.assign(gender="female"), '"gender" has only one class'),
        (lambda labels: labels[:10], "only 10 labelled users"),
        (lambda labels: labels.rename(columns={"age_group": "extroverted_low"}), "second column named"),
    ],
)
def test_labels_that_cannot_be_learnt_publish_nothing(files, tmp_path, change, message):
    change(files.truth).to_csv(tmp_path / "labels.csv", index=False)
    with pytest.raises(DataError, match=message):
        sociolect.run(posts=files.posts, labels=tmp_path / "labels.csv", encoder="none", out=tmp_path / "out")
    kept_for_a_retry = set(tmp_path.glob(".out.sociolect-draft-run-*"))
    assert [path.name for path in set(tmp_path.iterdir()) - kept_for_a_retry] == ["labels.csv"]


def test_gates_publish_nothing(files, result, tmp_path):
    assert record(result)["drift"]["en"]["drift"] < 0.01
    files.frame.assign(text=files.frame.text.str.replace("the ", "lol so ")).to_parquet(
        tmp_path / "new.parquet"
    )
    given = {"posts": tmp_path / "new.parquet", "model": result, "out": tmp_path / "out"}
    with pytest.raises(DataError, match="have drifted"):
        sociolect.score(**given, max_drift=0.1)
    with pytest.raises(DataError, match="min_scored= is 200"):
        sociolect.score(**given, min_scored=200)
    assert not given["out"].exists()
