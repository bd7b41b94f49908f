"""Platforms' records, archives and PAN's XML."""

import bz2
import gzip
import html
import lzma
from compression import zstd

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect.errors import DataError
from sociolect.inputs.markup import from_html, from_markdown
from tests.inputs.reading import SAMPLES, as_bytes, posts, read, reasons, records

COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress]


def comment(body, **fields):
    return {"author": "kim", "id": "a", "created_utc": 1600000000, "link_id": "t3_z", "body": body} | fields


def tweet_v1(text, **fields):
    return {"id_str": "1", "user": {"id_str": "7"}, "text": text} | fields


def tweet_v2(text, **fields):
    return {"id": "1", "author_id": "7", "conversation_id": "9", "text": text} | fields


def status(content, **fields):
    return {
        "id": "1",
        "account": {"acct": "kim", "url": "https://a.example/@kim"},
        "content": content,
    } | fields


def event(operation, **record):
    commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": "p", "record": record}
    return {"did": "did:plc:a", "time_us": 1, "kind": "commit", "commit": commit}


def test_the_reddit_sample():
    rows, dropped = read(SAMPLES / "dumps/reddit.zst")
    assert [(row["user_id"], row["text"], row["created_at"].timestamp()) for row in rows] == [
        ("kim", "mine & only mine", 1_600_000_000),
        ("lee", "cut emoji \ufffd", 1_600_000_004),
    ]
    assert dropped == {"deleted_user": 1, "deleted_post": 1, "bot": 1}


def test_the_same_words_come_alike_from_every_platform():
    words = "fish & chips <3 at 5 > 4\n\nit's 2*3, snake_case_name"
    escaped = html.escape(words, quote=False)
    sources = [
        [comment("&gt; not mine\n\n" + escaped.replace("chips", "**chips**"))],
        [tweet_v1("fish…", truncated=True, extended_tweet={"full_text": escaped})],
        [
            {
                "data": [tweet_v2("fish…", note_tweet={"text": escaped})],
                "includes": {"tweets": [tweet_v2("no")]},
            }
        ],
        [
            status(
                "<blockquote>not mine</blockquote><p>"
                + html.escape(words).replace("\n\n", "</p><p>")
                + "</p>"
            )
        ],
        [event("create", text=words)],
        f"<author id='kim'><document><![CDATA[{escaped}\t\t]]></document></author>",
    ]
    assert [[text for _, text in posts(source)] for source in sources] == [[words]] * len(sources)


def test_entities_are_decoded_once():
    assert posts([comment("&amp;lt; a?b&copy=1"), comment("&amp;#x200B;\n\nx")]) == [
        ("kim", "&lt; a?b&copy=1"),
        ("kim", "x"),
    ]


@pytest.mark.parametrize(
    ("markdown", "words"),
    [
        ("see [this](https://a.example/x_(y)) now", "see this now"),
        ("# Title\n* one\n* two", "Title\none\ntwo"),
        ("***very*** **so *very* much** _so_ ~~not~~ `x`", "very so very much so not x"),
        ("&gt;!spoiler!&lt; a\n&gt; quoted\n&gt;&gt; more\nb", "spoiler a\nb"),
        (r"2 * 3 * 4, f**k, x^2, ^(small) ^_^ \*sigh\* #1", "2 * 3 * 4, f**k, x^2, small ^_^ *sigh* #1"),
    ],
)
def test_markdown(markdown, words):
    assert from_markdown(markdown) == words


def test_a_mastodon_link_mention_and_tag_read_as_they_show():
    markup = (
        '<p class="quote-inline">RE: x</p><p><span><a href="x">@<span>bo</span></a></span> <a href="x">'
        '<span class="invisible">https://</span><span>a.example</span></a><br><a>#<span>tag</span></a></p>'
    )
    assert from_html(markup) == "@bo https://a.example\n#tag"


@given(st.lists(st.sampled_from([*"<>/&;*_[]()^`~\\#!\n\0 a", "<p>", "</div>", "</html>", "<!--", "&#0;"])))
def test_no_markup_makes_a_reader_fail(pieces):
    assert len(records([status("".join(pieces))]) + records([comment("".join(pieces))])) == 2


def test_a_shortened_bluesky_link_is_a_link():
    facet = {"index": {"byteStart": 3, "byteEnd": 18}, "features": [{"uri": "https://a.example/long"}]}
    assert (
        posts([event("create", text="é a.example/lo... ok", facets=[facet])])[0][1]
        == "é https://a.example/long ok"
    )


def test_records_in_an_answer_of_an_api():
    assert posts([{"data": [comment("&gt; no\n\nyes")]}]) == [("kim", "yes")]
    assert posts([[status("<p>a</p>")], [status("b")]]) == [("kim@a.example", "a"), ("kim@a.example", "b")]


def test_reposts_and_notices_are_not_posts():
    retweet = tweet_v2("x", referenced_tweets=[{"type": "retweeted", "id": "2"}])
    quote = tweet_v2("x", referenced_tweets=[{"type": "quoted", "id": "2"}])
    tweets = [retweet, quote, tweet_v1("x", retweeted_status={"id": 2}), tweet_v1("RT @a: x"), {"limit": {}}]
    assert reasons(tweets) == {"repost": 3, "kept": 1, "not_a_post": 1}
    assert reasons([status("", reblog=status("x")), status("")]) == {"repost": 1, "no_own_words": 1}


def test_a_submission_is_its_title_and_text_and_has_its_own_ids():
    submission = {"author": "kim", "id": "a", "subreddit": "x", "title": "Q &amp; A", "selftext": "body"}
    found = records([submission, submission | {"selftext": "[removed]"}, comment("c")])
    assert [(r.post_id, r.thread_id, r.text) for r in found] == [
        ("t3_a", "t3_a", "Q & A\n\nbody"),
        ("t3_a", "t3_a", "Q & A"),
        ("t1_a", "t3_z", "c"),
    ]


def test_ids_of_users_and_threads():
    reply = event("create", text="x", reply={"root": {"uri": "at://did:plc:b/app.bsky.feed.post/r"}})
    found = [records([one])[0] for one in (reply, status("x"), tweet_v2("x"))]
    assert [(r.user_id, r.thread_id) for r in found] == [
        ("did:plc:a", "r"),
        ("kim@a.example", "1"),
        ("7", "9"),
    ]


def test_a_table_is_not_taken_for_a_platform_and_the_flag_decides():
    assert posts([{"id": 1, "author_id": "a", "text": "RT @b &amp;"}]) == [("a", "RT @b &amp;")]
    assert posts([comment("&amp;")], format="json") == [("kim", "&amp;")]
    assert posts([{"author": "kim", "body": "&amp;"}], format="reddit") == [("kim", "&")]


def test_damage_to_one_record_of_a_dump_costs_only_that_record():
    content = as_bytes([comment("a"), comment("BAD"), comment(["x"]), comment("b", created_utc="soon")])
    found = reasons(content.replace(b"BAD", b"\xe9!"))
    assert found == {"kept": 2, "not_utf8": 1, "unexpected_fields": 1}


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_archives_are_told_by_content_and_read_past_their_first_frame(compress):
    assert posts(compress(as_bytes([comment("a")])) + compress(as_bytes([comment("b")]))) == [
        ("kim", "a"),
        ("kim", "b"),
    ]


@pytest.mark.parametrize("compress", COMPRESSORS)
@pytest.mark.parametrize("cut", [1, 200])
def test_a_truncated_archive_is_an_error(compress, cut):
    archive = compress(as_bytes([comment(f"{n**5} " * 50) for n in range(3000)]))
    with pytest.raises(DataError, match="dump is truncated"):
        records(archive[:-cut], "dump")


def test_an_author_is_named_by_the_file_if_not_in_it():
    xml = '<?xml version="1.0" encoding="latin1"?><author lang="es"><document>día</document></author>'
    assert [(r.user_id, r.lang, r.text) for r in records(xml.encode("latin1"), "x/ana.xml")] == [
        ("ana", "es", "día")
    ]


def test_xml_entities_are_neither_fetched_nor_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for entities in (f'<!ENTITY e9 SYSTEM "file://{secret}">', f'<!ENTITY e0 "ha">{laughs}'):
        found = records(f"<!DOCTYPE author [{entities}]><author><document>&e9;</document></author>", "a.xml")
        assert [(r.text, r.reason in ("xml_entities", "malformed")) for r in found] == [(None, True)]


def test_a_broken_xml_file_weighs_as_many_records_as_it_held():
    assert reasons("<author><document>a</document><document>b", "a.xml") == {"malformed": 2}
