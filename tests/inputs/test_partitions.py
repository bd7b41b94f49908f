"""One night's work: --partition-column with --since and --until."""

import os
from datetime import UTC, date, datetime

import pandas as pd
import pytest

import sociolect
from sociolect import DataError, SettingsError

NIGHT = {"partition_column": "dt", "since": "2027-01-02", "until": "2027-01-03"}
MIDNIGHT = datetime(2027, 1, 2, tzinfo=UTC)


def day(number):
    return {"user_id": ["ana", "ben"], "text": [f"day {number}", f"night {number}"]}


def test_a_night_lists_only_its_partition_and_a_retry_finds_its_result(
    ingest, write, tmp_path, monkeypatch, capsys
):
    write("table/lang=en/dt=2027-01-01/part.parquet", b"PAR1 damaged")
    write("table/lang=en/dt=2027-01-02/part.parquet", day(2))
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(str(path)) or scandir(path))
    posts, dropped = ingest(tmp_path / "table", **NIGHT)
    assert posts.select(["text", "lang", "created_at"]).sort_by("text").to_pylist() == [
        {"text": text, "lang": "en", "created_at": MIDNIGHT} for text in day(2)["text"]
    ]
    assert not dropped
    assert {path.rpartition("dt=")[2] for path in listed if "dt=" in path} == {"2027-01-02"}
    assert "reading 1 partition of dt for 2027-01-02, and none of the other 1" in capsys.readouterr().err

    write("table/lang=en/dt=2027-01-03/part.parquet", day(3))
    ingest(tmp_path / "table", **NIGHT)
    assert "is up to date" in capsys.readouterr().err
    write("table/lang=en/dt=2027-01-02/late.parquet", day(2))
    with pytest.raises(SettingsError, match="different result"):
        ingest(tmp_path / "table", **NIGHT)


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
@pytest.mark.parametrize("value", ["2027-01-02", "20270102", "2027-01-02 00%3A00%3A00"])
@pytest.mark.parametrize("glob", ["", "/*/part.*"])
def test_the_partition_is_the_time_in_every_format(write, tmp_path, suffix, value, glob):
    frame = pd.DataFrame(day(2))
    content = {"parquet": day(2), "csv": frame.to_csv(index=False), "jsonl": frame.to_dict("records")}
    write(f"table/dt={value}/part.{suffix}", content[suffix])
    write(f"table/dt=2027-01-03/part.{suffix}", b"\xff damaged")
    assert list(sociolect.read_posts(f"{tmp_path}/table{glob}", **NIGHT).created_at) == [MIDNIGHT] * 2


def test_a_posts_own_time_comes_first_and_a_partition_of_no_day_is_read(write, tmp_path):
    write(
        "table/date=2027-01-02/a.csv",
        "user_id,text,time\nana,in,2027-01-02T09:00\nana,late,2027-01-01T23:59\n",
    )
    write("table/date=__HIVE_DEFAULT_PARTITION__/a.csv", "user_id,text,time\nben,stray,2027-01-02T10:00\n")
    posts = sociolect.read_posts(tmp_path / "table", **NIGHT | {"partition_column": "date"})
    assert dict(zip(posts.text, posts.created_at.dt.hour, strict=True)) == {"in": 9, "stray": 10}


def test_a_night_that_has_not_landed_and_a_wrong_column_are_told_apart(write, tmp_path):
    write("table/dt=2027-01-01/part.parquet", day(1))
    with pytest.raises(DataError, match="no partition of dt for 2027-01-02"):
        sociolect.read_posts(tmp_path / "table", **NIGHT)
    with pytest.raises(SettingsError, match="no folders such as day="):
        sociolect.read_posts(tmp_path / "table", **NIGHT | {"partition_column": "day"})


@pytest.mark.parametrize("kind", ["date", "string"])
def test_a_catalog_table_is_pruned(spark, ingest, write, tmp_path, kind):
    write("table/dt=2027-01-01/part.parquet", b"PAR1 damaged")
    write("table/dt=2027-01-02/part.parquet", day(2))
    table = spark.read.schema(f"user_id string, text string, dt {kind}").parquet(str(tmp_path / "table"))
    table.createOrReplaceTempView("nights")
    posts, dropped = ingest("nights", format="catalog", **NIGHT)
    assert (posts["created_at"].to_pylist(), dropped) == ([MIDNIGHT] * 2, {})


def test_a_frame_keeps_the_same_rows(ingest):
    frame = pd.DataFrame(day(2) | {"dt": [date(2027, 1, 1), date(2027, 1, 2)]})
    assert ingest(frame, **NIGHT)[0]["user_id"].to_pylist() == ["ben"]
