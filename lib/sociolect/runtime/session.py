"""The Spark session of a job, and Spark's failures as plain errors."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from sociolect import errors
from sociolect.runtime.connect import check_connect
from sociolect.runtime.jvm import silence_log
from sociolect.settings.base import Settings

# Results depend on these, so they hold during a job even in a caller's session.
_JOB_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.sql.legacy.parquet.nanosAsLong": "true",  # Spark refuses pandas' times otherwise.
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",  # Or user_id=007/ holds user 7.
}
# Java's optimising compiler waits twenty times as long as usual, and so passes over what only starts Spark.
_JAVA_OPTIONS = (
    "-XX:+UseParallelGC -XX:Tier4InvocationThreshold=100000 -XX:Tier4MinInvocationThreshold=12000 "
    "-XX:Tier4CompileThreshold=300000 -XX:Tier4BackEdgeThreshold=800000"
)
_OUR_ERROR = re.compile(
    r"^sociolect\.errors\.(\w+): (.*?)(?=\n\s*\n|\n\s+(?:at |SQLSTATE: )|\Z)", re.MULTILINE | re.DOTALL
)


@contextmanager
def session(name: str, settings: Settings, given: SparkSession | None = None) -> Iterator[SparkSession]:
    """The caller's session, the active one, or a new one, which then lasts as long as the process."""
    spark = given or SparkSession.getActiveSession() or start(name, settings.spark_settings())
    try:
        check_connect(spark, name.removeprefix("sociolect "))
        with configured(spark, _JOB_SETTINGS), warnings.catch_warnings():
            # The jobs hand Spark only Arrow, and plain columns of pandas.
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
            yield spark
    except (PySparkException, Py4JJavaError) as failure:
        raise plain_error(failure) from failure
    except OSError as failure:
        raise errors.SociolectError(f"{failure}. Nothing was published.") from failure


@contextmanager
def configured(spark: SparkSession, settings: dict[str, str]) -> Iterator[None]:
    """Change some of the session's settings for a while."""
    before = {key: spark.conf.get(key) for key in settings}
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, old in before.items():
            spark.conf.set(key, str(old))


def start(name: str, extra: dict[str, str] | None = None) -> SparkSession:
    """Start Spark: as spark-submit or SPARK_REMOTE says, or else embedded on all of this machine's cores."""
    builder = SparkSession.builder
    if "SPARK_REMOTE" in os.environ:
        return _connected()
    if "PYSPARK_GATEWAY_PORT" not in os.environ:
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        builder = builder.config(map={**_embedded_settings(name), **(extra or {})})
    try:
        with warnings.catch_warnings(action="ignore"):
            spark = builder.getOrCreate()
    except Py4JJavaError as failure:
        raise plain_error(failure) from failure
    except PySparkException as failure:
        needs = "Java 25, on PATH or at JAVA_HOME"
        if artifact := (extra or {}).get("spark.jars.packages"):
            needs += f", and {artifact} from Maven Central; or name a copy of that jar with --sparknlp-jar"
        raise errors.SociolectError(f"Spark did not start. It needs {needs}.") from failure
    silence_log(spark)
    return spark


def _connected() -> SparkSession:
    try:
        return SparkSession.builder.getOrCreate()
    except ImportError as failure:
        raise errors.SociolectError(
            "SPARK_REMOTE is set, and Spark Connect's client is not installed: pip install 'pyspark[connect]'"
        ) from failure
    except PySparkException as failure:
        raise plain_error(failure) from failure


def _embedded_settings(name: str) -> dict[str, str]:
    if "PYSPARK_SUBMIT_ARGS" in os.environ or "SPARK_CONF_DIR" in os.environ:
        return {}  # The caller has said how Spark is to run.
    memory_gb = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    log_config = os.path.join(os.path.dirname(__file__), "data", "log4j2.properties")
    return {
        "spark.app.name": name,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{min(max(int(memory_gb / 4), 1), 16)}g",
        "spark.driver.defaultJavaOptions": f'{_JAVA_OPTIONS} "-Dlog4j2.configurationFile={log_config}"',
        "spark.sql.shuffle.partitions": str(4 * (os.cpu_count() or 1)),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }


def plain_error(failure: BaseException) -> errors.SociolectError:
    """Our own error, if a task raised one; otherwise the deepest cause, without its Java trace."""
    if isinstance(failure, errors.SociolectError):
        return failure
    text = str(failure)
    if ours := _OUR_ERROR.search(text):
        return getattr(errors, ours[1])(ours[2].strip())
    if "getSubject is " in text:
        return errors.SociolectError("Spark 4.1 cannot run on Java 23 or later. Upgrade it, or use Java 21.")
    lines = [line for line in text.splitlines() if line.strip() and not re.match(r"\s+(at |\.\.\. \d)", line)]
    causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
    return errors.SociolectError("Spark failed: " + (causes[-1] if causes else "\n".join(lines)))
