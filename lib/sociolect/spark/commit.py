"""How a result moves into place on each kind of storage."""

import ctypes
import errno
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

import filelock

from sociolect.errors import SettingsError
from sociolect.spark.storage import Place

SUCCESS = "_SUCCESS"
_RENAMING_SCHEMES = ("hdfs:", "viewfs:", "webhdfs:")


def can_replace(out: Place) -> bool:
    """Whether the storage can rename a folder at once, which object stores cannot."""
    return out.is_local or out.location.startswith(_RENAMING_SCHEMES)


def beside(out: Place, role: str) -> Place:
    """A hidden neighbour of `out`."""
    return out.parent / f".{out.name}.sociolect-{role}"


@contextmanager
def claimed(out: Place) -> Iterator[None]:
    """Be the only job that writes `out`, and first undo a replacement that was cut short."""
    lock = filelock.FileLock(beside(out, "lock").location) if out.is_local else None
    try:
        if lock:
            lock.acquire(blocking=False)
    except filelock.Timeout:
        raise SettingsError(f"Another job is writing {out}. Wait for it, or choose another --out.") from None
    try:
        old = beside(out, "old")
        if can_replace(out) and old.exists():
            old.delete() if out.exists() else old.rename(out)
        yield
    finally:
        if lock:
            beside(out, "lock").delete()
            lock.release()


def staging(out: Place, fingerprint: str) -> Place:
    """Where to write a result before it is committed. A rerun of the same job gets the same local folder."""
    if not out.is_local:
        return beside(out, f"draft-{uuid.uuid4().hex}")
    folder = beside(out, f"draft-{fingerprint}")
    for name in out.parent.children():
        if name.startswith(beside(out, "draft-").name) and name != folder.name:
            (out.parent / name).delete()
    return folder


def commit(draft: Place, out: Place) -> None:
    """Put the finished `draft` in the place of `out`."""
    (draft / SUCCESS).write_bytes(b"")
    if not out.exists():
        draft.rename(out)
    elif out.is_local and _exchange(draft.location, out.location):
        draft.delete()
    else:
        old = beside(out, "old")
        out.rename(old)
        draft.rename(out)
        old.delete()


def _exchange(first: str, second: str) -> bool:
    """Swap two folders in one step. False where the system or the file system cannot."""
    libc = ctypes.CDLL(None, use_errno=True)
    here, swap = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS.
    if sys.platform == "darwin":
        failed = libc.renamex_np(os.fsencode(first), os.fsencode(second), swap)
    elif hasattr(libc, "renameat2"):
        failed = libc.renameat2(here, os.fsencode(first), here, os.fsencode(second), swap)
    else:
        return False
    if failed and (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        raise OSError(code, os.strerror(code), second)
    return not failed
