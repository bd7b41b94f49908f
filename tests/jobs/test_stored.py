"""Models and tables of earlier formats must open, and damaged ones must not. Never regenerate `format-1`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import sociolect
from sociolect import DataError
from sociolect.traits.storage.manifest import read_manifest
from tests.tables import assert_same_profiles, read

FORMAT_1 = Path(__file__).parent / "format-1"


def assert_as_then(now, then):
    assert not now.in_training.any()
    assert_same_profiles(now.drop(columns=["in_training", "weak_targets"]), then)


def test_a_model_of_format_1_scores_a_table_of_format_1_as_it_did(spark, tmp_path):
    sociolect.score(posts=FORMAT_1 / "posts", model=FORMAT_1 / "model", out=tmp_path / "profiles")
    assert_as_then(read(tmp_path / "profiles"), read(FORMAT_1 / "profiles"))
    assert "gender" in read(tmp_path / "profiles").weak_targets.iloc[0]
    sociolect.report(profiles=FORMAT_1 / "profiles", model=FORMAT_1 / "model", out=tmp_path / "report.html")
    assert "Confusion matrix" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("posts", ["posts", "parsed"])
def test_an_xrce_model_of_format_1_scores_as_it_did(spark, tmp_path, posts):
    sociolect.score(posts=FORMAT_1 / posts, model=FORMAT_1 / "xrce-model", out=tmp_path / "profiles")
    assert_as_then(read(tmp_path / "profiles"), read(FORMAT_1 / "xrce-profiles"))


def test_an_encoder_and_a_fused_model_of_format_1_embed_and_score_as_they_did(spark, tmp_path):
    given = {"posts": FORMAT_1 / "posts", "encoder": FORMAT_1 / "encoder", "precision": "fp32"}
    sociolect.embed(**given, out=tmp_path / "embeddings")
    now, then = read(tmp_path / "embeddings"), read(FORMAT_1 / "embeddings")
    assert now.drop(columns="embedding").equals(then.drop(columns="embedding"))
    np.testing.assert_allclose(np.stack(now.embedding), np.stack(then.embedding), atol=1e-3)

    given = {"posts": FORMAT_1 / "posts", "embeddings": FORMAT_1 / "embeddings"}
    sociolect.score(**given, model=FORMAT_1 / "fused-model", out=tmp_path / "profiles")
    assert_as_then(read(tmp_path / "profiles"), read(FORMAT_1 / "fused-profiles"))


def test_a_features_table_of_format_1_trains_a_model(spark, tmp_path):
    users = read(FORMAT_1 / "features").n_words
    users.rename("length").astype(float).to_csv(tmp_path / "labels.csv")
    given = {"features": FORMAT_1 / "features", "labels": tmp_path / "labels.csv"}
    record = sociolect.train(**given, group="none", folds=3, out=tmp_path / "model")
    assert record["counts"]["users"]["trained_on"] == len(users)


def edited(**changes):
    return lambda content: json.dumps(json.loads(content) | changes).encode()


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("weights.safetensors", lambda content: content[:-1] + b"\x01", "damaged: weights"),
        ("weights.safetensors", lambda content: content[:100], "damaged: weights"),
        ("manifest.json", lambda content: content[:100], "damaged: manifest"),
        ("manifest.json", edited(recipe="xrce"), "damaged: manifest"),
        ("manifest.json", edited(format_version=3, novelty=1), "format 3.*Upgrade"),
    ],
)
def test_a_damaged_or_newer_model_is_a_clear_error(tmp_path, file, change, message):
    model = shutil.copytree(FORMAT_1 / "model", tmp_path / "model")
    (model / file).write_bytes(change((model / file).read_bytes()))
    with pytest.raises(DataError, match=message):
        read_manifest(model)


def test_doctor_finds_the_model_on_the_executors_and_names_a_missing_one(spark, files, tmp_path):
    found = sociolect.doctor(model=FORMAT_1 / "model", encoder=files.encoder)
    driver, executor = (
        {each["check"]: each["found"] for each in side} for side in found["machines"].values()
    )
    assert (found["problems"], executor["device"]) == (0, "cpu")
    assert (executor["model"], executor["encoder"]) == (driver["model"], driver["encoder"])
    assert sociolect.doctor(model=tmp_path)["problems"] == 1
