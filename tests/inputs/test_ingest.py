"""Reading through Spark: tables, counts, gates and what is published."""

import gzip
import hmac
import json
import re
from collections import Counter
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sociolect.errors import DataError, SettingsError
from sociolect.inputs.records import Reason
from sociolect.inputs.spark import files, tally
from sociolect.inputs.spark.labels import load_labels
from sociolect.inputs.spark.posts import load_posts
from sociolect.runtime.publishing import Draft
from sociolect.runtime.storage import locate
from sociolect.settings.inputs import LabelsOptions, PostsOptions
from sociolect.tables import POSTS
from sociolect.text.spark.users import group_by_user
from tests.inputs.reading import FIVE_POSTS, SAMPLES, as_bytes

KEY = "a key for the tests only"


@pytest.fixture
def load(spark, tmp_path):
    def run(posts, **settings):
        draft = Draft(locate(spark, str(tmp_path / "draft")), {})

        def counts():
            draft.conclude()
            return draft.counts["posts"]

        return load_posts(spark, PostsOptions(posts=posts, **settings), draft), counts

    return run


def rows(table, *names):
    return sorted(zip(*(table[name].to_pylist() for name in names), strict=True))


def test_samples_of_every_kind_in_one_folder(ingest, write):
    for path in [
        *(SAMPLES / "posts").iterdir(),
        SAMPLES / "dumps/reddit.zst",
        SAMPLES / "dumps/bluesky-jetstream.jsonl",
    ]:
        if path.suffix != ".parquet":
            folder = write(f"in/{path.name}", path.read_bytes()).parent
    write("in/README.md", "Not posts.")
    table, dropped = ingest(folder)
    assert table.schema.remove_metadata() == POSTS.remove_metadata()
    assert set(rows(table, "user_id", "post_id", "text")) == FIVE_POSTS | {
        ("kim", "t1_a1", "mine & only mine"),
        ("lee", "t1_a5", "cut emoji \ufffd"),
        ("did:plc:aaa", "p1", "goedemorgen allemaal"),
    }
    assert table["lang"].drop_null().to_pylist() == ["nl"]
    assert dropped == {"duplicate": 30, "deleted_user": 1, "deleted_post": 2, "bot": 1, "not_a_post": 2}


def test_nanosecond_times(ingest):
    table, _ = ingest(SAMPLES / "posts/nanosecond-times.parquet")
    assert set(rows(table, "user_id", "post_id", "text")) == FIVE_POSTS
    assert set(table["created_at"].to_pylist()) == {datetime.fromtimestamp(1_600_000_000, UTC)}


def test_a_partitioned_table_with_its_own_names_and_types(ingest, write, tmp_path):
    common = {"Body": ["one", "two", " ", "[deleted]"], "id": [1.0, None, 3.0, 4.0]}
    write("in/author=007/a.parquet", common | {"language": ["en-GB", "und", "en", "en"]})
    write(
        "in/author=08/a.parquet",
        common | {"created_utc": [1_600_000_000] * 4, "language": ["iw", "qme", "", ""]},
    )
    table, dropped = ingest(tmp_path / "in")
    assert rows(table, "user_id", "text", "post_id", "lang") == [
        ("007", "one", "1", "en"),
        ("007", "two", None, None),
        ("08", "one", "1", "he"),
        ("08", "two", None, None),
    ]
    assert set(table["created_at"].to_pylist()) == {None, datetime.fromtimestamp(1_600_000_000, UTC)}
    assert dropped == {"no_text": 2, "deleted_post": 2}
    rejected = pd.read_parquet(tmp_path / "out/_rejected")
    assert [(file.endswith("a.parquet"), why) for file, why in rejected[["file", "reason"]].values] == [
        (True, "no_text")
    ] * 2


@pytest.mark.parametrize("times", [["2020-09-13T02:00:00+02:00", ""], ["13/09/2020", None], [20200913, None]])
def test_times_in_a_table(load, write, times):
    posts, _ = load(write("a.parquet", {"user": ["a", "b"], "text": ["x", "y"], "date": times}))
    assert [row[0] for row in posts.selectExpr("unix_seconds(created_at)").collect()] == [1_599_955_200, None]


def test_a_catalog_table_is_never_taken_to_be_unchanged(spark, ingest):
    spark.sql("select named_struct('id', 7) as writer, 'hi' as text").createOrReplaceTempView("some_posts")
    settings = {"format": "catalog", "user_column": "writer.id", "lang": "en"}
    assert rows(ingest("some_posts", **settings)[0], "user_id", "lang", "text") == [("7", "en", "hi")]
    with pytest.raises(SettingsError, match="overwrite=True"):
        ingest("some_posts", **settings)


def test_pan_folders(spark, ingest, write, tmp_path):
    for lang, age in (("en", "25-34"), ("it", "XX-XX")):
        write(f"pan/{lang}/{lang}1.xml", f'<author lang="{lang}">{"<document>x</document>" * 2}</author>')
        write(f"pan/{lang}/truth.txt", f"{lang}1:::F:::{age}:::0.1:::0.1:::0.1:::0.1:::0.1\n")
    assert rows(ingest(tmp_path / "pan")[0], "user_id", "lang") == [("en1", "en")] * 2 + [("it1", "it")] * 2
    labels = load_labels(spark, str(tmp_path / "pan"), LabelsOptions())
    assert rows(labels.table, "user_id", "age_group") == [("en1", "25-34"), ("it1", None)]


def test_a_split_file_gives_each_post_once_and_lists_what_is_broken(ingest, write, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_TASK_BYTES", 3000)
    # The ids count rows and start again, so only the post that is there twice is a repeat.
    lines = [json.dumps({"user": f"u{n % 5}", "id": n % 50, "text": "x" * n}) for n in [*range(1, 161), 7]]
    path = write("a.jsonl", "\n".join([*lines[:2], '{"user": "u1", "text": "secret', *lines[2:], "{"]))
    table, dropped = ingest(path)
    assert sorted(map(len, table["text"].to_pylist())) == list(range(1, 161))
    assert dropped == {"malformed": 2, "duplicate": 1}
    rejected = pq.read_table(tmp_path / "out/_rejected").to_pylist()
    assert rejected[0] == {"file": str(path), "line": 3, "from_byte": 0, "reason": "malformed"}
    assert path.read_bytes()[rejected[1]["from_byte"] - 1 :].split(b"\n")[rejected[1]["line"]] == b"{"


def test_the_longest_copy_stands_whatever_the_order(load, write):
    copies = {
        "user": ["a"] * 5,
        "post_id": ["1", "1", "1", "NA", "NA"],
        "text": ["ab…", "abcdef", "abcdeg", "x", "x"],
    }
    found = [
        sorted(
            row.text
            for row in load(write(f"{step}.parquet", {k: v[::step] for k, v in copies.items()}))[0].collect()
        )
        for step in (1, -1)
    ]
    assert found[0] == found[1]
    assert [len(text) for text in found[0]] == [6, 1, 1]


@pytest.mark.parametrize("with_ids", [True, False])
def test_parquet_reaches_the_stages_with_one_shuffle_and_no_python(load, write, with_ids, monkeypatch):
    ids = {"post_id": ["1", "2"]} if with_ids else {}
    posts, counts = load(
        write("a.parquet", {"user_id": ["a", "b"], "text": ["x", "y"], "wide": [1, 2]} | ids)
    )
    grouped = group_by_user(posts.select("user_id", "lang", "text"))
    plan = grouped._jdf.queryExecution().executedPlan().toString()
    assert (
        len(re.findall("Exchange", plan)) == len(re.findall(r"\bSort\b", plan)) == plan.count("FileScan") == 1
    )
    assert ("Window" in plan) == with_ids
    assert not re.search("Python|Arrow|wide", plan)
    grouped.collect()
    monkeypatch.delattr(tally.Flow, "counted")
    monkeypatch.setattr(tally, "_REPORT_SECONDS", 60)
    assert counts() == {"in": 2, "kept": 2, "dropped": {}}


USES = {
    "none": lambda posts: None,
    "pruned": lambda posts: posts.where("false").collect(),
    "limit": lambda posts: (posts.limit(1).collect(), posts.count()),
    "twice": lambda posts: posts.repartitionByRange(2, "text").collect(),
}


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("a.parquet", "none"),
        ("a.parquet", "limit"),
        *(("a.jsonl.gz", use) for use in ("pruned", "limit", "twice")),
    ],
)
def test_counts_do_not_depend_on_what_the_caller_does(load, write, name, use, monkeypatch):
    monkeypatch.setattr(tally, "_REPORT_SECONDS", 0.3)
    table = {"user": ["a", "a", "b", "c", None], "text": list("vvxyz")}
    if name.endswith("gz"):
        table = gzip.compress(as_bytes(pa.table(table | {"id": [1, 1, 2, 3, 4]}).to_pylist()))
    posts, counts = load(write(name, table))
    USES[use](posts)
    repeats = {"duplicate": 1} if name.endswith("gz") else {}
    assert counts() == {"in": 5, "kept": 4 - len(repeats), "dropped": {"no_user_id": 1} | repeats}


def test_many_tasks_count_many_reasons_exactly(spark):
    names = sorted(map(str, Reason))
    rows = spark.range(5000, numPartitions=12).selectExpr(
        f"array{tuple(names)}[int(id * id % 97 % 20)] as reason"
    )
    expected = Counter(names[n * n % 97 % 20] for n in range(5000))
    assert tally._reasons(rows.agg(*tally._counts()).first().asDict()) == expected


def test_an_archive_is_decompressed_once(load, write):
    path = write("a.csv.gz", gzip.compress(b"user,text\na,x\n"))
    posts, counts = load(path)
    first = posts.collect()
    path.unlink()
    assert posts.select("text").collect()[0].text == first[0].text == "x"
    assert counts()["kept"] == 1


def test_period_exclusions_and_hashed_ids(spark, ingest, write, tmp_path, monkeypatch):
    monkeypatch.setenv("SOCIOLECT_ID_KEY", KEY)
    hashed = {
        user: hmac.new(KEY.encode(), user.encode(), "sha256").hexdigest()[:32] for user in ("ana", "bob")
    }
    days = [
        ("ana", "2024-01-01"),
        ("ana", "2024-01-02"),
        ("bob", "2024-01-02"),
        ("ana", "2024-01-03"),
        ("ana", ""),
    ]
    write(
        "in/ana.csv",
        "user,text,date\nana,,\neve,,\neve,x,2024-01-02\n" + "".join(f"{u},x,{d}\n" for u, d in days),
    )
    settings = {"since": "2024-01-02", "until": "2024-01-03", "hash_user_ids": True}
    table, dropped = ingest(tmp_path / "in", exclude_users=write("eve.txt", "eve\n"), **settings)
    assert sorted(table["user_id"].to_pylist()) == sorted(hashed.values())
    assert dropped == {"outside_period": 2, "no_time": 1, "excluded_user": 2, "no_text": 1}
    assert pq.read_table(tmp_path / "out/_rejected")["file"].to_pylist() == [
        hmac.new(KEY.encode(), f"{tmp_path}/in/ana.csv".encode(), "sha256").hexdigest()[:32]
    ]
    assert KEY not in (tmp_path / "out/_run.json").read_text()
    labels = load_labels(spark, str(write("y.csv", "user,y\nana,p\n")), LabelsOptions(hash_user_ids=True))
    assert labels.table["user_id"].to_pylist() == [hashed["ana"]]

    without_bob = {"out": "again", "exclude_users": write("bob.txt", "bob\n")}
    with pytest.raises(SettingsError, match="hash_user_ids=True"):
        ingest(tmp_path / "out", **without_bob)
    assert ingest(tmp_path / "out", hash_user_ids=True, **without_bob)[0]["user_id"].to_pylist() == [
        hashed["ana"]
    ]
    monkeypatch.setenv("SOCIOLECT_ID_KEY", KEY + "!")
    with pytest.raises(SettingsError, match="different result"):
        ingest(tmp_path / "in", exclude_users=tmp_path / "eve.txt", **settings)


def test_neither_key_nor_excluded_ids_are_in_the_plan_that_spark_logs(load, write, monkeypatch):
    monkeypatch.setenv("SOCIOLECT_ID_KEY", KEY)
    posts, _ = load(SAMPLES / "posts/clean.csv", hash_user_ids=True, exclude_users=write("x.txt", "somebody"))
    assert not re.search(f"{KEY}|{KEY.encode().hex()}|somebody", posts._jdf.queryExecution().toString(), re.I)


def test_our_own_table_is_read_as_it_is(load, write, tmp_path):
    table = {
        "user_id": ["a", "a"],
        "post_id": ["1", "1"],
        "text": ["&amp;", "[deleted]"],
        "tokens": [["x"], []],
    }
    write("own/part.parquet", table)
    write("own/_SUCCESS", "")
    write("own/_run.json", json.dumps({"command": "parse", "versions": {"sociolect": "0"}}))
    posts, _ = load(tmp_path / "own")
    assert posts.columns == [*POSTS.names, "tokens"]
    assert [(row.text, row.tokens) for row in posts.collect()] == [("&amp;", ["x"]), ("[deleted]", [])]
    write("own/lost.parquet", "")
    with pytest.raises(DataError, match=r"lost\.parquet is truncated"):
        load(tmp_path / "own")


GOOD = '{"user": "a", "text": "x"}\n'


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("a.csv", "", {}, "is empty"),
        ("a.csv", "user,text\n", {}, "is empty"),
        ("a.parquet", {"user": ["a"], "words": ["x"]}, {}, '"user", "words".*text_column='),
        ("a.parquet", {"user": [1.29403e18], "text": ["x"]}, {}, "rounded"),
        ("a.parquet", "PAR1 and then nothing", {}, "truncated"),
        ("a.zst", (SAMPLES / "dumps/reddit-cut-short.zst").read_bytes(), {}, "a.zst is truncated"),
        (
            "a.gz",
            gzip.compress(GOOD.replace('"x"', f'"{"x" * 999}"').encode() * 5000)[:-9],
            {},
            "a.gz is truncated",
        ),
        ("a.jsonl", GOOD * 8 + "{\n" * 2, {}, r"2 of 10 records are broken.*a\.jsonl, line 9"),
        ("a.jsonl", GOOD, {"min_posts": 2}, "min_posts="),
    ],
    ids=range(9),
)
def test_bad_data_publishes_nothing(ingest, write, tmp_path, name, content, settings, message):
    with pytest.raises(DataError, match=message) as error:
        ingest(write(name, content), **settings)
    assert "\n" not in str(error.value)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("setting", ["posts", "exclude_users"])
def test_a_missing_path_is_a_bad_setting(ingest, tmp_path, setting):
    with pytest.raises(SettingsError, match="no such file"):
        ingest(**{"posts": SAMPLES / "posts/clean.csv", setting: tmp_path / "absent"})


def test_the_files_of_a_delta_table_are_not_read_as_they_lie(load, write):
    write("t/_delta_log/0.json", "{}")
    with pytest.raises(SettingsError, match="--format catalog"):
        load(write("t/a.parquet", {"user": ["a"], "text": ["x"]}).parent)


def test_a_caller_never_gets_an_empty_frame(load, write):
    with pytest.raises(DataError, match=r"no posts are left.*1 no_time"):
        load(write("a.parquet", {"user": ["a"], "text": ["x"]}), since="2024-01-01")
