"""One writer for each result. A lock ends with its job, however the job ends."""

import fcntl
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from py4j.protocol import Py4JError, Py4JJavaError

from sociolect.errors import SettingsError
from sociolect.runtime.progress import say
from sociolect.runtime.storage import Place

HEARTBEAT_SECONDS = 10.0
_MISSED_BEATS = 6


def locked(lock: Place, out: Place) -> AbstractContextManager[Callable[[], bool]]:
    """Hold `lock`, or refuse to write `out`. Gives a function that says whether it is still held."""
    busy = SettingsError(f"Another job is writing {out}. Wait for it to end, or choose another --out.")
    return _file_lock(lock, busy) if lock.is_local else _lease(lock, busy)


@contextmanager
def _file_lock(place: Place, busy: SettingsError) -> Iterator[Callable[[], bool]]:
    os.makedirs(place.parent.location, exist_ok=True)
    with open(place.location, "ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise busy from None

        def is_held() -> bool:
            return os.fstat(file.fileno()).st_nlink > 0

        if not is_held():  # The last holder removed the file just after this job opened it.
            raise busy
        try:
            yield is_held
        finally:
            place.delete()


@contextmanager
def _lease(lock: Place, busy: SettingsError) -> Iterator[Callable[[], bool]]:
    """A file that its holder keeps rewriting. One that stays unchanged was left by a job that died."""
    if lock.exists() and not _is_abandoned(lock):
        raise busy
    holder, ended, turn = uuid.uuid4().hex.encode(), threading.Event(), threading.RLock()
    try:
        lock.write_bytes(holder, exclusive=True)
    except FileExistsError:
        raise busy from None

    def is_held() -> bool:
        with turn:  # A file that is being rewritten cannot be read.
            return _content(lock).startswith(holder)

    def beat() -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            with turn, suppress(Py4JError):  # One missed beat does no harm.
                if is_held():
                    lock.write_bytes(holder + uuid.uuid4().bytes)

    # Where the store cannot refuse a second writer, both writes land within a moment and the last one wins.
    time.sleep(HEARTBEAT_SECONDS / 10)
    if not is_held():
        raise busy
    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield is_held
    finally:
        ended.set()
        heart.join()
        if is_held():
            lock.delete()


def _content(lock: Place) -> bytes:
    """What the lock holds; something new each time if it is gone, or changes while it is read."""
    try:
        return lock.read_bytes()
    except Py4JJavaError:
        return uuid.uuid4().bytes


def _is_abandoned(lock: Place) -> bool:
    """Watch the lock, since clocks differ between machines; remove it if nobody renews it."""
    say(
        f"waiting up to {HEARTBEAT_SECONDS * _MISSED_BEATS:.0f} s to see whether the job that holds {lock} is alive"
    )
    first = _content(lock)
    for _ in range(_MISSED_BEATS):
        time.sleep(HEARTBEAT_SECONDS)
        if not lock.exists():
            return True
        if _content(lock) != first:
            return False
    lock.delete()
    return True
