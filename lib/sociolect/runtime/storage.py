"""Files on the driver's disk or on a cluster's file system, behind one small interface."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from sociolect.errors import SettingsError
from sociolect.runtime.connect import is_connect, unshared_error
from sociolect.runtime.files import File, local_files, visible
from sociolect.runtime.jvm import create_file, hadoop_path, hadoop_setting, read_stream
from sociolect.settings.base import Given


@dataclass(frozen=True)
class Place:
    """A file, folder or glob, which need not exist: an absolute path if local, otherwise a URI."""

    spark: SparkSession
    location: str

    def __str__(self) -> str:
        return self.location

    def __truediv__(self, name: str) -> Place:
        return Place(self.spark, f"{self.location.rstrip('/')}/{name}")

    @property
    def is_local(self) -> bool:
        return self.location.startswith("/")

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def parent(self) -> Place:
        return Place(self.spark, self.location.rpartition("/")[0] or "/")

    @property
    def uri(self) -> str:
        """The location as Spark's writers take it, whatever the default file system."""
        if self.location.startswith("/Volumes/") and is_connect(self.spark):
            return self.location  # Databricks' shared compute refuses file: URIs.
        return f"file://{self.location}" if self.is_local else self.location

    def exists(self) -> bool:
        if self.is_local:
            return os.path.exists(self.location)
        system, path = self._hadoop()
        try:
            return system.exists(path)
        except Py4JJavaError as failure:
            if "(is not a directory)" in str(failure):  # HDFS's answer for a path below a file.
                return False
            raise

    def is_folder(self) -> bool:
        if self.is_local:
            return os.path.isdir(self.location)
        system, path = self._hadoop()
        return system.isDirectory(path)

    def files(self) -> list[File]:
        """The data files at or below this place, sorted. Like Spark, skips names that start with . or _."""
        return local_files(self.location) if self.is_local else sorted(self._hadoop_files())

    def children(self) -> list[str]:
        """The names of everything in this folder."""
        if self.is_local:
            return sorted(os.listdir(self.location))
        system, path = self._hadoop()
        return sorted(status.getPath().getName() for status in system.listStatus(path))

    def read_bytes(self, limit: int = -1) -> bytes:
        """The file's content, or its first `limit` bytes."""
        if self.is_local:
            with open(self.location, "rb") as file:
                return file.read(limit)
        system, path = self._hadoop()
        stream = system.open(path)
        try:
            return read_stream(self.spark, stream, limit)
        finally:
            stream.close()

    def write_bytes(self, content: bytes, *, exclusive: bool = False) -> None:
        """Write a file; if `exclusive`, only where there is none, or else raise FileExistsError."""
        if self.is_local:
            os.makedirs(self.parent.location, exist_ok=True)
            with open(self.location, "xb" if exclusive else "wb") as file:
                file.write(content)
            return
        system, path = self._hadoop()
        try:
            stream = create_file(system, path, exclusive)
            stream.write(bytearray(content))
            stream.close()
        except Py4JJavaError:
            if exclusive and self.exists():
                raise FileExistsError(self.location) from None
            raise

    def delete(self) -> None:
        """Remove this file or folder, if it exists."""
        if not self.is_local:
            system, path = self._hadoop()
            system.delete(path, True)
        elif os.path.isdir(self.location):
            shutil.rmtree(self.location)
        else:
            Path(self.location).unlink(missing_ok=True)

    def rename(self, to: Place) -> None:
        if self.is_local:
            os.rename(self.location, to.location)
            return
        system, path = self._hadoop()
        if not system.rename(path, to._hadoop()[1]):
            raise OSError(f"{self} could not be renamed to {to}")

    def download(self) -> Path:
        """This file or folder on the driver's disk: itself if local, otherwise a temporary copy."""
        if self.is_local:
            return Path(self.location)
        copy = scratch_folder() / self.name
        system, path = self._hadoop()
        found = system.listFiles(
            path, True
        )  # Files only: some stores still list the folders that were deleted.
        while found.hasNext():
            file = found.next().getPath()
            target = f"file://{copy}{file.toString().removeprefix(self.location)}"
            system.copyToLocalFile(False, file, hadoop_path(self.spark, target)[1], True)
        return copy

    def upload(self, folder: Path) -> None:
        """Copy what a local folder holds into this one."""
        if self.is_local:
            shutil.copytree(folder, self.location, dirs_exist_ok=True)
            return
        for file in sorted(path for path in folder.rglob("*") if path.is_file()):
            system, path = (self / file.relative_to(folder).as_posix())._hadoop()
            system.copyFromLocalFile(False, True, hadoop_path(self.spark, f"file://{file}")[1], path)

    def _hadoop(self) -> tuple[Any, Any]:
        return hadoop_path(self.spark, self.location)

    def _hadoop_files(self) -> Iterator[File]:
        system, path = self._hadoop()
        pending = list(system.globStatus(path) or [])
        while pending:
            status = pending.pop()
            location = status.getPath().toString()
            if location != self.location and not visible([location]):
                continue
            if status.isDirectory():
                pending += system.listStatus(status.getPath())
            else:
                yield File(location, status.getLen(), status.getModificationTime() * 1_000_000)


@dataclass(frozen=True)
class Places(Place):
    """Several places on one file system, which are read as one table."""

    members: tuple[Place, ...]

    def __truediv__(self, name: str) -> Place:
        return together(member / name for member in self.members)

    def exists(self) -> bool:
        return any(member.exists() for member in self.members)

    def files(self) -> list[File]:
        return sorted({file for member in self.members for file in member.files()})


@dataclass(frozen=True)
class InMemory(Place):
    """A caller's table, which has a name but no files."""

    table: Any = field(compare=False)
    """In Arrow, as labels and lists of users always are, or a Spark DataFrame."""

    def exists(self) -> bool:
        return True

    def files(self) -> list[File]:
        return []


def together(places: Iterable[Place]) -> Place:
    """One or more places as one."""
    members = tuple(dict.fromkeys(places))
    location = ",".join(map(str, members))
    if len({urlsplit(member.location)[:2] for member in members}) > 1:
        raise SettingsError(f"{location} are on different file systems. Give paths on one, or a DataFrame.")
    return Places(members[0].spark, location, members) if len(members) > 1 else members[0]


def members_of(place: Place) -> tuple[Place, ...]:
    return place.members if isinstance(place, Places) else (place,)


def locate(spark: SparkSession, location: str) -> Place:
    """The place that a user means. As in Spark, a bare path is on the cluster's default file system."""
    if isinstance(location, Given):
        if isinstance(location.content, tuple):
            return together(locate(spark, path) for path in location.content)
        return InMemory(spark, str(location), location.content)
    scheme = urlsplit(location).scheme if ":/" in location else ""
    if scheme == "file":
        return Place(spark, os.path.abspath("/" + location.removeprefix("file:").lstrip("/")))
    if scheme and is_connect(spark):
        raise unshared_error(location)
    if not scheme and (is_connect(spark) or str(hadoop_setting(spark, "fs.defaultFS")).startswith("file:")):
        return Place(spark, os.path.abspath(os.path.expanduser(location)))
    system, path = hadoop_path(spark, location)
    return Place(spark, system.makeQualified(path).toString())


def scratch_folder() -> Path:
    """A new folder on the driver's disk, removed when the process ends."""
    folder = tempfile.mkdtemp(prefix="sociolect-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
