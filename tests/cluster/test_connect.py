"""A Spark Connect session gives what a classic one does, or says at once why it cannot."""

import os
import subprocess
import sys
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import sociolect
from sociolect import Encoder, Model, SettingsError
from sociolect.runtime.storage import Place
from tests.cluster.connect import connect_server
from tests.library.frames import assert_same, flat
from tests.tables import assert_same_profiles, read, record

pytestmark = pytest.mark.connect


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with connect_server(tmp_path_factory.mktemp("connect")) as running:
        yield running


@pytest.fixture(scope="module")
def connected(address):
    """PySpark's functions ask the environment which kind of session they are for, so it is set only for a while."""
    from pyspark.sql.connect.session import SparkSession

    @contextmanager
    def enter():
        with mock.patch.dict(os.environ, SPARK_CONNECT_MODE_ENABLED="1"):
            yield remote

    with mock.patch.dict(os.environ):
        remote = SparkSession(address)
    yield enter
    with enter():
        remote.stop()


def test_the_library_embeds_and_scores_as_in_a_classic_session(spark, connected, files, result):
    model, encoder = Model.load(result), Encoder.load(result / "encoder")

    def profiles(session):
        posts = session.read.parquet(str(files.posts))
        return flat(model.score(posts, embeddings=encoder.embed(posts)))

    expected = profiles(spark)
    with connected() as remote:
        found = profiles(remote)
    assert found.gender.notna().sum() > 100
    np.testing.assert_allclose(np.stack(found.embedding), np.stack(expected.embedding), atol=1e-2)
    assert_same(found.drop(columns="embedding"), expected.drop(columns="embedding"))


def test_the_score_command_needs_no_java_and_counts_as_in_a_classic_session(address, files, result, tmp_path):
    files.frame.to_csv(tmp_path / "posts.csv", index=False)
    command = [sys.executable, "-m", "sociolect", "score", "--posts", tmp_path / "posts.csv"]
    command += ["--model", result, "--embeddings", result, "--out", tmp_path / "out"]
    client = os.environ | {"SPARK_REMOTE": address, "JAVA_HOME": str(tmp_path / "none")}

    done = subprocess.run([*command, "--min-scored", "1000"], env=client, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    assert os.listdir(tmp_path) == ["posts.csv"]

    done = subprocess.run(command, env=client, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_same_profiles(read(tmp_path / "out"), read(result / "profiles"))
    found, expected = record(tmp_path / "out"), record(result / "profiles")
    assert found["counts"]["users"] == expected["counts"]["users"]
    assert found["counts"]["posts"]["kept"] == len(files.frame)
    assert found["drift"] == {lang: pytest.approx(each, abs=1e-5) for lang, each in expected["drift"].items()}
    assert not list((tmp_path / "out").glob("_totals*"))


def test_what_needs_the_drivers_jvm_is_refused_before_any_work(connected, files, tmp_path):
    training = {"posts": files.posts, "labels": files.labels, "out": tmp_path / "out"}
    with connected() as remote:
        for name, call in {
            "run": lambda: sociolect.run(**training, spark=remote),
            "train": lambda: sociolect.train(**training, spark=remote),
            "train-encoder": lambda: sociolect.train_encoder(
                posts=files.posts, out=tmp_path / "out", spark=remote
            ),
            "doctor": lambda: sociolect.doctor(spark=remote),
            "Model.fit": lambda: Model.fit(remote.read.parquet(str(files.posts)), files.truth),
            "Spark NLP": lambda: sociolect.parse(
                posts=files.posts, annotator="sparknlp", out=tmp_path / "out", spark=remote
            ),
        }.items():
            with pytest.raises(
                SettingsError, match=f"{name} cannot work in a Spark Connect session: .+ classic"
            ):
                call()
    assert not os.listdir(tmp_path)


def test_files_that_the_client_and_the_server_do_not_share_are_refused(
    connected, files, tmp_path, monkeypatch
):
    with connected() as remote:
        with pytest.raises(SettingsError, match="s3a://bucket/out is not"):
            sociolect.ingest(posts=files.posts, out="s3a://bucket/out", spark=remote)
        # To the server, every path now names another folder, as it would on another machine.
        monkeypatch.setattr(Place, "uri", property(lambda place: f"file://{tmp_path}/server{place.location}"))
        with pytest.raises(SettingsError, match="the server both have"):
            sociolect.ingest(posts=files.posts, out=tmp_path / "out", spark=remote)
    assert not os.listdir(tmp_path)


def test_a_tasks_error_keeps_its_kind_and_its_words(connected, tmp_path):
    rows = "".join(f"{n},some words\n" for n in range(1, 200_000))
    (tmp_path / "posts.csv").write_bytes(f"user_id,text\n{rows}".encode() + b"9,caf\xe9\n")
    with (
        connected() as remote,
        pytest.raises(sociolect.DataError, match=r"is not UTF-8 text.*Unicode text\.$"),
    ):
        sociolect.ingest(posts=tmp_path / "posts.csv", out=tmp_path / "out", spark=remote)


@pytest.fixture(scope="module")
def jobs(files, result, tmp_path_factory):
    """The other commands that work in a Connect session, each with its settings."""
    dictionary = tmp_path_factory.mktemp("words") / "places.csv"
    dictionary.write_text("term,category\ngarden*,outdoors\nriver,outdoors\nfilm,culture\n")
    posts = {"posts": files.posts}
    return {
        "ingest": posts,
        "parse": posts,
        "featurize": posts,
        "embed": {**posts, "encoder": result / "encoder"},
        "dictionary": {**posts, "dictionary": dictionary},
        "correlate": {**posts, "labels": files.labels, "dictionary": dictionary, "min_words": 20},
        "estimate": {"profiles": result, "model": result},
    }


@pytest.mark.parametrize(
    "name", ["ingest", "parse", "featurize", "embed", "dictionary", "correlate", "estimate"]
)
def test_other_commands_write_what_they_do_in_a_classic_session(spark, connected, jobs, name, tmp_path):
    def table(session, out):
        getattr(sociolect, name)(**jobs[name], out=out, spark=session)
        parts = list(out.rglob("*.parquet"))
        rows = pd.concat(map(pd.read_parquet, parts))
        keys = [key for key in ("user_id", "post_id", "lang", "target", "class", "feature") if key in rows]
        return rows.sort_values(keys, ignore_index=True)

    expected = table(spark, tmp_path / "classic")
    with connected() as remote:
        found = table(remote, tmp_path / "connect")
    assert len(found)
    pd.testing.assert_frame_equal(found, expected, atol=1e-2 if name == "embed" else 1e-6)


def test_the_commands_that_print_give_the_same_figures(spark, connected, files, result, tmp_path):
    def figures(session, page):
        sociolect.report(model=result, profiles=result, out=page, spark=session)
        return (
            sociolect.evaluate(profiles=result, labels=files.labels, spark=session),
            sociolect.evaluate_encoder(posts=files.posts, encoder=result / "encoder", spark=session),
            page.read_text().count("<td"),
        )

    expected = figures(spark, tmp_path / "classic.html")
    with connected() as remote:
        found = figures(remote, tmp_path / "connect.html")
    assert (found[0], found[2]) == (expected[0], expected[2])
    assert found[1] == pytest.approx(expected[1], abs=0.02)


def test_the_other_calls_of_the_library_are_as_in_this_process(connected, files, result, jobs, tmp_path):
    dictionary = sociolect.Dictionary.load(jobs["dictionary"]["dictionary"])
    vectors, user_id = pd.read_parquet(result / "embeddings"), files.truth.user_id[0]
    with connected() as remote:
        model, posts = Model.load(result, spark=remote), sociolect.read_posts(files.posts, spark=remote)
        model.save(tmp_path / "model", spark=remote)
        assert_same(dictionary.score(posts), dictionary.score(files.frame))
        explained = (model.explain(given, user_id, embeddings=vectors) for given in (posts, files.frame))
        assert_same(*explained, ["target", "class", "contribution"])
    assert (tmp_path / "model" / "manifest.json").read_text() == (
        result / "model" / "manifest.json"
    ).read_text()
