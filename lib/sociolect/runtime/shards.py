"""Data too large for memory, as a collection of objects that functions are applied to one at a time."""

import os
import pickle
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")
T_co = TypeVar("T_co", covariant=True)

_MOST_THREADS = 8  # Each holds a shard and a sum of its own.


class Shards(Protocol[T_co]):
    """Shards in a fixed order, on this machine or on executors. A result of None is left out."""

    def map(self, function: Callable[[T_co], R | None]) -> Iterator[R]:
        """The function's result for each shard, brought to this process one at a time."""

    def transform(self, function: Callable[[T_co], Any]) -> "Shards[Any]":
        """The function's results as new shards, kept where these are."""

    def total(self, add: Callable[[T_co, np.ndarray], None], shape: tuple[int, ...]) -> np.ndarray:
        """A float32 array of zeros, after `add(shard, array)` has added every shard's part to it."""

    def on_driver(self) -> "LocalShards[T_co]":
        """The same shards, on this machine."""


def n_threads() -> int:
    """The threads to share work among in this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, in threads, which work only a little ahead of the caller."""
    with ThreadPoolExecutor(n_threads()) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > n_threads():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class LocalShards(Generic[T_co]):
    """Shards in a private temporary folder, which is removed with this object."""

    def __init__(self, shards: Iterable[T_co] = ()) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="sociolect-")
        self.folder = Path(self._temporary.name)
        write_shards(shards, self.folder)

    @property
    def _files(self) -> list[Path]:
        return sorted(self.folder.iterdir())

    def __iter__(self) -> Iterator[T_co]:
        return map(_load, self._files)

    def map(self, function: Callable[[T_co], R | None]) -> Iterator[R]:
        for result in in_threads(lambda file: function(_load(file)), self._files):
            if result is not None:
                yield result

    def transform(self, function: Callable[[T_co], Any]) -> Shards[Any]:
        return LocalShards(self.map(function))

    def total(self, add: Callable[[T_co, np.ndarray], None], shape: tuple[int, ...]) -> np.ndarray:
        def subtotal(files: Sequence[Path]) -> np.ndarray:
            sums = np.zeros(shape, np.float32)
            for file in files:
                add(_load(file), sums)
            return sums

        # Each thread has the same shards every time, so that rounding is the same too.
        threads, files = n_threads(), self._files
        subtotals = in_threads(subtotal, [files[first::threads] for first in range(threads)])
        total = next(subtotals)
        for other in subtotals:
            total += other
        return total

    def on_driver(self) -> "LocalShards[T_co]":
        return self


def write_shards(shards: Iterable[Any], folder: Path, partition: int = 0) -> None:
    """Add shards to the folder of a `LocalShards`. They are read in the order of their partitions."""
    for number, shard in enumerate(shards):
        with (folder / f"{partition:08}-{number:08}").open("wb") as file:
            pickle.dump(shard, file, pickle.HIGHEST_PROTOCOL)


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)
