"""One huge account: its posts are capped before the shuffle, and nothing else changes."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from sociolect.inputs.finding import post_files
from sociolect.inputs.local import open_local
from sociolect.inputs.records import ACCOUNT, WITHDRAWAL, Reading
from sociolect.inputs.spark import selection, skew
from sociolect.inputs.spark.posts import load_posts
from sociolect.runtime.files import local_files
from sociolect.settings.inputs import PostsOptions
from sociolect.text.spark.users import capped_early, map_users

KEPT = pa.schema([("user_id", pa.string()), ("n_posts", pa.int64()), ("texts", pa.list_(pa.string()))])


def kept_posts(posts, cap):
    def kept(users):
        texts = pa.ListArray.from_arrays(users.starts.astype("int32"), users.posts["text"])
        return pa.record_batch([users.user_ids, users.n_posts, texts], schema=KEPT)

    rows = map_users(posts.select("user_id", "text"), kept, KEPT, cap).collect()
    return {row.user_id: (row.n_posts, sorted(row.texts)) for row in rows}


def test_a_huge_account_is_capped_in_each_task_with_the_same_posts_and_counts(spark, tmp_path, monkeypatch):
    users = ["bot" if number % 2 else f"user {number % 100}" for number in range(4000)]
    ids = [None if number % 7 == 0 else str(number) for number in range(4000)]
    frame = pd.DataFrame({"user_id": users, "post_id": ids, "text": [f"post {n}" for n in range(4000)]})
    pd.concat([frame, frame.dropna()[:500]]).to_parquet(tmp_path / "posts.parquet", index=False)
    session, settings = spark.newSession(), PostsOptions(posts=tmp_path / "posts.parquet")
    session.conf.set("spark.sql.adaptive.enabled", "false")
    session.conf.set("spark.sql.shuffle.partitions", "4")
    ordinary = load_posts(session, settings, None)
    assert capped_early(ordinary, 30) is ordinary

    monkeypatch.setattr(skew, "HUGE_POSTS", 200)
    posts = load_posts(session, settings, None)
    of_bot = F.col("user_id") == "bot"
    in_each_task = posts.groupBy(F.spark_partition_id()).agg(F.count_if(of_bot)).collect()
    assert max(row[1] for row in in_each_task) < 700
    assert capped_early(posts, 30).where(of_bot).count() == 4 * 30
    kept = kept_posts(posts, 30)
    assert kept == kept_posts(ordinary, 30)
    assert kept["bot"][0] == 2000

    posts.write.parquet(str(tmp_path / "ingested"))  # As the stages of `run` read them.
    assert capped_early(session.read.parquet(str(tmp_path / "ingested")), 30).where(of_bot).count() <= 4 * 30


def test_notices_have_the_same_effect_in_a_shuffle_by_post(spark):
    rows = [
        ("ana", "1", "old", 1),
        ("ana", "1", "new", 2),
        ("ana", "2", "oops", 1),
        ("ana", "2", None, WITHDRAWAL),
    ]
    rows += [("ana", None, "twice", None)] * 2 + [("ana", ACCOUNT, None, 3), ("ana", ACCOUNT, None, 4)]
    rows += [("ben", "1", "gone", 1), ("ben", ACCOUNT, None, 5)]
    posts = spark.createDataFrame(rows, "user_id string, post_id string, text string, version long")
    posts = posts.withColumns({name: F.lit("") for name in ("created_at", "lang", "thread_id")})
    apart, together = (
        sorted(map(str, marked.select("user_id", "text", "reason").collect()))
        for marked in (selection.mark_repeats_apart(posts, posts), selection.mark_repeats(posts, True))
    )
    assert apart == together
    assert sum("reason=None" in row for row in apart) == 3


@pytest.mark.parametrize("n_files", [1, 10])
@pytest.mark.parametrize("has_bot", [True, False])
def test_text_files_are_sampled_and_being_sorted_by_user_is_no_skew(
    spark, write, monkeypatch, n_files, has_bot
):
    users = ["bot" if has_bot and number % 10 else f"user {number // 250}" for number in range(10_000)]
    lines = [json.dumps({"user_id": user, "text": "a post"}) + "\n" for user in users]
    for number in range(n_files):
        size = len(lines) // n_files
        folder = str(write(f"posts/{number}.jsonl", "".join(lines[number * size :][:size])).parent)
    monkeypatch.setattr(skew, "HUGE_POSTS", 1000)
    found = post_files(folder, local_files(folder), open_local, Reading())
    assert skew.files_are_skewed(spark, found, open_local) == has_bot
