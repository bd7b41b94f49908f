import numpy as np
import pyarrow as pa
import pytest
import torch

import sociolect
from sociolect.commands.evaluate_encoder import render
from sociolect.encoder.after_pooling import post_vectors
from sociolect.encoder.characters import character_bags
from sociolect.encoder.folder import TABLE, Encoder
from sociolect.encoder.head import project
from sociolect.encoder.inference.embedder import Embedder
from sociolect.encoder.spark import choice as encoder_choice
from sociolect.encoder.spark import keeping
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
    pooled = torch.from_numpy(reference_vectors(out, texts, pooling="mean"))
    weights = {name: torch.from_numpy(array) for name, array in encoder.head_weights().items()}
    bags = character_bags(pa.array(texts), len(weights[TABLE]), 128)
    np.testing.assert_allclose(vectors, post_vectors(encoder.manifest, weights, pooled, bags), atol=1e-4)
    assert (vectors[0] != vectors[1]).any()


def test_a_head_without_characters_is_the_projection_of_what_transformers_gives(
    spark, tiny, posts_file, tmp_path
):
    sociolect.train_encoder(
        spark=spark, posts=posts_file, encoder=tiny, out=tmp_path / "out", characters=False
    )
    encoder, texts = Encoder(tmp_path / "out"), ["one post", "another"]
    expected = project(reference_vectors(encoder.folder, texts), *encoder.head_weights().values())
    np.testing.assert_allclose(Embedder(encoder, "fp32").embed(pa.array(texts)), expected, atol=1e-4)


@pytest.mark.parametrize(("least", "layers", "method"), [(480, None, "head"), (481, 0, None)])
def test_run_keeps_a_compact_encoder_that_needs_no_other_flag(
    spark, tiny, posts_file, tmp_path, monkeypatch, capsys, least, layers, method
):
    monkeypatch.setattr(encoder_choice, "default_encoder", lambda _: tiny)
    monkeypatch.setattr(keeping, "LEAST_POSTS", least)
    sociolect.run(
        posts=posts_file, out=tmp_path / "out", lang="en", max_tokens=20, layers=layers, spark=spark
    )
    record, kept = read_record(tmp_path / "out" / "encoder"), Encoder(tmp_path / "out" / "encoder")
    assert (record["method"], kept.manifest.characters) == (method, method == "head")
    assert (kept.id, kept.manifest.max_tokens) == (record["encoder_id"], 20)
    assert kept.architecture.layers == (1 if layers is None else layers)
    assert f"from {kept.architecture.layers} of the 2 layers" in capsys.readouterr().err
    assert not any(path.is_symlink() for path in kept.folder.iterdir())

    folder = str(kept.folder)
    assert keeping.kept_at_depth(spark, folder, kept.architecture.layers, required=True) == folder
    assert keeping.kept_at_depth(spark, folder, 2, required=False) is None
    with pytest.raises(sociolect.SettingsError, match="Leave out --layers"):
        keeping.kept_at_depth(spark, folder, 2, required=True)


def test_run_uses_every_layer_where_there_are_gpus(tiny):
    fit = keeping._fit_settings(Encoder(tiny), None, has_gpus=True)
    assert (fit.layers, fit.hidden_units) == (2, None)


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
