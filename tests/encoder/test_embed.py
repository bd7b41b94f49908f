import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sociolect
from sociolect.encoder.folder import Encoder
from sociolect.encoder.in_process import embed_posts, load_encoder
from sociolect.encoder.sources import assemble
from sociolect.encoder.spark.embedding import USER_EMBEDDINGS, capped_texts
from sociolect.encoder.spark.tasks import share
from sociolect.runtime.devices import Placement
from sociolect.settings.encoder import EncoderOptions
from tests.encoder.corpus import made_up_posts, reference_vectors


def read(folder):
    return pd.read_parquet(folder).sort_values("user_id", ignore_index=True)


def assert_same(first, second):
    first, second = read(first), read(second)
    pd.testing.assert_frame_equal(first.drop(columns="embedding"), second.drop(columns="embedding"))
    np.testing.assert_allclose(np.stack(first.embedding), np.stack(second.embedding), atol=1e-5)


@pytest.fixture
def embed(spark, tiny, tmp_path):
    def call(posts, out, **settings):
        posts.to_parquet(path := tmp_path / "posts.parquet", row_group_size=100)
        return sociolect.embed(
            spark=spark, **{"posts": path, "encoder": tiny, "out": tmp_path / out} | settings
        )

    return call


def test_a_user_is_the_mean_of_their_posts_cls_vectors(embed, tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sociolect.encoder.spark.embedding._LONG_RUN_POSTS", 10)
    posts = made_up_posts(5)
    record = embed(posts, "users", precision="fp32")
    table, expected = read(tmp_path / "users"), reference_vectors(tiny, posts.text.tolist())
    assert list(table) == USER_EMBEDDINGS.names
    assert (set(table.n_posts_used), set(table.encoder_id)) == ({12}, {record["encoder_id"]})
    np.testing.assert_allclose(np.stack(table.embedding), expected.reshape(5, 12, -1).mean(1), atol=2e-5)
    assert "60 posts will take about" in capsys.readouterr().err

    embed(posts, "posts", precision="fp32", level="post", embed_posts=2)
    table = read(tmp_path / "posts").set_index("post_id").loc[posts.post_id]
    np.testing.assert_allclose(np.stack(table.embedding), expected, atol=2e-5)


def test_the_sample_ignores_order_and_arrow_batches(embed, spark, tmp_path):
    posts, key = made_up_posts(9), "spark.sql.execution.arrow.maxRecordsPerBatch"
    embed(posts, "first", embed_posts=5)
    spark.conf.set(key, "2")
    try:
        embed(posts.sample(frac=1, random_state=0), "second", embed_posts=5)
    finally:
        spark.conf.unset(key)
    assert set(read(tmp_path / "first").n_posts_used) == {5}
    assert_same(tmp_path / "first", tmp_path / "second")


@pytest.mark.parametrize("level", ["user", "post"])
def test_this_process_chooses_the_posts_and_gives_the_vectors_that_spark_does(embed, tiny, tmp_path, level):
    posts, options = made_up_posts(9).sample(frac=0.7, random_state=0), {"embed_posts": 7, "windows": 3}
    posts["text"] = [(text + " é😀" * (row % 3)) * (1 + row % 5) for row, text in enumerate(posts.text)]
    embed(posts, "out", level=level, max_tokens=12, **options)
    encoder = load_encoder(tiny, EncoderOptions(max_tokens=12, **options))
    table = embed_posts(pa.Table.from_pandas(posts), encoder, level)
    key = "user_id" if level == "user" else "post_id"
    ours, sparks = (
        rows.sort_values(key, ignore_index=True) for rows in (table.to_pandas(), read(tmp_path / "out"))
    )
    pd.testing.assert_frame_equal(
        ours.drop(columns="embedding"), sparks.drop(columns=["embedding", "posts_digest"])
    )
    np.testing.assert_allclose(np.stack(ours.embedding), np.stack(sparks.embedding), atol=1e-5)
    assert embed_posts(pa.Table.from_pandas(posts)[:0], encoder, level).schema == table.schema


def test_a_prolific_user_is_capped_before_the_shuffle(spark, posts_file, capsys):
    capped_texts(spark.read.parquet(str(posts_file)), 100).explain()
    assert "row_number(), 100, Partial" in capsys.readouterr().out


def test_a_worker_loads_an_encoder_once(spark, tiny, tmp_path):
    first, again = (
        share(spark, encoder, "auto", Placement()) for encoder in (Encoder(tiny), assemble(tiny, tmp_path))
    )
    assert first.load() is again.load()


def test_previous_recomputes_only_changes_and_equals_a_full_run(embed, tmp_path):
    posts, nightly = made_up_posts(6), {"previous": tmp_path / "nightly", "overwrite": True}
    assert embed(posts, "nightly", **nightly)["counts"]["rows_reused"] == 0

    posts.loc[0, "text"] = "edited"
    posts.loc[len(posts)] = ["new", "new", "a first post"]
    (tmp_path / "gone.txt").write_text("u002\n")
    tonight = {"posts": posts[posts.user_id != "u001"], "exclude_users": tmp_path / "gone.txt"}
    counts = embed(out="nightly", **tonight, **nightly)["counts"]
    assert (counts["rows_reused"], counts["posts_embedded"]) == (3, 13)
    assert read(tmp_path / "nightly").user_id.tolist() == ["new", "u000", "u003", "u004", "u005"]
    embed(out="full", **tonight)
    assert_same(tmp_path / "nightly", tmp_path / "full")

    assert embed(out="unchanged", **tonight, **nightly)["counts"]["posts_embedded"] == 0
    assert_same(tmp_path / "unchanged", tmp_path / "full")
    with pytest.raises(sociolect.SettingsError, match="is from the encoder"):
        embed(out="other", max_tokens=9, **tonight, **nightly)


@pytest.mark.parametrize("setting", ["encoder", "previous"])
def test_a_missing_folder_writes_nothing(embed, tmp_path, setting):
    with pytest.raises(sociolect.SettingsError, match="does not exist"):
        embed(made_up_posts(2), "out", **{setting: tmp_path / "missing"})
    assert [path.name for path in tmp_path.iterdir()] == ["posts.parquet"]
