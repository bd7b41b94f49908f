"""Reddit comments and submissions, as in the dumps of Pushshift and Arctic Shift."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from sociolect.inputs.columns import candidates
from sociolect.inputs.ids import optional_id, user_id_text
from sociolect.inputs.markup import from_markdown, unescaped
from sociolect.inputs.platforms.fields import Flag, Id, is_set
from sociolect.inputs.records import Reason, Record, as_version, deleted_copy
from sociolect.inputs.times import moment

DROPPED_AUTHORS = {"[deleted]": Reason.DELETED_USER, "AutoModerator": Reason.BOT}
DELETED_TEXTS = frozenset(
    {"[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]", "[ Removed by moderator ]"}
)
_BY_THE_AUTHOR = ("deleted", "author")
_OVERWRITTEN = "mass deleted and anonymized with Redact"  # Ends the random words that this tool leaves.


class _Meta(Struct, gc=False):
    """What Arctic Shift found when it fetched the post a second time."""

    was_deleted_later: Flag = None


class Reddit(Struct, gc=False):
    author: Id = None
    id: Id = None
    created_utc: Any = None
    body: str | None = None
    link_id: Id = None
    title: str | None = None
    selftext: str | None = None
    crosspost_parent: Id = None
    edited: Any = None
    removed_by_category: str | None = None
    meta: _Meta | None = field(default=None, name="_meta")

    @staticmethod
    def recognises(fields: dict[str, Any]) -> bool:
        if "author" not in fields or fields.keys().isdisjoint(
            ("created_utc", "subreddit", "link_id", "selftext")
        ):
            return False
        # A table of comments may have their thread's title, and their text under a name of its own.
        others = [name for name in fields if name not in ("body", "selftext")]
        has_other_text = "comment_body" in fields or bool(candidates(others, "text"))
        return not has_other_text and not fields.keys().isdisjoint(("body", "selftext", "title"))

    def records(self) -> Sequence[Record]:
        """Ids get Reddit's own prefixes, since a comment and a submission can have the same one."""
        user_id, body = user_id_text(self.author), self.body
        if user_id in DROPPED_AUTHORS:
            return (Record(reason=DROPPED_AUTHORS[user_id]),)
        if self.crosspost_parent:
            return (Record(reason=Reason.REPOST),)
        post_id = optional_id(self.id)
        if post_id and "_" not in post_id:
            post_id = ("t1_" if body else "t3_") + post_id
        if body:
            thread_id, text = optional_id(self.link_id), from_markdown(body)
            is_deleted = (body[0] == "[" and body in DELETED_TEXTS) or _OVERWRITTEN in text[-50:]
        elif self.title or self.selftext:
            body = "" if self.selftext in DELETED_TEXTS else from_markdown(self.selftext or "")
            thread_id, text = post_id, f"{unescaped(self.title or '')}\n\n{body}".strip()
            is_deleted = (
                self.title in DELETED_TEXTS
                or self.selftext == "[deleted]"
                or self.removed_by_category in _BY_THE_AUTHOR
                or _OVERWRITTEN in text[-50:]
            )
        else:
            return (Record(user_id),)
        if is_deleted or (self.meta and is_set(self.meta.was_deleted_later)):
            return (deleted_copy(user_id, post_id),)
        if not text:
            return (Record(reason=Reason.NO_OWN_WORDS),)
        time = self.created_utc
        time = time * 10**6 if type(time) is int and 10**8 <= time < 10**10 else moment(time)
        version = as_version(moment(self.edited)) if self.edited and is_set(self.edited) else None
        return (Record(user_id, post_id, thread_id, None, time, text, version),)
