"""From a location to the reader for what is there."""

import re
from collections.abc import Sequence

from pyspark.sql import SparkSession

from sociolect.errors import DataError, SettingsError
from sociolect.inputs.posts import PARQUET_MAGIC
from sociolect.inputs.records import Reading
from sociolect.inputs.spark.files import read_files
from sociolect.inputs.spark.source import Source
from sociolect.inputs.spark.tables import read_parquet, table_source
from sociolect.inputs.streams import explained
from sociolect.inputs.user_tables import MAX_BYTES
from sociolect.runtime.storage import File, Place

_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|notice)(\.\w+)?|.*\.(md|crc|md5|sha256|torrent)|thumbs\.db|desktop\.ini|~\$.*"
)
_TRUTH = re.compile(r"(.*[-_.])?truth.*\.txt")


def data_files(place: Place, flag: str) -> list[File]:
    """The files that a user means by `place`: not the READMEs and checksums that lie among them."""
    files = place.files()
    if not files and not place.exists():
        raise SettingsError(f"{flag} {place}: no such file or folder.")
    return [
        file for file in files if file.location == place.location or not _PAPERWORK.fullmatch(_name(file))
    ]


def label_files(place: Place) -> list[File]:
    """The files of labels at `place`. In a PAN corpus those are its truth files."""
    files = data_files(place, "--labels")
    return [file for file in files if _TRUTH.fullmatch(_name(file))] or files


def find_source(place: Place, reading: Reading) -> Source:
    """The records at `place`, which sociolect did not write."""
    files = [file for file in data_files(place, "--posts") if file.size and not _TRUTH.fullmatch(_name(file))]
    if not files:
        raise DataError(f"{place} is empty: it holds no posts.")
    if reading.format == "parquet" or (reading.format == "auto" and _are_parquet(place, files)):
        return table_source(place.location, "parquet", read_parquet(place, files), reading)
    return read_files(place, files, reading)


def _name(file: File) -> str:
    return file.location.rpartition("/")[2].lower()


def _are_parquet(place: Place, files: Sequence[File]) -> bool:
    others = [file for file in files if not file.location.endswith(".parquet")]
    if not others:
        return True
    with explained(others[0].location, "utf-8"):
        if Place(place.spark, others[0].location).read_bytes(len(PARQUET_MAGIC)) == PARQUET_MAGIC:
            return True
    if len(others) < len(files):
        raise DataError(
            f"{place} holds both Parquet and other files, such as {_name(others[0])}. "
            f"Choose one kind with a glob, as in '{place}/*.parquet'."
        )
    return False


def read_small_file(spark: SparkSession, file: File) -> bytes:
    if file.size > MAX_BYTES:
        raise DataError(
            f"{file.location} is over {MAX_BYTES >> 30} GiB. Keep only the columns that are needed."
        )
    with explained(file.location, "utf-8"):
        return Place(spark, file.location).read_bytes()
