"""What a command takes in Python in place of a path, and how it says what is wrong."""

import os

import pandas as pd
import polars as pl
import pytest

import sociolect
from sociolect import SettingsError
from sociolect.settings.keywords import as_keywords

POSTS = pd.DataFrame(
    {
        "author": [1294030472427835393, 7, 7, 8, 9],
        "body": ["first", "second", "second", "third", " "],
        "id": ["a", "b", "b", "c", "d"],
        "date": pd.to_datetime(["2024-01-31", None, None, "2024-02-01", "2024-02-02"]),
    }
)
DROPPED = {"duplicate": 1, "excluded_user": 1, "no_text": 1}


def written(folder):
    return pd.read_parquet(folder).sort_values("user_id")[["user_id", "text"]].to_numpy().tolist()


def test_posts_may_be_a_frame_or_several_paths_and_exclusions_a_list(spark, tmp_path):
    POSTS[:2].to_csv(tmp_path / "a.csv", index=False)
    POSTS[2:].to_json(tmp_path / "b.jsonl", orient="records", lines=True, date_format="iso")
    (tmp_path / "c.csv").write_text("author,body\n10,not asked for\n")
    tables = [POSTS, spark.createDataFrame(POSTS), [tmp_path / "a.csv", str(tmp_path / "b.jsonl")]]
    for number, posts in enumerate(tables):
        out = tmp_path / "results" / str(number)
        record = sociolect.ingest(posts=posts, exclude_users=[8], out=out, spark=spark)
        assert written(out) == [["1294030472427835393", "first"], ["7", "second"]]
        assert record["counts"]["posts"]["dropped"] == DROPPED
        assert sociolect.ingest(posts=posts, exclude_users={"8"}, out=out, spark=spark) == record
        with pytest.raises(SettingsError, match="overwrite=True"):
            sociolect.ingest(posts=posts, exclude_users=[7], out=out, spark=spark)
    for number, posts in enumerate([pl.from_pandas(POSTS[1:]), spark.createDataFrame(POSTS[1:])]):
        with pytest.raises(SettingsError, match="holds a different result"):
            sociolect.ingest(posts=posts, exclude_users=[8], out=tmp_path / "results" / str(number))
    with pytest.raises(SettingsError, match=r"posts=/.*gone\.csv does not exist"):
        sociolect.ingest(posts=[tmp_path / "a.csv", tmp_path / "gone.csv"], out=tmp_path / "no", spark=spark)


def test_several_of_our_own_tables_keep_their_hashed_ids(spark, tmp_path, monkeypatch):
    monkeypatch.setenv("SOCIOLECT_ID_KEY", "a key of more than 16 letters")
    hashed = {"hash_user_ids": True, "spark": spark}
    sociolect.ingest(posts=POSTS[:2], out=tmp_path / "monday", **hashed)
    sociolect.ingest(posts=POSTS[2:], out=tmp_path / "tuesday", **hashed)
    sociolect.ingest(posts=[tmp_path / "monday", tmp_path / "tuesday"], out=tmp_path / "week", **hashed)
    users = {user_id for day in ("monday", "tuesday") for user_id, _ in written(tmp_path / day)}
    assert [user_id for user_id, _ in written(tmp_path / "week")] == sorted(users)
    POSTS.to_parquet(tmp_path / "plain.parquet")
    with pytest.raises(SettingsError, match="some are hashed"):
        sociolect.ingest(
            posts=[tmp_path / "monday", tmp_path / "plain.parquet"], out=tmp_path / "no", **hashed
        )


def test_a_small_file_that_is_written_again_finds_its_result(spark, tmp_path):
    given = {"posts": tmp_path / "posts.csv", "out": tmp_path / "out", "spark": spark}
    POSTS.to_csv(given["posts"])
    record = sociolect.ingest(**given)
    os.utime(given["posts"], (0, 0))
    assert sociolect.ingest(**given) == record
    POSTS.replace("first", "fifth").to_csv(given["posts"])
    os.utime(given["posts"], (0, 0))
    with pytest.raises(SettingsError, match="holds a different result"):
        sociolect.ingest(**given)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"posts": "p", "modle": "m"}, "modle= is not a setting of this function. Did you mean model="),
        ({"posts": "p"}, "model= is required"),
        ({"posts": [], "model": "m"}, "one or more paths"),
        ({"posts": 3, "model": "m"}, "posts must be a pandas"),
    ],
)
def test_bad_keywords_are_named_as_keywords(given, message):
    with pytest.raises(SettingsError, match=message):
        sociolect.score(out="o", **given)


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("Add --overwrite, or choose another --out.", "Add overwrite=True, or choose another out=."),
        ("--recipe fused and --previous need it", 'recipe="fused" and previous= need it'),
        ("With --layers 0, use --pooling mean.", 'With layers=0, use pooling="mean".'),
        ("Add --missing=999,-9 or --kinds 'a=low<high'.", 'Add missing="999,-9" or kinds="a=low<high".'),
        ("(--min-words) or --user-column none", '(min_words=) or user_column="none"'),
        ('/a/--out has "--seed"; give --packages x', '/a/--out has "--seed"; give --packages x'),
    ],
)
def test_flags_become_keywords_and_nothing_else_changes(flags, keywords):
    assert as_keywords(flags) == keywords
