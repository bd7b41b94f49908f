"""Files on this machine's disk, listed as Spark would list them."""

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass

from sociolect.errors import DataError


@dataclass(frozen=True, order=True)
class File:
    """A file's location, its size in bytes, and its time of change in nanoseconds."""

    location: str
    size: int
    modified: int

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]


def local_files(location: str) -> list[File]:
    """The files at or below an absolute path or glob, sorted. Skips names that start with . or _."""
    there = location
    while not os.path.exists(there):  # Only the rest can be a pattern.
        there = os.path.dirname(there)
    pattern = glob.escape(there) + location.removeprefix(there)
    pending = [there] if there == location else visible(glob.glob(pattern, recursive=True))
    seen, files = set(), []
    while pending:
        path = pending.pop()
        if path in seen:  # `**` matches a folder and its files too.
            continue
        seen.add(path)
        if os.path.isdir(path):
            pending += visible(entry.path for entry in os.scandir(path))
        else:
            status = os.stat(path)
            files.append(File(path, status.st_size, status.st_mtime_ns))
    return sorted(files)


def refuse_empty(files: Iterable[File], suffixes: tuple[str, ...]) -> None:
    """No whole file of these kinds is empty, and Spark would skip one without a word."""
    for file in files:
        if not file.size and file.location.endswith(suffixes):
            raise DataError(
                f"{file.location} is truncated: it has no bytes at all. Copy it again, or remove it."
            )


def visible(locations: Iterable[str]) -> list[str]:
    return [location for location in locations if not os.path.basename(location).startswith((".", "_"))]
