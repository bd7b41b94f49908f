"""Opening a file on an executor, where Python cannot reach Hadoop's file systems through the JVM."""

import io
from dataclasses import dataclass, field
from functools import cache
from typing import IO, Any
from urllib.parse import urlsplit

from sociolect.errors import SettingsError
from sociolect.runtime.jvm import hadoop_setting
from sociolect.runtime.storage import Place

_S3_SCHEMES = ("s3", "s3a", "s3n")
_S3_OPTIONS = {
    "access.key": "access_key",
    "secret.key": "secret_key",
    "session.token": "session_token",
    "endpoint": "endpoint_override",
    "endpoint.region": "region",
    "assumed.role.arn": "role_arn",
}
_OTHER_SCHEMES = ("hdfs", "viewfs", "gs", "abfs", "abfss")
_REMOTE_BUFFER = 8 * 2**20


@dataclass(frozen=True)
class Opener:
    """Opens files on one file system. It travels inside tasks and may hold credentials: never print it."""

    s3_options: tuple[tuple[str, Any], ...] = field(default=(), repr=False)

    def open(self, location: str) -> IO[bytes]:
        """A seekable stream of the file's bytes."""
        if location.startswith("/"):
            return open(location, "rb")
        scheme, _, rest = location.partition(":")
        authority, _, path = rest.removeprefix("//").partition("/")
        system, root = _file_system(scheme, authority, self.s3_options)
        return io.BufferedReader(system.open_input_file(f"{root.rstrip('/')}/{path}"), _REMOTE_BUFFER)


def opener_for(place: Place) -> Opener:
    """An opener with the endpoint and credentials that Hadoop would use for `place`."""
    address = urlsplit(place.location)
    if place.is_local or address.scheme in _OTHER_SCHEMES:
        return Opener()
    if address.scheme not in _S3_SCHEMES:
        raise SettingsError(
            f"Only Parquet can be read from {address.scheme}: locations. Give the files' path on a mounted "
            "disk (file:/...), HDFS, S3, Google Cloud Storage or Azure."
        )

    def setting(name: str) -> str | None:
        for_bucket = hadoop_setting(place.spark, f"fs.s3a.bucket.{address.netloc}.{name}")
        return for_bucket or hadoop_setting(place.spark, f"fs.s3a.{name}")

    options: dict[str, Any] = {ours: value for name, ours in _S3_OPTIONS.items() if (value := setting(name))}
    if options.get("endpoint_override") == "s3.amazonaws.com":  # Hadoop's default, which serves one region.
        del options["endpoint_override"]
    if setting("connection.ssl.enabled") == "false":
        options["scheme"] = "http"
    if "Anonymous" in (setting("aws.credentials.provider") or ""):
        options["anonymous"] = True
    return Opener(tuple(options.items()))


@cache
def _file_system(scheme: str, authority: str, s3_options: tuple[tuple[str, Any], ...]) -> tuple[Any, str]:
    """Arrow's file system, and the path in it of the bucket, container or root."""
    from pyarrow import fs

    if scheme not in _S3_SCHEMES:
        return fs.FileSystem.from_uri(f"{scheme}://{authority}/")
    options = dict(s3_options)
    if "region" not in options:
        # Left without a region, the AWS library asks the instance's metadata service for one.
        is_aws = "endpoint_override" not in options
        options["region"] = fs.resolve_s3_region(authority) if is_aws else "us-east-1"
    return fs.S3FileSystem(**options), authority
