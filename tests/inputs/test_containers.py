"""The same records give the same posts in JSON, CSV, Parquet and a caller's frame, with or without Spark."""

import json
import tempfile
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sociolect.errors import DataError
from sociolect.inputs.local import frame_posts
from sociolect.inputs.spark.posts import lazy_posts
from sociolect.runtime.session import configured
from sociolect.settings.inputs import PostsOptions
from tests.inputs.reading import SAMPLES, as_bytes, read, texts

FRAME = PostsOptions(posts="posts")
WORDS = [
    "a",
    "NA",
    "é😀",
    "&amp;",
    "**b**",
    '"',
    ",",
    "\n",
    "\\",
    "[1]",
    "{",
    "<p>c</p>",
    "RT @a ",
    " ",
    "&gt; q\n",
]
TEXT = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map("".join)
USER, POST = st.sampled_from(["007", "7", "ana", "NA"]), st.sampled_from(["11", "12", "13"])
LONG_ID = POST.map("15000000000000000{}".format)
TIME = st.sampled_from(["2020-09-13T12:26:40Z", "2020-09-14 12:26:40+02:00"])


def record(required, **optional):
    return st.fixed_dictionaries(required, optional=optional)


RECORDS = {
    "plain": record(
        {"user_id": USER | st.sampled_from(["123.0", " 9 ", ""]), "text": TEXT},
        post_id=POST | st.sampled_from(["11.0", "NA"]),
        date=TIME | st.sampled_from(["soon", "1600000000", "13/09/2020"]),
        lang=st.sampled_from(["en-GB", "und"]),
    ),
    "reddit": record(
        {
            "author": USER | st.just("[deleted]"),
            "id": POST,
            "created_utc": st.just(1_600_000_000),
            "body": TEXT,
        },
        edited=st.just(1_600_000_500),
        _meta=record({"was_deleted_later": st.booleans()}),
    ),
    "twitter v1": record(
        {"id_str": LONG_ID, "user": record({"id_str": POST}), "text": TEXT, "created_at": TIME},
        retweeted_status=record({"id_str": LONG_ID}),
        extended_tweet=record({"full_text": TEXT}),
    ),
    "twitter v2": record(
        {"id": LONG_ID, "author_id": POST, "text": TEXT},
        referenced_tweets=st.lists(
            record({"type": st.sampled_from(["retweeted", "quoted"]), "id": LONG_ID}), min_size=1, max_size=1
        ),
        edit_history_tweet_ids=st.lists(LONG_ID, min_size=1, max_size=2, unique=True),
    ),
    "bluesky": record(
        {
            "did": st.sampled_from(["did:plc:a", "did:plc:b"]),
            "time_us": st.integers(1, 9),
            "commit": record(
                {
                    "operation": st.sampled_from(["create", "create", "update", "delete"]),
                    "collection": st.just("app.bsky.feed.post"),
                    "rkey": POST,
                    "record": record({"text": TEXT, "createdAt": TIME}, langs=st.just(["nl"])),
                }
            ),
        },
        account=record({"active": st.booleans()}),
    ),
    "mastodon": record(
        {
            "id": POST,
            "account": record({"acct": USER}),
            "content": TEXT,
            "visibility": st.sampled_from(["public", "direct"]),
        },
        edited_at=TIME,
        reblog=record({"id": POST}),
    ),
}


def as_arrow(records):
    return pa.Table.from_struct_array(pa.array(records))


def outcome(reader):
    try:
        return reader()
    except DataError as error:
        return str(error).partition(": ")[2]


def from_frame(frame, options=FRAME, **more):
    found = frame_posts(frame, options, **more)
    return found.table.to_pylist(), dict(found.tally.dropped)


def in_order(rows):
    return sorted(rows, key=repr)


@pytest.mark.parametrize("kind", RECORDS)
@given(data=st.data())
@settings(max_examples=25)
def test_the_same_records_give_the_same_posts_in_every_container(kind, data):
    records = data.draw(st.lists(RECORDS[kind], min_size=1, max_size=4))
    dumped = [
        {name: json.dumps(v) if isinstance(v, dict | list) else v for name, v in each.items()}
        for each in records
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "a.jsonl").write_bytes(as_bytes(records))
        pd.json_normalize(records).to_csv(folder / "dotted.csv", index=False)
        pd.DataFrame(records).to_csv(folder / "python-cells.csv", index=False)
        pd.DataFrame(dumped).to_csv(folder / "json-cells.csv", index=False)
        pq.write_table(as_arrow(records), folder / "nested.parquet")
        found = {path.name: outcome(lambda path=path: read(path)) for path in folder.iterdir()}
    frames = {
        "pandas": pd.DataFrame(records),
        "polars": pl.from_arrow(as_arrow(records)),
        "arrow": as_arrow(records),
    }
    found |= {name: outcome(lambda frame=frame: from_frame(frame)) for name, frame in frames.items()}
    assert found == dict.fromkeys(found, found["a.jsonl"])
    if not isinstance(found["a.jsonl"], str):
        rows, dropped = found["a.jsonl"]
        assert len(rows) + sum(dropped.values()) == len(records)


IDS = [" 9\u00a0", "123.0", "999.00", "-5.0", "1.5", "007", "NA", "", None, "é", "1e5", "a.0"]
TIMES = [
    "2020-09-13T12:26:40Z",
    "2020-09-13",
    "2020-09-13 12:26:40 EDT",
    "13/09/2020",
    "soon",
    "1600000000",
    "",
    None,
]
AWKWARD = {
    "user_id": (IDS * 2)[:16],
    "post_id": [*(IDS[::-1] * 2)[:15], "1.29403E+18"],
    "date": TIMES * 2,
    "lang": ["en-GB", "und", "English", None] * 4,
    "text": [*"abcdefghijklm", "\u3000", "[removed]", " x"],
}


@pytest.mark.parametrize("flags", [{}, {"since": "2020-09-13T01:00", "max_broken": 1}])
def test_spark_reads_awkward_values_as_python_does(spark, ingest, write, flags):
    expected, drops = read(write("a.jsonl", pa.table(AWKWARD).to_pylist()), **flags)
    table, dropped = ingest(write("a.parquet", AWKWARD), **flags)
    assert (in_order(table.to_pylist()), dropped) == (in_order(expected), drops)


def test_spark_keeps_what_python_does_of_every_dump_and_of_a_platforms_parquet(ingest, write, tmp_path):
    for path in (SAMPLES / "dumps").glob("*.jsonl"):
        write(f"in/{path.name}", path.read_bytes())
    for location in (tmp_path / "in", SAMPLES / "exports/tweets-landed.parquet"):
        (table, dropped), (expected, drops) = ingest(location, out=f"{location.name}.out"), read(location)
        assert (in_order(table.to_pylist()), dropped) == (in_order(expected), drops)
        assert read(tmp_path / f"{location.name}.out") == (table.to_pylist(), {})


def test_a_callers_dataframe_is_read_lazily_in_any_time_zone(spark):
    schema = ", ".join(f"{name} string" for name in AWKWARD)
    with configured(spark, {"spark.sql.session.timeZone": "Asia/Tokyo"}):
        frame = spark.createDataFrame(list(zip(*AWKWARD.values(), strict=True)), schema)
        days = spark.sql("select 7 as author, 'x' as body, date '2020-09-13' as date")
        jobs = spark.sparkContext.statusTracker().getJobIdsForGroup
        before = jobs()
        posts = lazy_posts(frame, FRAME, exclude=[999]).unionAll(lazy_posts(days, FRAME))
        assert jobs() == before
        rows = posts.selectExpr("user_id", "post_id", "lang", "unix_seconds(created_at)", "text").collect()
    expected = from_frame(pa.table(AWKWARD), exclude=[999])[0]
    expected += from_frame(pa.table({"author": [7], "body": ["x"], "date": [date(2020, 9, 13)]}))[0]
    assert in_order(map(tuple, rows)) == in_order(
        (
            r["user_id"],
            r["post_id"],
            r["lang"],
            r["created_at"] and int(r["created_at"].timestamp()),
            r["text"],
        )
        for r in expected
    )


def test_frames_with_types_of_their_own():
    moment = datetime(2020, 9, 13, tzinfo=UTC)
    frame = pd.DataFrame(
        {
            "Author": [123.0, None],
            "text": pd.Categorical(["x", "y"]),
            "date": [moment] * 2,
            "junk": [object(), 1],
        }
    )
    for each in (frame, frame.set_index("Author"), pl.from_pandas(frame.drop(columns="junk"))):
        [row], dropped = from_frame(each)
        assert (row["user_id"], row["created_at"], dropped) == ("123", moment, {"no_user_id": 1})
    mixed = pd.DataFrame({"user_id": [1, "b", Decimal("3.00")], "text": ["x", 2, "half \ud83d"]})
    assert texts(from_frame(mixed)[0]) == [("1", "x"), ("3", "half \ufffd"), ("b", "2")]
    with pytest.raises(DataError, match="rounded"):
        from_frame(pd.DataFrame({"user_id": [1.29403e18], "text": ["x"]}))
    with pytest.raises(DataError, match="is empty"):
        from_frame(frame[:0])


def test_what_spark_writes_as_csv_is_read_back(spark, tmp_path):
    written = ['a "b", c', "=\\", "\\o/", 'x, \\"', "two\nlines\\", "\\\\, y", '"', 'a\n"b"\n\\', "end, \\"]
    rows = [(f"u{n}", text) for n, text in enumerate(written)]
    frame = spark.createDataFrame(rows, "user_id string, text string").repartition(3)
    frame.write.csv(str(tmp_path / "default"), header=True)
    frame.write.csv(str(tmp_path / "standard"), header=True, escape='"')
    assert texts(read(tmp_path / "default")[0]) == texts(read(tmp_path / "standard")[0]) == rows


def test_each_shard_is_read_by_its_own_columns_whatever_its_name(ingest, write, tmp_path):
    write("in/a.parquet", {"user_id": ["a"], "text": ["x"]})
    write("in/b.parquet", {"author": [7], "body": ["y"]})
    write("in/c 10:30.parquet", {"user_id": ["c"], "text": ["z"]})
    pd.DataFrame().to_parquet(tmp_path / "in/no-rows.parquet")
    assert texts(ingest(tmp_path / "in")[0].to_pylist()) == [("7", "y"), ("a", "x"), ("c", "z")]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-20], lambda data: data[:4] + b"\xff" * 60 + data[64:]],
    ids=["empty", "footer", "page"],
)
def test_a_damaged_shard_is_named(ingest, write, tmp_path, damage):
    whole = write("in/a.parquet", {"user_id": ["a"], "text": ["x"]}).read_bytes()
    write("in/b.parquet", damage(whole))
    for reader in (read, ingest):
        with pytest.raises(DataError, match=r"in/b\.parquet is (damaged|truncated)"):
            reader(tmp_path / "in")
