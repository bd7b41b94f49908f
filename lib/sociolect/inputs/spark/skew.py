"""Whether one account is so large that its task would hold up the job, told from a sample.

The answer chooses between two plans with the same result, so a wrong one costs only time.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.errors import DataError
from sociolect.inputs.columns import candidates
from sociolect.inputs.finding import PostFiles, spread
from sociolect.inputs.layout import SAMPLE_ROWS
from sociolect.inputs.posts import Open, Part, preview, read_batches, read_records
from sociolect.inputs.records import Reading
from sociolect.runtime.parquet import named

HUGE_POSTS = 100_000
"""A smaller account takes its task about a second."""
_SAMPLED_OF_HUGE = 100
_LEAST_BYTES_A_POST = 40  # Compressed.
_PLACES, _LEAST_PLACES, _LEAST_SEEN = 8, 2, 20
_USUAL_PARTITIONS = 200


def may_hold_huge_account(n_bytes: int) -> bool:
    return n_bytes >= HUGE_POSTS * _LEAST_BYTES_A_POST


def table_is_skewed(table: DataFrame, reading: Reading) -> bool:
    """Reads the column of users, and no other."""
    found = candidates(table.columns, "user_id", reading.columns.get("user_id"))
    if not found:
        return False
    user = named(table.columns[found[0]])
    sample = table.select(user).sample(fraction=min(_SAMPLED_OF_HUGE / HUGE_POSTS, 1.0), seed=0)
    most, total = sample.groupBy(user).count().agg(F.max("count"), F.sum("count")).collect()[0]
    return bool(total) and most >= _SAMPLED_OF_HUGE and _fills_a_task(table.sparkSession, most / total)


def files_are_skewed(spark: SparkSession, found: PostFiles, open_file: Open) -> bool:
    """Reads the first records at some places. In files sorted by user, anybody can fill one place."""
    seen: Counter[str] = Counter()
    places: Counter[str] = Counter()
    with suppress(DataError):  # The job reports it, if it is more than a record cut in two.
        for users in _first_users(found, open_file):
            seen.update(users)
            places.update(set(users))
    most = max((count for user, count in seen.items() if places[user] >= _LEAST_PLACES), default=0)
    if most < _LEAST_SEEN:
        return False
    share, n_bytes = most / seen.total(), sum(file.size for file in found.files)
    return may_hold_huge_account(round(share * n_bytes)) and _fills_a_task(spark, share)


def _fills_a_task(spark: SparkSession, share: float) -> bool:
    """Whether this share of the posts is more than a task has on average. Databricks may say "auto"."""
    partitions = str(spark.conf.get("spark.sql.shuffle.partitions"))
    return share * (int(partitions) if partitions.isdigit() else _USUAL_PARTITIONS) > 1


def _first_users(found: PostFiles, open_file: Open) -> Iterator[list[str]]:
    files, reading = spread(found.files, _PLACES), found.reading
    for file in files:
        if reading.is_parquet:
            for batch in islice(read_batches([Part(file)], open_file, reading), 1):
                yield batch["user_id"][:SAMPLE_ROWS].drop_null().to_pylist()
            continue
        with open_file(file.location) as stream:
            pieces = _PLACES // len(files)
            pieces = pieces if pieces > 1 and preview(file.location, stream, reading).can_split else 1
        for piece in range(pieces):
            span = range(file.size * piece // pieces, file.size) if piece else None
            with open_file(file.location) as stream:
                records = islice(read_records(file.location, stream, reading, span), SAMPLE_ROWS)
                yield [record.user_id for record in records if record.user_id and not record.reason]
