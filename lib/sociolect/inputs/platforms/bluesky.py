"""Bluesky's posts: Jetstream's events in both their forms, and the answers of its API."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from sociolect.inputs.ids import optional_id
from sociolect.inputs.platforms.fields import Flag, Id, is_set, last_segment
from sociolect.inputs.records import Reason, Record, account_notice, as_version, withdrawal
from sociolect.inputs.times import moment

_STILL_THERE = ("desynchronized", "throttled")  # The account's server is in trouble; nobody withdrew.


class _Reference(Struct):
    uri: str


class _Reply(Struct):
    root: _Reference


class _Span(Struct, rename="camel"):
    byte_start: int
    byte_end: int


class _Facet(Struct):
    index: _Span
    features: list[dict[str, Any]]


class _Post(Struct, rename="camel"):
    text: str = ""
    created_at: Any = None
    langs: list[str] | None = None
    reply: _Reply | None = None
    facets: list[_Facet] | None = None

    def with_whole_links(self) -> str:
        """The app shows a link as a.example/lo..., which would pass for words."""
        text = self.text.encode()
        for facet in sorted(self.facets or (), key=lambda facet: -facet.index.byte_start):
            start, end = facet.index.byte_start, facet.index.byte_end
            shown = text[start:end].removesuffix(b"...")
            for link in (str(feature.get("uri", "")).encode() for feature in facet.features[:1]):
                if b"." in shown and link.partition(b"://")[2].startswith((shown, b"www." + shown)):
                    text = text[:start] + link + text[end:]
        return text.decode(errors="replace")


class _Commit(Struct):
    operation: str | None = None
    collection: str | None = None
    rkey: Id = None
    record: Any = None  # Every collection has its own fields.


class _Account(Struct):
    did: str | None = None
    handle: str | None = None
    active: Flag = True
    status: str | None = None


class Bluesky(_Commit):
    """Jetstream's first form has a `commit`. Its present one has a `payload`, with the commit's fields."""

    did: str | None = None
    time_us: Any = None
    time: Any = None
    commit: _Commit | None = None
    account: _Account | None = None
    payload: Bluesky | None = None
    # A feed's item, a view of a post, or a record listed from a repository.
    post: Bluesky | None = None
    reason: Any = None
    uri: str | None = None
    author: _Account | None = None
    value: Any = None

    @staticmethod
    def recognises(fields: dict[str, Any]) -> bool:
        if "text" in fields:  # Somebody has already made a table of it.
            return False
        inner = fields.get("payload", fields.get("post"))
        names = inner.keys() if isinstance(inner, dict) else fields.keys()
        is_event = "did" in names and ("time_us" in names or "rkey" in names or {"seq", "time"} <= names)
        return is_event or {"uri", "record"} <= names or {"uri", "cid", "value"} <= names

    def records(self) -> Sequence[Record]:
        if isinstance(self.reason, dict) and ("by" in self.reason or "Repost" in str(self.reason)):
            return (Record(reason=Reason.REPOST),)
        inner = self.payload or self.post or self
        return (inner._viewed(inner.uri) if inner.uri and not inner.operation else inner._event(),)

    def _viewed(self, uri: str) -> Record:
        *_, did, collection, key = ["", "", *uri.split("/")]
        author = self.author or _Account()
        record = _committed(
            author.did or did, _Commit("create", collection, key, self.record or self.value), 0
        )
        record.handle = author.handle
        return record

    def _event(self) -> Record:
        time = self.time_us if type(self.time_us) is int else _event_time(self.time_us, self.time)
        if self.account:
            is_gone = not is_set(self.account.active) and self.account.status not in _STILL_THERE
            return account_notice(self.did, time, is_gone)
        return _committed(self.did, self.commit or self, as_version(time))


def _event_time(count: Any, time: Any) -> int | str | None:
    return int(float(count)) if count is not None else moment(time)


def _committed(did: str | None, commit: _Commit, version: int) -> Record:
    if commit.collection == "app.bsky.feed.repost" and commit.operation == "create":
        return Record(reason=Reason.REPOST)
    if commit.collection != "app.bsky.feed.post":
        return Record(reason=Reason.NOT_A_POST)
    key = optional_id(commit.rkey)
    if commit.operation == "delete":
        return withdrawal(did, key)
    post = msgspec.convert(commit.record, _Post)
    if not post.text.strip():
        return Record(reason=Reason.NO_OWN_WORDS)
    thread_id = last_segment(post.reply.root.uri) if post.reply else key
    lang = post.langs[0] if post.langs and len(post.langs) == 1 else None
    return Record(did, key, thread_id, lang, moment(post.created_at), post.with_whole_links(), version)
