"""Events from Bluesky's Jetstream."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from sociolect.inputs.records import WITHDRAWAL, Reason, Record, withdrawal
from sociolect.inputs.times import microseconds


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
    text: str
    created_at: str | None = None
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
    operation: str
    collection: str
    rkey: str
    record: Any = None  # Every collection has its own fields.


class Bluesky(Struct):
    did: str
    time_us: int = 0
    commit: _Commit | None = None

    @staticmethod
    def recognises(fields: dict[str, Any]) -> bool:
        return "did" in fields and "time_us" in fields

    def records(self) -> Sequence[Record]:
        commit = self.commit
        if commit and commit.collection == "app.bsky.feed.repost" and commit.operation == "create":
            return (Record(reason=Reason.REPOST),)
        if not commit or commit.collection != "app.bsky.feed.post":
            return (Record(reason=Reason.NOT_A_POST),)
        if commit.operation == "delete":
            return (withdrawal(self.did, commit.rkey),)
        post = msgspec.convert(commit.record, _Post)
        if not post.text.strip():
            return (Record(reason=Reason.NO_OWN_WORDS),)
        # The root's whole address holds a user's id, which may have to be hashed or excluded.
        thread_id = post.reply.root.uri.rpartition("/")[2] if post.reply else commit.rkey
        lang = post.langs[0] if post.langs and len(post.langs) == 1 else None
        version = min(max(self.time_us, 0), WITHDRAWAL - 1)
        time = microseconds(post.created_at)
        return (Record(self.did, commit.rkey, thread_id, lang, time, post.with_whole_links(), version),)
