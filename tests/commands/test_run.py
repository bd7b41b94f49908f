"""The whole pipeline. `make test-matrix` runs this file on three versions of Spark."""

import json
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import polars
import pyarrow.parquet as pq
import pytest

import sociolect
from sociolect.commands import run as run_job
from tests.cluster.standalone import SPARK_HOME, environment
from tests.tables import assert_same_profiles, read, record

ROOT = Path(__file__).parents[2]


def test_the_folder_has_every_part_and_nothing_is_left_beside_it(result):
    parts = {"posts", "encoder", "embeddings", "model", "profiles", "report.html", "_run.json", "_SUCCESS"}
    assert {path.name for path in result.iterdir()} == {*parts, "out-of-fold"}
    assert list(result.parent.iterdir()) == [result]
    assert record(result / "profiles")["out"] == str(result / "profiles")
    assert not any("sociolect-draft" in path.read_text() for path in result.rglob("_run.json"))


def test_every_user_has_one_row_and_predictions_only_if_scored(result, files):
    profiles = read(result / "profiles")
    assert profiles.n_posts.to_dict() == files.frame.user_id.value_counts().to_dict()
    assert profiles.status["007"] == "too_little_text"
    assert tuple(profiles.loc["1294030472427835393", ["lang", "status"]]) == ("de", "unsupported_language")
    for name in ("gender", "gender_confidence", "gender_probabilities", "extroverted_low"):
        assert (profiles[name].notna() == (profiles.status == "scored")).all()
    assert set(profiles.lang[profiles.status == "scored"]) == {"en", "es"}
    assert profiles.embedding.map(len).eq(32).all()
    counts = record(result)["counts"]["users"]
    assert {
        status: counts[status] for status in set(profiles.status)
    } == profiles.status.value_counts().to_dict()


def test_the_columns_of_a_prediction_agree(result):
    for row in read(result / "profiles").query("status == 'scored'").itertuples():
        probabilities = dict(row.age_group_probabilities)
        assert sum(probabilities.values()) == pytest.approx(1)
        assert probabilities[row.age_group] == row.age_group_confidence == max(probabilities.values())
        assert row.extroverted_low <= row.extroverted <= row.extroverted_high


@pytest.mark.parametrize("table", ["posts", "embeddings", "profiles"])
def test_pandas_duckdb_and_polars_read_the_table(result, table):
    files, expected = f"{result / table}/*.parquet", sorted(pd.read_parquet(result / table).user_id)
    assert sorted(duckdb.read_parquet(files).df().user_id) == expected
    assert sorted(polars.read_parquet(files)["user_id"]) == expected
    schema = pq.ParquetFile(next((result / table).glob("*.parquet"))).schema
    assert "INT96" not in {column.physical_type for column in schema}


def test_the_model_holds_no_post_and_no_user_id(result, files):
    for path in [*(result / "model").glob("*.*"), result / "report.html"]:
        content = path.read_bytes()
        assert b"synthetic-e" not in content
        assert not any(text.encode() in content for text in files.frame.text[:20])


def test_a_weak_target_is_marked_everywhere(result):
    assert record(result)["beats_baseline"]["en"]["birth_season"] is False
    assert record(result / "model")["languages"]["en"]["targets"]["birth_season"]["beats_baseline"] is False
    for page in (result / "model" / "README.md", result / "report.html"):
        assert "does not beat its baseline" in page.read_text()


def test_a_rerun_changes_nothing(spark, files, result, capsys):
    before = record(result)
    given = {"posts": files.posts, "labels": files.labels, "encoder": files.encoder, "folds": 3}
    assert sociolect.run(**given, out=result, out_of_fold=result / "out-of-fold") == before
    assert "up to date" in capsys.readouterr().err


def test_results_do_not_depend_on_order_partitions_or_batches(spark, files, result, tmp_path):
    (tmp_path / "posts").mkdir()
    for k, part in files.frame.sample(frac=1, random_state=0).groupby(lambda row: row % 3):
        part.to_parquet(tmp_path / "posts" / f"{k}.parquet", coerce_timestamps="us", index=False)
    odd = spark.newSession()
    odd.conf.set("spark.sql.adaptive.enabled", "false")
    odd.conf.set("spark.sql.shuffle.partitions", "3")
    odd.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "7")
    out = tmp_path / "out"
    sociolect.run(
        posts=tmp_path / "posts", labels=files.labels, encoder=files.encoder, folds=3, out=out, spark=odd
    )
    assert_same_profiles(read(out / "profiles"), read(result / "profiles"))


def test_a_crashed_run_resumes_and_the_next_night_reuses_its_work(
    spark, files, result, tmp_path, monkeypatch, capsys
):
    out, nightly = (
        tmp_path / "out",
        {"posts": files.posts, "model": result / "model", "previous": tmp_path / "out"},
    )
    with monkeypatch.context() as patch:
        patch.setattr(run_job, "write_profiles", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            sociolect.run(**nightly, out=out)
    assert not out.exists()
    capsys.readouterr()
    sociolect.run(**nightly, out=out)
    assert capsys.readouterr().err.count("is up to date") == 3
    assert_same_profiles(read(out / "profiles"), read(result / "profiles"))

    gone = files.truth.user_id[0]
    (tmp_path / "opted-out.txt").write_text(gone)
    sociolect.run(**nightly, out=out, exclude_users=tmp_path / "opted-out.txt", overwrite=True)
    assert record(out / "embeddings")["counts"]["posts_embedded"] == 0
    assert not any(gone in read(out / table).index for table in ("posts", "embeddings", "profiles"))


def test_gates_come_before_embedding_and_a_retry_keeps_only_the_stages_that_still_match(
    spark, files, result, tmp_path, monkeypatch, capsys
):
    out, gone = tmp_path / "out", files.truth.user_id[0]
    given = {"posts": files.posts, "labels": files.labels, "encoder": files.encoder, "folds": 3, "out": out}
    given |= {"recipe": "fused", "targets": "gender", "out_of_fold": out / "folds"}

    def kept_stages():
        return set(re.findall(r": (\S+) is up to date", capsys.readouterr().err))

    with pytest.raises(sociolect.DataError, match="min_scored"):
        sociolect.run(**given, min_scored=1000)
    [draft] = tmp_path.iterdir()
    assert {path.name for path in draft.iterdir()} == {
        "posts",
        "encoder",
        "labelled-embeddings",
        "model",
        "folds",
    }
    assert "a retry will reuse" in capsys.readouterr().err

    with monkeypatch.context() as patch:
        patch.setattr(run_job, "report_page", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            sociolect.run(**given, min_scored=100)
    assert kept_stages() == {"posts", "encoder", "labelled-embeddings", "model"}
    [draft] = tmp_path.iterdir()
    assert record(draft / "embeddings")["counts"]["rows_reused"] == len(files.truth)

    sociolect.run(posts=files.posts, model=result / "model", encoder="none", out=out, exclude_users=[gone])
    assert not kept_stages()
    parts = {"posts", "model", "profiles", "report.html", "_run.json", "_SUCCESS"}
    assert {path.name for path in out.iterdir()} == parts
    assert list(tmp_path.iterdir()) == [out]
    assert not any(gone in read(out / table).index for table in ("posts", "profiles"))


def test_spark_submit_without_labels_gives_profiles_with_no_model(files, tmp_path):
    command = [SPARK_HOME / "bin" / "spark-submit", "--properties-file", ROOT / "conf/spark/local.conf"]
    command += [ROOT / "jobs/run.py", "--posts", files.posts, "--encoder", "none", "--out", tmp_path / "out"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    profiles = read(tmp_path / "out" / "profiles")
    assert set(profiles.status) == {"no_model"}
    assert list(profiles.columns) == [
        "lang",
        "n_posts",
        "n_words",
        "status",
        "model_id",
        "in_training",
        "weak_targets",
    ]


def test_evaluate_prints_json_alone_on_standard_output(files, result, tmp_path):
    absent = files.truth.head(30).assign(user_id=lambda labels: "absent " + labels.user_id)
    pd.concat([files.truth, absent]).to_csv(tmp_path / "labels.csv", index=False)
    flags = ["--profiles", result / "profiles", "--labels", tmp_path / "labels.csv", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "sociolect", "evaluate", *flags], capture_output=True, text=True
    )
    targets = json.loads(done.stdout)["targets"]
    both = (
        read(result / "profiles")
        .join(files.truth.set_index("user_id"), suffixes=("", "_true"))
        .dropna(subset="gender")
    )
    assert targets["gender"]["accuracy"] == pytest.approx((both.gender == both.gender_true).mean())
    assert (targets["gender"]["n"], targets["gender"]["coverage"]) == (len(both), len(both) / 150)
    assert targets["extroverted"]["rmse"] < targets["extroverted"]["baseline"]
