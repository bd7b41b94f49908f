"""How a table is to be read: as a platform's records, or column by column. The same for every container."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sociolect.inputs.columns import (
    FLAGS,
    HANDLE,
    NO_COLUMN,
    REQUIRED,
    candidates,
    find_columns,
    is_unsure_id,
    key,
)
from sociolect.inputs.nesting import field_name, nester
from sociolect.inputs.platforms import PLATFORMS
from sociolect.inputs.records import UNSURE_ID, Reading

SAMPLE_ROWS = 200
_AS_THEY_ARE = ("table", "json")
_WHOLE_TEXTS = ("text", "full_text", "body", "content")


@dataclass(frozen=True)
class FirstRows:
    """A table's column names, and a way to get its first rows, which may cost a job.

    `paths` has the names of nested fields too, as in user.id.
    """

    names: Sequence[str]
    rows: Callable[[], Sequence[Sequence[Any]]]
    paths: Sequence[str] = ()

    def are_equal(self, positions: list[int]) -> bool:
        if max(positions) >= len(self.names) or not self.rows():
            return False
        return all(len({str(row[at]) for at in positions}) == 1 for row in self.rows())


@dataclass(frozen=True)
class Layout:
    """`columns` gives a name for each role that the table has.

    With a `platform`, they only fill in what its rules leave empty, but for the `overriding` roles.
    """

    platform: str | None
    columns: Mapping[str, str]
    overriding: frozenset[str] = frozenset()
    doubts: tuple[str, ...] = ()
    version: int | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        """Lines that tell the user how the table is read."""
        taken = [f'{role} is "{name}"' for role, name in self.columns.items() if role != HANDLE]
        if self.platform:
            taken.insert(0, f"read by the rules for {self.platform}")
        elif "user_id" not in self.columns:
            taken.insert(0, "each row is a user")
        return ", ".join(taken), *self.doubts

    def used(self, names: Iterable[str]) -> list[str]:
        """Those of a table's columns that are read."""
        roots = {name.partition(".")[0] for name in self.columns.values() if name not in names}
        own = PLATFORMS[self.platform].__struct_encode_fields__ if self.platform else ()
        wanted = {*self.columns.values(), *roots}
        return [name for name in names if name in wanted or _root(name) in own]


def platform_of(values: Iterable[Any], reading: Reading) -> str | None:
    """The platform that the user has named, or else the one whose records most of `values` are."""
    if reading.format in (*PLATFORMS, *_AS_THEY_ARE):
        return reading.format if reading.format in PLATFORMS else None
    objects = [fields for fields in values if isinstance(fields, dict)]
    votes = Counter(name for fields in objects for name in PLATFORMS if PLATFORMS[name].recognises(fields))
    return votes.most_common(1)[0][0] if votes else None


def has_rows_for_users(reading: Reading) -> bool:
    return reading.columns.get("user_id") == NO_COLUMN


def has_required_columns(reading: Reading, names: Sequence[str]) -> bool:
    roles = ("text",) if has_rows_for_users(reading) else REQUIRED
    return all(candidates(names, role, reading.columns.get(role)) for role in roles)


def is_posts_header(reading: Reading, names: Sequence[str]) -> bool:
    """Whether a row of cells names the columns of posts, plain or a platform's."""
    if has_required_columns(reading, names):
        return True
    skeleton = _skeleton(names)
    return any(platform.recognises(skeleton) for platform in PLATFORMS.values()) or "payload" in names


def find_layout(source: str, head: FirstRows, reading: Reading) -> Layout:
    """Columns' names decide where they can, so that most tables need no look at their rows."""
    platform = platform_of([_skeleton([*head.names, *head.paths])], reading)
    if not platform and (
        {"id", "author_id"} <= set(map(field_name, head.names))
        or not has_required_columns(reading, head.names)
    ):
        platform = platform_of(map(nester(head.names), head.rows()), reading)
    return layout_for(source, head, reading, platform)


def layout_for(source: str, head: FirstRows, reading: Reading, platform: str | None) -> Layout:
    chosen = reading.columns
    names = [
        *head.names,
        *(path for path in head.paths if path in chosen.values() and path not in head.names),
    ]
    if platform is None or has_rows_for_users(reading):
        needed = (*REQUIRED, "created_at") if reading.needs_time else REQUIRED
        columns, doubts = find_columns(
            source, names, chosen, needed, head.are_equal, reading.partition_column
        )
        version = UNSURE_ID if is_unsure_id(columns.get("post_id"), chosen) else None
        return Layout(None, columns, doubts=tuple(doubts), version=version)

    own = PLATFORMS[platform].__struct_encode_fields__
    found, _ = find_columns(source, names, chosen, needed=(), partition=reading.partition_column)
    overriding = {role for role in chosen if role != "text" or field_name(found[role]) not in _WHOLE_TEXTS}
    columns = {
        role: name
        for role, name in found.items()
        if role in overriding or (role in FLAGS and role != "text" and _root(name) not in own)
    }
    # A researcher's own id for the user, which the labels will have too.
    if "user_id" in columns and key(columns["user_id"]) != "authorid":
        overriding.add("user_id")
    if HANDLE in found:
        columns[HANDLE] = found[HANDLE]
    return Layout(platform, columns, frozenset(overriding))


def time_column(layout: Layout, names: Sequence[str]) -> str | None:
    """The column whose first values settle the order of day and month."""
    own = [names[at] for at in candidates(names, "created_at")] if layout.platform else []
    return layout.columns.get("created_at", own[0] if own else None)


def _root(name: str) -> str:
    return field_name(name).partition(".")[0]


def _skeleton(names: Sequence[str]) -> dict[str, Any]:
    """A record with these fields. A few capitalised names among others are the user's own, not respelled."""
    capitalised = {name for name in names if name.strip()[:1].isupper()}
    used = set(names) if 2 * len(capitalised) >= len(set(names)) else set(names) - capitalised
    return nester(names, used)([True] * len(names))
