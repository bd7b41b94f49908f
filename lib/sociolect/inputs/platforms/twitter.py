"""Tweets from the Twitter API, v1.1 and v2: single, in pages, streamed, or flattened by twarc."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from sociolect.inputs.ids import id_text
from sociolect.inputs.markup import unescaped
from sociolect.inputs.records import Reason, Record, withdrawal
from sociolect.inputs.times import microseconds

Id = str | int | None
_V2_ONLY = ("edit_history_tweet_ids", "referenced_tweets", "public_metrics", "conversation_id", "__twarc")


class _Part(Struct):
    """A user, a reference to another tweet, a long text, or the tweet in a notice of deletion."""

    id: Id = None
    id_str: str | None = None
    user_id: Id = None
    user_id_str: str | None = None
    type: str | None = None
    text: str | None = None
    full_text: str | None = None


class _Deletion(Struct):
    status: _Part | None = None


class Twitter(Struct):
    id: Id = None
    text: str | None = None
    lang: str | None = None
    created_at: str | None = None
    # v1.1
    id_str: str | None = None
    user: _Part | None = None
    full_text: str | None = None
    extended_tweet: _Part | None = None
    retweeted_status: _Part | None = None
    in_reply_to_status_id_str: str | None = None
    delete: _Deletion | None = None
    statuses: "list[Twitter] | None" = None
    # v2
    author_id: Id = None
    author: _Part | None = None
    conversation_id: Id = None
    note_tweet: _Part | None = None
    referenced_tweets: list[_Part] | None = None
    data: "list[Twitter] | Twitter | None" = None

    @staticmethod
    def recognises(fields: dict[str, Any]) -> bool:
        inner = fields.get("data", fields.get("statuses"))
        tweet = inner[0] if isinstance(inner, list) and inner else inner or fields
        if not isinstance(tweet, dict) or tweet.keys().isdisjoint(("text", "full_text")):
            return False
        if isinstance(tweet.get("user"), dict):
            return "id_str" in tweet or not tweet["user"].keys().isdisjoint(("id_str", "screen_name"))
        # A plain table can have an id, an author_id and a text too, but not ids as long as a tweet's.
        is_v2 = tweet is not fields or len(str(tweet.get("id"))) > 15 or not tweet.keys().isdisjoint(_V2_ONLY)
        return is_v2 and "id" in tweet and ("author_id" in tweet or isinstance(tweet.get("author"), dict))

    def records(self) -> Sequence[Record]:
        """A page's `includes` are other people's tweets or repeats, so they are not read."""
        if inner := self.data or self.statuses:
            return [tweet._record() for tweet in (inner if isinstance(inner, list) else [inner])]
        return (self._record(),)

    def _record(self) -> Record:
        if self.delete and (gone := self.delete.status):
            return withdrawal(str(gone.user_id_str or gone.user_id), str(gone.id_str or gone.id))
        longer = self.extended_tweet or self.note_tweet or _Part()
        text = longer.full_text or longer.text or self.full_text or self.text
        if text is None:
            return Record(reason=Reason.NOT_A_POST)
        retweets = any(other.type == "retweeted" for other in self.referenced_tweets or ())
        if retweets or self.retweeted_status or text.startswith("RT @"):
            return Record(reason=Reason.REPOST)
        user = self.user or self.author or _Part()
        post_id = id_text(self.id_str or self.id)
        return Record(
            id_text(self.author_id or user.id_str or user.id),
            post_id,
            id_text(self.conversation_id or self.in_reply_to_status_id_str) or post_id,
            self.lang,
            microseconds(self.created_at),
            unescaped(text),
        )
