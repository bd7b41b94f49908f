"""Reading a file through Hadoop's own file systems, in any Python process.

Whatever storage and credentials Spark reads Parquet with then serve for every format. The driver uses its own
JVM. A Python worker cannot call its executor's, so it starts a small one, with the same classes and settings.
"""

import io
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Any

from py4j.java_gateway import GatewayParameters, JavaGateway
from py4j.protocol import Py4JJavaError

_BUFFER_BYTES = 2**20
_JVM_OPTIONS = (
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    f"-Dlog4j2.configurationFile={Path(__file__).with_name('data') / 'log4j2.properties'}",
)


@dataclass(frozen=True)
class Access:
    """What a job reaches its storage with. It travels inside tasks and may hold credentials: never print it."""

    configuration: bytes = field(repr=False)
    """Hadoop's `Configuration`, as it writes itself."""
    tokens: bytes = field(repr=False)
    """Likewise the `Credentials` that hold a Kerberos cluster's delegation tokens."""
    user: str
    java_properties: tuple[str, ...] = field(repr=False)
    """The executors' -D options, such as a trust store or a proxy."""


@dataclass(frozen=True)
class Hadoop:
    """Hadoop in a JVM that this process can call."""

    jvm: Any
    configuration: Any

    def open(self, location: str) -> IO[bytes]:
        """A seekable stream of the file's bytes."""
        with _as_os_error():
            path = self._path(location)
            system = path.getFileSystem(self.configuration)
            size = system.getFileStatus(path).getLen()
            return io.BufferedReader(_File(self, system.open(path), size), _BUFFER_BYTES)

    def copy(self, stream: Any, size: int, to: str) -> None:
        """Write the stream's next `size` bytes into the local file `to`."""
        file = self._file_stream(to)
        try:
            self._copy_large(stream, file, 0, size)
        finally:
            file.close()

    # Each dot in a Java name is a call to the JVM.
    @cached_property
    def _path(self) -> Any:
        return self.jvm.org.apache.hadoop.fs.Path

    @cached_property
    def _file_stream(self) -> Any:
        return self.jvm.java.io.FileOutputStream

    @cached_property
    def _copy_large(self) -> Any:
        return self.jvm.org.apache.commons.io.IOUtils.copyLarge


def start_hadoop(access: Access, java_home: str, class_path: str) -> Hadoop:
    """Hadoop in a JVM of this process's own, which starts once and ends with the process."""
    jvm = _started(java_home, class_path, access.user, access.java_properties)[0].jvm
    hadoop = jvm.org.apache.hadoop
    configuration, tokens = hadoop.conf.Configuration(False), hadoop.security.Credentials()
    for writable, content in ((configuration, access.configuration), (tokens, access.tokens)):
        writable.readFields(jvm.java.io.DataInputStream(jvm.java.io.ByteArrayInputStream(content)))
    hadoop.security.UserGroupInformation.setConfiguration(configuration)
    hadoop.security.UserGroupInformation.getCurrentUser().addCredentials(tokens)
    return Hadoop(jvm, configuration)


@cache
def _started(
    java_home: str, class_path: str, user: str, properties: tuple[str, ...]
) -> tuple[JavaGateway, subprocess.Popen]:
    """The JVM listens on loopback, asks for a secret, and exits when its standard input closes."""
    server = ["py4j.GatewayServer", "--die-on-broken-pipe", "--enable-auth", "0"]
    # Without Kerberos, containers run as YARN's own user, and Spark acts as the job's.
    environment = os.environ | {"CLASSPATH": class_path, "HADOOP_USER_NAME": user}
    process = subprocess.Popen(
        [f"{java_home}/bin/java", *properties, *_JVM_OPTIONS, *server],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        text=True,
    )
    lines = map(str.strip, process.stdout or ())
    if (port := next(filter(str.isdecimal, lines), None)) is None:  # A JVM's warnings may come first.
        raise RuntimeError(f"{java_home}/bin/java did not start. The executor's log says why.")
    parameters = GatewayParameters(port=int(port), auth_token=next(lines))
    return JavaGateway(gateway_parameters=parameters), process


class _File(io.RawIOBase):
    """Bytes come through a temporary file, a block at a time, since Py4J would send them as Base64."""

    def __init__(self, hadoop: Hadoop, stream: Any, size: int) -> None:
        self._hadoop, self._stream, self._size, self._at = hadoop, stream, size, 0
        self._block = tempfile.NamedTemporaryFile(buffering=0, prefix="sociolect-")  # noqa: SIM115

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        if (wanted := min(len(buffer), self._size - self._at)) <= 0:
            return 0
        with _as_os_error():
            self._stream.seek(self._at)
            self._hadoop.copy(self._stream, wanted, self._block.name)
        self._block.seek(0)
        if self._block.readinto(buffer) < wanted:
            raise OSError("it became shorter while it was read")
        self._at += wanted
        return wanted

    def close(self) -> None:
        if not self.closed:
            super().close()
            with self._block, _as_os_error():
                self._stream.close()


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except Py4JJavaError as failure:
        raise OSError(failure.java_exception.toString().splitlines()[0].rstrip(".")) from None
