"""Lists of user ids that somebody typed, matched generously: opt-outs, and labels that found no posts."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from sociolect.errors import DataError
from sociolect.inputs.columns import listing
from sociolect.inputs.ids import RoundedIdError, hashed_id, id_text, rounded_ids_error, user_id_text
from sociolect.runtime.progress import counted
from sociolect.tables import Labels

_AROUND = " \t\"'`“”‘’<>,;\u200b\u200e\u200f\u202a\u202c\ufeff"
_SITE = r"(?:https?://)?(?:\w+\.)?(?:twitter\.com/|x\.com/|reddit\.com/(?:u|user)/|bsky\.app/profile/)"
_PREFIX = re.compile(rf"^(?:{_SITE}|/?u(?:ser)?/|at://)?@?")
_FEDIVERSE_PROFILE = re.compile(r"https?://([^/]+)/(?:@|users/)([^/@]+)")
_SUBDOMAIN = re.compile(r"(?<=@)[^.]+\.(?=[^.]+\.)")
_SHOWN = 5


def loosely(user_id: str) -> str:
    """An id without what people vary: case, a prefix such as @ or u/, a profile's address, a number's zeros."""
    text = unicodedata.normalize("NFKC", user_id).casefold().strip(_AROUND)
    if "://" in text:
        text = text.partition("?")[0]
    text = _PREFIX.sub("", text).rstrip("/")
    if found := _FEDIVERSE_PROFILE.fullmatch(text):
        return f"{found[2]}@{found[1]}"
    text = id_text(text) or user_id
    return text.lstrip("0") or "0" if text.isdecimal() else text


class IdList:
    """Finds which listed id, if any, a user is. With `key`, a user whose id is hashed already is found too."""

    def __init__(
        self, user_ids: Iterable[object], key: bytes | None = None, headers: Collection[str] = ()
    ) -> None:
        try:
            spellings = sorted({text for user_id in user_ids if (text := user_id_text(user_id))})
        except RoundedIdError as error:
            raise rounded_ids_error("The list of users", str(error)) from None
        self.ids = list({loosely(text): text for text in spellings if text not in headers}.values())
        # A header is not counted, but it is matched: it may be somebody's name after all.
        self._positions = {loosely(text): at for at, text in enumerate([*headers, *self.ids], -len(headers))}
        if key:
            for text in spellings:
                at, bare = self._positions[loosely(text)], _PREFIX.sub("", text)
                self._positions |= {loosely(hashed_id(key, each)): at for each in (text, bare, loosely(text))}

    def find(self, user_id: str | None, handle: str | None = None) -> int | None:
        """The position in `ids`. Mastodon's ana@example.org may live at social.example.org."""
        for name in (user_id, None if handle is None or handle.isdigit() else handle):
            if name:
                loose = loosely(name)
                at = self._positions.get(loose, self._positions.get(_SUBDOMAIN.sub("", loose)))
                if at is not None:
                    return at
        return None

    def report(self, found: Collection[int], may_name_users: bool) -> tuple[int, str]:
        """How many of the ids were `found`, and a line that says so."""
        absent = [user_id for at, user_id in enumerate(self.ids) if at not in found]
        line = (
            f"found {len(self.ids) - len(absent):,} of the {counted(len(self.ids), 'id')} in --exclude-users"
        )
        if absent and may_name_users:
            line += f"; not {listing(absent[:_SHOWN])}{', ...' * (len(absent) > _SHOWN)}"
        return len(self.ids) - len(absent), line


def near_misses(unmatched: Iterable[str], post_user_ids: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs of a label's id that found no posts, and a user of the posts whom it nearly names."""
    listed = IdList(unmatched)
    return sorted((listed.ids[at], user) for user in post_user_ids if (at := listed.find(user)) is not None)


def near_miss_note(pairs: Sequence[tuple[str, str]]) -> str:
    examples = ", ".join(f'"{ours}" and "{theirs}"' for ours, theirs in pairs[:_SHOWN])
    return (
        f"{len({ours for ours, _ in pairs}):,} labelled users were left out, whose ids nearly match the posts' "
        f"({examples}). They differ in letter case, leading zeros or a prefix such as @. Write them alike."
    )


def no_match_error(labels: Labels, sample_of_post_user_ids: Sequence[str]) -> DataError:
    """The error for labels that match no user, with an id from each side and the likely cause."""
    ours, theirs = labels.table["user_id"].to_pylist(), sorted(sample_of_post_user_ids)
    examples = f'labels: "{ours[0]}"' + (f'; posts: "{theirs[0]}"' if theirs else "")

    def are_hashed(user_ids: Sequence[str]) -> bool:
        return all(len(user_id) == 32 and not user_id.strip("0123456789abcdef") for user_id in user_ids)

    if pairs := near_misses(ours, theirs):
        examples = f'labels: "{pairs[0][0]}"; posts: "{pairs[0][1]}"'
        fix = "They differ in letter case, leading zeros or a prefix such as @. Write them alike."
    elif all(user_id.isdigit() and len(user_id) > 15 and user_id.endswith("0") for user_id in ours):
        fix = "A spreadsheet has rounded the ids. Export that column as text."
    elif theirs and are_hashed(theirs) != are_hashed(ours):
        fix = "If one side's ids are hashed, give --hash-user-ids and the same key to every command."
    else:
        fix = "Both must use the same kind of id: see --labels-user-column and --user-column."
    return DataError(
        f"{labels.source}: none of its {len(ours):,} user ids occurs in the posts ({examples}). {fix}"
    )
