"""Opt-outs, near misses, and ids that must not be in any output."""

import json

import pandas as pd
import pyarrow.parquet as pq
import pytest

import sociolect
from sociolect.inputs.id_lists import IdList
from sociolect.inputs.local import local_labels, read_local_posts
from sociolect.inputs.spark.labels import say_near_misses
from sociolect.settings.inputs import LabelsOptions, PostsOptions
from tests.inputs.reading import SAMPLES, read, texts

KEY = "a key for the tests only"
USERS = ["Alice", "bob", "007", "carol", "dave", "999"]
OTHERS = ["bobby", "70", "9990", "u"]
LISTED = ["alice", "bob", "7", "@carol", "u/dave", "999.00"]


def test_opt_outs_that_nearly_match_are_honoured_and_counted(ingest, write, tmp_path, capsys):
    posts = write("a.parquet", {"user_id": USERS + OTHERS, "text": ["x"] * 10})
    listed = write("out.txt", "\n".join(["user_id", *LISTED, "nobody"]))
    table, dropped = ingest(posts, exclude_users=listed)
    assert (table["user_id"].to_pylist(), dropped) == (OTHERS, {"excluded_user": 6})
    assert 'found 6 of the 7 ids in --exclude-users; not "nobody"' in capsys.readouterr().err
    assert json.loads((tmp_path / "out/_run.json").read_text())["counts"]["exclude_users"] == {
        "listed": 7,
        "found": 6,
    }
    local = read_local_posts(PostsOptions(posts=posts, exclude_users=write("line.txt", ", ".join(LISTED))))
    assert (local.table["user_id"].to_pylist(), local.notes[-1]) == (
        OTHERS,
        "found 6 of the 6 ids in --exclude-users",
    )


@pytest.mark.parametrize(
    ("listed", "user_id"),
    [
        ("https://www.reddit.com/user/Dave/", "dave"),
        ("https://x.com/carol?s=20", "@Carol"),
        ("https://a.example/@kim", "kim@a.example"),
        ("@ana@example.org", "ana@social.example.org"),
        ("'007", "7"),
        ("ａｎａ\u200b", "ana"),
    ],
)
def test_spellings_of_one_user(listed, user_id):
    assert IdList([listed]).find(user_id) == 0
    assert IdList([listed]).find(f"x{user_id}") is None


def test_a_user_may_opt_out_by_handle():
    assert [
        row["user_id"]
        for row in read_local_posts(
            PostsOptions(posts=SAMPLES / "exports/twarc-csv.csv"), exclude=["@Ana"]
        ).table.to_pylist()
    ] == ["102"]


def test_the_labels_of_those_who_opted_out_are_not_read():
    frame = pd.DataFrame({"user_id": USERS + OTHERS, "y": list("ab") * 5})
    assert local_labels(frame, LabelsOptions(), exclude=LISTED)[0].table["user_id"].to_pylist() == sorted(
        OTHERS
    )


def test_near_misses_between_labels_and_posts_are_named(spark, capsys):
    rows = spark.createDataFrame([(user,) for user in USERS], "user_id string")
    assert say_near_misses(["alice", "7", "nobody"], rows) == 2
    assert '"7" and "007", "alice" and "Alice"' in capsys.readouterr().err


def leaks(folder, user_ids):
    """The ids in any file's name or bytes, or in a Parquet file's decompressed values."""
    found = set()
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        content = str(path.relative_to(folder)).encode() + path.read_bytes()
        if path.suffix == ".parquet":
            content += str(pq.ParquetFile(path).read().to_pylist()).encode()
        found |= {(path.name, user_id) for user_id in user_ids if user_id.encode() in content}
    return found


def test_no_byte_of_any_output_holds_a_raw_id(spark, ingest, write, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SOCIOLECT_ID_KEY", KEY)
    users = ["alice_q", "bob_q", "carol_q", "dave_q", "erin_q", "fay_q"]

    def lines(user):
        post = {"user_id": user, "post_id": f"{user}-1", "thread_id": f"at://{users[0]}/1", "text": "x"}
        return json.dumps(post) + '\n{"text": "anonymous"}\n{"user_id": "' + user + "\n"

    write("alice_q/alice_q.jsonl", lines("alice_q"))
    write("alice_q/bob_q/posts.jsonl", lines("bob_q"))
    write("alice_q/export-carol_q-2024.jsonl", lines("carol_q"))
    write("alice_q/erin_q.jsonl", "")
    write("table/user_id=dave_q/a.parquet", {"text": ["x", ""]})
    flags = {"hash_user_ids": True, "max_broken": 1, "exclude_users": write("fay_q.txt", "fay_q\ncarol_q\n")}
    sociolect.run(posts=tmp_path / "alice_q", encoder="none", out=tmp_path / "out/run", spark=spark, **flags)
    assert ingest(tmp_path / "table", out="out/table", **flags)[1] == {"no_text": 1}
    assert len(pq.read_table(tmp_path / "out/run/posts/_rejected")) == 6
    assert not leaks(tmp_path / "out", users)
    assert "_q" not in capsys.readouterr().err
    assert texts(read(tmp_path / "alice_q", **flags)[0]) == texts(
        pq.read_table(tmp_path / "out/run/posts").to_pylist()
    )
