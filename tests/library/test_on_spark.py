import gc

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import DataFrame

import sociolect
from sociolect import Dictionary, Encoder, Model
from tests.library.frames import assert_same, flat


def as_spark(spark, frame):
    return spark.createDataFrame(frame.drop(columns="created_at", errors="ignore"))


def n_jobs(spark):
    return len(spark.sparkContext.statusTracker().getJobIdsForGroup("lazy"))


@pytest.fixture
def counting_jobs(spark):
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", "lazy")
    yield
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)


def test_spark_and_the_command_give_the_profiles_that_pandas_does(spark, study, tmp_path, counting_jobs):
    study.model.save(tmp_path / "model")
    posts, before = spark.createDataFrame(study.posts), n_jobs(spark)
    profiles = posts.transform(Model.load(tmp_path / "model").score)
    gc.collect()
    assert isinstance(profiles, DataFrame)
    assert n_jobs(spark) == before
    assert_same(profiles, study.profiles)
    assert n_jobs(spark) > before

    study.posts.to_csv(tmp_path / "posts.csv", index=False)
    sociolect.score(posts=tmp_path / "posts.csv", model=tmp_path / "model", out=tmp_path / "out", spark=spark)
    classes = study.profiles[["gender", "is_young", "condition"]].astype("string")
    as_text = classes.apply(lambda values: values.str.lower()).astype(object).where(classes.notna(), None)
    assert_same(
        pd.read_parquet(tmp_path / "out"), flat(study.profiles.assign(**as_text)).rename(columns=str.lower)
    )


def test_a_run_opens_as_a_model_and_scores_alike_with_its_embeddings(spark, result, files):
    model, stored = Model.load(result, spark=spark), pd.read_parquet(result / "profiles")
    posts = sociolect.read_posts(files.posts, spark=spark)
    vectors = Encoder.load(result / "encoder").embed(posts)
    profiles = flat(model.score(posts, embeddings=vectors))
    local = flat(model.score(files.frame, embeddings=Encoder.load(result / "encoder").embed(files.frame)))
    expected = flat(stored)
    for found in (profiles, local):
        np.testing.assert_allclose(np.stack(found.embedding), np.stack(expected.embedding), atol=1e-2)
        assert_same(found.drop(columns="embedding"), expected.drop(columns="embedding"))

    twice = spark.read.parquet(str(result / "embeddings"))
    with pytest.raises(Exception, match="one row for each user"):
        model.score(posts, embeddings=twice.union(twice)).collect()


def test_fitting_and_explaining_on_spark_are_as_in_this_process(spark, study):
    posts, user_id = as_spark(spark, study.posts), study.labels.user_id[0]
    model = Model.fit(posts, as_spark(spark, study.known), folds=3)
    pd.testing.assert_frame_equal(flat(model.out_of_fold), flat(study.model.out_of_fold), atol=5e-3)
    by = ["target", "class", "contribution"]
    assert_same(study.model.explain(posts, user_id), study.model.explain(study.posts, user_id), by)


def test_dictionaries_and_correlations_are_the_same_on_spark(spark, study, tmp_path):
    (tmp_path / "places.csv").write_text("term,category\ngarden*,outdoors\nriver,outdoors\nfilm,culture\n")
    dictionary, posts = Dictionary.load(tmp_path / "places.csv"), as_spark(spark, study.posts)
    scores = dictionary.score(study.posts)
    assert scores.outdoors.between(0, 1).all()
    assert scores.outdoors.any()
    assert_same(dictionary.score(posts), scores)

    asked = {"targets": ["gender"], "controls": ["extroverted"], "min_words": 20, "dictionary": dictionary}
    found = sociolect.correlations(study.posts, study.labels, **asked)
    assert set(found.feature) == set(dictionary.categories)
    assert set(found["class"]) <= {"Female", "Male"}
    assert_same(sociolect.correlations(posts, study.labels, **asked), found, ["class", "feature"])
