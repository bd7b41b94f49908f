"""Posts from X's API, v1.1 and v2: single, in pages, streamed, or flattened by twarc and other tools."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from sociolect.inputs.columns import candidates
from sociolect.inputs.ids import optional_id, user_id_text
from sociolect.inputs.markup import unescaped
from sociolect.inputs.platforms.fields import Flag, Id, is_set
from sociolect.inputs.records import UNSURE_ID, Reason, Record, account_notice, withdrawal
from sociolect.inputs.times import moment

TWARC_CSV_COLUMN = "referenced_tweets.retweeted.id"
"""Marks a table from twarc-csv, which writes a line break as a backslash and an n."""

_OWN_FIELDS = {
    *("referenced_tweets", "referenced_posts", "edit_history_tweet_ids", "edit_history_post_ids"),
    *("note_tweet", "note_post", "extended_tweet", "__twarc"),
    *("retweeted_status", "retweeted_status_id", "retweeted_status_id_str", "retweeted_user_id"),
    *("is_retweet", "isRetweet"),
}
_CLOSING = ("user_delete", "user_suspend", "user_protect")
_REOPENING = ("user_undelete", "user_unsuspend", "user_unprotect")


class _Part(Struct):
    """A user, a reference to another post, a long text, or the post in a notice of deletion."""

    id: Id = None
    id_str: Id = None
    user_id: Id = None
    user_id_str: Id = None
    author_id: Id = None
    username: Id = None
    screen_name: Id = None
    type: str | None = None
    text: str | None = None
    full_text: str | None = None


class _Notice(Struct):
    status: _Part | None = None
    tweet: _Part | None = None
    post: _Part | None = None
    user: _Part | None = None
    event_at: Any = None


class _Includes(Struct):
    users: list[_Part] | None = None


class _Edits(Struct):
    edit_tweet_ids: list[Id] | None = None


_NOTHING = _Part()


class Twitter(Struct):
    id: Id = None
    text: str | None = None
    lang: str | None = None
    created_at: Any = None
    # v1.1
    id_str: Id = None
    user: _Part | Id = None
    full_text: str | None = None
    extended_tweet: _Part | None = None
    retweeted_status: _Part | Flag = None
    in_reply_to_status_id_str: Id = None
    edit_history: _Edits | None = None
    statuses: list[Twitter] | None = None
    # v2, under its first names and its present ones
    author_id: Id = None
    author: _Part | Id = None
    conversation_id: Id = None
    note_tweet: _Part | None = None
    note_post: _Part | None = None
    referenced_tweets: list[_Part] | dict[str, _Part] | None = None
    referenced_posts: list[_Part] | dict[str, _Part] | None = None
    edit_history_tweet_ids: list[Id] | Id = None
    edit_history_post_ids: list[Id] | Id = None
    data: list[Twitter] | Twitter | None = None
    includes: _Includes | None = None
    # Compliance streams
    delete: _Notice | None = None
    user_delete: _Notice | None = None
    user_suspend: _Notice | None = None
    user_protect: _Notice | None = None
    user_undelete: _Notice | None = None
    user_unsuspend: _Notice | None = None
    user_unprotect: _Notice | None = None
    # Tables that other tools have flattened
    is_retweet: Flag = None
    isRetweet: Flag = None
    retweeted_user_id: Flag = None
    retweeted_status_id: Flag = None
    retweeted_status_id_str: Flag = None

    @staticmethod
    def recognises(fields: dict[str, Any]) -> bool:
        inner = fields.get("data", fields.get("statuses"))
        tweet = inner[0] if isinstance(inner, list) and inner else inner or fields
        if not isinstance(tweet, dict):
            return False
        if any(isinstance(tweet.get(name), dict) for name in ("delete", *_CLOSING, *_REOPENING)):
            return True
        if tweet.keys().isdisjoint(("text", "full_text")):
            return False
        user = tweet.get("user")
        if ("user" in tweet and "id_str" in tweet) or (
            type(user) is dict and user.keys() & {"id_str", "screen_name"}
        ):
            return True
        if tweet.keys() & _OWN_FIELDS:
            return bool(candidates(list(tweet), "user_id"))
        # A plain table can have an id, an author_id and a text too, but not ids as long as a tweet's.
        is_long = len(str(tweet.get("id"))) > 15 and str(tweet["id"]).isdigit()
        is_v2 = tweet is not fields or is_long or "public_metrics" in tweet or "conversation_id" in tweet
        return is_v2 and "id" in tweet and ("author_id" in tweet or isinstance(tweet.get("author"), dict))

    def records(self) -> Sequence[Record]:
        """The posts in a page's `includes` are other people's or repeats, so they are not read."""
        users = self.includes.users if self.includes else None
        handles = {optional_id(user.id): user.username for user in users or ()}
        inner = self.data or self.statuses or self
        return [tweet._record(handles) for tweet in (inner if isinstance(inner, list) else [inner])]

    def _record(self, handles: Mapping[str | None, Id]) -> Record:
        longer = self.extended_tweet or self.note_tweet or self.note_post or _NOTHING
        text = longer.full_text or longer.text or self.full_text or self.text
        if not text:
            return self._notice()
        if text.startswith("RT @") or self._refers_to_original():
            return Record(reason=Reason.REPOST)
        named = self.user or self.author
        user = named if isinstance(named, _Part) else _Part(id=named)
        user_id = user_id_text(self.author_id or user.id_str or user.id or user.screen_name or user.username)
        post_id = optional_id(self.id_str) or optional_id(self.id)
        version = None if user_id else UNSURE_ID  # Somebody's own table, whose id may count rows.
        # Each edit gets a new id, so all go by the first.
        if post_id in (history := self._history()):
            post_id, version = history[0], history.index(post_id)
        thread_id = optional_id(self.conversation_id or self.in_reply_to_status_id_str) or post_id
        handle = optional_id(user.screen_name or user.username or handles.get(user_id))
        time = moment(self.created_at)
        return Record(user_id, post_id, thread_id, self.lang, time, unescaped(text), version, handle)

    def _refers_to_original(self) -> bool:
        others = self.referenced_tweets or self.referenced_posts or []
        kinds = others if isinstance(others, dict) else [other.type for other in others]
        flags = (self.retweeted_status, self.is_retweet, self.isRetweet, self.retweeted_user_id)
        ids = (self.retweeted_status_id, self.retweeted_status_id_str)
        return "retweeted" in kinds or "reposted" in kinds or any(map(is_set, flags + ids))

    def _history(self) -> list[str | None]:
        ids = self.edit_history_tweet_ids or self.edit_history_post_ids
        ids = self.edit_history.edit_tweet_ids if self.edit_history else ids
        return list(map(optional_id, ids)) if isinstance(ids, list) and len(ids) > 1 else []

    def _notice(self) -> Record:
        if self.delete and (gone := self.delete.status or self.delete.tweet or self.delete.post):
            user_id = user_id_text(gone.user_id_str or gone.user_id or gone.author_id)
            return withdrawal(user_id, optional_id(gone.id_str or gone.id))
        for name in (*_CLOSING, *_REOPENING):
            if (notice := getattr(self, name)) and notice.user:
                return account_notice(user_id_text(notice.user.id), moment(notice.event_at), name in _CLOSING)
        return Record(reason=Reason.NO_TEXT if self.id or self.id_str else Reason.NOT_A_POST)
