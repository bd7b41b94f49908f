"""Data too large for memory, as a collection of objects that functions are applied to one at a time."""

import mmap
import os
import pickle
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np

_MOST_THREADS = 8  # Each holds a shard and a sum of its own.
_LEAST_MAPPED_BYTES = 1 << 18  # Smaller arrays are quicker to copy.


class Shards[T](Protocol):
    """Shards in a fixed order, on this machine or on executors. A result of None is left out."""

    def map[R](self, function: Callable[[T], R | None]) -> Iterator[R]:
        """The function's result for each shard, brought to this process one at a time."""

    def transform(self, function: Callable[[T], Any]) -> Shards[Any]:
        """The function's results as new shards, kept where these are."""

    def total(self, add: Callable[[T, np.ndarray], None], shape: tuple[int, ...]) -> np.ndarray:
        """A float32 array of zeros, after `add(shard, array)` has added every shard's part to it."""

    def on_driver(self) -> LocalShards[T]:
        """The same shards, on this machine."""


def n_threads() -> int:
    """The threads to share work among in this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, in threads, which work only a little ahead of the caller."""
    with ThreadPoolExecutor(n_threads()) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > n_threads():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class LocalShards[T]:
    """Shards in a private temporary folder, which is removed with this object."""

    def __init__(self, shards: Iterable[T] = ()) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="sociolect-")
        self.folder = Path(self._temporary.name)
        write_shards(shards, self.folder)

    @property
    def _files(self) -> list[Path]:
        return sorted(self.folder.iterdir())

    def __iter__(self) -> Iterator[T]:
        return map(_load, self._files)

    def map[R](self, function: Callable[[T], R | None]) -> Iterator[R]:
        for result in in_threads(lambda file: function(_load(file)), self._files):
            if result is not None:
                yield result

    def transform(self, function: Callable[[T], Any]) -> Shards[Any]:
        return LocalShards(self.map(function))

    def total(self, add: Callable[[T, np.ndarray], None], shape: tuple[int, ...]) -> np.ndarray:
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

    def on_driver(self) -> LocalShards[T]:
        return self


def write_shards(shards: Iterable[Any], folder: Path, partition: int = 0) -> None:
    """Add shards to the folder of a `LocalShards`. They are read in the order of their partitions."""
    for number, shard in enumerate(shards):
        _dump(shard, folder / f"{partition:08}-{number:08}")


def _dump(shard: Any, path: Path) -> None:
    """Write a shard's large arrays as they are, then a pickle of the rest, and last where that starts."""
    spans: list[slice] = []

    def stays_in_pickle(array: pickle.PickleBuffer) -> bool:
        if array.raw().nbytes < _LEAST_MAPPED_BYTES:
            return True
        file.write(bytes(-file.tell() % mmap.PAGESIZE))
        spans.append(slice(file.tell(), file.tell() + file.write(array.raw())))
        return False

    with path.open("wb") as file:
        rest = pickle.dumps(shard, protocol=5, buffer_callback=stays_in_pickle)
        start = file.tell()
        pickle.dump((rest, spans), file, protocol=5)
        file.write(start.to_bytes(8))


def _load(path: Path) -> Any:
    """Large arrays are mapped, so that a pass pays only for those that it reads."""
    with path.open("rb") as file:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY, trackfd=False))
    rest, spans = pickle.loads(content[int.from_bytes(content[-8:]) :])
    return pickle.loads(rest, buffers=[content[span] for span in spans])
