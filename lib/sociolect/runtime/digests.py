"""Knowing an input again, so that a job that has been done is not done twice."""

import hashlib
import json
from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.runtime.files import File
from sociolect.runtime.storage import Place

_SMALL_BYTES, _FEW_FILES = 64 << 20, 1000
_SMALL_REMOTE_BYTES, _FEW_REMOTE_FILES = 8 << 20, 10  # Each is a request, and comes through the JVM.
_EXACT_TIMES = {"timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"}


def digest_files(spark: SparkSession, files: Sequence[File]) -> str:
    """A small input is known by its content, which rewriting it keeps. A large one is known by sizes and times."""
    places = [Place(spark, file.location) for file in files]
    is_local = all(place.is_local for place in places)
    most_bytes, most_files = (
        (_SMALL_BYTES, _FEW_FILES) if is_local else (_SMALL_REMOTE_BYTES, _FEW_REMOTE_FILES)
    )
    is_small = len(files) <= most_files and sum(file.size for file in files) <= most_bytes
    described = [
        # A pipe has no size, and can be read only once.
        (file.location, file.size, _sha256(place.read_bytes()) if is_small and file.size else file.modified)
        for file, place in zip(files, places, strict=True)
    ]
    return _sha256(json.dumps(described).encode())


def digest_table(table: pa.Table | DataFrame) -> str:
    """A caller's table is known by its content. For a DataFrame that takes a pass, in any order of its rows."""
    if isinstance(table, DataFrame):
        hashes = table.select(F.xxhash64(F.to_json(F.struct("*"), _EXACT_TIMES)).alias("hash"))
        totals = hashes.agg(F.count("*"), F.sum(F.col("hash").cast("decimal(38, 0)"))).collect()[0]
        return _sha256(f"{table.schema.simpleString()} {totals[0]} {totals[1]}".encode())
    digest = hashlib.sha256()
    for batch in table.replace_schema_metadata().to_batches(100_000):
        digest.update(batch.serialize())
        for column in batch.columns:
            if pa.types.is_dictionary(column.type):  # A batch is serialised without its categories.
                digest.update(repr(column.dictionary.to_pylist()).encode())
    digest.update(table.schema.remove_metadata().serialize())
    return digest.hexdigest()[:16]


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
