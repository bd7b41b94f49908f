import ast
import gc
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import sociolect
from sociolect import DataError, Model, SettingsError
from tests.library.frames import LOCAL_KINDS, assert_same, flat

FORMAT_1 = Path(__file__).parents[1] / "jobs" / "format-1"
SHORT = pd.DataFrame({"user_id": ["terse"], "text": ["hi"]})


@pytest.mark.parametrize("kind", LOCAL_KINDS)
def test_each_kind_of_frame_comes_back_with_the_same_profiles(study, kind):
    posts = LOCAL_KINDS[kind](study.posts.sample(frac=1, random_state=0))
    profiles = study.model.score(posts)
    assert type(profiles) is type(posts)
    assert_same(profiles, study.profiles)


def test_columns_are_found_and_users_excluded_as_in_files(study):
    posts = study.posts.rename(columns={"user_id": "author", "text": "body"}).set_index("author")
    gone = study.labels.user_id[:2]
    for listed in (gone, list(gone), gone.to_frame()):
        profiles = study.model.score(pd.concat([posts, posts]), exclude_users=listed)
        assert_same(profiles, study.profiles[2:])


def test_classes_come_back_as_the_labels_had_them(study):
    profiles = study.model.score(pd.concat([study.posts, SHORT])).set_index("user_id")
    labels, folds = study.labels.set_index("user_id"), study.model.out_of_fold
    for name in ("gender", "is_young", "condition", "arm"):
        assert (profiles[name][labels.index] == labels[name]).mean() > 0.65
        assert (folds[name] == folds[f"{name}_label"]).mean() > 0.65
        assert folds[name].dtype == labels[name].dtype
    assert [str(profiles[name].dtype) for name in ("is_young", "condition")] == ["boolean", "Int64"]
    first = profiles.iloc[0]
    assert first.gender_probabilities[first.gender] == first.gender_confidence


def test_frames_survive_parquet_and_csv(study, tmp_path):
    profiles = study.model.score(pd.concat([study.posts, SHORT]))
    explained = study.model.explain(study.posts, study.labels.user_id[0])
    for frame in (study.model.metrics, study.model.out_of_fold, explained, profiles):
        frame.to_parquet(tmp_path / "frame.parquet")
        assert_same(pd.read_parquet(tmp_path / "frame.parquet"), frame, by=frame.columns[0])
    profiles.to_csv(tmp_path / "frame.csv")
    cell = pd.read_csv(tmp_path / "frame.csv").condition_probabilities[0]
    assert ast.literal_eval(cell) == profiles.condition_probabilities[0]


def test_training_users_are_scored_by_the_fold_that_never_saw_them(study):
    seen, folds = study.profiles.query("in_training"), study.model.out_of_fold
    assert list(seen.user_id) == list(study.known.user_id)
    seen, shared = seen.query("status == 'scored'"), list(seen.columns.intersection(folds.columns))
    folds = folds[folds.user_id.isin(seen.user_id)]
    pd.testing.assert_frame_equal(flat(seen[shared]), flat(folds[shared]), check_dtype=False, atol=2e-3)


def test_a_model_shows_its_metrics(study):
    metrics, folds = study.model.metrics.set_index(["target", "metric"]), study.model.out_of_fold
    assert metrics.value["gender", "accuracy"] == pytest.approx((folds.gender == folds.gender_label).mean())
    assert f"{metrics.value['gender', 'accuracy']:.3f}</td>" in study.model._repr_html_()
    assert len(repr(study.model).splitlines()) == 2 + len(study.model.targets)


def assert_explains(model, posts, user_id, **options):
    profile = model.score(posts, **options).set_index("user_id").loc[user_id]
    parts = model.explain(posts, user_id=user_id, top=5, **options)
    for target, rows in parts.fillna({"class": ""}).groupby("target"):
        sums = rows.groupby("class").contribution.sum()
        if f"{target}_low" in profile:
            assert sums[""] == pytest.approx(profile[target], abs=1e-6)
        else:
            expected = profile[f"{target}_probabilities"]
            assert dict(zip(sums.index, softmax(sums), strict=True)) == pytest.approx(expected, abs=1e-6)
    written = " ".join(posts.text[posts.user_id == user_id])
    assert all(word in written for word in parts.feature.dropna())
    assert parts.feature.notna().any()
    return parts


def test_an_explanation_adds_up_for_new_and_training_users(study):
    posts, ids = study.posts, study.labels.user_id
    for user_id in ids[[0, 1]]:
        parts = assert_explains(study.model, posts, user_id)
        assert set(parts.family) <= {"baseline", "style", "words", "word pairs", "characters"}
    everything = study.model.explain(posts, ids[0], top=1000).query("target == 'extroverted'")
    assert everything.query("family == 'words' and feature.isna()").contribution.abs().max() < 1e-6


def test_an_explanation_finds_the_word_that_tells(study):
    marked = study.labels.assign(marked=np.arange(len(study.labels)) % 2 == 1)[["user_id", "marked"]]
    posts = study.posts.merge(marked)
    posts["text"] += posts.marked.map({True: " zebra", False: ""})
    model = Model.fit(posts, marked[2:], folds=3)
    parts = model.explain(posts, marked.user_id[1]).query("`class` == 'True'").set_index("feature")
    assert parts.query("family == 'words'").contribution.idxmax() == "zebra"
    moved = parts.query("family != 'baseline'").contribution.sum()
    assert moved > 0


def test_a_fused_model_works_with_embeddings_and_asks_for_them(study, files):
    vectors = sociolect.Encoder.load(files.encoder).embed(study.posts)
    with pytest.raises(SettingsError, match='recipe="fused" needs embeddings='):
        Model.fit(study.posts, study.known, recipe="fused")
    model = Model.fit(study.posts, study.known, targets="gender", recipe="fused", embeddings=vectors, folds=3)
    assert_explains(model, study.posts, study.labels.user_id[0], embeddings=vectors)
    with pytest.raises(SettingsError, match="needs embeddings="):
        model.score(study.posts)
    with pytest.raises(SettingsError, match="goes with the encoder"):
        model.score(study.posts, embeddings=vectors.assign(encoder_id="another"))
    with pytest.raises(DataError, match="repeats some"):
        model.score(study.posts, embeddings=pd.concat([vectors, vectors]))


def test_the_xrce_recipe_runs_without_spark_unless_it_is_given_files(study):
    model = Model.fit(study.posts, study.known, targets="gender", recipe="xrce", folds=3, bags=2)
    assert "lemma" in set(assert_explains(model, study.posts, study.labels.user_id[0]).family)
    with pytest.raises(SettingsError, match="need a Spark session"):
        model.score(study.posts, normalisation="words.tsv")


@pytest.mark.parametrize("name", ["", "fused-", "xrce-"])
def test_a_model_of_format_1_gives_its_stored_profiles(name):
    options = {"embeddings": pd.read_parquet(FORMAT_1 / "embeddings")} if name == "fused-" else {}
    model, stored = Model.load(FORMAT_1 / f"{name}model"), pd.read_parquet(FORMAT_1 / f"{name}profiles")
    profiles = model.score(sociolect.read_posts(FORMAT_1 / "posts"), **options)
    shared = list(stored.columns.drop(["embedding", "encoder_id"], errors="ignore"))
    assert_same(profiles[shared], stored[shared])
    assert len(model.metrics)


def test_a_saved_model_is_private_and_outlives_its_folder(study, tmp_path):
    study.model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o700
    assert (tmp_path / "model" / "weights.safetensors").stat().st_mode & 0o777 == 0o600
    assert study.model.id in (tmp_path / "model" / "README.md").read_text()
    loaded = Model.load(tmp_path / "model")
    (tmp_path / "model" / "folds.npy").write_bytes(b"")
    with pytest.raises(DataError, match=r"model is damaged: folds\.npy"):
        Model.load(tmp_path / "model")
    shutil.rmtree(tmp_path / "model")
    copy = pickle.loads(pickle.dumps(loaded))
    del loaded
    gc.collect()
    assert_same(copy.score(study.posts), study.profiles)
    copy.save(tmp_path / "again")
    with pytest.raises(SettingsError, match="no out-of-fold table"):
        _ = copy.out_of_fold


def test_saving_replaces_only_our_own_results_and_only_if_told_to(study, tmp_path):
    other = Model.fit(study.posts, study.known, targets=["gender"], shareable=True, folds=3)
    study.model.save(tmp_path / "model")
    study.model.save(tmp_path / "model")
    with pytest.raises(SettingsError, match="overwrite=True"):
        other.save(tmp_path / "model")
    other.save(tmp_path / "model", overwrite=True)
    assert Model.load(tmp_path / "model").id == other.id
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o755
    assert not any(b"synthetic-en" in file.read_bytes() for file in (tmp_path / "model").iterdir())
    assert b"synthetic-en" not in pickle.dumps(other)

    (tmp_path / "thesis.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "thesis.txt"):
        with pytest.raises(SettingsError, match="did not write it"):
            other.save(path, overwrite=True)
    assert (tmp_path / "thesis.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.model.score("posts.csv"), "read_posts"),
        (lambda s: s.model.score(s.posts, min_word=3), "Did you mean min_words="),
        (lambda s: s.model.score(s.posts, min_words=0), "min_words=: Input should be greater"),
        (lambda s: s.model.score(s.posts.rename(columns={"text": "x"})), "text_column="),
        (lambda s: s.model.score(s.posts, exclude_users=[Path("gone.txt")]), "takes one file"),
        (lambda s: s.model.explain(s.posts, "nobody"), 'none by the user "nobody"'),
        (lambda s: s.model.explain(SHORT, "terse"), "too_little_text"),
        (lambda s: Model.fit(s.posts, s.known, targets=["age"]), "which targets= names"),
        (lambda s: Model.fit(s.posts, s.known.assign(user_id="@" + s.known.user_id)), "prefix such as @"),
        (lambda s: Model.load("nowhere"), "does not exist"),
        (lambda s: Model.load(Path(__file__).parent), "not a model folder"),
        (lambda s: Model.load("s3a://bucket/model"), "spark="),
    ],
)
def test_mistakes_are_explained_in_keywords(study, call, message):
    with pytest.raises(sociolect.SociolectError, match=message) as error:
        call(study)
    assert "--" not in str(error.value)


def test_scoring_needs_no_java_and_imports_nothing_heavy(study, tmp_path):
    study.model.save(tmp_path / "model")
    study.posts.to_csv(tmp_path / "posts.csv", index=False)
    program = (
        "import sys, sociolect\n"
        "model = sociolect.Model.load('model')\n"
        "assert len(model.score(sociolect.read_posts('posts.csv'))) == 120\n"
        "heavy = {'pyspark', 'torch', 'sklearn', 'scipy.stats', 'matplotlib', 'jinja2'} & sys.modules.keys()\n"
        "assert not heavy, heavy\n"
        "model.save('copy')"
    )
    no_java = os.environ | {"PATH": "", "JAVA_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=no_java, check=True)
    assert Model.load(tmp_path / "copy").id == study.model.id
