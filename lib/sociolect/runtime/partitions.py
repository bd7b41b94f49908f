"""The days of a table that --since and --until choose, found without listing the files of other days."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from urllib.parse import unquote

from sociolect.runtime.files import File, visible
from sociolect.settings.base import Settings

DAY = r"^(\d{4})-?(0[1-9]|1[0-2])-?([0-3]\d)([T ][\d:.]+)?$"
"""A partition's value, as Python, Spark and Arrow all match it. A time stands for its whole day."""


@dataclass(frozen=True)
class Days:
    """The partitions of `column` from the `first` day to the `last`, both included."""

    column: str
    first: date
    last: date

    def __str__(self) -> str:
        if self.first == self.last:
            return f"for {self.first}"
        first = f"from {self.first} " if self.first > date.min else ""
        return first + (f"up to {self.last}" if self.last < date.max else "on")

    @property
    def digits(self) -> tuple[str, str]:
        """The first and the last day, as in 20240131."""
        return self.first.isoformat().replace("-", ""), self.last.isoformat().replace("-", "")

    def day_of(self, folder: str) -> str | None:
        """The digits of the day that a folder's name stands for, if it stands for one."""
        column, _, value = unquote(folder).partition("=")
        found = re.match(DAY, value) if column == self.column else None
        return "".join(found.groups()[:3]) if found else None

    def rule_out(self, folder: str) -> bool:
        """Whether a folder is that of another day. One that names no day may hold posts of any."""
        first, last = self.digits
        return (day := self.day_of(folder)) is not None and not first <= day <= last


def chosen_days(settings: Settings) -> Days | None:
    """The partitions that these settings read; None if they read everything."""
    column, since, until = (getattr(settings, name, None) for name in ("partition_column", "since", "until"))
    if not column or not (since or until):
        return None
    last = (until - timedelta(microseconds=1)).date() if until else date.max
    return Days(column, since.date() if since else date.min, last)


@dataclass(frozen=True)
class Listing:
    """How to look into a file system."""

    is_folder: Callable[[str], bool]
    children: Callable[[str], list[str]]
    files: Callable[[str], list[File]]

    def of_days(self, location: str, days: Days) -> tuple[list[File], int]:
        """The files at a folder or glob that may be of these days, and the number of other days' partitions."""
        others: set[str] = set()

        def walk(folder: str) -> Iterator[File]:
            for name in visible(self.children(folder)):
                path = f"{folder.rstrip('/')}/{name}"
                if name.endswith("_$folder$"):  # Hadoop's marker for a folder on an object store.
                    continue
                if days.rule_out(name):
                    others.add(name)
                elif days.day_of(name) is None and self.is_folder(path):
                    yield from walk(path)
                else:
                    yield from self.files(path)

        if self.is_folder(location):
            return sorted(walk(location)), len(others)
        files = []
        for file in self.files(location):
            ruled_out = list(filter(days.rule_out, file.location.split("/")[:-1]))
            others.update(ruled_out)
            files += [] if ruled_out else [file]
        return files, len(others)
