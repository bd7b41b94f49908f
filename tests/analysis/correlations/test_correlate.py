"""The command on Spark, against the same work in this process."""

import pandas as pd
import pyarrow.parquet as pq
import pytest

import sociolect
from sociolect.analysis.correlations.study import Study
from sociolect.analysis.spark import correlations as on_spark
from sociolect.errors import DataError
from sociolect.runtime.session import configured
from sociolect.settings.words import CorrelationOptions
from tests.analysis.correlations.corpus import as_labels, correlate

KEYS = ["lang", "target", "class", "feature"]


def in_order(table):
    return table.to_pandas().sort_values(KEYS, ignore_index=True)


def test_the_command_gives_what_one_process_does(spark, files, tmp_path):
    options = {"controls": ["gender"], "ngrams": 2, "min_words": 30}
    with configured(spark, {"spark.sql.execution.arrow.maxRecordsPerBatch": "100"}):
        record = sociolect.correlate(
            posts=files.posts, labels=files.labels, out=tmp_path / "out", spark=spark, **options
        )
    expected = correlate(files.frame, files.truth, lang=None, **options)
    pd.testing.assert_frame_equal(in_order(pq.read_table(tmp_path / "out")), in_order(expected.table))
    assert {finding.lang for finding in expected.findings} == set(record["languages"]) == {"en", "es"}
    assert record["counts"]["users"]["dropped"] == expected.dropped_users
    assert record["counts"]["posts_not_counted"] == {"unlabelled_user": 2, "over_max_posts": 0}
    assert "controlling for gender" in (tmp_path / "out" / "_report.html").read_text()

    frame = on_spark.as_frame(spark, expected)
    assert frame.where("p_robust is null").count() == expected.table["p_robust"].null_count > 0


def test_the_command_takes_a_dictionary_and_names_ids_that_nearly_match(spark, files, tmp_path, capsys):
    labels = tmp_path / "labels.csv"
    labels.write_text(files.labels.read_text().replace("synthetic-en-0-00001", "SYNTHETIC-en-0-00001"))
    (tmp_path / "own.dic").write_text("%\n1\tplaces\n%\ngarden*\t1\nriver\t1\n")
    arguments = {"targets": "extroverted", "controls": "Age Group", "lang": "en", "out": tmp_path / "out"}
    sociolect.correlate(posts=files.posts, labels=labels, dictionary=tmp_path / "own.dic", **arguments)
    assert pq.read_table(tmp_path / "out")["feature"].to_pylist() == ["places"]
    assert "SYNTHETIC-en-0-00001" in capsys.readouterr().err


def test_errors_name_the_flag_and_the_ids(spark, files, tmp_path):
    with pytest.raises(DataError, match='no column "income", which controls= names'):
        sociolect.correlate(posts=files.posts, labels=files.labels, controls="income", out=tmp_path / "out")
    posts = spark.sql("select 'stranger' as user_id, 'en' as lang, 'hello' as text")
    with pytest.raises(DataError, match="stranger"):
        on_spark.correlate_frame(posts, Study(as_labels(files.truth), CorrelationOptions()))
