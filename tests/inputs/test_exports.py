"""Exports as users bring them, each standing for a kind of file. Read without Spark."""

import json
import re
from datetime import UTC, datetime

import pandas as pd
import pytest

from sociolect.errors import DataError
from sociolect.inputs.local import local_labels, read_local_posts
from sociolect.settings.inputs import PostsOptions
from sociolect.settings.traits import TrainSettings
from tests.inputs.reading import SAMPLES, read, texts

RIVER, BUS = "we walked to the river and it was cold", "i think the bus is late again today"
GARDEN = "the garden needs rain and the beans are slow this year"
EXPECTED = {
    "exports/twarc-csv.csv": (
        [("101", "Beans & peas are in.\nNow we wait."), ("102", "The bus is late again.")],
        {"repost": 2},
    ),
    "exports/tweets-landed.parquet": ([("101", "Beans & peas are in.")], {"repost": 1}),
    "exports/reddit-submissions.csv": (
        [
            ("ana", "Why are my beans so slow?\n\nThey went in a month ago."),
            ("ben", "My first marrow"),
            ("cy", "Is this blight?"),
        ],
        {},
    ),
    "exports/written-by-spark.csv": (
        [
            ("al", 'A "quick" walk, he said'),
            ("amy", 'It was "fine", I think'),
            ("ana", 'She said "soon", then left'),
            ("ben", "missed the bus =\\"),
            ("cy", "soup for lunch"),
            ("di", "what a show \\o/"),
            ("ed", "the fence is painted"),
        ],
        {},
    ),
    "exports/bluesky-author-feed.json": ([("did:plc:ana", GARDEN), ("did:plc:ana", RIVER)], {"repost": 1}),
    "exports/mastodon-outbox.json": (
        [("ana@example.org", f"{BUS} & more"), ("ana@example.org", f"{RIVER} & more")],
        {"repost": 1},
    ),
    "exports/essays": (
        [
            ("ana", "The garden needs rain.\nThe beans are slow."),
            ("ana", "We walked to the river."),
            ("ben", "The bus is late again."),
        ],
        {},
    ),
    "exports/with-side-files/data_*.json": ([("101", RIVER), ("102", BUS)], {}),
    "dumps/reddit-deleted-later.jsonl": (
        [("ana", "the beans are in")],
        {"deleted_post": 1, "no_own_words": 1},
    ),
    "dumps/bluesky-account-deleted.jsonl": (
        [("did:plc:ana", "the beans are in")],
        {"deleted_user": 1, "not_a_post": 1},
    ),
    "dumps/bluesky-subscribe-events.jsonl": (
        [("did:plc:ana", "the beans are in"), ("did:plc:ben", "soup for lunch")],
        {},
    ),
    "dumps/x-post-names.jsonl": (
        [("101", "the first half of a long post, and the second half"), ("103", "soup for lunch")],
        {"repost": 1, "duplicate": 1},
    ),
    "dumps/mastodon-two-servers.jsonl": (
        [("ana@social.example.org", "shorter")],
        {"duplicate": 2, "private": 1},
    ),
}


def notes(location, **settings):
    return "\n".join(read_local_posts(PostsOptions(posts=location, **settings)).notes)


@pytest.mark.parametrize("name", EXPECTED)
def test_samples(name):
    rows, dropped = read(SAMPLES / name)
    assert (texts(rows), dropped) == EXPECTED[name]
    if "bluesky" in name or "mastodon" in name:
        assert all(row["created_at"] for row in rows)


@pytest.mark.parametrize("name", ["exports/twarc-csv.csv", "exports/reddit-submissions.csv"])
@pytest.mark.parametrize(
    "respell", [str.upper, lambda header: header.replace("_", " ").title().replace(",", " ,")]
)
def test_a_platform_is_known_however_the_header_is_spelled(write, name, respell):
    header, rows = (SAMPLES / name).read_text().split("\n", 1)
    assert read(write("a.csv", f"{respell(header)}\n{rows}")) == read(SAMPLES / name)


def test_a_threads_title_is_not_taken_for_a_comment(write):
    assert texts(read(write("a.csv", "author,subreddit,title,message\na,x,theirs,mine\n"))[0]) == [
        ("a", "mine")
    ]


def test_comments_under_one_post_are_not_copies_of_it(write):
    rows, _ = read(write("a.csv", "user,post_id,comment_id,text\na,p,1,x\na,p,2,y\n"))
    assert [(row["post_id"], row["thread_id"]) for row in rows] == [("1", "p"), ("2", "p")]


def test_a_table_of_ones_own_with_a_platforms_names_is_a_plain_table(write):
    assert texts(read(write("a.csv", "did,rkey,time_us,text\ndid:plc:a,k,1,x\n"))[0]) == [("did:plc:a", "x")]


def test_a_flag_for_a_column_keeps_the_platforms_rules(write):
    twarc = SAMPLES / "exports/twarc-csv.csv"
    rows, dropped = read(twarc, user_column="author.username", text_column="text")
    assert (texts(rows)[0], dropped) == (("ana", "Beans & peas are in.\nNow we wait."), {"repost": 2})
    assert len(read(twarc, format="table")[0]) == 4
    rows, dropped = read(SAMPLES / "dumps/x-post-names.jsonl", user_column="author_id", time_column="none")
    assert ([row["created_at"] for row in rows], dropped) == ([None, None], {"repost": 1, "duplicate": 1})
    tweets = [
        {"id_str": "1", "user": {"id_str": "7", "screen_name": "kim"}, "text": text}
        for text in ("a &amp; b", "RT @x: c")
    ]
    assert texts(read(write("a.jsonl", tweets), user_column="user.screen_name")[0]) == [("kim", "a & b")]


def test_a_researchers_own_columns_stay_beside_a_platforms(write):
    content = "participant_id,author,subreddit,body,date,language\np1,kim,x,**hi**,13/09/2020,en\n"
    [row], _ = read(write("a.csv", content))
    assert (row["user_id"], row["text"], row["lang"], row["created_at"].month) == ("p1", "hi", "en", 9)
    content = "id,user_id,text,is_retweet\n1,a,x,FALSE\n1,a,y,FALSE\n2,b,x,TRUE\n3,b,z,NA\n"
    rows, dropped = read(write("b.csv", content))
    assert (texts(rows), dropped) == ([("a", "x"), ("a", "y"), ("b", "z")], {"repost": 1})


def test_the_latest_word_on_an_account_stands(write):
    def event(did, second, **fields):
        return {
            "$type": "message",
            "payload": {"did": did, "seq": 1, "time": f"2026-01-01T00:00:0{second}Z", **fields},
        }

    def post(did):
        return event(
            did, 1, operation="create", collection="app.bsky.feed.post", rkey="k", record={"text": "x"}
        )

    events = [post(did) for did in "abc"] + [
        event("a", 3, account={"active": True}),
        event("a", 2, account={"active": False, "status": "deactivated"}),
        event("b", 2, account={"active": False, "status": "takendown"}),
        event("c", 2, account={"active": False, "status": "throttled"}),
    ]
    rows, dropped = read(write("a.jsonl", events))
    assert (texts(rows), dropped) == ([("a", "x"), ("c", "x")], {"deleted_user": 1, "not_a_post": 4})


def test_a_deletion_in_another_file_takes_the_post_with_it(write, tmp_path):
    comment = {"author": "kim", "id": "a", "created_utc": 1600000000, "body": "regret"}
    write("in/1.jsonl", [comment, comment | {"id": "b", "body": "a long draft"}])
    write(
        "in/2.jsonl",
        [comment | {"body": "[deleted]"}, comment | {"id": "b", "body": "fine", "edited": 1600000900}],
    )
    write("in/3.jsonl", [{"data": [{"id": str(n), "author_id": str(n), "text": "x"} for n in (7, 8)]}])
    gone = [{"delete": {"tweet": {"id": "7", "author_id": "7"}}}, {"user_delete": {"user": {"id": "8"}}}]
    write("in/4.jsonl", [{"data": notice} for notice in gone])
    assert texts(read(tmp_path / "in")[0]) == [("kim", "fine")]


def test_an_outbox_keeps_only_what_was_public(write):
    def activity(n, to):
        note = {"id": f"https://a.example/users/kim/statuses/{n}", "content": f"<p>{n}</p>"}
        return {"type": "Create", "actor": "https://a.example/users/kim", "to": to, "cc": [], "object": note}

    items = [
        activity(1, ["https://www.w3.org/ns/activitystreams#Public"]),
        activity(2, ["https://a.example/users/bo"]),
    ]
    rows, dropped = read(write("outbox.json", json.dumps({"orderedItems": items})))
    assert ([row["post_id"] for row in rows], dropped) == (["1"], {"private": 1})


def test_the_posts_time_is_preferred_and_the_choice_is_shown():
    path, flags = SAMPLES / "exports/two-time-columns.csv", {"encoding": "latin-1", "user_column": "name"}
    assert {row["created_at"] for row in read(path, **flags)[0]} == {
        datetime(2015, 10, 26, 12, 40, tzinfo=UTC)
    }
    assert 'created_at is "tweet_created"' in notes(path, **flags)
    rows, dropped = read(SAMPLES / "exports/dlatk-messages.csv", since="2004-07-01")
    assert (len(rows), dropped) == (1, {"outside_period": 1})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((SAMPLES / "exports/zone-name.csv").read_text(), "08:30:00 India Standard Time"),
        ("user,text,date\n" + "a,x,01/02/2024\n" * 3, "01/02/2024.*--date-order"),
        ("user,text,timestamp,created\n" + "a,x,2024-01-01,2020-01-01\n" * 3, '"timestamp", "created"'),
    ],
)
def test_a_doubtful_time_matters_only_to_a_flag_that_needs_it(write, content, message):
    path = write("a.csv", content)
    assert [row["created_at"] for row in read(path)[0]] == [None] * 3
    assert re.search(message, notes(path))
    with pytest.raises(DataError, match=message):
        read(path, since="2000-01-01")


def test_a_post_in_the_column_of_times_is_not_shown(write):
    assert "secret" not in notes(write("a.csv", "user,text,date\na,x,my secret plan for the day\n"))


def test_two_columns_that_are_equal_need_no_flag(write):
    assert texts(read(write("a.csv", "author,username,text\na,a,x\n"))[0]) == [("a", "x")]


def test_each_row_may_be_a_user():
    path = SAMPLES / "exports/one-row-a-user.csv"
    with pytest.raises(DataError, match="--user-column none"):
        read(path)
    flags = {"user_column": "none", "text_column": "posts"}
    assert [row["user_id"] for row in read(path, **flags)[0]] == ["1", "2", "3", "4"]
    labels, _ = local_labels(path, TrainSettings(posts=path, labels=path, out="x", **flags))
    assert labels.table.to_pydict() == {"user_id": ["1", "2", "3", "4"], "type": ["intp", "enfj"] * 2}


def test_text_files_may_be_named_after_their_authors(write, tmp_path):
    write("in/ana.b.txt", "Well, it rained.\r\nSo, we stayed in.\r\n")
    write("in/007.txt", "\ufeffSoup.")
    assert texts(read(tmp_path / "in")[0]) == [
        ("007", "Soup."),
        ("ana.b", "Well, it rained.\nSo, we stayed in."),
    ]
    write("tables/1.txt", "who\twords\nana\tit rained\nbo\tsoup\n")
    with pytest.raises(DataError, match='"who", "words"'):
        read(tmp_path / "tables")
    write("deep/train/ana/1.txt", "Soup.")
    with pytest.raises(DataError, match="several folders deep"):
        read(tmp_path / "deep")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("exports/with-side-files", r'"query", "users_1.json".*/data_\*\.json'),
        ("exports/tweets.js", "X's personal archive"),
    ],
)
def test_advice_fits_the_file(name, message):
    with pytest.raises(DataError, match=message) as error:
        read(SAMPLES / name)
    assert "--user-column" not in str(error.value)


@pytest.mark.parametrize(
    "content",
    [
        '// posts\n[\n {"user": "a", "text": "x"}\n]',
        '```json\n{"user": "a", "text": "x"}\n```',
        '{"user": "a", "text": "x",}\n',
    ],
)
def test_what_is_not_json_is_refused_clearly(write, content):
    with pytest.raises(DataError, match="trailing commas"):
        read(write("a.json", content))


def test_the_encoding_that_failed_is_not_advised(write):
    with pytest.raises(DataError, match=r"0x81.*latin-1") as error:
        read(write("a.csv", b"user,text\na,\x81\n"), encoding="cp1252")
    assert "cp1252" not in str(error.value).replace("CP1252", "")


def test_many_rows_without_a_user_or_text_fail_the_job(write):
    path = write("a.jsonl", [{"user": "a", "text": "x"}] * 30 + [{"user": "a", "words": "x"}] * 10)
    with pytest.raises(DataError, match=r"10 of 40 records lack.*line 31.*--text-column"):
        read(path)
    assert read(path, max_broken=0.3)[1] == {"no_text": 10}


def test_folders_stand_for_columns_in_any_container(write, tmp_path):
    write("in/user_id=a%20b/1.csv", "text\nx\n")
    write("in/user_id=007/1.json", [{"text": "y"}])
    assert texts(read(tmp_path / "in")[0]) == [("007", "y"), ("a b", "x")]


def test_posts_in_a_stata_file(tmp_path):
    pd.DataFrame({"user_id": [7], "text": ["x"]}).to_stata(tmp_path / "a.dta", write_index=False)
    assert texts(read(tmp_path / "a.dta")[0]) == [("7", "x")]
