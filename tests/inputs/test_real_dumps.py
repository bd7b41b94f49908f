"""Real dumps, against counts that the standard library makes independently."""

import bz2
import json
from collections import Counter
from xml.etree import ElementTree

import pytest

from tests.inputs.reading import is_post, records


def lines(path):
    content = bz2.decompress(path.read_bytes()) if path.suffix == ".bz2" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines() if line.endswith(b"}")]


def own_reddit(post):
    text = post.get("title") or post["body"]
    said = [line for line in text.splitlines() if line.strip() and not line.startswith(("&gt;", ">"))]
    gone = post["author"] in ("[deleted]", "AutoModerator") or text in ("[deleted]", "[removed]")
    gone = gone or post.get("selftext") == "[deleted]" or post.get("_meta", {}).get("was_deleted_later")
    return said and not gone and "crosspost_parent" not in post and post["author"]


def own_v1(tweet):
    return "retweeted_status" not in tweet and tweet["user"]["id_str"]


def own_v2(tweet):
    return (
        all(other["type"] != "retweeted" for other in tweet.get("referenced_tweets", ()))
        and tweet["author_id"]
    )


def own_status(status):
    return status["content"] and not status["reblog"] and status["account"]["username"]


@pytest.mark.parametrize(
    ("name", "author", "broken"),
    [
        ("reddit/RC_2006-01.bz2", own_reddit, 0),
        ("reddit/RC_2006-01.zst", own_reddit, 0),
        ("reddit/submissions.json", own_reddit, 0),
        ("twitter-v1/tweets.json", own_v1, 0),
        ("twitter-v2/flat.jsonl", own_v2, 0),
        ("twitter-v2/pages.jsonl", own_v2, 0),
        ("twitter-v2/stream-with-broken-line.jsonl", own_v2, 1),
        ("mastodon/statuses.json", own_status, 0),
    ],
)
def test_each_author_has_the_right_number_of_posts(corpora, name, author, broken):
    values = [value.get("data", value) for value in lines(corpora / "formats" / name.replace(".zst", ".bz2"))]
    expected = [post for value in values for post in (value if isinstance(value, list) else [value])]
    found = records((corpora / "formats" / name).read_bytes(), name)
    kept = [record for record in found if is_post(record)]
    assert len(found) == len(expected) + broken
    assert Counter(r.user_id.partition("@")[0] for r in kept) == Counter(filter(None, map(author, expected)))
    assert all(r.created_at and r.post_id and r.thread_id for r in kept)


def test_long_tweets_are_whole(corpora):
    path = corpora / "formats/twitter-v1/tweets.json"
    lengths = {record.post_id: len(record.text or "") for record in records(path.read_bytes())}
    cut = [tweet for tweet in lines(path) if tweet["truncated"]]
    assert [lengths[tweet["id_str"]] for tweet in cut] == [
        len(tweet["extended_tweet"]["full_text"].replace("&amp;", "&")) for tweet in cut
    ]


def test_pan_2017(corpora):
    paths = list((corpora / "formats/pan17-xml").glob("*.xml"))
    found = Counter(
        r.user_id for path in paths for r in records(path.read_bytes(), str(path)) if not r.reason
    )
    assert found == {path.stem: len(list(ElementTree.parse(path).iter("document"))) for path in paths}
