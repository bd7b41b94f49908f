"""A file's bytes as a stream: decompressed, in UTF-8, and with its head at hand."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO, Any

from sociolect.errors import DataError
from sociolect.inputs.ids import RoundedIdError, rounded_ids_error
from sociolect.inputs.records import HEAD_BYTES

BLOCK_BYTES = 2**20
_ZSTD_WINDOW_LOG = 31  # Pushshift's dumps need 2 GiB.
_COMPRESSED_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd)$")
_DAMAGE = (zstd.ZstdError, zlib.error, lzma.LZMAError, gzip.BadGzipFile)


@dataclass(frozen=True)
class Content:
    """A file's decompressed bytes: `head` is all of them if `is_whole`, and `rest` follows it."""

    name: str
    head: bytes
    rest: Iterator[bytes]
    is_compressed: bool = False
    is_whole: bool = True

    @property
    def suffix(self) -> str:
        """The name's extension, under that of the compression."""
        return _COMPRESSED_SUFFIX.sub("", self.name.lower()).rpartition(".")[2]

    def blocks(self) -> Iterator[bytes]:
        return chain([self.head], self.rest)

    def text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BufferedReader(_Joined(self.blocks())), "utf-8", newline="")

    def head_text(self) -> str:
        """The head, less a character that its end cuts in two."""
        return codecs.getincrementaldecoder("utf-8")().decode(self.head)

    def extended(self, size: int) -> Content:
        """The same content with a head of `size` bytes."""
        return _with_head(self.name, self.blocks(), self.is_compressed, size)

    def read(self, limit: int) -> bytes | None:
        """Everything, or None if that is more than `limit` bytes."""
        whole = self.head if self.is_whole else self.extended(limit + 1).head
        return whole if len(whole) <= limit else None

    def in_utf8(self, encoding: str) -> Content:
        """The same text as UTF-8, without a byte-order mark."""
        blocks = self.blocks()
        if not is_utf8(encoding):
            blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding))
        first = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        content = _with_head(self.name, chain([first], blocks), self.is_compressed)
        if b"\0" in content.head[:4] or content.head.startswith((b"\xff", b"\xfe")):
            raise UnicodeError  # UTF-16 without a mark would pass for UTF-8 full of NULs.
        return content


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def open_content(name: str, file: IO[bytes]) -> Content:
    """Start reading a seekable file, whose first bytes tell whether it is compressed."""
    magic = file.read(10)
    file.seek(0)
    stream: Any = file
    if magic.startswith(b"\x28\xb5\x2f\xfd") or magic[1:4] == b"\x2a\x4d\x18":
        stream = zstd.ZstdFile(file, options={zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG})
    elif magic.startswith(b"\x1f\x8b"):
        stream = gzip.GzipFile(fileobj=file, mode="rb")
    elif re.match(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", magic):
        stream = bz2.BZ2File(file)
    elif magic.startswith(b"\xfd7zXZ\0"):
        stream = lzma.LZMAFile(file)  # noqa: SIM115
    return _with_head(name, iter(partial(stream.read, BLOCK_BYTES), b""), stream is not file)


@contextmanager
def explained(name: str, encoding: str, flag: str = "--encoding") -> Iterator[None]:
    """Turn a failure to read the file `name` into an error that says what to do."""
    try:
        yield
    except EOFError:
        raise DataError(f"{name} is truncated: it ends too early. Download or copy it again.") from None
    except _DAMAGE as error:
        raise DataError(f"{name} is damaged ({error}). Download or copy it again.") from None
    except RoundedIdError as error:
        raise rounded_ids_error(name, str(error)) from None
    except UnicodeError as error:
        byte = (
            f" (it has the byte 0x{error.object[error.start]:02X})"
            if isinstance(error, UnicodeDecodeError)
            else ""
        )
        advice = (
            f"Save it as UTF-8, or name its encoding with {flag}: "
            "Excel on Windows writes cp1252, or utf-16 for Unicode text."
            if is_utf8(encoding)
            else f"Give {flag} another, such as {_other_encodings(encoding)}, "
            "or save the file as UTF-8 and leave the flag out."
        )
        raise DataError(f"{name} is not {encoding.upper()} text{byte}. {advice}") from None
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror or error}.") from None


def _other_encodings(tried: str) -> str:
    names = ("utf-8", "latin-1", "mac-roman", "utf-16")
    return ", ".join(name for name in names if codecs.lookup(name).name != codecs.lookup(tried).name)


def _with_head(name: str, blocks: Iterator[bytes], is_compressed: bool, size: int = HEAD_BYTES) -> Content:
    head = bytearray()
    while len(head) < size and (block := next(blocks, None)) is not None:
        head += block
    return Content(name, bytes(head), blocks, is_compressed, len(head) < size)


class _Joined(io.RawIOBase):
    """Blocks as a readable file."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size
