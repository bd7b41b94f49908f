"""Statuses from Mastodon's API, and the activities in an account's outbox."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from sociolect.inputs.ids import optional_id
from sociolect.inputs.markup import from_html
from sociolect.inputs.platforms.fields import Id, is_set, last_segment
from sociolect.inputs.records import Reason, Record, as_version, withdrawal
from sociolect.inputs.times import moment

Audience = list[str] | str | None
_OPEN = ("public", "unlisted")


class _Account(Struct):
    acct: str | int
    url: str | None = None

    @property
    def address(self) -> str:
        """name@server, by the profile's address: `acct` differs with the server that was asked."""
        server = _server(self.url or "")
        return f"{str(self.acct).partition('@')[0]}@{server}" if server else str(self.acct)


class _Note(Struct, rename="camel"):
    id: str = ""
    content: str | None = None
    summary: str | None = None
    content_map: dict[str, Any] | None = None
    in_reply_to: str | None = None
    published: Any = None
    updated: Any = None
    to: Audience = None
    cc: Audience = None


class Mastodon(Struct):
    id: Id = None
    uri: str | None = None
    account: _Account | str | None = None
    content: str | None = None
    spoiler_text: str | None = None
    visibility: str | None = None
    language: str | None = None
    created_at: Any = None
    edited_at: Any = None
    in_reply_to_id: Id = None
    reblog: Any = None
    # An activity
    type: str | None = None
    actor: str | None = None
    object: _Note | str | None = None
    published: Any = None
    to: Audience = None
    cc: Audience = None

    @staticmethod
    def recognises(fields: dict[str, Any]) -> bool:
        if {"type", "actor", "object"} <= fields.keys():
            return True
        account = fields.get("account")
        has_acct = isinstance(account, dict) and "acct" in account
        return {"content", "account"} <= fields.keys() and (
            has_acct or "reblog" in fields or "visibility" in fields
        )

    def records(self) -> Sequence[Record]:
        return (self._activity(self.actor) if self.actor else self._status(),)

    def _status(self) -> Record:
        if self.account is None:
            return Record(reason=Reason.UNEXPECTED_FIELDS)
        if is_set(self.reblog):
            return Record(reason=Reason.REPOST)
        if self.visibility and self.visibility.strip().lower() not in _OPEN:
            return Record(reason=Reason.PRIVATE)
        user_id = self.account if isinstance(self.account, str) else self.account.address
        # Each server gives a status an id of its own, but all of them keep its address.
        post_id = last_segment(self.uri or "") or optional_id(self.id)
        thread_id, version = optional_id(self.in_reply_to_id or self.id), as_version(moment(self.edited_at))
        record = Record(user_id, post_id, thread_id, self.language, moment(self.created_at), None, version)
        return _with_text(record, self.spoiler_text, self.content)

    def _activity(self, actor: str) -> Record:
        user_id = f"{last_segment(actor).lstrip('@')}@{_server(actor)}"
        note = self.object if isinstance(self.object, _Note) else _Note(self.object or "")
        post_id = last_segment(note.id) or None
        if self.type == "Delete":
            return withdrawal(user_id, post_id)
        if self.type not in ("Create", "Update"):
            return Record(reason=Reason.REPOST if self.type == "Announce" else Reason.NOT_A_POST)
        audiences = [each for each in (self.to, self.cc, note.to, note.cc) if each is not None]
        if audiences and not any(map(_is_public, audiences)):
            return Record(reason=Reason.PRIVATE)
        thread_id, time = (
            last_segment(note.in_reply_to or "") or post_id,
            moment(note.published or self.published),
        )
        lang = next(iter(note.content_map or ()), None)
        record = Record(user_id, post_id, thread_id, lang, time, None, as_version(moment(note.updated)))
        return _with_text(record, note.summary, note.content)


def _server(address: str) -> str:
    return address.partition("://")[2].partition("/")[0]


def _is_public(audience: list[str] | str) -> bool:
    names = [audience] if isinstance(audience, str) else audience
    return any(
        name in ("https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public") for name in names
    )


def _with_text(record: Record, warning: str | None, content: str | None) -> Record:
    record.text = f"{warning or ''}\n\n{from_html(content or '')}".strip()
    return record if record.text else Record(reason=Reason.NO_OWN_WORDS)
