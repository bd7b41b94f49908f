"""Reddit comments and submissions, as in the dumps of Pushshift and Arctic Shift."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from sociolect.inputs.markup import from_markdown, unescaped
from sociolect.inputs.records import Reason, Record
from sociolect.inputs.times import microseconds

DROPPED_AUTHORS = {"[deleted]": Reason.DELETED_USER, "AutoModerator": Reason.BOT}
DELETED_TEXTS = frozenset({"[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]"})


class Reddit(Struct, gc=False):
    author: str | None = None
    id: str | int | None = None
    created_utc: int | float | str | None = None
    body: str | None = None
    link_id: str | None = None
    title: str | None = None
    selftext: str | None = None
    crosspost_parent: str | None = None

    @staticmethod
    def recognises(fields: dict[str, Any]) -> bool:
        return (
            "author" in fields
            and not fields.keys().isdisjoint(("created_utc", "subreddit", "link_id"))
            and not fields.keys().isdisjoint(("body", "selftext", "title"))
            and fields.keys().isdisjoint(("text", "content"))
        )

    def records(self) -> Sequence[Record]:
        """Ids get Reddit's own prefixes, since a comment and a submission can have the same one."""
        if self.author in DROPPED_AUTHORS:
            return (Record(reason=DROPPED_AUTHORS[self.author]),)
        if self.body in DELETED_TEXTS or self.title in DELETED_TEXTS:
            return (Record(reason=Reason.DELETED_POST),)
        if self.crosspost_parent:
            return (Record(reason=Reason.REPOST),)
        if self.body is not None:
            post_id = None if self.id is None else f"t1_{self.id}"
            thread_id, text = self.link_id, from_markdown(self.body)
        elif self.title is not None or self.selftext is not None:
            post_id = thread_id = None if self.id is None else f"t3_{self.id}"
            body = "" if self.selftext in DELETED_TEXTS else from_markdown(self.selftext or "")
            text = f"{unescaped(self.title or '')}\n\n{body}".strip()
        else:
            return (Record(reason=Reason.UNEXPECTED_FIELDS),)
        if not text:
            return (Record(reason=Reason.NO_OWN_WORDS),)
        time = self.created_utc
        moment = time * 10**6 if type(time) is int and 0 <= time < 10**10 else microseconds(time)
        return (Record(self.author, post_id, thread_id, None, moment, text),)
