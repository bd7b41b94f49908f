import numpy as np
import pyarrow as pa
import pytest

import sociolect
from sociolect.commands.evaluate_encoder import render
from sociolect.encoder.folder import Encoder
from sociolect.encoder.head import project
from sociolect.encoder.inference.embedder import Embedder
from sociolect.encoder.spark import choice as encoder_choice
from sociolect.encoder.spark import keeping as encoders
from sociolect.encoder.spark.authors import sample_authors
from tests.encoder.corpus import made_up_posts, reference_vectors
from tests.tables import record as read_record


def test_an_authors_examples_share_no_text_or_thread(spark):
    rows = [("a", "t1", "one"), ("a", "t1", "two"), ("a", None, "@x Hi"), ("a", None, "@y hi")]
    rows += [("a", None, "three"), ("b", "t1", "one"), ("b", "t1", "two")]
    posts = spark.createDataFrame(rows, "user_id string, thread_id string, text string")
    [author] = sample_authors(posts, 10, 0).collect()
    groups = [{"one", "two"}, {"@x Hi", "@y hi"}, {"three"}]
    assert [len(group & set(author.texts)) for group in groups] == [1, 1, 1]


def test_a_trained_encoder_beats_its_base_and_loads_in_transformers(spark, tiny, tmp_path):
    posts, out = tmp_path / "posts.parquet", tmp_path / "out"
    made_up_posts(100).assign(text=lambda table: table.text + " I").to_parquet(posts)
    record = sociolect.train_encoder(
        spark=spark,
        posts=posts,
        encoder=tiny,
        out=out,
        method="contrastive",
        layers=1,
        hidden_units=48,
        steps=30,
        batch_authors=8,
    )
    made_up_posts(30, seed=1).to_parquet(unseen := tmp_path / "unseen.parquet")
    before, after = (sociolect.evaluate_encoder(spark=spark, posts=unseen, encoder=e) for e in (tiny, out))
    assert after["triplet_accuracy_10"] > before["triplet_accuracy_10"] + 0.05
    assert (after["authors"], after["encoder_id"]) == (30, record["encoder_id"])
    assert f"{after['mrr']:.3f}" in render(after)

    assert (record["counts"]["training_authors"], record["scores"]["authors"]) == (80, 20)
    assert f"{record['scores']['mrr']:.3f}" in (out / "README.md").read_text()
    assert not list(tmp_path.glob(".*"))
    encoder, texts = Encoder(out), ["I do", "i do"]
    assert (encoder.config["n_layers"], encoder.config["hidden_dim"]) == (1, 48)
    vectors = Embedder(encoder, "fp32").embed(pa.array(texts))
    expected = project(reference_vectors(out, texts, pooling="mean"), *encoder.head())
    np.testing.assert_allclose(vectors, expected, atol=1e-4)
    assert (vectors[0] != vectors[1]).any()


@pytest.mark.parametrize(("least", "method"), [(40, "head"), (41, None)])
def test_run_keeps_an_encoder_that_needs_no_other_flag(
    spark, tiny, posts_file, tmp_path, monkeypatch, least, method
):
    monkeypatch.setattr(encoder_choice, "default_encoder", lambda _: tiny)
    monkeypatch.setattr(encoders, "LEAST_AUTHORS", least)
    sociolect.run(posts=posts_file, out=tmp_path / "out", lang="en", max_tokens=20, spark=spark)
    record, kept = read_record(tmp_path / "out" / "encoder"), Encoder(tmp_path / "out" / "encoder")
    assert (record["method"], kept.manifest.head) == (method, method == "head")
    assert (kept.id, kept.manifest.max_tokens) == (record["encoder_id"], 20)
    assert not any(path.is_symlink() for path in kept.folder.iterdir())


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({}, sociolect.DataError, "at least 3 authors"),
        ({"layers": 3}, sociolect.SettingsError, "only 2 layers"),
        ({"method": "triplet", "processes": 9}, sociolect.SettingsError, "only 2 tasks"),
    ],
)
def test_what_cannot_be_trained_is_refused(spark, tiny, tmp_path, settings, error, message):
    made_up_posts(9, posts=1).to_parquet(posts := tmp_path / "posts.parquet")
    with pytest.raises(error, match=message):
        sociolect.train_encoder(spark=spark, posts=posts, encoder=tiny, out=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_two_processes_train_one_encoder(spark, tiny, posts_file, tmp_path):
    shared = {"spark": spark, "posts": posts_file, "encoder": tiny, "method": "triplet", "steps": 12}
    ids = [
        sociolect.train_encoder(out=tmp_path / str(n), processes=n, **shared)["encoder_id"] for n in (1, 2)
    ]
    # The first process draws the batches of a lone one, so only the second's gradients can make these differ.
    assert len({*ids, Encoder(tiny).id}) == 3
