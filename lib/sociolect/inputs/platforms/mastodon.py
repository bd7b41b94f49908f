"""Statuses from Mastodon's API."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from sociolect.inputs.ids import id_text
from sociolect.inputs.markup import from_html
from sociolect.inputs.records import Reason, Record
from sociolect.inputs.times import microseconds


class _Account(Struct):
    acct: str
    url: str | None = None

    @property
    def address(self) -> str:
        """name@server. A server leaves its own name out, and its numeric ids mean nothing elsewhere."""
        server = (self.url or "").partition("://")[2].partition("/")[0]
        return f"{self.acct}@{server}" if server and "@" not in self.acct else self.acct


class Mastodon(Struct):
    id: str | int
    account: _Account
    content: str | None = None
    spoiler_text: str | None = None
    language: str | None = None
    created_at: str | None = None
    in_reply_to_id: str | int | None = None
    reblog: Any = None

    @staticmethod
    def recognises(fields: dict[str, Any]) -> bool:
        return "content" in fields and isinstance(fields.get("account"), dict) and "acct" in fields["account"]

    def records(self) -> Sequence[Record]:
        if self.reblog:
            return (Record(reason=Reason.REPOST),)
        text = f"{self.spoiler_text or ''}\n\n{from_html(self.content or '')}".strip()
        if not text:
            return (Record(reason=Reason.NO_OWN_WORDS),)
        thread_id = id_text(self.in_reply_to_id or self.id)
        time = microseconds(self.created_at)
        return (Record(self.account.address, id_text(self.id), thread_id, self.language, time, text),)
