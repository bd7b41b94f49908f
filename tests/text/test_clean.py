import re

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect.text.clean import clean_texts

NAME = r"[A-Za-z0-9_]"
REST = r"[^\x00- \xa0\u3000-\U0010ffff]*"
HANDLE = rf"{NAME}(?:{NAME}|[-.@](?={NAME}))*"
PLACEHOLDERS = re.compile(
    rf"(?P<link>(?i:https?://)(?=[\s\S]){REST}|(?<!{NAME})(?i:www\.){NAME}{REST})"
    rf"|(?<![A-Za-z0-9_/])(?:@{HANDLE}|/?u/(?P<name>{HANDLE}))",
    re.ASCII,
)


def reference(text):
    """What the kernel computes, for a text without entities."""

    def placeholder(match):
        return "http" if match["link"] else match[0] if len(match["name"] or "...") < 3 else "@user"

    spaced = re.sub(
        r"[\x00- \xa0\u3000]+",
        lambda gap: "\n" if "\n" in gap[0] else " ",
        PLACEHOLDERS.sub(placeholder, text),
    )
    return spaced.strip(" \n")


def clean(*texts):
    return clean_texts(pa.array(texts, pa.string())).to_pylist()


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("  see https://t.co/x1 \t now\t\t", "see http now"),
        ("hi @ana_1, @bo.bsky.social and @cy@host.org.", "hi @user, @user and @user."),
        ("thanks /u/some-one and u/other, w/ u/", "thanks @user and @user, w/ u/"),
        ("ana@example.org awww.so", "ana@example.org awww.so"),
        ("a &amp; b &amp;amp; c &lt;3 &#233; &#x1F600;", "a & b & c <3 é 😀"),
        ("R&D; x&notes; 5 &gt 4", "R&D; x&notes; 5 &gt 4"),
        ("one\r\n\r\ntwo", "one\ntwo"),
        ("看这个http://t.cn/abc，今天\u3000a&nbsp;b", "看这个http，今天 a b"),
        (None, ""),
    ],
)
def test_worked_examples(text, cleaned):
    assert clean(text) == [cleaned]


PIECES = st.sampled_from(
    [
        "http://",
        "HTTPS://",
        "www.",
        "@",
        "/u/",
        "u/",
        "abc",
        "é",
        "😀",
        "\xa0",
        "\u3000",
        " ",
        "\n",
        ".",
        "-",
        "/",
    ]
)


@given(st.lists(st.lists(PIECES, max_size=8).map("".join), max_size=5))
def test_kernel_matches_reference(texts):
    assert clean(*texts) == [reference(text) for text in texts]


def test_a_slice_of_an_array_is_read_from_its_offset():
    assert clean_texts(pa.array(["@a", "b &amp; c", "d"]).slice(1, 1)).to_pylist() == ["b & c"]
