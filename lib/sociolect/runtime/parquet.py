"""Writing our tables, and reading them back against their contracts."""

import re
from functools import reduce
from urllib.parse import unquote

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from sociolect.errors import DataError
from sociolect.runtime.files import refuse_empty
from sociolect.runtime.storage import InMemory, Place, Places
from sociolect.runtime.tables import from_arrow

_UNREAD_FILE = re.compile(
    r"(?:error while reading(?: parquet)? file|Could not read footer for file):? "
    r"(?:\w*FileStatus\{path=)?(\w+:/.*?)(?:;|\.?\s|\.?$)",
    re.MULTILINE,
)
_NOT_DAMAGE = re.compile(
    r"amazonaws|awssdk|java\.net\.|Timeout|FileNotFound|FILE_NOT_EXIST|OutOfMemory|AccessDenied"
)


def spark_schema(schema: pa.Schema) -> StructType:
    """A table's contract in Spark's types."""
    return from_arrow_schema(schema)


def named(name: str) -> Column:
    """The column with exactly this name, which may come from a user and hold dots or backticks."""
    return F.col("`" + name.replace("`", "``") + "`")


def literal_uri(place: Place) -> str:
    """A place's URI for Spark's readers, which would take brackets or stars in it for a glob."""
    return re.sub(r"([\\{}\[\]*?])", r"\\\1", place.uri)


def write_table(frame: DataFrame, folder: Place, **options: str) -> None:
    """Write `frame` into a draft's folder, which may hold other files already."""
    options["mapreduce.fileoutputcommitter.marksuccessfuljobs"] = "false"
    frame.write.mode("append").options(**options).parquet(folder.uri)


def damaged_file(failure: BaseException) -> DataError | None:
    """The error that names the file, if Spark failed on its content and not on the way to it."""
    if not isinstance(failure, PySparkException | Py4JJavaError):
        return None
    found = _UNREAD_FILE.search(text := str(failure))
    if not found or _NOT_DAMAGE.search(text):
        return None
    name = re.sub("^file:/+", "/", unquote(found[1]))
    return DataError(
        f"{name} is damaged or truncated, or is not Parquet like the files beside it. Copy it again."
    )


def read_table(place: Place, required: list[str], what: str) -> DataFrame:
    """Read a Parquet table that must have the `required` columns; `what` names it in errors."""
    if isinstance(place, Places):
        parts = [read_table(member, required, what) for member in place.members]
        if any(set(part.columns) != set(parts[0].columns) for part in parts):
            raise DataError(f"{place} cannot be read as one table of {what}: their columns differ.")
        return reduce(lambda union, part: union.unionByName(part), parts)
    frame = _as_dataframe(place) if isinstance(place, InMemory) else _read_parquet(place, what)
    if missing := [name for name in required if name not in frame.columns]:
        raise DataError(f"{place} is not a table of {what}: it has no column {', '.join(missing)}.")
    return frame


def _as_dataframe(place: InMemory) -> DataFrame:
    return place.table if isinstance(place.table, DataFrame) else from_arrow(place.spark, place.table)


def _read_parquet(place: Place, what: str) -> DataFrame:
    refuse_empty(place.files(), (".parquet",))
    try:
        return place.spark.read.parquet(literal_uri(place) if place.exists() else place.uri)
    except PySparkException, Py4JJavaError:
        raise DataError(f"{place} is not a Parquet table of {what}.") from None
