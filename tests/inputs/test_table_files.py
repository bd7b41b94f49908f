"""CSV, JSON and workbooks of posts, as people and programs save them."""

import csv
import io
import json
from itertools import pairwise

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect.errors import DataError
from sociolect.inputs import posts as posts_module
from sociolect.inputs.records import MAX_RECORD_BYTES
from tests.inputs.reading import FIVE_POSTS, SAMPLES, as_bytes, posts, reasons, records

TWO = [("ana", 'say "hi", bo'), ("007", "café")]
ROWS = [{"user_id": user, "text": text} for user, text in TWO]
TEXTS = st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip)


@pytest.mark.parametrize(
    "name", ["array.json", "clean.csv", "clean.jsonl", "excel-semicolons.csv", "title-above-header.tsv"]
)
def test_samples_hold_the_same_five_posts(name):
    found = records((SAMPLES / "posts" / name).read_bytes(), name)
    assert sorted((r.user_id, r.post_id, r.text) for r in found) == sorted(FIVE_POSTS)


@pytest.mark.parametrize(
    "content",
    [
        'user_id|text\rana|"say ""hi"", bo"\r007|café\r',
        'sep=;\r\nAuthor;Body\r\nana;"say ""hi"", bo"\r\n007;café\r\n;\r\n\x1a',
        'Author,Jo\nExported,today\n\n,User Name,Tweet\n0,ana,"say ""hi"", bo"\n1,007,café',
        'user_id, text\nana, "say ""hi"", bo"\n007, café\n',
        'user_id,text\nana,"say \\"hi\\", bo"\n007,café\n',
        'user_id,text,,\nana,"say ""hi"", bo",,\nuser_id,text,,\n007,café\n',
        '```csv\nuser_id,text\nana,"say ""hi"", bo"\n007,café\n```\n',
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
        json.dumps(ROWS),
        json.dumps({"count": 2, "posts": ROWS}),
        json.dumps({"count": 2, "posts": ROWS}, indent=1),
        pd.DataFrame(ROWS).to_json(),
        [{"user_id": "ana", "text": TWO[0][1], "score": float("nan")}, {"Body": "café", "Author": "007"}],
    ],
)
def test_other_ways_to_save_a_table(content):
    assert posts(content) == TWO


def test_a_tab_separated_file_need_not_quote():
    content = 'user\ttext\nana\t"Hi" she said\nbo\t"unclosed\ncy\tplain\n'
    assert posts(content) == [("ana", '"Hi" she said'), ("bo", '"unclosed'), ("cy", "plain")]


def test_a_workbook_is_read_from_the_sheet_that_has_posts():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in [("Export",), ("user", "text"), *TWO]:
        sheet.append(row)
    book.save(file := io.BytesIO())
    assert posts(file.getvalue()) == TWO


@given(st.lists(TEXTS, min_size=1, max_size=6), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]))
def test_any_text_survives_csv_and_json(texts, separator, ending):
    expected = [(f"u{n}", text) for n, text in enumerate(texts)]
    writer = csv.writer(
        file := io.StringIO(), delimiter=separator, lineterminator=ending, quoting=csv.QUOTE_ALL
    )
    writer.writerows([("user_id", "text"), *expected])
    objects = [{"user_id": user, "text": text} for user, text in expected]
    assert (
        posts(file.getvalue(), "a.csv") == posts(objects) == posts(json.dumps(objects, indent=1)) == expected
    )


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.sets(st.integers(1, 500)), st.integers(1, 64))
def test_spans_of_a_file_hold_each_line_once(lengths, cuts, block):
    content = as_bytes([{"user_id": f"u{n}", "text": "x" * length} for n, length in enumerate(lengths)])
    edges = sorted({0, len(content), *(cut for cut in cuts if cut < len(content))})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(posts_module, "BLOCK_BYTES", block)
        found = [r.user_id for a, b in pairwise(edges) for r in records(content, span=range(a, b))]
    assert found == [f"u{n}" for n in range(len(lengths))]


def test_an_array_longer_than_the_head_is_streamed():
    rows = [{"user_id": f"u{n}", "text": "é" * 500} for n in range(3000)]
    assert posts(json.dumps(rows, ensure_ascii=False)) == [(row["user_id"], row["text"]) for row in rows]


def test_ids_keep_every_digit():
    rows = [{"user_id": user, "text": "x"} for user in (2**70 + 1, 12.0, " 007 ")]
    assert [user for user, _ in posts(rows)] == [str(2**70 + 1), "12", "007"]


def test_rounded_ids_are_refused_for_users_and_ignored_for_posts():
    with pytest.raises(DataError, match="rounded"):
        records("user_id,text\n1.29403E+18,x\n")
    assert [r.post_id for r in records("user_id,id,text\na,1.29403E+18,x\na,NA,y\n")] == [None, None]


def test_ambiguous_and_missing_columns_are_listed():
    content = "author,username,body,words\na,b,c,d\n"
    with pytest.raises(DataError, match=r'"author", "username".*--user-column'):
        records(content)
    assert posts(content, columns={"user_id": "UserName", "text": "words"}) == [("b", "d")]
    with pytest.raises(DataError, match=r'"who", "text".*--user-column'):
        records([{"who": "a", "text": "b"}])
    assert posts([{"by": {"id": 1}, "text": "b"}], columns={"user_id": "by.id"}) == [("1", "b")]


def test_an_error_does_not_quote_a_post_that_stands_where_the_header_should():
    with pytest.raises(DataError, match="needs a header") as error:
        records("ana,my secret plan for today\nbo,another\n")
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("text", ["user_id,text\nana,café\n", '{"user_id": "ana", "text": "café"}\n'])
def test_another_encoding_needs_the_flag(text, encoding):
    with pytest.raises(DataError, match="--encoding"):
        records(text.encode(encoding))
    assert posts(text.encode(encoding), encoding=encoding) == [("ana", "café")]


def test_a_bad_byte_far_into_a_table_is_noticed():
    with pytest.raises(DataError, match="--encoding"):
        records(b"user_id,text\n" + (b"ana," + b"x" * 999 + b"\n") * 2500 + b"bo,caf\xe9\n")


def test_broken_rows_are_told_with_their_lines():
    content = 'user_id,text,date\na,one,\nb,two,,x\n,three,\nc, ,\nd,four,soon\ne,"open,\nf,swallowed,\n'
    assert [(r.line, r.reason) for r in records(content)] == [
        (2, None),
        (3, "wrong_number_of_cells"),
        (4, "no_user_id"),
        (5, "no_text"),
        (6, None),
        (7, "malformed"),
        (8, "malformed"),
    ]


def test_records_past_the_limits_do_not_spoil_their_neighbours():
    good = json.dumps(ROWS[0])
    deep = '{"user_id": "a", "text": "b", "x": ' + "[" * 10**5 + "]" * 10**5 + "}"
    large = json.dumps({"user_id": "a", "text": "x" * MAX_RECORD_BYTES})
    found = reasons("\n".join([good, deep, large, good[:-5], "17", good]))
    assert found == {"kept": 2, "too_deep": 1, "too_large": 1, "malformed": 1, "unexpected_fields": 1}


def test_a_file_that_cannot_be_parsed_is_not_taken_for_an_empty_one():
    with pytest.raises(DataError, match="needs a header"):
        records('"unclosed,text\nana,x\n', "a.csv")


def test_a_line_of_csv_past_the_limit_is_not_read_as_two():
    with pytest.raises(DataError, match="32 MiB"):
        records("user,text\na," + "x" * MAX_RECORD_BYTES + ",y\n")


def test_a_truncated_array_is_an_error():
    for cut in (1, 10):
        with pytest.raises(DataError, match="truncated"):
            records(json.dumps(ROWS)[:-cut], "posts.json")
