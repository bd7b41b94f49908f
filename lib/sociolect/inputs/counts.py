"""What became of the records, and the gates that may refuse them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sociolect.errors import DataError
from sociolect.inputs.id_lists import IdList
from sociolect.inputs.records import BROKEN, LACKING, Reason
from sociolect.inputs.times import time_advice
from sociolect.runtime.progress import counted
from sociolect.settings.inputs import PostsOptions

_FEW_LACKING = 4
_FIXES = {
    Reason.MALFORMED: "Repair the files (JSON may have no comments, Markdown fences or trailing commas)",
    Reason.NOT_UTF8: "Name the files' encoding with --encoding",
    Reason.TOO_LARGE: "Export the posts as JSON Lines, one a line",
    Reason.UNEXPECTED_FIELDS: "Check --format",
    Reason.WRONG_NUMBER_OF_CELLS: "Put quotes around cells that hold the separator or a line break",
    Reason.NO_USER_ID: "Check that every file has the same column of user ids, and that --user-column names it",
    Reason.NO_TEXT: "Check that every file has the same column of text, and that --text-column names it",
}


@dataclass(frozen=True)
class Tally:
    """The count of records, and of those dropped for each reason."""

    records_in: int
    dropped: Counter[str]
    noted: list[dict[str, Any]] = field(default_factory=list)
    """The first rejected records, with their `file`, `line`, `from_byte` and `reason`."""
    excluded: frozenset[int] = frozenset()
    """The positions of the listed ids that were found."""
    unreadable_time: str | None = None
    """One of them, if there are any."""

    @property
    def kept(self) -> int:
        return self.records_in - self.dropped.total()

    def count(self, reasons: Sequence[Reason]) -> int:
        return sum(self.dropped[reason] for reason in reasons)

    def then(self, dropped: Counter[str]) -> Tally:
        """With the drops of a later step."""
        return replace(self, dropped=self.dropped + dropped)

    def summary(self) -> dict[str, Any]:
        return {"in": self.records_in, "kept": self.kept, "dropped": dict(self.dropped)}

    def notes(self, exclusions: IdList | None, settings: PostsOptions) -> list[str]:
        """Lines that tell the user what was kept."""
        notes = [f"kept {self.kept:,} of {counted(self.records_in, 'record')}{_drops(self)}"]
        if self.unreadable_time is not None:
            advice = "" if settings.hash_user_ids else f". {time_advice(self.unreadable_time)}"
            outcome = "dropped" if settings.since or settings.until else "kept, without a time"
            notes.append(f"posts whose time cannot be read are {outcome}{advice}")
        if exclusions:
            notes.append(exclusions.report(self.excluded, not settings.hash_user_ids)[1])
        return notes


def judge(tally: Tally, settings: PostsOptions) -> None:
    """The gates. One broken record passes unless none may: an interrupted collector leaves one."""
    share = settings.max_broken * tally.records_in
    if tally.count(BROKEN) > max(share, 1 if settings.max_broken and tally.kept else 0):
        raise _too_many(tally, BROKEN, "are broken", settings)
    if tally.count(LACKING) > max(share, _FEW_LACKING):
        raise _too_many(tally, LACKING, "lack a user or a text", settings)
    if not tally.records_in:
        raise DataError(f"{settings.posts} is empty: it holds no posts.")
    if not tally.kept:
        fix = " Name the column of times with --time-column." if tally.dropped[Reason.NO_TIME] else ""
        raise DataError(
            f"{settings.posts}: no posts are left of its {counted(tally.records_in, 'record')}{_drops(tally)}.{fix}"
        )
    if tally.kept < settings.min_posts:
        raise DataError(
            f"{settings.posts}: only {counted(tally.kept, 'post')} kept of {counted(tally.records_in, 'record')}"
            f"{_drops(tally)}, and --min-posts is {settings.min_posts:,}. Check that the input is complete."
        )


def _too_many(tally: Tally, reasons: Sequence[Reason], fault: str, settings: PostsOptions) -> DataError:
    commonest = max(reasons, key=lambda reason: tally.dropped[reason])
    examples = [row for row in tally.noted if row["reason"] == commonest and not row.get("from_byte")]
    place = ""
    if examples and examples[0].get("file"):
        line = examples[0].get("line")
        place = f" The first is in {examples[0]['file']}{f', line {line}' if line else ''}."
    fix = _FIXES.get(commonest, "Repair the files")
    if commonest is Reason.UNREADABLE_TIME:
        fix = time_advice(tally.unreadable_time or "")
    return DataError(
        f"{settings.posts}: {tally.count(reasons):,} of {tally.records_in:,} records {fault}, mostly as "
        f"{commonest}, and --max-broken allows {settings.max_broken:.4g} of them.{place} "
        f"{fix}; or raise --max-broken to go on without them."
    )


def _drops(tally: Tally) -> str:
    counts = ", ".join(f"{count:,} {reason}" for reason, count in tally.dropped.most_common())
    return f" (dropped: {counts})" if counts else ""
