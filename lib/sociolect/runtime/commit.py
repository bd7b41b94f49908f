"""How a result moves into place on each kind of storage."""

import ctypes
import errno
import os
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pyspark.errors import AnalysisException

from sociolect.errors import SociolectError
from sociolect.runtime.connect import is_connect, unshared_error
from sociolect.runtime.locks import locked
from sociolect.runtime.parquet import literal_uri
from sociolect.runtime.storage import Place

SUCCESS = "_SUCCESS"
_RENAMING_SCHEMES = ("hdfs:", "viewfs:", "webhdfs:")


def can_replace(out: Place) -> bool:
    """Whether the storage can rename a folder at once, which object stores cannot."""
    return out.is_local or out.location.startswith(_RENAMING_SCHEMES)


def beside(out: Place, role: str) -> Place:
    """A hidden neighbour of `out`."""
    return out.parent / f".{out.name}.sociolect-{role}"


@contextmanager
def claimed(out: Place) -> Iterator[Callable[[Place], None]]:
    """Be the only job that writes `out`, and first undo a commit that was cut short.

    Gives the function that commits a finished draft.
    """
    with locked(beside(out, "lock"), out) as is_held:
        if is_connect(out.spark):
            _check_shared(out)
        old, copying = beside(out, "old"), beside(out, "copying")
        if old.exists():
            old.delete() if out.exists() else old.rename(out)
        if copying.exists():
            if not (out / SUCCESS).exists():
                out.delete()
            copying.delete()

        def commit(draft: Place) -> None:
            if not is_held():
                raise SociolectError(f"This job stalled and another took over {out}. Nothing was published.")
            _commit(draft, out)

        yield commit


def _check_shared(out: Place) -> None:
    """A server that lacks this disk would write the table onto its own, and an empty folder be published."""
    folder = beside(out, f"draft-{uuid.uuid4().hex}")
    try:
        (folder / "probe").write_bytes(b"probe")
        out.spark.read.format("binaryFile").load(literal_uri(folder / "probe")).select("length").collect()
    except AnalysisException:
        raise unshared_error(out.location) from None
    finally:
        folder.delete()


def staging(out: Place, resuming: str | None) -> Place:
    """Where to write a result before it is committed: a new folder, or the one of that name. Clears the rest."""
    folder, prefix = beside(out, f"draft-{resuming or uuid.uuid4().hex}"), beside(out, "draft-").name
    for name in out.parent.children():
        if name.startswith(prefix) and name != folder.name:
            (out.parent / name).delete()
    return folder


def _commit(draft: Place, out: Place) -> None:
    """Put the finished `draft` in the place of `out`."""
    if not can_replace(out):
        # Renaming copies file by file, so only a marker written last can say that the result is whole.
        beside(out, "copying").write_bytes(b"")
        out.delete()  # At most an empty folder, into which the draft would be moved.
        draft.rename(out)
        (out / SUCCESS).write_bytes(b"")
        beside(out, "copying").delete()
        return
    (draft / SUCCESS).write_bytes(b"")
    if not out.exists():
        draft.rename(out)
    elif out.is_local and _exchange(draft.location, out.location):
        (draft / SUCCESS).delete()
        draft.delete()
    else:
        old = beside(out, "old")
        out.rename(old)
        draft.rename(out)
        old.delete()


def publish_file(out: Place, content: bytes) -> None:
    """Write one file so that no reader sees a part of it."""
    draft = beside(out, f"draft-{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        if not out.is_local:
            out.delete()
        draft.rename(out)
    finally:
        draft.delete()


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
